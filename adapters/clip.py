"""The option nearest to a text, by CLIP's text encoder."""

from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from typing import Any

from doxa.adapters.types import Replies, Reply, Request, SetupError
from doxa.worker.process import Child, Crash

ARCHITECTURE, WEIGHTS = "ViT-B-32-quickgelu", "openai"


def is_installed() -> bool:
    return find_spec("open_clip") is not None


class ClipAdapter:
    """Replies with the nearest label. It runs in a process of its own, as torch never unloads."""

    def __init__(self) -> None:
        self._child: Child | None = None

    async def answer(self, requests: Sequence[Request]) -> Replies:
        self._child = self._child or await Child.start()
        try:
            return list(await self._child.call(f"{__name__}:nearest", requests))
        except Crash as crash:
            raise SetupError(f"CLIP crashed ({crash}). The daemon's log says more.") from None

    async def close(self) -> None:
        child, self._child = self._child, None
        if child:
            await child.stop()


@cache
def _encoder() -> tuple[Any, Any]:
    import open_clip

    try:
        model = open_clip.create_model(ARCHITECTURE, pretrained=WEIGHTS)
    except (OSError, RuntimeError) as error:
        raise SetupError(f"CLIP could not be downloaded: {error}".splitlines()[0]) from None
    return model.eval(), open_clip.get_tokenizer(ARCHITECTURE)


def _embed(texts: tuple[str, ...]) -> Any:
    import torch

    model, tokenize = _encoder()
    with torch.inference_mode():
        return model.encode_text(tokenize(list(texts)), normalize=True)


_embed_captions = cache(_embed)


def nearest(requests: Sequence[Request]) -> list[Reply]:
    replies = []
    texts = _embed(tuple(request.messages[-1].content for request in requests))
    for request, text in zip(requests, texts, strict=True):
        captions = tuple(option.spellings[0] for option in request.options)
        best = request.options[int((_embed_captions(captions) @ text).argmax())]
        replies.append(Reply(text=best.label, served_model=f"{ARCHITECTURE}/{WEIGHTS}"))
    return replies
