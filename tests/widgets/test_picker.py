import cllab
from cllab.widgets import device_picker
from tests.widgets.screen import Screen


def test_choosing_switches_the_device(device, simulator):
    view = device_picker()
    screen = Screen(view)
    assert view.children[0].value is device
    view.children[0].value = simulator
    assert cllab.use() is simulator
    assert screen.last("status")["text"] == f"Kernels now run on {simulator.name}."
