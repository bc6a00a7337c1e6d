import io

import numpy as np
import pytest
from PIL import Image

import cllab
from cllab.widgets import live
from cllab.widgets.pair_frames import ArrowPainter, PointPainter
from tests.refusals import refusal

CLOUD = np.random.default_rng(0).uniform(-1, 1, (1000, 2))
CLOUD[:2] = [[-1, -1], [1, 1]]


def rgb(frame):
    return np.asarray(frame.image.convert("RGB")).astype(int)


def spans(frame):
    return frame.legend["notes"][1:]


def marks(frame):
    return [label for label, _ in frame.legend["marks"]]


@pytest.mark.parametrize("cmap", [None, "gray", "Blues"])
def test_a_point_is_where_the_limits_put_it_and_stands_out(cmap):
    pixels = rgb(PointPainter(cmap, ((0, 4), (0, 2))).paint([[1, 1.5]]))
    rows, columns = np.nonzero(np.abs(pixels - pixels[0, 0]).sum(axis=2) > 300)
    assert (pixels.shape, rows.mean(), columns.mean()) == ((256, 512, 3), 64, 128)


def test_limits_hold_still_until_the_points_spread_or_gather():
    painter = PointPainter(None, None)
    painter.paint(CLOUD * 0)  # which sets no scale
    first = spans(painter.paint(CLOUD))
    assert first == ["x -1.2 to 1.2", "y -1.2 to 1.2"]
    assert spans(painter.paint(CLOUD / 4 + 0.5)) == first
    escaped = painter.paint(np.vstack([CLOUD, [[1e9, 0], [np.nan, 0]]]))
    assert (spans(escaped), marks(escaped)) == (first, ["1 NaN", "1 outside"])
    wider = painter.paint(CLOUD * 3)
    assert not marks(wider) and spans(painter.paint(CLOUD * 3.5)) == spans(wider) != first
    assert spans(painter.paint(CLOUD / 100))[0] == "x -0.012 to 0.012"
    painter.forget_scale()
    assert spans(painter.paint(CLOUD / 200))[0] == "x -0.006 to 0.006"


def test_a_simulation_that_blows_up_is_drawn_to_the_end():
    points, arrows = PointPainter(None, None), ArrowPainter(None, None)
    for scale in (0, 5e-324, 1e-300, 1, 1e150, 1.7e308, np.inf):
        last = points.paint(CLOUD * scale), arrows.paint(CLOUD.reshape(20, 50, 2) * scale)
    assert [marks(frame) for frame in last] == [["1,000 infinite"]] * 2


@pytest.mark.parametrize(("vector", "head"), [((1, 0), (256, 330)), ((0, -1), (182, 256))])
def test_an_arrows_head_is_at_the_right_end(vector, head):
    is_black = rgb(ArrowPainter(None, None).paint([[vector]])).sum(axis=2) == 0
    row, column = head
    across, opposite = is_black[:, column], is_black[:, 512 - column]
    if vector[1]:
        across, opposite = is_black[row], is_black[512 - row]
    assert across.sum() > 3 * opposite.sum() > 0


def test_the_arrows_scale_holds_still():
    painter, field = ArrowPainter(None, None), np.zeros((3, 200, 2)) + np.array([0.6, 0.8])
    scales = [painter.paint(field * size).legend["notes"][0] for size in (1.7, 0.5, 1.9, 4, 0.1)]
    assert scales == [f"a full arrow is {top}" for top in (2, 2, 2, 5, 0.1)]


def test_a_snapshot_keeps_the_scale_as_a_caption(device):
    bodies = cllab.array(np.hstack([CLOUD, CLOUD]).astype(np.float32))
    view = live(lambda: bodies[:, :2], kind="points", limits=(-1, 1))
    saved = np.asarray(Image.open(io.BytesIO(view.snapshot()._repr_png_())))
    assert (saved[:512] == rgb(view.snapshot())).all() and saved[512:].min() < 100
    view.close()


def test_a_parameter_named_kind_still_gets_its_control():
    view = live(lambda kind: np.eye(2), kind=["warm", "cold"])
    assert view.values == {"kind": "warm"}
    view.close()
    assert "Did you mean arrows?" in refusal(cllab.ArgumentError, lambda: live(list, kind="arrow"))
