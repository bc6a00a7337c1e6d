import pytest

from cllab.lang.text import clean, decode
from cllab.model.errors import BuildError

TEXT = "// café\r\nkernel void k() {}\r\n"


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "latin-1"]
)
def test_every_encoding_gives_the_same_text(encoding):
    assert decode(TEXT.encode(encoding)) == TEXT


def test_windows_quotes_and_bytes_that_windows_lacks():
    assert decode(b"\x93a\x94") == "“a”"
    assert decode(b"\x81\xe9") == "\x81é"


@pytest.mark.parametrize(
    ("pasted", "plain"),
    [
        ("a\r\nb\rc\n", "a\nb\nc\n"),
        ("\ufeffint\u00a0a\u200bb = \u22121;", "int ab = -1;"),
        ("printf(“%d\u00a0– é\\n”, ‘a’);", "printf(\"%d – é\\n\", 'a');"),
        ('printf("mixed”);', 'printf("mixed");'),
        ("ﬂoat θ ＝ a ∗ b；", "float θ = a * b;"),
    ],
)
def test_pasted_text_is_mended(pasted, plain):
    assert clean(pasted) == plain


@pytest.mark.parametrize(
    "text",
    [
        "// it’s – “so”\n/* ×\n≤ */",
        'printf("“a” \u2212 \\" ×");',
        "#if 0\nprose — here\n#endif\n#error no – never",
    ],
)
def test_prose_is_left_alone(text):
    assert clean(text) == text


def test_an_ambiguous_character_is_named():
    with pytest.raises(BuildError) as caught:
        clean("int i;\ni–;", "a.cl", 2)
    assert str(caught.value) == (
        "The source has a character whose meaning is not certain.\n"
        "a.cl, line 3: error: '–' (U+2013 EN DASH) is not OpenCL C\n"
        "    3 | i–;\n"
        "      |  ^\n"
        "hint: Type - or -- in its place."
    )
