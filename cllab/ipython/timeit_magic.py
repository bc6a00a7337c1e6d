"""`%cltimeit` and `%%cltimeit`."""

import ast
from typing import Any

from IPython.core.error import UsageError
from IPython.core.magic import (
    Magics,
    line_cell_magic,
    magics_class,
    needs_local_scope,
    no_var_expand,
)

from cllab.api import timing
from cllab.api.kernel import Kernel
from cllab.api.launch import Launch
from cllab.api.recording import Recording
from cllab.engine.launch.invocation import Invocation
from cllab.ipython.flags import evaluate
from cllab.tools.bench import Comparison, Timing, bench
from cllab.tools.bench.comparison import compare_invocations

_USAGE = (
    "%cltimeit takes a launch with its arguments, as in %cltimeit add.over(1024)(a, b, c), or a "
    "recording, or an expression such as solve(b)."
)


@magics_class
class TimeitMagics(Magics):
    @no_var_expand
    @needs_local_scope
    @line_cell_magic
    def cltimeit(
        self, line: str, cell: str | None = None, local_ns: dict[str, Any] | None = None
    ) -> Timing | Comparison:
        """Times a launch, a recording, or any expression that works on the device.

            %cltimeit add.over(1024)(a, b, c)
            %cltimeit step
            %cltimeit solve(b)

        A launch is timed on the device, on copies of its arguments. A recording and an expression
        are timed as by `cllab.bench`. Several launches, one a line under %%cltimeit, are timed in
        turns and compared.
        """
        assert self.shell
        namespace = {**self.shell.user_ns, **(local_ns or {})}
        expressions = _parse(f"{line.strip()}\n{cell or ''}")
        nodes = [node for node in expressions if isinstance(node, ast.Call)]
        launches = [
            evaluate(text, namespace, text) for text in (ast.unparse(n.func) for n in nodes)
        ]
        if len(nodes) < len(expressions) or not all(
            isinstance(launch, Kernel | Launch) for launch in launches
        ):
            if len(expressions) > 1:
                raise UsageError(
                    "%%cltimeit compares only launches, such as add.over(1024)(a, b, c). To time "
                    "several lines together, put them in a function f, and run %cltimeit f()."
                )
            return _time_expression(expressions[0], namespace)
        calls = [_bound(*pair, namespace) for pair in zip(launches, nodes, strict=True)]
        if len(calls) == 1:
            return bench(calls[0])
        names = [ast.unparse(node.func) for node in nodes]
        if len(set(names)) < len(names):
            names = [ast.unparse(node) for node in nodes]
        return compare_invocations(calls, names)


def _parse(text: str) -> list[ast.expr]:
    try:
        statements = ast.parse(text).body
    except SyntaxError as error:
        raise UsageError(f"Line {error.lineno}: {error.msg}. {_USAGE}") from None
    expressions = [each.value for each in statements if isinstance(each, ast.Expr)]
    if not expressions or len(expressions) < len(statements):
        raise UsageError(_USAGE)
    return expressions


def _time_expression(node: ast.expr, namespace: dict[str, Any]) -> Timing:
    text = ast.unparse(node)
    value = evaluate(text, namespace, text)
    if isinstance(value, Kernel | Launch):
        raise UsageError(f"{text} needs its arguments. {_USAGE}")
    if isinstance(value, Recording):
        return timing.bench(value)
    if isinstance(node, ast.Name | ast.Attribute | ast.Constant):
        if not callable(value):
            raise UsageError(f"{text} does no work. {_USAGE}")
        return timing.bench_function(text, value)
    return timing.bench_function(text, evaluate(f"lambda: ({text})", namespace, text))


def _bound(launch: Kernel | Launch, node: ast.Call, namespace: dict[str, Any]) -> Invocation:
    """Works out the launch's arguments, but does not run it."""
    listed = ", ".join(map(ast.unparse, [*node.args, *node.keywords]))
    args, by_name = evaluate(f"(lambda *a, **k: (a, k))({listed})", namespace, ast.unparse(node))
    return (launch.over() if isinstance(launch, Kernel) else launch).prepare(args, by_name)
