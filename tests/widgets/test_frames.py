import numpy as np
import pytest

from cllab.widgets.frames import ArrayPainter


def rgb(frame):
    return np.asarray(frame.image.convert("RGB"))


def test_the_scale_holds_still_and_widens():
    painter, ramp = ArrayPainter("gray", None), np.array([[0.0, 1.0]])
    assert rgb(painter.paint(ramp))[0, :, 0].tolist() == [0, 255]
    assert rgb(painter.paint(ramp / 2))[0, 1, 0] == pytest.approx(128, abs=2)
    assert painter.paint(ramp * 4).legend["ends"] == ["0", "4"]
    assert painter.paint(ramp / 1000).legend["ends"] == ["0", "0.001"]


def test_colour_floats_are_clipped_as_in_a_shader():
    frame = ArrayPainter(None, None).paint(np.array([[[2.0, 0.5, -1.0, 0.0]]], np.float32))
    assert rgb(frame)[0, 0].tolist() == [255, 128, 0]


def test_bytes_are_exact():
    photo = np.random.default_rng(0).integers(0, 256, (5, 7, 4), np.uint8)
    np.testing.assert_array_equal(rgb(ArrayPainter(None, None).paint(photo)), photo[..., :3])


def test_one_nan_shows_in_a_picture_that_is_sampled():
    data = np.zeros((8, 5000), np.float32)
    data[1, 1], data[7, 4999] = np.nan, -np.inf
    frame = ArrayPainter(None, None).paint(data)
    assert rgb(frame)[0, 0].tolist() == [0xD5, 0x5E, 0x00]
    assert rgb(frame)[-1, -1].tolist() == [0xCC, 0x79, 0xA7]
    assert [label for label, _ in frame.legend["marks"]] == ["1 NaN", "1 infinite"]


def test_one_dimension_is_plotted():
    assert ArrayPainter(None, None).paint(np.arange(5)).is_figure
