"""`?` is useful on every public name: it says what it is, with its parameters and an example."""

import ast
import inspect
import re
import textwrap

import pytest

import cllab
from cllab import spirv, widgets
from cllab.ipython import extension  # noqa: F401 (it defines the magics)
from cllab.ipython.flags import Flags

PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (cllab, spirv, widgets)
    for name in module.__all__
}


def is_example(paragraph):
    try:
        tree = ast.parse(textwrap.dedent(paragraph))
    except SyntaxError:
        return False
    return any(isinstance(node, ast.Call) for node in ast.walk(tree))


def gaps(value):
    text = inspect.cleandoc(value.__doc__ or "")
    if not text:
        yield "a docstring"
    is_error = inspect.isclass(value) and issubclass(value, Exception)
    if not (is_error or any(map(is_example, text.split("\n\n")[1:]))):
        yield "an example"
    if not inspect.isclass(value):
        parameters = inspect.signature(value).parameters
        yield from (name for name in parameters if not re.search(rf"\b{name}\b", text))
        return
    for name in (name for name in dir(value) if not name.startswith("_")):
        member = inspect.getattr_static(value, name)
        if is_error and name in dir(Exception):
            continue
        is_code = hasattr(member, "__get__") and not inspect.ismemberdescriptor(member)
        if is_code and not inspect.getdoc(getattr(value, name)):
            yield f".{name}"


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_is_explained(name):
    assert set(gaps(PUBLIC[name])) == set()


@pytest.mark.parametrize("magic", Flags.by_magic)
def test_a_magic_explains_each_flag_and_has_an_example(magic):
    flags = Flags.by_magic[magic]
    assert [action.dest for action in flags._actions if not action.help] == []
    assert re.search(rf"\n    %+{magic}\b", flags.format_help())
