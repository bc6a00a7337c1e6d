import json
import os
import pickle
import pty
import subprocess
import sys
import threading
import time

import numpy as np
import pandas as pd
import psutil
import pytest
from PIL import Image

import cllab
from cllab.engine.images.named import named_format
from cllab.engine.launch.invocation import Invocation
from cllab.tools.bench.repeating import Trial
from cllab.tools.tune import evaluator, progress
from cllab.tools.tune.problem import on_host
from tests.shells import choosing, user_environment
from tests.spirv.modules import answer_module
from tests.tools.tune.sweeps import SOURCE, X, column, tune


def test_every_failure_is_a_row_and_costs_the_user_nothing(device, own_workers):
    kept, y = cllab.array(X), 2 * X  # y holds the right answer already
    sweep = tune(args=(kept, y, 1), defines={"MODE": range(7)}, timeout=3)
    assert column(sweep, "MODE") == {
        0: "ok",
        1: "wrong",
        2: "build failed",
        3: "crashed",
        4: "timed out",
        5: "crashed",
        6: "wrong",
    }
    messages = column(sweep, "MODE", "message")
    assert messages[1] == "y[5] is 14.0, not 12.0."
    assert messages[2] == "line 9: use of undeclared identifier 'mistake'"
    assert messages[4] == "It ran for over 3 s. timeout= allows longer."
    assert messages[5].startswith("twice wrote to y[8], 1 element past the end")
    assert sweep.best_config == {"MODE": 0} and (y == 2 * X).all()
    assert repr(sweep).endswith(
        "Best: MODE=0 (1 ok, 2 wrong, 1 build failed, 2 crashed, 1 timed out)."
    )
    result = np.zeros_like(X)
    sweep.best(kept, result, 1)
    assert (result == 2 * X).all()


def test_losers_are_dropped_and_the_winner_is_ready(device, own_workers):
    kernel = cllab.compile(SOURCE, defines={"MODE": 0}).twice
    workers = set(psutil.Process().children())
    sweep = tune(
        kernel,
        {"x": X, "y": cllab.out(np.zeros_like(X)), "steps": lambda STEPS: STEPS},
        defines={"STEPS": [1, 3_000_000]},
        local=[2, 3],
    )
    table = pd.DataFrame(sweep.results)
    assert table[["STEPS", "local", "status", "rank"]].to_numpy().tolist() == [
        [1, 2, "ok", "best"],
        [3_000_000, 2, "ok", "dropped"],
        [1, 3, "cannot launch", ""],
        [3_000_000, 3, "cannot launch", ""],
    ]
    assert table["median"].isna().tolist() == [False, False, True, True]
    assert repr(sweep.best) == "<Launch of twice over 8 work-items in groups of 2>"
    assert sweep.plot()._repr_png_().startswith(b"\x89PNG")
    assert not psutil.wait_procs(set(psutil.Process().children()) - workers, timeout=10)[1]


def test_settings_follow_the_configuration_and_equal_times_tie(device, monkeypatch):
    monkeypatch.setattr(Trial, "sample", lambda _: 1.0)
    source = """
        kernel void sum(global const int *x, global int *sums, local int *own) {
            own[get_local_id(0)] = 0;
            for (int i = 0; i < EACH; i++) own[get_local_id(0)] += x[get_global_id(0) * EACH + i];
            barrier(CLK_LOCAL_MEM_FENCE);
            if (get_local_id(0) == 0)
                for (int i = 0; i < get_local_size(0); i++) sums[get_group_id(0)] += own[i];
        }
        kernel void other(int unused) {}"""
    x = np.arange(64, dtype=np.int32)
    sweep = cllab.tune(
        source,
        (x, np.zeros(64, np.int32), lambda local: cllab.local(local)),
        name="sum",
        over=lambda EACH: 64 // EACH,
        defines={"EACH": [1, 4]},
        local=[8, 32],
        where=lambda EACH, local: EACH * local <= 64,
        expect={"sums": lambda sums: sums.sum() == x.sum()},
    )
    assert [row["rank"] for row in sweep.results] == ["best", "tie", "tie"]
    assert repr(sweep).endswith(", with no difference from 2 others (3 ok).")


def test_a_list_of_options_is_swept(device):
    source = """kernel void fast(global int *x) {
        #ifdef __FAST_RELAXED_MATH__
        x[0] = 1;
        #endif
        x[0] += N;
    }"""
    x, options = np.zeros(1, np.int32), ["-DN=10", "-cl-fast-relaxed-math -D N=10", ""]
    sweep = cllab.tune(source, (x,), over=1, options=options, expect={"x": 11})
    assert column(sweep, "options") == dict(
        zip(options, ["wrong", "ok", "build failed"], strict=True)
    )
    assert sweep.best_config == {"options": options[1]}
    sweep.best(x)
    assert x[0] == 11
    with pytest.raises(cllab.ArgumentError, match="Join those of one build with spaces"):
        cllab.tune(source, (x,), over=1, options=["-D", "N=10"])


