import importlib.util
import os
import re

import pytest

from tests.browser.lab import CHROMIUM, running_lab
from tests.needs import require

TOOLS = ("hatchling", "jupyterlab", "nbconvert", "notebook", "playwright")


@pytest.fixture(scope="package")
def lab(tmp_path_factory):
    require(CHROMIUM, "Chromium")
    for tool in TOOLS:
        require(importlib.util.find_spec(tool), tool)
    with running_lab(tmp_path_factory.mktemp("lab")) as running:
        yield running


@pytest.fixture(scope="package")
def opened():
    """The notebook of each interface, once a test has asked for it."""
    return {}


@pytest.fixture
def notebook(request, lab, opened, chosen_device):
    """CLLAB_TEST_INTERFACE=notebooks runs every test in Notebook 7."""
    interface = getattr(request, "param", os.environ.get("CLLAB_TEST_INTERFACE", "lab"))
    if interface not in opened:
        opened[interface] = lab.notebook_on(chosen_device, interface)
    notebook, errors = opened[interface], []
    notebook.page.bring_to_front()
    notebook.page.on("pageerror", note := lambda error: errors.append(error))
    yield notebook
    notebook.page.remove_listener("pageerror", note)
    notebook.clear()
    # Jupyter raises a few of its own. A widget's module is loaded from a blob.
    assert not [each.stack for each in errors if re.search("blob:|cllab-editor", each.stack or "")]
