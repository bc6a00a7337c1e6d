"""`cllab.show`."""

from typing import TYPE_CHECKING, Any

from cllab.engine.memory.adoption import host_array
from cllab.model.errors import ArgumentError
from cllab.render.notebook import display, running_shell
from cllab.tools.compare import compare

if TYPE_CHECKING:
    from cllab.render.arrays.pairs import Kind
    from cllab.render.view import Picture


def show(
    x: Any,
    *,
    kind: "Kind | None" = None,
    expect: Any = None,
    title: str = "",
    cmap: str | None = None,
    limits: tuple[float, float] | tuple[tuple[float, float], tuple[float, float]] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
) -> "Picture":
    """Draws an array or an image, `x`, under a `title`.

        cllab.show(heights, title="the landscape", cmap="terrain")

    1-D data becomes a plot, 2-D a heat map, and RGB or RGBA a picture.

    `kind="points"` draws positions of shape (n, 2), and `kind="arrows"` a field of shape
    (height, width, 2):

        cllab.show(bodies[:, :2], kind="points", limits=(-1, 1))

    `cmap` names a matplotlib colour map, and `limits` are the values at its ends. For points they
    are the part of the plane to draw: (low, high), or ((left, right), (bottom, top)).

    With `expect` it draws both and marks where they differ, and the result has `.ok`, `.wrong` and
    `.first`. Integers must be equal, and floats close: `rtol` and `atol` say how close.

    In a notebook it appears at once. In a script, call `.save(path)` on the result.
    """
    from cllab.render.arrays.arrows import arrows_picture
    from cllab.render.arrays.differences import difference
    from cllab.render.arrays.pairs import check_kind
    from cllab.render.arrays.pictures import picture
    from cllab.render.arrays.points import points_picture

    check_kind(kind)
    data = host_array(x, "the array")
    looks: dict[str, Any] = {"title": title, "cmap": cmap, "limits": limits}
    drawn: Picture
    if expect is not None and kind:
        raise ArgumentError(
            f"A comparison is drawn element by element, not as {kind}. Leave out kind or expect."
        )
    if expect is not None:
        name, looks["title"] = (title, "") if title.isidentifier() else ("x", title)
        mismatch = compare(name, data, host_array(expect, "expect"), rtol, atol)
        drawn = difference(mismatch, **looks)
    elif rtol is not None or atol is not None:
        raise ArgumentError("rtol and atol belong to a comparison. Pass expect= too.")
    elif kind:
        drawn = (points_picture if kind == "points" else arrows_picture)(data, **looks)
    else:
        drawn = picture(data, **looks)
    _display_once(drawn)
    return drawn


def _display_once(drawn: Any) -> None:
    """As a cell's last value, the picture would otherwise appear a second time."""
    shell = running_shell()
    if not shell:
        return
    display(drawn)
    drawn._ipython_display_ = lambda: None

    def restore(*_: object) -> None:
        del drawn._ipython_display_
        shell.events.unregister("post_execute", restore)

    shell.events.register("post_execute", restore)
