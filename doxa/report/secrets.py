"""What a study may hold that a reader of its report must not see."""

from typing import Any

WITHHELD = "(withheld)"


def shown_extra(value: Any) -> Any:
    """A model's `extra` without its texts, as any of them may be a key."""
    if isinstance(value, dict):
        return {key: shown_extra(item) for key, item in value.items()}
    if isinstance(value, list):
        return [shown_extra(item) for item in value]
    return WITHHELD if isinstance(value, str) else value
