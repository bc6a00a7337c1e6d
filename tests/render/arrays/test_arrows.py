import io

import numpy as np
import pytest
from PIL import Image

import cllab


def drawn(field, **options):
    figure = cllab.show(field, kind="arrows", **options).figure
    axes = figure.axes[0]
    return figure, axes, axes.collections[0], axes.artists[0].text.get_text()


def test_each_arrow_is_at_its_cell_with_y_going_down(device):
    field = np.zeros((2, 3, 4), np.float32)
    field[0, 2, :2], field[1, 0, :2] = (3, 4), (-2.5, 0)
    _, axes, arrows, key = drawn(cllab.array(field)[..., :2])
    assert (axes.get_aspect(), axes.get_xlim(), axes.get_ylim()) == (1, (-0.5, 2.5), (1.5, -0.5))
    assert arrows.get_offsets().tolist() == [[2, 0], [0, 1]]
    np.testing.assert_allclose([arrows.U, arrows.V], [[0.54, -0.45], [0.72, 0]])
    assert key == "5"


def test_a_large_field_is_thinned_but_no_odd_value_is_lost():
    field = np.ones((240, 480, 2))
    field[0, 0], field[1, 1, 0] = (np.inf, np.nan), -np.inf
    figure, axes, arrows, _ = drawn(field)
    assert (arrows.N, axes.get_xlabel()) == (12 * 24, "an arrow every 20 cells")
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["1 NaN", "1 infinite"]


@pytest.mark.parametrize("limits", [None, (0, 1)])
def test_a_spike_is_cut_and_counted(limits):
    field = np.zeros((20, 20, 2)) + np.array([1, 0])
    field[3, 3, 0] = 500
    _, axes, arrows, key = drawn(field, limits=limits)
    assert (key, axes.get_xlabel()) == ("1", "1 off the scale, up to 500")
    np.testing.assert_allclose(arrows.U, 0.9)


@pytest.mark.parametrize(
    "field",
    [
        np.zeros((1, 1, 2)),
        np.full((3, 3, 2), np.nan),
        np.ones((900, 1, 2)),
        np.full((2, 2, 2), 1e308),
    ],
    ids=["still", "only NaN", "thin", "extreme"],
)
def test_an_odd_field_still_makes_a_picture(field):
    size = Image.open(io.BytesIO(cllab.show(field, kind="arrows")._repr_png_())).size
    assert min(size) > 150 and max(size) < 900
