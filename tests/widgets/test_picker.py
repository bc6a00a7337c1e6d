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


def test_it_follows_a_cell_and_another_picker(shell, device, simulator):
    shell.run("pickers = [cllab.widgets.device_picker() for _ in range(2)]")
    one, other = shell.ns["pickers"]
    screen = Screen(one)
    shell.run("%cldevices simulator")
    assert screen.last("status")["text"] == f"Kernels now run on {simulator.name}."
    other.children[0].value = device
    assert one.children[0].value is device
    one.close()
    other.close()
