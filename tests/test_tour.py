import base64
import io

import nbformat
import numpy as np
from PIL import Image

from tests.shells import ROOT, JupyterKernel

NOTEBOOKS = ROOT / "notebooks"


def test_the_tour_runs_alone_in_a_real_kernel(device, tmp_path):
    """It has no file beside it. Its own cells compare the sum and the blur with numpy."""
    cells = nbformat.read(NOTEBOOKS / "00_tour.ipynb", 4).cells
    with JupyterKernel(device, tmp_path, setup="") as jupyter:
        outputs = [jupyter.run(cell.source) for cell in cells if cell.cell_type == "code"]
        inside = jupyter.run("print(escape.shape, round(float(np.exp(escape[256, 512]))))")
    pictures = [base64.b64decode(picture) for output in outputs for picture in output.pictures]
    assert len(pictures) >= 4  # the blur, the Mandelbrot set, the timeline, the wrong numbers
    assert all(np.asarray(Image.open(io.BytesIO(picture))).std() > 10 for picture in pictures)
    assert inside.printed == "(512, 768) 200\n"
    assert any(output.printed.startswith("pairs was not run") for output in outputs)
    assert any("line 4: out-of-bounds" in output.printed for output in outputs)
    assert "2048" in outputs[-3].text
    assert any("widget-view" in kind for bundle in outputs[-1].bundles for kind in bundle)
    assert "y[i] = sum / 5;" in outputs[-1].text