def test_kernels_that_print_are_swept_in_silence_and_leave_stdout_alone(
    device, monkeypatch, capsys
):
    stdout, seen, run = sys.stdout, set(), Invocation.run
    monkeypatch.setattr(Invocation, "run", lambda *args: seen.add(sys.stdout) or run(*args))
    source = SOURCE.replace("size_t i", 'printf("hello\\n"); size_t i')
    sweep = tune(source, defines={"MODE": [0, 3]}, local=[1, 2, 4, 8])
    assert sorted(row["status"] for row in sweep.results) == ["crashed"] * 4 + ["ok"] * 4
    assert seen == {stdout} and sys.stdout is stdout and capsys.readouterr().out == ""
    sweep.best(X, X.copy(), 1)
    assert capsys.readouterr().out == "hello\n" * 8


def test_an_output_left_unwritten_is_wrong_and_then_there_is_no_winner(device):
    sweep = tune(args=(X, cllab.out(2 * X), 1), defines={"MODE": 6})
    with pytest.raises(cllab.Error) as caught:
        sweep.best  # noqa: B018
    assert str(caught.value) == (
        "No configuration works. The first, MODE=6: wrong. y[0] is nan, not 2.0."
    )


def test_a_mistake_that_all_share_is_raised(device):
    with pytest.raises(cllab.ArgumentError, match=r"Pass x\.astype\(np\.float32\)"):
        tune(args=(X.astype(float), X, 1))
    with pytest.raises(cllab.ArgumentError) as caught:
        tune(expect={"Y": X})
    assert str(caught.value) == (
        "cllab.tune: expect names Y, but the arrays of twice are x, y. Did you mean y?"
    )


def test_an_interrupted_sweep_resumes_and_a_changed_one_starts_again(device, tmp_path, monkeypatch):
    file, measured, screen = tmp_path / "sweep.jsonl", [], evaluator.Evaluator.screen

    def counting(self, plan, bar):
        measured.append(plan.request.local)
        return screen(self, plan, bar)

    def stop_at_two(self, done, note, urgent=False):
        if done == 2 and not urgent:
            raise KeyboardInterrupt

    monkeypatch.setattr(evaluator.Evaluator, "screen", counting)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(progress.Progress, "update", stop_at_two)
        tune(local=[1, 2, 4], file=file)
    file.write_bytes(file.read_bytes()[:-20])
    first = tune(local=[1, 2, 4], file=file)
    assert len(measured) == 2 + 2
    assert tune(local=[1, 2, 4], file=file).results == first.results and len(measured) == 4
    tune(args=(X, np.zeros_like(X), 2), local=[1], file=file)
    tune(SOURCE.replace("2 * value", "value + value"), local=[1], file=file)
    assert len(measured) == 6


def test_a_spirv_file_is_tuned_and_rows_always_have_local(device, tmp_path):
    path = tmp_path / "answer.spv"
    path.write_bytes(bytes(answer_module()))
    sweep = cllab.tune(path, (np.zeros(1, np.float32), 42.0), over=1)
    assert [(row["status"], row["local"]) for row in sweep.results] == [("ok", None)]


def test_expecting_only_an_input_is_refused(device):
    with pytest.raises(cllab.ArgumentError) as caught:
        tune(expect={"x": X})
    assert str(caught.value) == (
        "cllab.tune: expect names only const arrays of twice, so it would verify nothing. Add y."
    )


def test_a_killed_workers_configuration_is_tried_again(device, tmp_path, monkeypatch):
    file, rehearse = tmp_path / "sweep.jsonl", evaluator.Benchmark.rehearse

    def killed(self, copies):
        worker = self._backend.session().runtime.worker
        psutil.Process(worker._process.pid).suspend()
        threading.Timer(0.2, worker._process.kill).start()
        return rehearse(self, copies)

    with monkeypatch.context() as patch:
        patch.setattr(evaluator.Benchmark, "rehearse", killed)
        assert column(tune(file=file), "MODE") == {0: "lost"}
    assert column(tune(file=file), "MODE") == {0: "ok"}


def test_an_expected_input_keeps_its_values(device):
    assert column(tune(expect={"x": X, "y": 2 * X}), "MODE") == {0: "ok"}


