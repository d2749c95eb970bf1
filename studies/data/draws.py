"""Random choices that depend on nothing but their parts, so that every run repeats them."""

import random
from collections.abc import Iterable
from hashlib import blake2b
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")


def draw(*parts: object) -> int:
    """A 64-bit number. Give the seed, a word for the purpose, and all that it may vary with."""
    return int.from_bytes(blake2b(repr(parts).encode(), digest_size=8).digest())


def draws(seed: int, purpose: str, names: Iterable[object]) -> NDArray[np.uint64]:
    """`draw(seed, purpose, name)` for each name, hashing their common start only once."""
    start, digests = blake2b(f"({seed!r}, {purpose!r}, ".encode(), digest_size=8), bytearray()
    for name in names:
        whole = start.copy()
        whole.update(f"{name!r})".encode())
        digests += whole.digest()
    return np.frombuffer(digests, ">u8").astype(np.uint64)


def rng(*parts: object) -> random.Random:
    return random.Random(draw(*parts))


def shuffled(items: Iterable[T], *parts: object) -> list[T]:
    """A permutation read off one draw, which is quicker than seeding a generator."""
    rest = list(items)
    if len(rest) > 15:  # 16! is too near 2**64 for every order to be equally likely
        rng(*parts).shuffle(rest)
        return rest
    number, order = draw(*parts), []
    while rest:
        number, index = divmod(number, len(rest))
        order.append(rest.pop(index))
    return order
