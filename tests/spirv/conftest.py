import pytest

from cllab.spirv import tools
from tests.needs import require


@pytest.fixture(params=["system", "wheel"])
def each_toolset(request, monkeypatch):
    """SPIRV-Tools from the system alone, then from the `spirv` extra alone."""
    monkeypatch.setattr(
        tools, "in_wheel" if request.param == "system" else "on_system", lambda *_: ()
    )
    try:
        found = tools.spirv_tool("spirv-val")
    except tools.SpirvError:
        found = None
    require(found, f"SPIRV-Tools from the {request.param}")
    assert ("cmeel" in found) == (request.param == "wheel")