def test_a_module_without_names_is_tuned_by_spec_id_and_position(device):
    b = cllab.spirv.Builder()
    f32 = b.type_float(32)
    value = b.spec_constant(f32, 0.0, spec_id=3)
    with b.kernel("store", [b.type_pointer(f32)]) as (array,):
        b.store(array, value)
    sweep = cllab.tune(b.build(), (X[:1],), over=1, defines={3: [5, 6]}, expect={"arg0": 6})
    assert column(sweep, "3") == {5: "wrong", 6: "ok"}


def test_images_are_verified(device):
    source = """kernel void paint(read_only image2d_t from, write_only image2d_t to) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imagef(to, at, read_imagef(from, at) + ADD);
    }"""
    pixels = np.zeros((4, 4, 4), np.float32)
    args = (pixels, cllab.image(pixels))
    sweep = cllab.tune(source, args, over=(4, 4), defines={"ADD": [1, 2]}, expect={"to": 1})
    assert column(sweep, "ADD") == {1: "ok", 2: "wrong"}


def test_an_images_format_travels_with_its_pixels(device):
    format_ = ("BGRA", "UNORM_INT8")
    pixels = on_host(cllab.image(np.zeros((2, 2, 4), np.uint8), format=format_))
    assert named_format(pickle.loads(pickle.dumps(pixels))) == format_


def test_in_jupyter_the_bar_is_plain_output_and_stop_ends_a_hang(jupyter):
    jupyter.run("from tests.tools.tune.sweeps import tune")
    request = jupyter.start("tune(defines={'MODE': 4}, timeout=200)")
    while jupyter.client.get_iopub_msg(timeout=60)["msg_type"] != "display_data":
        pass
    time.sleep(1.5)
    jupyter.manager.interrupt_kernel()
    assert jupyter.finish(request).error["ename"] == "KeyboardInterrupt"
    start = time.monotonic()
    output = jupyter.run("tune()")
    assert time.monotonic() - start < 100  # so the endless kernel no longer holds the device
    assert output.html.startswith('<span role="progressbar"') and "<table" in output.html
    assert "widget" not in json.dumps(output.bundles)


def test_in_a_terminal_the_bar_is_one_line(device):
    ours, theirs = pty.openpty()
    code = f"{choosing(device)}\nfrom tests.tools.tune.sweeps import tune\ntune(over=0)"
    subprocess.run([sys.executable, "-c", code], stderr=theirs, env=user_environment(), check=True)
    os.close(theirs)
    shown = os.read(ours, 4096).decode()
    os.close(ours)
    assert shown.count("\n") == 1 and f"\r[{'#' * 24}] 1/1 in " in shown


def test_a_picture_that_changed_on_disk_is_measured_again(device, tmp_path):
    source = """kernel void k(read_only image2d_t photo, global float *y) {
        y[0] = read_imagef(photo, (int2)(0, 0)).x;
    }"""
    path, file = tmp_path / "photo.png", tmp_path / "sweep.jsonl"
    for red, status in [(255, "ok"), (0, "wrong")]:
        Image.new("RGB", (2, 2), (red, 0, 0)).save(path)
        sweep = cllab.tune(source, (path, 0 * X[:1]), over=1, expect={"y": 1}, file=file)
        assert sweep.results[0]["status"] == status


def test_a_memoryview_is_stored_by_its_contents(device, tmp_path):
    for x, status in [(X, "ok"), (X + 1, "wrong")]:
        sweep = tune(args=(memoryview(x), 0 * X, 1), file=tmp_path / "sweep.jsonl")
        assert column(sweep, "MODE") == {0: status}


def test_rows_without_a_group_size_can_be_tried_with_some(device):
    sweep = tune(defines={}, configs=tune().results, local=[2, 4])
    assert column(sweep, "local") == {2: "ok", 4: "ok"}


@pytest.mark.parametrize(
    "swept", [{"defines": {"N": [1, 2]}}, {"options": ["", "-DN=2"]}], ids=["defines", "options"]
)
def test_a_define_that_the_source_overrides_is_refused(device, swept):
    source = "#define N 1\n#ifdef N\nkernel void k(global float *y) { y[0] = N; }\n#endif"
    with pytest.raises(cllab.ArgumentError, match="its own #define N"):
        cllab.tune(source, (X,), over=1, **swept)


def test_a_file_of_any_suffix_and_settings_from_numpy(device, tmp_path):
    path = tmp_path / "twice.ocl"
    path.write_text(SOURCE)
    sweep = tune(str(path), defines={"MODE": np.array(0)}, options=np.array(["", "-w"]))
    assert column(sweep, "options") == {"": "ok", "-w": "ok"}
    with pytest.raises(cllab.ArgumentError, match="the function for where failed"):
        tune(where=lambda MODE: X > MODE)
