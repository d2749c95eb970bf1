"""Image files as a model should see them: upright, in RGB, and with no metadata."""

import hashlib
import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import PIL.Image
from PIL import ImageOps

from doxa.adapters.types import Image, RequestError

MAX_PIXELS = 64_000_000
MAX_BYTES = 100_000_000
SENT_SIDE = 2000
"""Hosted models get no longer side than this, which every vendor accepts."""

_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF")


def inspect(path: Path) -> Image:
    """Hash an image and check that it decodes. Errors give the cause without the file's name."""
    content = _read(path)
    with _opened(content) as picture:
        picture.draft(None, (1, 1))  # a JPEG is read to its end, at an eighth of its size
        picture.load()
    return Image(str(path), hashlib.sha256(content).hexdigest())


def load(image: Image) -> PIL.Image.Image:
    content = _read(Path(image.path))
    if hashlib.sha256(content).hexdigest() != image.sha256:
        raise RequestError("the image has changed since the run began")
    with _opened(content) as picture:
        upright = ImageOps.exif_transpose(picture)
        if upright.mode.startswith("I"):  # 16-bit grey, which `convert` would clip to white
            upright = upright.convert("I").point(lambda level: level * (1 / 257)).convert("L")
        layer = upright.convert("RGBA")
    flat = PIL.Image.new("RGB", layer.size, "white")
    flat.paste(layer, mask=layer)
    return flat


@lru_cache(maxsize=128)
def encode(image: Image) -> tuple[str, bytes]:
    """The MIME type and bytes to send. Metadata can hold a name or a label, so none is kept."""
    picture, buffer = load(image), io.BytesIO()
    picture.thumbnail((SENT_SIDE, SENT_SIDE))
    picture.save(buffer, "JPEG", quality=95, subsampling=0)
    return "image/jpeg", buffer.getvalue()


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise RequestError(f"the image is past the limit of {MAX_BYTES // 10**6} MB")
        return path.read_bytes()
    except OSError as error:
        raise RequestError(f"the image cannot be opened ({error.strerror})") from None


@contextmanager
def _opened(content: bytes) -> Iterator[PIL.Image.Image]:
    too_large = RequestError(f"the image is past the limit of {MAX_PIXELS:,} pixels")
    try:
        with PIL.Image.open(io.BytesIO(content), formats=_FORMATS) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise too_large
            yield picture
    except PIL.Image.DecompressionBombError:
        raise too_large from None
    except PIL.UnidentifiedImageError:
        raise RequestError(f"the file is not one of {', '.join(_FORMATS)}") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise RequestError(f"the image is damaged ({error})") from None
