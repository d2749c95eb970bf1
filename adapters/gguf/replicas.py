"""Split a batch among replicas, so that each shared prefix and each image goes to only one."""

from collections.abc import Mapping
from itertools import pairwise

from doxa.adapters.gguf.vocabulary import shared_length
from doxa.adapters.types import Request


def share_out(requests: Mapping[int, Request], replicas: int) -> list[list[int]]:
    """The requests' numbers, for each replica."""
    shares: list[list[int]] = [[] for _ in range(replicas)]
    texts = []
    for number, request in requests.items():
        if images := [message.image for message in request.messages if message.image]:
            # By its hash, an image finds the replica that encoded it for an earlier step.
            shares[int(images[-1].sha256, 16) % replicas].append(number)
        else:
            texts.append(("\n".join(turn.content for turn in request.messages).encode(), number))
    texts.sort()
    cuts = [_cut([text for text, _ in texts], part, replicas) for part in range(1, replicas)]
    for share, (start, end) in zip(shares, pairwise([0, *cuts, len(texts)]), strict=True):
        share += [number for _, number in texts[start:end]]
    return shares


def _cut(texts: list[bytes], part: int, parts: int) -> int:
    """The place near an even split at which neighbours have least in common."""
    even, slack = part * len(texts) // parts, len(texts) // parts // 8
    if not slack:
        return even
    return min(
        range(even - slack, even + slack + 1),
        key=lambda at: (shared_length(texts[at - 1], texts[at]), abs(at - even)),
    )
