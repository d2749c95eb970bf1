"""What a study may hold that a reader of its report must not see."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from doxa.daemon.bundle import Prepared

WITHHELD = "(withheld)"
MIN_SECRET = 8
"""Characters. Shorter texts are words such as "high", which sentences hold anyway."""


def shown_extra(value: Any) -> Any:
    """A model's `extra` without its texts, as any of them may be a key."""
    if isinstance(value, dict):
        return {key: shown_extra(item) for key, item in value.items()}
    if isinstance(value, list):
        return [shown_extra(item) for item in value]
    return WITHHELD if isinstance(value, str) else value


def without_secrets(sentence: str, prepared: Prepared) -> str:
    """For a sentence that quotes a server's error, which may quote the request in turn."""
    for model in prepared.hosted().values():
        for secret in _texts([model.extra, urlsplit(model.base_url or "").path.split("/")]):
            if len(secret) >= MIN_SECRET:
                sentence = sentence.replace(secret, WITHHELD)
    return sentence


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    elif isinstance(value, str):
        yield value
