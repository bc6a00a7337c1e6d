import copy
import gc
import io
import pickle

import numpy as np
import PIL.Image
import pytest

import cllab
from tests.refusals import refusal


def test_it_is_indexed_like_numpy(device, rgb):
    img = cllab.image(rgb)
    for index in (np.s_[1:3], np.s_[2], np.s_[:, -1], np.s_[..., 1], np.s_[::-2, 1:, ::-1]):
        np.testing.assert_array_equal(img[index].numpy(), rgb[index], strict=True)
    assert img[1:4][1:, 2:][0, 3].tolist() == rgb[2, 5].tolist()
    assert img[4, 6, 2] == rgb[4, 6, 2]
    assert img[3:3].numpy().shape == (0, 7, 3)
    assert [row.shape for row in img] == [(7, 3)] * 5
    for target in (img, rgb):
        target[1:3, 2:5] = (11, 22, 33)
        target[0, 0] = (1, 2, 3)
        target[4] = np.arange(7)[:, None]
        target[..., 1] = 9
        target[2:2] = 0
        target[:2] = target[1:3]
    np.testing.assert_array_equal(img.numpy(), rgb)
    with pytest.raises(IndexError, match="index 5 is out of bounds for axis 0 with size 5"):
        img[5]
    with pytest.raises(cllab.ArgumentError) as error:
        img[[1, 2]]
    assert str(error.value) == (
        "An image is indexed by integers and slices, not by list. Index its .numpy() copy instead."
    )


@pytest.mark.parametrize("colour", [(1, 2), (0.5, 0, 0), 256, "red"])
def test_a_colour_that_does_not_fit_changes_nothing(device, rgb, colour):
    img = cllab.image(rgb)
    with pytest.raises(cllab.ArgumentError):
        img[:] = colour
    np.testing.assert_array_equal(img.numpy(), rgb)


@pytest.mark.parametrize(
    ("shape", "kind"),
    [((6,), "1d"), ((1, 1), "2d"), ((2, 6, 1), "2d"), ((2, 3, 5), "3d"), ((2, 1, 1, 4), "3d")],
)
def test_a_shape_gives_zeros_of_the_likely_kind(device, shape, kind):
    img = cllab.image(shape=shape)
    assert repr(img) == f"<Image {kind} {shape} float32, on {device.name}>"
    np.testing.assert_array_equal(img.numpy(), np.zeros(shape, np.float32), strict=True)


def test_copies_are_independent_and_keep_kind_and_format(device, rgb):
    img = cllab.image(rgb[..., :2], kind="1d_array", format=("cl_rg", "unsigned_int8"))
    copies = [copy.deepcopy(img), pickle.loads(pickle.dumps(img)), cllab.image(img)]
    img[:] = 0
    for each in copies:
        assert repr(each) == f"<Image 1d_array (5, 7, 2) uint8, RG UNSIGNED_INT8, on {device.name}>"
        np.testing.assert_array_equal(each.numpy(), rgb[..., :2])
    np.testing.assert_array_equal(cllab.image(copies[0], np.float32).numpy(), rgb[..., :2])
    np.testing.assert_array_equal(cllab.array(copies[0]).numpy(), rgb[..., :2])


def test_memory_is_counted_and_freed(device):
    gc.collect()
    before = device.memory_in_use
    kept, dropped = (cllab.image(shape=(8, 8, 3), dtype=np.uint8) for _ in range(2))
    assert device.memory_in_use == before + 2 * 8 * 8 * 4
    view = kept[2:]
    kept.free()
    del dropped
    assert device.memory_in_use == before
    assert repr(view) == "<Image 2d (6, 8, 3) uint8, freed>"
    with pytest.raises(cllab.DataLost, match=r"^This image was freed\. Make it again\.$"):
        view.numpy()


def test_what_cannot_be_an_image(device, rgb):
    assert (
        refusal(cllab.ArgumentError, cllab.image, (10, 10))
        == refusal(
            cllab.ArgumentError,
            cllab.image,
        )
        == (
            "cllab.image takes either pixels, as in cllab.image(x), or a shape, as in "
            "cllab.image(shape=(480, 640, 4), dtype=np.uint8)."
        )
    )
    assert (
        refusal(cllab.ArgumentError, cllab.image, rgb, kind="4d")
        == "kind is one of 1d, 1d_array, 2d, 2d_array, 3d, not '4d'."
    )
    assert refusal(cllab.ArgumentError, cllab.image, rgb.astype(np.int64)) == (
        "cllab.image: no image holds int64 pixels. Pass x.astype(np.int32)."
    )
    assert refusal(cllab.ArgumentError, cllab.image, rgb, format="BGRA") == (
        "cllab.image: format is 'BGRA'. Pass a channel order and a channel type, such as "
        '("BGRA", "UNORM_INT8"); %cldevices --info lists them.'
    )
    assert refusal(cllab.ArgumentError, cllab.image, rgb, format=("RGBA", "FLOAT")) == (
        "cllab.image: a pixel of ('RGBA', 'FLOAT') is 4 × float32, and one of the array is "
        "3 × uint8. Convert the array, or leave format= out."
    )
    assert refusal(cllab.ArgumentError, cllab.image, rgb, format=("RGB", "UNORM_INT8")) == (
        f"cllab.image: {device.name} has no read_only image2d_t of format ('RGB', 'UNORM_INT8'). "
        "The nearest that it has is ('RGBA', 'UNORM_INT8'): 4 × uint8 a pixel."
    )
    width, height = device.info.images.max_2d
    assert refusal(cllab.ArgumentError, cllab.image, shape=(2, 10**9)) == (
        f"cllab.image: it has 1000000000 × 2 pixels, and an image2d_t on {device.name} has at "
        f"most {width} × {height}. Split it, or pass it to a global pointer."
    )
    assert refusal(cllab.ArgumentError, cllab.image, "nowhere.png") == (
        "cllab.image: 'nowhere.png' cannot be read (No such file or directory). Check the path and "
        "the file."
    )


def test_it_displays_as_a_picture_and_a_tiny_one_also_as_a_table(shell):
    shell.run("img = cllab.image(shape=(17, 30, 4), dtype=np.uint8); img[:] = (200, 10, 30, 255)")
    large, tiny = shell.run("display(img)"), shell.run("display(img[:2, :3])")
    assert "<table" not in large.html
    assert tiny.html.count("200,10,30,255") == 6
    assert tiny.text.startswith("<Image 2d (2, 3, 4) uint8, on ")
    swapped = shell.run("display(cllab.image(img, format=('BGRA', 'UNORM_INT8')))")
    for output, colour in ((large, (200, 10, 30)), (swapped, (30, 10, 200))):
        drawn = PIL.Image.open(io.BytesIO(output.pictures[0]))
        assert drawn.getpixel((drawn.width // 2, drawn.height // 2))[:3] == pytest.approx(
            colour, abs=1
        )
    others = shell.run("display(img[0], cllab.image(shape=(2, 3, 3, 4)), img[:0])")
    assert len(others.pictures) == 2
