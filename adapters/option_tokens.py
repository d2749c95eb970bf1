"""Turn the likeliest first tokens of a reply into the probabilities of its options."""

import math
import re
from collections.abc import Iterable
from functools import lru_cache

from doxa.adapters.failures import NoLogprobs
from doxa.adapters.types import Option

AMBIGUOUS_SHARE = 0.05
"""Tokens that begin several options are left out, up to this share of the options' probability."""

_FIRST_WORD = re.compile(r"\W*\w+|.*")


def option_probabilities(
    options: tuple[Option, ...], top: Iterable[tuple[str, float | None]]
) -> list[float]:
    """From tokens and their log-probabilities. An option that no token begins gets 0."""
    owners = token_owners(options)
    shares = [0.0] * len(options)
    unclear: list[tuple[float, str]] = []
    for token, logprob in top:
        found = owners.get(token.strip().rstrip(".,:)"))
        if found and logprob is not None:
            probability = math.exp(min(logprob, 0))
            if len(found) == 1:
                shares[found[0]] += probability
            else:
                unclear.append((probability, token))
    total = sum(shares)
    if sum(probability for probability, _ in unclear) > max(AMBIGUOUS_SHARE * total, 0.001):
        raise _alike(options, owners[max(unclear)[1].strip().rstrip(".,:)")])
    return [share / total for share in shares] if total > 1 else shares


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
