"""Text as a model's tokens, and back."""

import ctypes
import re
from collections.abc import Sequence
from functools import cached_property, lru_cache

import llama_cpp as llama
import numpy as np
from numpy.typing import NDArray

SEAM = "\ufdd0"
"""A noncharacter that no token may span. It is not itself tokenised."""
ANCHOR = "0"
TAIL_CHARACTERS = 32
CONTROL = llama.LLAMA_TOKEN_ATTR_CONTROL | llama.LLAMA_TOKEN_ATTR_UNKNOWN
TAG = re.compile(rb"<.+>|\[.+]")

Tokens = NDArray[np.intp]


def shared_length(a: Sequence[int], b: Sequence[int]) -> int:
    pairs = enumerate(zip(a, b, strict=False))
    return next((i for i, (x, y) in pairs if x != y), min(len(a), len(b)))


class Vocabulary:
    def __init__(self, handle: llama.llama_vocab_p) -> None:
        self._handle = handle
        self.size = llama.llama_vocab_n_tokens(handle)
        self.bos, self.eos = llama.llama_vocab_bos(handle), llama.llama_vocab_eos(handle)
        self.pieces = [self._piece(token) for token in range(self.size)]
        controls = {self.text(token) for token in range(self.size) if self._is_control(token)}
        self._control_start = _first_character(controls)
        self._tail_tokens = lru_cache(4096)(self.encode)
        self.fitting = lru_cache(256)(self._fitting)

    def text(self, token: int) -> str:
        return self.pieces[token].decode(errors="replace") if token >= 0 else ""

    def ends_reply(self, token: int) -> bool:
        return bool(llama.llama_vocab_is_eog(self._handle, token))

    def literal(self, text: str) -> str:
        """The text, marked so that no part of it becomes a control token."""
        return self._control_start.sub(rf"\1{SEAM}", text)

    def encode(self, text: str) -> list[int]:
        first, *rest = text.split(SEAM)
        return self._tokenise(first) + [token for part in rest for token in self.following(part)]

    def following(self, text: str) -> list[int]:
        """Tokens for the middle of a text, without the space that some models put at a start."""
        first, seam, rest = text.partition(SEAM)
        tokens = self._tokenise(ANCHOR + first)
        if tokens[: len(self._anchor)] == self._anchor:
            tokens = tokens[len(self._anchor) :]
        else:
            tokens = self._tokenise(first)
        return tokens + self.encode(seam + rest) if seam else tokens

    def with_bos(self, tokens: list[int]) -> list[int]:
        wanted = llama.llama_vocab_get_add_bos(self._handle) and tokens[:1] != [self.bos]
        return [self.bos, *tokens] if wanted else tokens

    def join(self, text: str, tokens: list[int], more: str) -> tuple[int, list[int]]:
        """How many of the text's last tokens merge with `more`, and what takes their place."""
        # The text's tail is nearly always enough to tell, and many prompts end alike.
        tail = text[-TAIL_CHARACTERS:]
        before, after = self._tail_tokens(tail), self._tail_tokens(tail + more)
        kept = shared_length(before, after)
        if not kept or tokens[kept - len(before) - 1 :] != before[kept - 1 :]:
            before, after = self.encode(text), self.encode(text + more)
            kept = shared_length(before, after)
        return len(before) - kept, after[kept:]

    @cached_property
    def numeric(self) -> dict[int, str]:
        """The tokens that can be part of a whole number, or of the space before it."""
        pattern = re.compile(rb" ?-?\d*")
        return {i: p.decode() for i, p in enumerate(self.pieces) if p and pattern.fullmatch(p)}

    def _is_control(self, token: int) -> bool:
        """Some files class a turn's markers with the ordinary words that were added by hand."""
        attributes = llama.llama_vocab_get_attr(self._handle, token)
        added = attributes & llama.LLAMA_TOKEN_ATTR_USER_DEFINED
        return bool(attributes & CONTROL or (added and TAG.fullmatch(self.pieces[token])))

    def _fitting(self, text: bytes) -> Tokens:
        """The tokens that can come next, given that this text does."""
        return np.flatnonzero(
            [bool(p) and (p.startswith(text) or text.startswith(p)) for p in self.pieces]
        )

    @cached_property
    def _anchor(self) -> list[int]:
        return self._tokenise(ANCHOR)

    def _tokenise(self, text: str) -> list[int]:
        data = text.encode(errors="replace")
        room = len(data) + 8
        while True:
            tokens = (llama.llama_token * room)()
            count = llama.llama_tokenize(self._handle, data, len(data), tokens, room, False, True)
            if count >= 0:
                return list(tokens[:count])
            room = -count

    def _piece(self, token: int, room: int = 64) -> bytes:
        buffer = ctypes.create_string_buffer(room)
        length = llama.llama_token_to_piece(self._handle, token, buffer, room, 0, True)
        return buffer.raw[:length] if length >= 0 else self._piece(token, -length)


def _first_character(names: set[str]) -> re.Pattern[str]:
    """Matches the first character of any name. There may be thousands, but few ways to start."""
    names = {name for name in names if len(name) > 1} or {SEAM * 2}
    starts = re.escape("".join({name[0] for name in names}))
    return re.compile(f"(?=[{starts}])(?=(?:{'|'.join(map(re.escape, names))}))(.)", re.DOTALL)
