"""Compiled kernels give the same results translated as they do without translation."""

import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import cllab
from cllab import spirv
from tests.spirv.translate.expressions import random_kernels
from tests.spirv.translate.running import assert_same, loads_spirv, results

SOURCES = {path.stem: path.read_text() for path in Path(__file__).with_name("corpus").glob("*.cl")}
SOURCES["random"] = random_kernels(seed=6)
KERNELS = [
    (group, name)
    for group, source in sorted(SOURCES.items())
    for name in re.findall(r"^kernel\b[^{;]*?void (\w+)", source, re.MULTILINE)
]


@cache
def programs(device, group, level):
    """The translation, and what it is compared with."""
    module = spirv.from_source(SOURCES[group], options=level)
    translated = cllab.compile(module, route="translated")
    if loads_spirv(device) and group != "beyond_drivers":
        return translated, cllab.compile(module, route="native")
    return translated, source_program(device, group)


@cache
def source_program(device, group):
    return cllab.compile(SOURCES[group])


def test_the_corpus_is_large():
    assert sum(group != "random" for group, _ in KERNELS) >= 60


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(("group", "name"), KERNELS)
def test_a_translated_kernel_agrees(device, group, name, level):
    translated, reference = (program.kernels[name] for program in programs(device, group, level))
    actual, expected = results(translated, reference.params), results(reference, reference.params)
    for array, reference in zip(actual, expected, strict=True):
        assert_same(array, reference)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_the_tiled_product_is_numpys(device, level):
    a, b, c = np.random.default_rng(0).integers(-9, 9, (3, 16, 16)).astype(np.float32)
    translated, _ = programs(device, "cooperation", level)
    translated.tiled_product_2d.over(16, 16, local=(4, 4))(a, b, c)
    np.testing.assert_array_equal(c, a @ b)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_each_work_item_changes_its_own_struct_argument(device, level):
    """No driver can be the reference: PoCL gets this wrong from the source."""
    source = """
    typedef struct { short ends[3]; } Edge;
    kernel void change(global int *out, Edge edge) {
        int i = get_global_id(0);
        edge.ends[i % 3] = i;
        out[i] = edge.ends[1];
    }"""
    change = cllab.compile(spirv.from_source(source, options=level)).change
    edge, out = np.zeros((), change.params[1].dtype), np.zeros(6, np.int32)
    edge["ends"] = 9
    change.over(6, local=6)(out, edge[()])
    assert out.tolist() == [9, 1, 9, 9, 4, 9]
