import IPython
from IPython.core.completer import provisionalcompleter


def completed(shell, text):
    # IPython 7 adds Jedi's names to whatever a matcher offers.
    shell.ipython.Completer.use_jedi = IPython.version_info >= (8, 6)
    with provisionalcompleter():
        found = shell.ipython.Completer.completions(text, len(text))
        return [text[: each.start] + each.text for each in found]


def test_flags(shell):
    assert completed(shell, "%%clkernel --over 4 --liv") == ["%%clkernel --over 4 --live"]
    assert completed(shell, "x = 1\n%cldevices --p") == ["x = 1\n%cldevices --pick"]


def test_devices(shell, device):
    assert f"%cldevices {device.kind}" in completed(shell, f"%cldevices {device.kind[:2]}")
    assert f"%cldevices {device.name}" in completed(shell, f"%cldevices {device.name[:-1]}")


def test_other_words_are_left_to_ipython(shell, tmp_path):
    (tmp_path / "blur.cl").touch()
    assert "%clkernel blur.cl" in completed(shell, "%clkernel blu")


def test_unloading_ends_it(shell):
    shell.run("%unload_ext cllab")
    assert "%cldevices --pick" not in completed(shell, "%cldevices --p")
    shell.run("%load_ext cllab")
    assert completed(shell, "%cldevices --p") == ["%cldevices --pick"]


def test_a_jupyter_kernel_offers_the_same(jupyter):
    cell = "%%clkernel --liv\nkernel void k() {}"
    reply = jupyter.client.complete(cell, cell.index("\n"), reply=True, timeout=120)["content"]
    assert [cell[: reply["cursor_start"]] + m for m in reply["matches"]] == ["%%clkernel --live"]


def test_a_flags_choices(shell):
    assert "%%clkernel --kind points" in completed(shell, "%%clkernel --kind po")
