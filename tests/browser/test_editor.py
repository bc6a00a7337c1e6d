import pytest

from tests.browser.lab import expect, until

pytestmark = pytest.mark.browser

DISC = "%%clkernel\n#define N 2\nkernel void disc(global float *y, float radius) {\n    y[0] = "
# The blank before each statement is the editor's to supply.
INDENTED = """%%clkernel
kernel void k(int n,
              int m) {
    if (n > min(m, 1))  // why
        for (;;)
            m++;
    else
        n--;
    while (n)
    {
        n--;
    }
    switch (n) {
        case 0:
            break;
        default:
            m = 0;
    }
}"""


def colour_of(cell, word):
    """The colour in which the editor draws the first `word`."""
    return cell.locator(".cm-content").evaluate(
        """(editor, word) => {
            const texts = document.createTreeWalker(editor, NodeFilter.SHOW_TEXT);
            while (texts.nextNode() && !texts.currentNode.data.includes(word));
            return getComputedStyle(texts.currentNode.parentElement ?? editor).color;
        }""",
        word,
    )


def source_of(notebook):
    return notebook.page.evaluate(
        "jupyterapp.shell.currentWidget.content.activeCell.model.sharedModel.getSource()"
    )


def edit(notebook, source):
    """Adds a cell, with the cursor at its end."""
    cell = notebook.add(source)
    cell.locator(".cm-line").first.click()
    notebook.page.keyboard.press("Control+End")
    return cell


def test_c_is_highlighted_while_typing_and_python_is_untouched(notebook):
    python = notebook.add("while kernel // 2: pass # remark")
    until(lambda: colour_of(python, "while") != colour_of(python, "kernel"))
    keyword, plain, comment = (colour_of(python, word) for word in ("while", "kernel", "remark"))
    cell = notebook.add("%%clkerne\nconstant int one = 1; // remark")
    assert colour_of(cell, "constant") == plain
    cell.locator(".cm-line").first.click()
    notebook.page.keyboard.press("End")
    notebook.page.keyboard.type("l")
    until(lambda: colour_of(cell, "constant") == keyword)
    assert colour_of(cell, "remark") == comment
    assert colour_of(python, "kernel") == plain
    notebook.page.keyboard.press("Backspace")
    until(lambda: colour_of(cell, "constant") == plain)
    pasted = notebook.add("%%clkernel --live\nconstant int one = 1;")
    until(lambda: colour_of(pasted, "constant") == keyword)


def test_cuda_and_assembly_have_their_own_words(notebook):
    python = notebook.add("while kernel: pass # remark")
    until(lambda: colour_of(python, "while") != colour_of(python, "kernel"))
    keyword, plain, comment = (colour_of(python, word) for word in ("while", "kernel", "remark"))
    cuda = notebook.add("%%cudakernel\n__shared__ int local = threadIdx.x; // remark")
    until(lambda: colour_of(cuda, "__shared__") == keyword)
    assert colour_of(cuda, "local") == plain != colour_of(cuda, "threadIdx")
    assembly = notebook.add("%%clspirv\n%for = OpLoad %uint %p ; remark")
    until(lambda: colour_of(assembly, "OpLoad") == keyword)
    assert [colour_of(assembly, word) for word in ("for", "remark")] == [plain, comment]


def test_tab_completes_a_flag(notebook):
    cell = notebook.add("%%clkernel --liv\nkernel void k() {}")
    line, offer = cell.locator(".cm-line").first, notebook.page.locator(".jp-Completer-item")
    line.click()
    expect(cell.locator(".jp-mod-completer-enabled")).to_be_visible()
    # JupyterLab waits a second for an answer, and IPython 7 takes longer to start Jedi.
    notebook.page.evaluate("""async () => {
        const { kernel } = jupyterapp.shell.currentWidget.sessionContext.session;
        await kernel.requestComplete({ code: "%%clkernel --liv", cursor_pos: 16 });
    }""")
    notebook.page.keyboard.press("Tab")
    offer.filter(has_text="--live").click()
    expect(line).to_have_text("%%clkernel --live")


def test_tab_completes_names_and_shift_tab_gives_a_signature(notebook):
    cell, keyboard = edit(notebook, DISC), notebook.page.keyboard
    offers = notebook.page.locator(".jp-Completer-match")
    keyboard.type("rad")
    expect(cell.locator(".jp-mod-completer-enabled")).to_be_visible()
    keyboard.press("Tab")
    expect(offers).to_have_count(2)
    assert sorted(offers.all_inner_texts()) == ["radians", "radius"]
    offers.filter(has_text="radius").click()
    keyboard.type(" * smooths")
    keyboard.press("Tab")
    offers.filter(has_text="smoothstep").click()
    keyboard.type("(0, 1")
    keyboard.press("Shift+Tab")
    expect(notebook.page.locator(".jp-Tooltip")).to_contain_text("smoothstep(F low, F high, F x)")
    keyboard.press("Escape")
    assert source_of(notebook).endswith("y[0] = radius * smoothstep(0, 1")


def test_comments_come_off_as_they_went_on(notebook):
    edit(notebook, DISC)
    keyboard = notebook.page.keyboard
    keyboard.press("Control+/")
    assert source_of(notebook) == DISC.replace("y[0]", "// y[0]")
    keyboard.press("Control+/")
    keyboard.press("Control+a")
    keyboard.press("Control+/")
    assert source_of(notebook) == "\n".join(f"# {line}" for line in DISC.splitlines())
    keyboard.press("Control+/")
    assert source_of(notebook) == DISC


def test_c_is_indented_as_it_is_typed(notebook):
    first, *lines = INDENTED.splitlines()
    edit(notebook, first)
    for line in map(str.strip, lines):
        notebook.page.keyboard.press("Enter")
        # These lines move as they are typed. For the rest, single keys would only be slower.
        moves = line.startswith(("{", "}", "default"))
        (notebook.page.keyboard.type if moves else notebook.page.keyboard.insert_text)(line)
    assert source_of(notebook) == INDENTED
