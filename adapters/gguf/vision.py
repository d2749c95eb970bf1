"""Images as a vision model reads them. Each is encoded once, and kept for later requests."""

import ctypes
import weakref
from collections.abc import Iterator
from contextlib import ExitStack

import numpy as np
from llama_cpp import llama_model_n_embd_inp, llama_pos
from llama_cpp import mtmd_cpp as mtmd

from doxa.adapters import pictures
from doxa.adapters.gguf.branches import Patch
from doxa.adapters.gguf.context import IMAGE_BATCH_TOKENS, Context
from doxa.adapters.gguf.model import Model, failure, log
from doxa.adapters.types import Image, RequestError, SetupError

CACHE_BYTES = 512 * 2**20


class Encoding:
    """The projector's output for one piece of an image."""

    def __init__(self, vision: "Vision", chunk: mtmd.mtmd_input_chunk_p) -> None:
        if mtmd.mtmd_encode_chunk(vision.handle, chunk):
            raise RequestError(str(failure("The image could not be encoded")))
        size = mtmd.mtmd_input_chunk_get_n_tokens(chunk) * vision.width
        self.values = np.ctypeslib.as_array(
            mtmd.mtmd_get_output_embd(vision.handle), (size,)
        ).copy()
        # A placeholder keeps the piece's shape without its pixels.
        shape = mtmd.mtmd_input_chunk_get_placeholder(chunk)
        assert shape is not None
        self.shape = shape
        self.projector = vision.handle
        weakref.finalize(self, mtmd.mtmd_input_chunk_free, shape)


class EncodedPatch(Patch):
    encoding: Encoding

    def decode(self, context: Context, sequence: int, position: int) -> None:
        if mtmd.mtmd_helper_decode_image_chunk(
            self.encoding.projector,
            context.handle,
            self.encoding.shape,
            np.ctypeslib.as_ctypes(self.encoding.values),
            llama_pos(position),
            sequence,
            IMAGE_BATCH_TOKENS,
            ctypes.pointer(llama_pos()),
            mtmd.mtmd_helper_post_decode_callback(),
            ctypes.c_void_p(),
        ):
            raise failure("The model could not evaluate an image")


class Vision:
    def __init__(self, model: Model, mmproj: str, gpu: bool) -> None:
        mtmd.mtmd_helper_log_set(log, ctypes.c_void_p())
        params = mtmd.mtmd_context_params_default()
        params.use_gpu, params.n_threads, params.print_timings = gpu, model.threads, False
        if not (handle := mtmd.mtmd_init_from_file(mmproj.encode(), model.handle, params)):
            raise failure(f"{mmproj} cannot be loaded as the projector of {model.name}")
        if not mtmd.mtmd_support_vision(handle):
            raise SetupError(f"{mmproj} is not a projector for images.")
        self.handle = handle
        self.width = llama_model_n_embd_inp(model.handle)
        self._known: dict[str, list[int]] = {}
        self._bytes = 0

    def tokens(self, image: Image) -> list[int]:
        """The image's patches, among the tokens that the model expects around them."""
        if (tokens := self._known.pop(image.sha256, None)) is None:
            tokens = list(self._encode(image))
            self._bytes += _size(tokens)
        self._known[image.sha256] = tokens
        return tokens

    def trim(self) -> None:
        """Forget the images least recently used, down to the cache's size."""
        while self._bytes > CACHE_BYTES:
            self._bytes -= _size(self._known.pop(next(iter(self._known))))

    def _encode(self, image: Image) -> Iterator[int]:
        for index, chunk in enumerate(self._chunks(image)):
            if mtmd.mtmd_input_chunk_get_type(chunk) == mtmd.MTMD_INPUT_CHUNK_TYPE_TEXT:
                count = ctypes.c_size_t()
                tokens = mtmd.mtmd_input_chunk_get_tokens_text(chunk, ctypes.pointer(count))
                yield from tokens[: count.value] if tokens else ()
            else:
                patch = EncodedPatch(-int(f"1{image.sha256}{index:04x}", 16))
                patch.cells = mtmd.mtmd_input_chunk_get_n_tokens(chunk)
                patch.positions = mtmd.mtmd_input_chunk_get_n_pos(chunk)
                patch.encoding = Encoding(self, chunk)
                yield patch

    def _chunks(self, image: Image) -> Iterator[mtmd.mtmd_input_chunk_p]:
        picture = pictures.load(image)
        pixels = np.ctypeslib.as_ctypes(np.array(picture).ravel())
        marker = mtmd.mtmd_default_marker()
        text = mtmd.mtmd_input_text(marker, len(marker), False, True)
        with ExitStack() as stack:
            bitmap = mtmd.mtmd_bitmap_init(picture.width, picture.height, pixels)
            chunks = mtmd.mtmd_input_chunks_init()
            assert bitmap is not None and chunks is not None
            stack.callback(mtmd.mtmd_bitmap_free, bitmap)
            stack.callback(mtmd.mtmd_input_chunks_free, chunks)
            bitmaps = (mtmd.mtmd_bitmap_p_ctypes * 1)(bitmap)
            if mtmd.mtmd_tokenize(self.handle, chunks, ctypes.pointer(text), bitmaps, 1):
                raise RequestError(str(failure("The image could not be prepared")))
            for index in range(mtmd.mtmd_input_chunks_size(chunks)):
                chunk = mtmd.mtmd_input_chunks_get(chunks, index)
                assert chunk is not None
                yield chunk


def _size(tokens: list[int]) -> int:
    return sum(token.encoding.values.nbytes for token in tokens if isinstance(token, EncodedPatch))
