import io

import numpy as np
import pytest
from PIL import Image

import cllab
from cllab.render.arrays.pairs import pairs
from cllab.render.arrays.points import Box, Points
from tests.refusals import refusal

XY = np.float32([[0, 0], [4, 1], [1, 2]])
FLOAT4 = np.dtype([((f"s{at}", name), "f4") for at, name in enumerate("xyzw")])


def dots(picture):
    return picture.figure.axes[0].collections[0].get_offsets().tolist()


def legend(picture):
    return [text.get_text() for text in picture.figure.legends[0].get_texts()]


def test_every_point_is_in_sight_on_equal_scales():
    picture = cllab.show(XY, kind="points")
    axes = picture.figure.axes[0]
    assert dots(picture) == XY.tolist()
    assert (axes.get_aspect(), repr(picture)) == (1, "<Picture: 3 points>")
    assert axes.get_xlim() == pytest.approx((-0.16, 4.16))
    assert axes.get_ylim() == pytest.approx((-0.16, 2.16))


def test_each_form_of_positions_gives_the_same_points(device):
    wide = np.hstack([XY, XY + 9])
    for form in (
        *(XY.tolist(), XY.astype(np.uint8), XY.astype(">f8"), XY.view(np.complex64).ravel()),
        *(wide[:, :2], wide.view(FLOAT4).ravel(), cllab.array(XY), cllab.array(wide)[:, :2]),
    ):
        assert dots(cllab.show(form, kind="points")) == XY.tolist()


def test_what_is_not_drawn_is_counted_once():
    rest = [[np.nan, 0], [np.inf, np.nan], [0, -np.inf], [0, 9], [1, 1]]
    data = np.ma.masked_array(np.vstack([XY, rest]))
    data[-1, 1] = np.ma.masked
    picture = cllab.show(data, kind="points", limits=((0, 4), (0, 2)))
    assert dots(picture) == XY.tolist()
    assert legend(picture) == ["3 NaN", "1 infinite", "1 outside"]
    assert repr(picture) == "<Picture: 8 points, 3 NaN, 1 infinite, 1 outside>"


def test_a_density_agrees_with_numpy_and_has_y_going_up():
    data = np.random.default_rng(0).normal((0, 0.3), 0.5, (50_000, 2))
    expected = np.histogram2d(*data.T, bins=(40, 20), range=((-2, 2), (-1, 1)))[0]
    assert (Points(data).density(Box((-2, 2), (-1, 1)), 40) == expected.T[::-1]).all()


def test_a_million_points_become_one_small_image_that_keeps_a_lone_point():
    data = np.random.default_rng(0).random((1_000_000, 2), np.float32)
    data[77] = 10
    cells = cllab.show(data, kind="points").figure.axes[0].images[0].get_array()
    assert (cells.sum(), cells[:20, -20:].sum(), cells.shape) == (1_000_000, 1, (220, 220))


@pytest.mark.parametrize(
    "data",
    [np.zeros((0, 2)), [[np.nan, 1]], [[1e20, 3]] * 2, [[-1.7e308, 0], [1.7e308, 5e-324]]],
    ids=["none", "only NaN", "one far place", "extreme"],
)
def test_odd_positions_still_make_a_picture(data):
    size = Image.open(io.BytesIO(cllab.show(data, kind="points")._repr_png_())).size
    assert min(size) > 150 and max(size) < 900


@pytest.mark.parametrize(
    ("kind", "x", "fix"),
    [
        ("points", np.zeros((5, 4)), "x[:, :2]"),
        ("points", np.zeros((2, 5)), "x.T"),
        ("points", np.zeros(10), "x.reshape(-1, 2)"),
        ("points", np.zeros((3, 5, 2)), "x.reshape(-1, 2)"),
        ("points", np.zeros((3, 5), FLOAT4), "x.reshape(-1)"),
        ("arrows", np.zeros((3, 5, 3)), "x[:, :, :2]"),
        ("arrows", np.zeros((2, 3, 5)), "np.moveaxis(x, 0, -1)"),
        ("arrows", np.zeros((15, 2)), "x.reshape(height, width, 2)"),
        ("arrows", np.zeros((3, 5)), "np.stack([x, y], axis=-1)"),
    ],
)
def test_a_wrong_shape_gets_a_fix_that_works(kind, x, fix):
    text = refusal(cllab.ArgumentError, lambda: cllab.show(x, kind=kind))
    assert f"not shape {x.shape}." in text and text.endswith(f" {fix}.")
    fixed = eval(fix, {"np": np, "x": x, "y": x, "height": 3, "width": 5})
    assert pairs(fixed, kind)[0].ndim == {"points": 1, "arrows": 2}[kind]


@pytest.mark.parametrize(
    ("x", "options", "words"),
    [
        (XY, {"kind": "point"}, "Did you mean points?"),
        (XY, {"kind": ["points"]}, 'Pass "points" or "arrows"'),
        (XY, {"limits": (0, 1, 0, 1)}, "((left, right), (bottom, top))"),
        (XY, {"limits": ((0, 1), (2, 2))}, "the lower first"),
        (XY, {"limits": ((0, 1), None)}, "two finite numbers"),
        (XY, {"cmap": "plaid"}, "no colour map 'plaid'"),
        (XY, {"expect": XY}, "Leave out kind or expect"),
        ([["a", "b"]], {}, "Pass numbers"),
        (np.zeros(3, [("at", "f4", 2), ("mass", "f4")]), {}, "one of its fields: at, mass"),
        (np.zeros((0, 3, 2)), {"kind": "arrows"}, "Nothing to draw"),
        (XY[None], {"kind": "arrows", "limits": (-2, 1)}, "Pass (0, 2)"),
    ],
)
def test_bad_input_is_refused(x, options, words):
    assert words in refusal(
        cllab.ArgumentError, lambda: cllab.show(x, **{"kind": "points"} | options)
    )
