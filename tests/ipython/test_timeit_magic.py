import pytest

from cllab.tools.bench import comparison, sampling

USAGE = (
    "%cltimeit takes a launch with its arguments, as in %cltimeit add.over(1024)(a, b, c), or a "
    "recording, or an expression such as solve(b)."
)


@pytest.fixture
def shell(shell, monkeypatch):
    monkeypatch.setattr(sampling, "_USUAL_SECONDS", 0.1)
    monkeypatch.setattr(comparison, "_SECONDS_EACH", 0.05)
    shell.run("""
        %%clkernel
        kernel void churn(global float *x, int steps) {
            float value = x[get_global_id(0)];
            for (int i = 0; i < steps; i++) value = value * 0.5f + 1;
            x[get_global_id(0)] = value;
        }""")
    shell.run("x = np.zeros(8, np.float32)")
    return shell


def test_it_returns_the_timing_and_changes_nothing(shell):
    shell.run("timing = %cltimeit churn.over(8)(*[x], **{'steps': 3})")
    assert shell.ns["timing"].median > 0 and not shell.ns["x"].any()


def test_it_sees_a_functions_variables(shell):
    shell.run("def f(steps):\n    t = %cltimeit churn(x, steps)\n    return t\ntiming = f(2)")
    assert shell.ns["timing"].kernel == "churn"


def test_it_times_an_expression_and_a_recording(shell):
    shell.run("import cllab; y = cllab.array(x)\nwith cllab.record() as step: churn(y, 10)")
    shell.run("first = %cltimeit (y + 1).sum()\nsecond = %cltimeit step")
    assert (shell.ns["first"].kernel, shell.ns["second"].kernel) == ("(y + 1).sum()", "churn")


def test_several_lines_are_compared(shell):
    result = shell.ipython.run_cell_magic("cltimeit", "", "churn(x, 2_000_000)\n\nchurn(x, 1)\n")
    assert result.winner == "churn(x, 1)"


def test_pythons_timeit_includes_the_kernel_since_calls_block(shell):
    shell.run("runs = []\nwall = %timeit -o -q -n1 -r2 runs.append(churn(x, 1_000_000))")
    assert shell.ns["wall"].best >= 0.95 * min(run.seconds for run in shell.ns["runs"])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", USAGE),
        ("churn", f"churn needs its arguments. {USAGE}"),
        ("churn.over(8)", f"churn.over(8) needs its arguments. {USAGE}"),
        ("x", f"x does no work. {USAGE}"),
        ("churn(x", f"Line 1: '(' was never closed. {USAGE}"),
        ("churn(y, 1)", "churn(y, 1): NameError: name 'y' is not defined"),
    ],
)
def test_mistakes(shell, line, message):
    assert str(shell.attempt(f"%cltimeit {line}").error) == message
