import numpy as np
import pytest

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
