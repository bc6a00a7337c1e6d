import io

import numpy as np
import pytest
from PIL import Image

import cllab
from cllab import ArgumentError
from cllab.widgets import viewer
from tests.widgets.screen import Screen, controls


def value_at(screen, x, y):
    screen.say("probe", x=x, y=y)
    return screen.last("probe")["values"]


def test_values_are_exact_and_of_a_copy():
    data = np.array([[2**62 + 1, 0]])
    screen = Screen(viewer(data))
    data[:] = 5
    assert value_at(screen, 0, 0) == [str(2**62 + 1)]


def test_slices_and_comparison():
    volume = np.arange(150, dtype=np.float32).reshape(5, 5, 6)
    view = viewer(volume, before=-volume)
    screen = Screen(view)
    controls(view)["slice"].value = 3
    assert value_at(screen, 2, 1) == ["-98.0", "98.0"]
    assert screen.last("picture")["legend"]["ends"] == ["-149", "149"]
    controls(view)["Fit range"].click()
    assert screen.last("picture")["legend"]["ends"] == ["-119", "119"]
    assert repr(view.snapshot()) == "<Picture: heat map of float32, shape (5, 12)>"


@pytest.mark.parametrize(
    ("shape", "dtype", "size", "value"),
    [
        ((7,), bool, (1, 7), "True"),
        ((2, 7, 2), np.float16, (2, 7), "1.0"),
        ((2, 7, 4), np.uint8, (2, 7), "(1, 1, 1, 1)"),
        ((3, 2, 7, 3), np.float32, (2, 7), "(1.0, 1.0, 1.0)"),
        ((2, 7), np.complex64, (2, 7), "(1+0j)"),
    ],
)
def test_shapes(shape, dtype, size, value):
    screen = Screen(viewer(np.ones(shape, dtype)))
    assert screen.pixels("picture").shape[:2] == size
    assert value_at(screen, 6, 0) == [value]


def test_a_large_image_sends_an_overview_and_then_detail():
    photo = np.random.default_rng(0).integers(0, 256, (40, 5000, 3), np.uint8)
    screen = Screen(viewer(photo))
    assert screen.pixels("picture").shape == (8, 1000, 3)
    screen.say("region", box=[4000, 10, 4030, 50])
    np.testing.assert_array_equal(screen.pixels("region"), photo[10:, 4000:4030])


def test_a_backwards_range_changes_nothing():
    view = viewer(np.eye(2), cmap="gray")
    screen = Screen(view)
    controls(view)["from"].value = 5
    assert (
        screen.last("picture")["problem"] == 'The range is unchanged: "from" has to be below "to".'
    )
    assert screen.pixels("picture")[..., 0].tolist() == [[255, 0], [0, 255]]


def test_unequal_shapes_are_refused():
    with pytest.raises(ArgumentError) as caught:
        viewer(np.eye(2), before=np.eye(3))
    assert str(caught.value) == (
        "before has shape (3, 3), but the image has (2, 2). Only equal shapes can be compared."
    )


def as_type(photo, dtype):
    """From uint8. `float` is the photo as floats from 0 to 255."""
    if dtype is float:
        return photo.astype(float)
    return photo * np.uint16(257) if dtype is np.uint16 else (photo / np.float32(255)).astype(dtype)


@pytest.mark.parametrize("shape", [(6, 7), (6, 7, 3), (6, 7, 4)])
@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.uint16, float])
@pytest.mark.parametrize("order", [1, -1])
def test_a_photo_looks_the_same_in_another_type(shape, dtype, order):
    photo = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    photo[0, 0], photo[0, 1] = 0, 255
    before, after = [photo, as_type(photo, dtype)][::order]
    view = viewer(after, before=before, cmap="gray")
    screen, alone = Screen(view), Screen(viewer(photo))
    [wanted] = (Image.open(io.BytesIO(png)) for png in alone.heard("picture")[-1][1])
    for png in screen.heard("picture")[-1][1]:
        half = Image.open(io.BytesIO(png))
        np.testing.assert_allclose(half.convert("RGBA"), wanted.convert("RGBA"), atol=2)
    assert value_at(screen, 2, 1) == [value_at(Screen(viewer(x)), 2, 1)[0] for x in (before, after)]
    saved = view.snapshot().figure.axes[0].images[0].get_array()
    np.testing.assert_allclose(saved[:, :7], saved[:, 7:], rtol=0.01)


def test_results_on_a_stream_are_awaited(device):
    x = np.zeros((2, 2), np.int32)
    seven = cllab.compile("kernel void seven(global int *x) { x[get_global_id(0)] = 7; }").seven
    with cllab.Stream() as stream:
        seven.over(4, stream=stream)(x)
        assert value_at(Screen(viewer(x)), 1, 1) == ["7"]


def test_a_mask_of_bytes_is_not_taken_for_a_photo():
    mask = np.eye(6, dtype=np.uint8)
    screen = Screen(viewer(mask.astype(np.float32), before=mask))
    np.testing.assert_array_equal(screen.pixels("picture", 0), screen.pixels("picture", 1))


def test_a_volume_is_sliced_along_any_axis():
    volume = np.arange(5 * 6 * 3).reshape(5, 6, 3)
    view = viewer(volume, axis=0)
    screen = Screen(view)
    for axis in (0, 2, 1):
        controls(view)["show"].value = axis
        controls(view)["slice"].value = 2
        plane = volume.take(2, axis)
        assert screen.pixels("picture").shape[:2] == plane.shape
        assert value_at(screen, 2, 4) == [str(plane[4, 2])]
        np.testing.assert_array_equal(view.snapshot().figure.axes[0].images[0].get_array(), plane)
    screen.say("rest", box=[1, 2, 9, 4])
    assert view.saved_content()[0].text == "The part [2:4, 2, 1:3]"
    controls(view)["show"].label = "as colours"
    assert value_at(screen, 2, 4) == ["(78, 79, 80)"]
    with pytest.raises(ArgumentError, match="axis is 3, but it has to be 0, 1 or 2"):
        viewer(volume, axis=3)
