import pytest

from cllab import ArgumentError
from cllab.widgets.annotations import Annotation, read_annotations


def read(parameters, rest=" {}"):
    return read_annotations(f"kernel void k({parameters}){rest}", "k", ["a", "b"])


@pytest.mark.parametrize(
    ("comment", "expected"),
    [
        ("0..1", (0, 1, (), None, False, "")),
        ("-1.5 .. 2.f = .5", (-1.5, 2, (0.5,), None, False, "")),
        ("-1..1 = -0.8, 0.2", (-1, 1, (-0.8, 0.2), None, False, "")),
        ("0..64 = 8 step 4", (0, 64, (8,), 4, False, "")),
        (
            "1e-3..1e3 = 1 log: how close (really)",
            (0.001, 1000, (1,), None, True, "how close (really)"),
        ),
        ("0..9 = 2, in pixels", (0, 9, (2,), None, False, "in pixels")),
    ],
)
def test_forms(comment, expected):
    assert read(f"float a /* {comment} */, float b") == {"a": Annotation(*expected)}
    assert read(f"float a,  // {comment}\n float b") == {"a": Annotation(*expected)}


def test_the_last_parameter_may_have_it_after_the_brace():
    assert list(read("float a, float b", " {  // 0..1\n // 5..6\n}")) == ["b"]
    assert read("float a, float b", " {\n // 5..6\n}") == {}
    assert read("float a, float b", " { f(a); // 5..6\n}") == {}


def test_other_kernels_strings_and_prose_are_ignored():
    source = """kernel void j(float a /* 2..3 */) { printf("k(a /* 4..5 */)"); }
    // k(a // 6..7
    kernel void k(float a /* the 1..2 case */, float b /* 0..1 */) {}"""
    assert list(read_annotations(source, "k", ["a", "b"])) == ["b"]


def test_a_garbled_range_is_refused():
    with pytest.raises(ArgumentError) as caught:
        read("float a /* 0..n */")
    assert str(caught.value) == (
        'k: cannot read the range of a, "0..n". Write it as in "0..1", "0..1 = 0.5", '
        '"0..64 = 8 step 4" or "1..1e6 = 10 log: any note".'
    )


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ("float a,\n // 0..1\n float b", {"b": 1}),
        ("\n // 0..1\n float a,\n /* 0..2 */ float b", {"a": 1, "b": 2}),
        ("float a, // 0..1\n // 0..2\n float b", {"a": 1, "b": 2}),
        ("float a, float b\n // 0..2\n", {"b": 2}),
        ("global float *y, // 0..255 grey levels\n float a", {}),
        ("float a,\n // 0..n\n global float *y, float b", {}),
        ("global float *y, /* 0..1 */ float a", {"a": 1}),
        ("global float *y /* 0..1 */, float a", {}),
    ],
)
def test_whose_comment_it_is(parameters, expected):
    found = read_annotations(f"kernel void k({parameters}) {{}}", "k", ["a", "b"], ["y"])
    assert {name: each.high for name, each in found.items()} == expected
