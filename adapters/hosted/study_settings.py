"""The study's own settings in a request: its seed, those a model ignores, and those it refuses."""

import re
from collections.abc import Iterator
from typing import Any

from doxa.adapters.hosted.bodies import Complaint, Json
from doxa.adapters.models import NESTED_SETTINGS, HostedModel
from doxa.adapters.types import SetupError

SEEDS = ("seed", "random_seed")
SEED_RANGE = 2**31
"""Every service takes a seed below this."""
REASONING_WORDS = r"reasoning.(effort|is|value)|thinking|\bthink\b|['\"`]reasoning"

_SAMPLING = {"temperature", "top_p", "topP", "top_k", "topK"}
_IGNORES_SAMPLING = re.compile(r"gemini-(3\.5-flash-lite|3\.[6-9]|[4-9])")
"""No reply shows that a temperature was ignored, so only the name of what answered can tell."""
_WORDS = {
    "temperature": "temperature",
    "top_p": "top_?p",
    "reasoning": REASONING_WORDS,
    "max_tokens": "max_?(completion|output)?_?tokens",
    "structured": "response_?format|json_?schema|output_config.format",
}


def extra_keys(settings: HostedModel) -> Iterator[str]:
    for name, value in settings.extra.items():
        yield from value if name in NESTED_SETTINGS and isinstance(value, dict) else [name]


def has_seed(extra: Json) -> bool:
    return seeded(extra, 1) != extra


def seeded(extra: Json, draw: int | None) -> Json:
    """A service's seed fixes its random numbers, so one seed for all requests would have everyone
    answer by the same draw. Each gets its own, which follows from the study's. With no `draw`, the
    seed is left out."""
    found: dict[str, Any] = {}
    for name, value in extra.items():
        if name in NESTED_SETTINGS and isinstance(value, dict):
            found[name] = seeded(value, draw)
        elif name not in SEEDS or type(value) is not int or value < 0:  # -1 asks for no seed.
            found[name] = value
        elif draw is not None:
            found[name] = (value + draw) % SEED_RANGE
    return found


def check_sampling(settings: HostedModel, model: str | None) -> None:
    """For the model that the study names, and again for the one that answers."""
    if not (model and _IGNORES_SAMPLING.search(model)):
        return
    if _SAMPLING & {*settings.model_dump(exclude_none=True), *extra_keys(settings)}:
        who = model if model == settings.model else f"{settings.model} is now {model}, which"
        raise SetupError(
            f"{who} ignores temperature and top_p without saying so. Remove them from the study."
        )


def blame(settings: HostedModel, complaint: Complaint) -> str:
    """A sentence on the study's settings that a refusal names, or else on all that it has."""
    has = settings.model_dump(exclude_defaults=True)
    words = {name: pattern for name, pattern in _WORDS.items() if name in has}
    words |= {f"extra.{name}": rf"\b{re.escape(name)}\b" for name in extra_keys(settings)}
    if named := [name for name, pattern in words.items() if complaint.names(pattern)]:
        return f"Change or remove {' and '.join(named)} in the study."
    return f"The study sets {', '.join(words)}." if words else ""
