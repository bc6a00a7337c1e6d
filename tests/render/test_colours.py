import ast
import io

import matplotlib
import matplotlib.style
import numpy as np
import pytest
from PIL import Image

from cllab.render.arrays.arrows import arrows_picture
from cllab.render.arrays.pictures import picture
from cllab.render.profiles.timeline import timeline
from tests.render.records import PROFILE
from tests.shells import ROOT


@pytest.mark.parametrize(
    "draw",
    [
        lambda: picture(np.eye(3) * 1e9, title="eye"),
        lambda: arrows_picture(np.ones((3, 3, 2)), title="", cmap=None, limits=None),
        lambda: timeline(PROFILE),
    ],
)
def test_a_picture_is_opaque_and_the_same_under_a_dark_style(draw):
    light = draw()._repr_png_()
    with matplotlib.style.context(["dark_background", {"savefig.transparent": True}]):
        assert draw()._repr_png_() == light
        assert matplotlib.rcParams["text.color"] == "white"
    pixels = np.asarray(Image.open(io.BytesIO(light)).convert("RGBA"))
    assert pixels[0, 0].tolist() == [255] * 4 and pixels[..., 3].min() == 255


def test_every_maker_of_a_picture_sets_the_users_colours_aside():
    makers = {
        node.name: [*map(ast.unparse, node.decorator_list)]
        for path in (ROOT / "cllab/render").rglob("*.py")
        for node in ast.parse(path.read_text(encoding="utf-8")).body
        if isinstance(node, ast.FunctionDef) and getattr(node.returns, "id", "") == "Picture"
    }
    assert "picture" in makers
    assert not [name for name, around in makers.items() if "own_colours()" not in around]
