import io

import PIL.Image
import pytest

from doxa.adapters import pictures
from doxa.adapters.types import RequestError


def saved(tmp_path, picture, name, **options):
    picture.save(tmp_path / name, **options)
    return pictures.inspect(tmp_path / name)


@pytest.mark.parametrize(
    ("mode", "colour", "name", "expected"),
    [
        ("L", 100, "grey.png", (100, 100, 100)),
        ("I;16", 25700, "deep.png", (100, 100, 100)),
        ("CMYK", (0, 255, 255, 0), "print.jpg", (255, 0, 0)),
        ("RGBA", (0, 0, 0, 0), "clear.png", (255, 255, 255)),
    ],
)
def test_every_kind_of_picture_becomes_rgb(tmp_path, mode, colour, name, expected):
    image = saved(tmp_path, PIL.Image.new(mode, (8, 8), colour), name)
    assert pictures.load(image).getpixel((4, 4)) == pytest.approx(expected, abs=2)


def test_a_picture_is_sent_upright_and_without_metadata(tmp_path):
    exif = PIL.Image.Exif()
    exif[0x0112], exif[0x010E] = 6, "Ada, aged 36"
    image = saved(tmp_path, PIL.Image.new("RGB", (40, 20)), "a.jpg", exif=exif, comment="Ada")
    _, sent = pictures.encode(image)
    assert PIL.Image.open(io.BytesIO(sent)).size == (20, 40)
    assert b"Ada" not in sent


def test_a_huge_picture_is_refused_before_it_is_decoded(tmp_path):
    PIL.Image.new("1", (8001, 8001)).save(path := tmp_path / "huge.png")
    path.write_bytes(path.read_bytes()[:100])  # the header alone
    with pytest.raises(RequestError, match="past the limit of 64,000,000 pixels"):
        pictures.inspect(path)


def test_a_damaged_or_changed_picture_is_an_error(tmp_path):
    image = saved(tmp_path, PIL.Image.radial_gradient("L"), "a.jpg")
    path = tmp_path / "a.jpg"
    path.write_bytes(path.read_bytes()[:-900])
    with pytest.raises(RequestError, match="damaged"):
        pictures.inspect(path)
    with pytest.raises(RequestError, match="has changed"):
        pictures.load(image)
