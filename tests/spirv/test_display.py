from cllab import spirv
from tests.spirv.modules import STORE, tunable


def test_text_has_signatures_constants_and_needs():
    assert repr(tunable()).splitlines()[1:] == [
        "kernel void fill(global long *y, global float *z)",
        "Constants STEP = 1, 7 = 1099511627776, ON = True, GAIN = 0.5",
        "Needs SPIR-V 1.0, Physical64, Addresses, Kernel, Int64, Linkage",
    ]


def test_html_is_highlighted_and_names_stay_text():
    html = spirv.assemble(STORE.replace('"out"', '"<img src=x>"'))._repr_html_()
    assert "kernel void store(global float *&lt;img src=x&gt;, float value)" in html
    assert '<span style="font-weight:bold">OpStore</span>' in html
    assert "<img" not in html
