"""Turn the likeliest first tokens of a reply into the probabilities of its options."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache

from doxa.adapters.hosted.failures import NoLogprobs
from doxa.adapters.markers import THOUGHT_START
from doxa.adapters.types import Option

AMBIGUOUS_SHARE = 0.05
"""Tokens that begin several options are left out, up to this share of the options' probability."""

_FIRST_WORD = re.compile(r"\W*\w+|.*")
_SPACES = " \t\r\n▁ĠĊ"
"""Some servers list a token as its vocabulary spells it, with one of these for a space."""
_NEARLY_ALL = 0.99

Top = Sequence[tuple[str, float | None]]


def option_probabilities(options: tuple[Option, ...], top: Top) -> list[float]:
    """From tokens and their log-probabilities. An option that no token begins gets 0."""
    owners = token_owners(options)
    shares = [0.0] * len(options)
    unclear: list[tuple[float, list[int]]] = []
    for place, (token, logprob) in enumerate(top):
        found = _begun_by(token, owners)
        if not found:
            continue
        if logprob is None:
            _check_null(top, place)
        elif len(found) == 1:
            shares[found[0]] += math.exp(min(logprob, 0))
        else:
            unclear.append((math.exp(min(logprob, 0)), found))
    total = sum(shares)
    if sum(probability for probability, _ in unclear) > max(AMBIGUOUS_SHARE * total, 0.001):
        raise _alike(options, max(unclear)[1])
    if top and total < 1 - _NEARLY_ALL and THOUGHT_START.match(top[0][0]):
        raise NoLogprobs(
            f'The model thinks before it answers: its first token is "{top[0][0]}". Try '
            'reasoning = "none"'
        )
    return [share / total for share in shares] if total > 1 else shares


def _begun_by(token: str, owners: dict[str, list[int]]) -> list[int] | None:
    token = token.strip().rstrip(".,:)")
    return owners.get(token) or owners.get(token.lstrip(_SPACES + '(["*').rstrip(_SPACES))


def _check_null(top: Top, place: int) -> None:
    """JSON has no minus infinity, so a null may be a probability of 0. Such tokens come last, or
    else the others account for everything."""
    listed = sum(math.exp(min(logprob, 0)) for _, logprob in top if logprob is not None)
    comes_last = place > 0 and all(logprob is None for _, logprob in top[place:])
    if listed < _NEARLY_ALL and not comes_last:
        raise NoLogprobs(
            f'The service gave null as the log-probability of "{top[place][0]}", one of the '
            "likeliest tokens, so the options cannot be compared"
        )


@lru_cache(maxsize=1024)
def token_owners(options: tuple[Option, ...]) -> dict[str, list[int]]:
    """The options that each possible first token begins. Fails if no tokeniser could part them."""
    prefixes: dict[str, set[int]] = {}
    words: dict[str, set[int]] = {}
    for index, option in enumerate(options):
        for spelling in map(str.strip, option.spellings):
            words.setdefault(_FIRST_WORD.findall(spelling)[0], set()).add(index)
            for end in range(1, len(spelling) + 1):
                if any(map(str.isalnum, spelling[:end])):
                    prefixes.setdefault(spelling[:end], set()).add(index)
    for word, found in words.items():
        # "a" is not how "an" starts, but many tokenisers do start "10" with "1".
        if word[-1:].isdigit():
            found = prefixes[word]
        if len(found) > 1:
            raise _alike(options, sorted(found))
    return {token: sorted(found) for token, found in (prefixes | words).items()}


def _alike(options: tuple[Option, ...], found: list[int]) -> NoLogprobs:
    first, second = (options[index].label for index in found[:2])
    return NoLogprobs(
        f'The options "{first}" and "{second}" begin alike, and a hosted model scores only the '
        "first token. Lettered options, as in the interview style, avoid this"
    )
