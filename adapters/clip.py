"""The option nearest to a text, by CLIP's text encoder."""

import asyncio
import multiprocessing
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from importlib.util import find_spec
from typing import Any

from doxa.adapters.types import Reply, Request, RequestError, SetupError

ARCHITECTURE, WEIGHTS = "ViT-B-32-quickgelu", "openai"


def is_installed() -> bool:
    return find_spec("open_clip") is not None


class ClipAdapter:
    """Replies with the nearest label. It runs in a process of its own, as torch never unloads."""

    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None

    async def answer(self, requests: Sequence[Request]) -> list[Reply | RequestError]:
        self._pool = self._pool or ProcessPoolExecutor(
            1, multiprocessing.get_context("spawn"), initializer=_end_with_parent
        )
        try:
            return list(await asyncio.wrap_future(self._pool.submit(_nearest, requests)))
        except Exception as error:  # whatever stops torch or the download
            await self.close()
            raise SetupError(f"CLIP could not run: {error}".splitlines()[0]) from None

    async def close(self) -> None:
        if self._pool:
            self._pool.shutdown(wait=False, cancel_futures=True)
        self._pool = None


def _end_with_parent() -> None:
    import os
    import threading

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(0)

    threading.Thread(target=watch, daemon=True).start()


@cache
def _encoder() -> tuple[Any, Any]:
    import open_clip

    model = open_clip.create_model(ARCHITECTURE, pretrained=WEIGHTS)
    return model.eval(), open_clip.get_tokenizer(ARCHITECTURE)


def _embed(texts: tuple[str, ...]) -> Any:
    import torch

    model, tokenize = _encoder()
    with torch.inference_mode():
        return model.encode_text(tokenize(list(texts)), normalize=True)


_embed_labels = cache(_embed)


def _nearest(requests: Sequence[Request]) -> list[Reply]:
    replies = []
    texts = _embed(tuple(request.messages[-1].content for request in requests))
    for request, text in zip(requests, texts, strict=True):
        labels = tuple(option.label for option in request.options)
        nearest = int((_embed_labels(labels) @ text).argmax())
        replies.append(Reply(text=labels[nearest], served_model=f"{ARCHITECTURE}/{WEIGHTS}"))
    return replies
