import struct
import zlib

import numpy as np
import PIL.Image
import pytest

import cllab
from cllab.core.binding.misfit import Misfit
from cllab.core.images.photos import photo_pixels

equal = np.testing.assert_array_equal


@pytest.mark.parametrize(
    ("shape", "dtype", "name"),
    [
        ((4, 6), np.uint8, "grey.png"),
        ((4, 6, 3), np.uint8, "rgb.bmp"),
        ((4, 6, 4), np.uint8, "rgba.png"),
        ((4, 6), np.uint16, "deep.png"),
        ((4, 6), ">u2", "swapped.tif"),
        ((4, 6), np.float32, "float.tif"),
    ],
)
def test_files_keep_their_values(device, rng, tmp_path, shape, dtype, name):
    pixels = (rng.random(shape) * 60000).astype(np.uint16).astype(dtype)
    PIL.Image.fromarray(pixels).save(tmp_path / name)
    native = pixels.astype(pixels.dtype.newbyteorder("="))
    equal(cllab.image(str(tmp_path / name)).numpy(), native, strict=True)


def test_palettes_become_their_colours(tmp_path):
    photo = PIL.Image.new("P", (2, 1))
    photo.putpalette([9, 8, 7, 1, 2, 3])
    photo.putpixel((1, 0), 1)
    equal(photo_pixels(photo), [[[9, 8, 7], [1, 2, 3]]])
    photo.save(tmp_path / "clear.png", transparency=0)
    equal(photo_pixels(tmp_path / "clear.png"), [[[9, 8, 7, 0], [1, 2, 3, 255]]])


@pytest.mark.parametrize(
    ("mode", "colour", "pixel"),
    [("1", 1, 255), ("LA", (7, 9), [7, 7, 7, 9]), ("CMYK", (255, 0, 0, 0), [0, 255, 255])],
)
def test_other_modes(mode, colour, pixel):
    assert photo_pixels(PIL.Image.new(mode, (1, 1), colour))[0, 0].tolist() == pixel


def test_exif_rotation_is_applied(rgb, tmp_path):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6  # turn a quarter clockwise
    PIL.Image.fromarray(rgb).save(tmp_path / "phone.png", exif=exif)
    equal(photo_pixels(tmp_path / "phone.png"), np.rot90(rgb, -1))


def test_the_loss_of_16_bit_colour_is_announced(tmp_path):
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", 1, 1, 16, 2, 0, 0, 0),
        b"IDAT" + zlib.compress(bytes(range(7))),
        b"IEND",
    ]
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    (tmp_path / "deep.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))
    with pytest.warns(cllab.Notice, match="16-bit colour, of which Pillow keeps 8 bits"):
        equal(photo_pixels(tmp_path / "deep.png"), [[[1, 3, 5]]])


def test_broken_files(rgb, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    PIL.Image.fromarray(rgb).save("cut.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "cut.png").read_bytes()[:80])
    (tmp_path / "text.png").write_text("hello")
    with pytest.raises(Misfit, match=r"^'cut.png' cannot be read \(.*truncated.*\)\. Check the"):
        photo_pixels("cut.png")
    with pytest.raises(Misfit) as error:
        photo_pixels("text.png")
    assert str(error.value) == "'text.png' is not a picture that Pillow reads. Save it as PNG."
