import json

import numpy as np
import pytest

import cllab
from cllab.widgets import debugger
from cllab.widgets.debug_grids import ValueGrid
from cllab.widgets.debug_offer import DebugOffer
from tests.widgets.screen import Screen

REVERSE = """int twice(int v) { return 2 * v; }
kernel void reverse(global const int *a, global int *b) {
    local int tile[4];
    int me = get_local_id(0);
    tile[me] = twice(a[get_global_id(0)]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (me > 0)
        b[get_global_id(0)] = tile[3 - me];
}"""
A = np.arange(8, dtype=np.int32)
RIGHT = 2 * A.reshape(2, 4)[:, ::-1].ravel()


@pytest.fixture(scope="module")
def debug(chosen_device):
    cllab.use(chosen_device)
    return cllab.compile(REVERSE).reverse.over(8, local=4).debug(A, np.zeros_like(A))


def ask(screen, kind, **fields):
    screen.say(kind, **fields)
    return json.loads(json.dumps(screen.last("answer"), allow_nan=False))


def test_the_layout_has_the_source_with_its_counts_and_each_array(device, debug):
    layout = ask(Screen(debugger(debug)), "layout")
    lines = {row["line"]: (row["items"], row["active"]) for row in layout["source"]}
    assert (lines[7], lines[8]) == ((8, 1), (6, 0.75))
    roles = [(array["name"], array["role"]) for array in layout["arrays"]]
    assert roles == [("a", "input"), ("b", "before"), ("b", "output"), ("tile", "local")]
    assert layout["arrays"][2]["picture"]["values"][:4] == ["0", "4", "2", "0"]


def test_steps_travel_whole(device, debug):
    record = ask(Screen(debugger(debug)), "steps", item=[5])
    steps = record["steps"]
    assert len(steps) == len(debug.steps(5))
    assert [record["variables"][at] for at in steps[-1]["variables"]][-1] == ["me", "int", "1"]
    assert steps[-1]["reads"] == [["tile", 2, 1, "tile[2] = 12"]]
    assert steps[-1]["writes"] == [["b", 5, 1, "b[5] = 12"]]
    assert steps[-2]["context"] == "the condition is true"
    assert "entering twice, called from line 5" in [step.get("context") for step in steps]


def test_a_watch_and_local_memory_follow_the_step(device, debug):
    screen, last = Screen(debugger(debug)), len(debug.steps(5)) - 1
    watch = ask(screen, "watch", name="me", item=[5], step=last)
    assert watch["picture"]["labels"] == ["", "1", "2", "3"] * 2
    assert screen.heard("answer")[-1][1][0][3:16:4] == bytes([0, 255, 255, 255])
    assert ask(screen, "local", item=[5], step=0)["pictures"] == {}
    memory = ask(screen, "local", item=[5], step=last)
    assert memory["pictures"]["tile"]["values"] == ["8", "10", "12", "14"]


def test_expect_marks_the_wrong_elements_and_opens_on_the_first(device, debug):
    screen = Screen(debugger(debug, expect={"b": RIGHT}))
    layout = ask(screen, "layout")
    assert layout["arrays"][2]["wrong"] == [0, 4]
    assert layout["why"]["verdict"] == "b[0] should be 6."
    assert "No work-item wrote b[0]" in layout["why"]["text"]
    why = ask(screen, "why", text="b[5]")
    assert (why["item"], why["inputs"], why["verdict"]) == ([5], {"a": [6]}, "b[5] is as expected.")
    assert debug.asked is None


def test_the_snapshot_follows_the_view_and_the_debug_does_not(device, debug):
    view = debugger(debug)
    screen = Screen(view)
    why = ask(screen, "why", array="b", index=6)
    ask(screen, "rest", item=[6], step=why["step"], asking=True)
    assert "b[6] = 10 was written by work-item 6" in view.snapshot().text
    assert len(view.snapshot().pictures) == 1
    assert ask(Screen(view), "layout")["item"] == [6]
    assert debug.start == ((0,), 0)


def test_a_bad_question_gets_an_answer(device, debug):
    screen = Screen(debugger(debug))
    assert ask(screen, "why", text="b")["problem"] == "Name an element, as in b[0]."
    assert "99" in ask(screen, "why", text="b[99]")["problem"]
    assert "99" in ask(screen, "steps", item=[99])["problem"]


def test_what_is_no_debug_is_refused(device, debug):
    with pytest.raises(cllab.ArgumentError, match=r"not a ndarray. Make that with kernel\.over"):
        debugger(A)
    with pytest.raises(cllab.ArgumentError, match="reverse has no array out"):
        debugger(debug, expect={"out": A})
    with pytest.raises(cllab.ArgumentError, match="by parameter name"):
        debugger(debug, expect=A)


def test_vectors_structs_pointers_and_nan_can_all_be_drawn(device):
    kernel = cllab.compile("""typedef struct { float2 at; int n; } Dot;
    kernel void move(global Dot *dots, global float3 *out) {
        int i = get_global_id(0) + 2 * get_global_id(1);
        global Dot *mine = dots + i;
        Dot dot = *mine;
        float pair[2];
        pair[0] = i ? i : NAN;
        float3 v = (float3)(dot.at, pair[0]);
        mine->n++;
        out[i] = v;
    }""").move
    dots = np.zeros(4, kernel.params[0].dtype)
    debug = kernel.over(2, 2).debug(dots, np.zeros((4, 3), np.float32))
    screen = Screen(debugger(debug, expect={"out": 1.0}))
    layout = ask(screen, "layout")
    assert layout["arrays"][-1]["picture"]["values"][0] == "{0.0, 0.0, nan}"
    assert layout["why"]["verdict"] == "out[0, 0] should be 1.0."
    for name in ("mine", "dot", "pair", "v"):
        answer = ask(screen, "watch", name=name, item=[1, 1], step=-1)
        assert len(answer["picture"]["values"]) == 4, name


def test_a_large_array_is_sampled_and_keeps_every_mark_in_sight():
    grid = ValueGrid((1000, 2000))
    picture, pixels = grid.picture(np.zeros((1000, 2000), np.float32))
    assert (picture, len(pixels)) == ({"width": 250, "height": 250}, 250 * 250 * 4)
    assert grid.marks(np.array([0, 1, 2001, 1_999_999])) == [0, 1_999_999]
    assert ValueGrid((0,)).picture(np.zeros(0))[0]["values"] == []


def test_an_offer_records_nothing_until_it_is_taken(device, debug):
    offer = DebugOffer({"good": lambda: debugger(debug), "bad": lambda: debugger(None)})
    screen = Screen(offer)
    assert (screen.last("offer")["labels"], offer.snapshot().text) == (["good", "bad"], "")
    screen.say("debug", label="bad")
    assert "debugger takes" in screen.last("offer")["problem"]
    screen.say("debug", label="good")
    assert (screen.last("offer")["labels"], offer.snapshot().text) == (["bad"], repr(debug))
