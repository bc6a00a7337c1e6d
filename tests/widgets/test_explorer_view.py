import numpy as np

import cllab
from cllab.widgets import explorer
from cllab.widgets.access_grids import READ, TOUCHED, WRITTEN, Grid
from tests.widgets.screen import Screen, controls

REVERSE = """kernel void reverse(global const int *a, global int *b) {
    local int tile[4];
    tile[get_local_id(0)] = a[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    b[get_global_id(0)] = tile[3 - get_local_id(0)];
}"""


def test_pointing_and_stepping(device):
    a, b = np.arange(8, dtype=np.int32), np.zeros(8, np.int32)
    view = explorer(cllab.compile(REVERSE).reverse.over(8, local=4).trace(a, b))
    screen = Screen(view)
    titles = [grid["title"] for grid in screen.last("layout")["grids"]]

    def look(title, x):
        screen.say("look", target=[titles.index(title), x, 0], item=[0, 5, 0])
        answer, masks = screen.heard("look")[-1]
        return answer["lines"], dict(zip(titles, map(list, masks), strict=True))

    lines, masks = look("work-items", 5)
    assert lines[0] == "work-item 5 of group 1: 2 reads, 2 writes"
    assert sorted(lines[1:]) == [
        *("line 3: reads a[5]", "line 3: writes tile[1]"),
        *("line 5: reads tile[2]", "line 5: writes b[5]"),
    ]
    assert masks["tile"] == [TOUCHED, TOUCHED | WRITTEN, TOUCHED | READ, TOUCHED]
    assert look("tile", 0)[0] == [
        "tile[0] of group 1: 1 read, 1 write",
        "line 3: work-item 4 writes tile[0]",
        "line 5: work-item 7 reads tile[0]",
    ]
    look("work-items", 2)
    assert screen.last("look")["group"] == "group 0"
    assert look("tile", 0)[0][0].startswith("tile[0] of group 1")
    controls(view)["barriers"].value = "after barrier 1"
    lines, masks = look("tile", 0)
    assert lines[1:] == ["line 5: work-item 7 reads tile[0]"]
    assert masks["a"] == [0] * 8


def test_a_large_grid_shows_the_part_in_use():
    positions = np.array([5 * 4096 + 100, 6 * 4096 + 1099])
    grid = Grid.around(positions, np.arange(2), 4096 * 4096, 4096)
    assert (grid.left, grid.top, grid.width, grid.height, grid.strides) == (
        100,
        5,
        1000,
        2,
        (16, 1),
    )
    mask = grid.mask(np.array([False, True])).reshape(2, -1)
    assert np.argwhere(mask).tolist() == [[1, 62]]


def test_the_index_finds_what_a_scan_does():
    rng = np.random.default_rng(0)
    rows, positions = np.sort(rng.integers(0, 300, 500)), rng.integers(0, 100, 500)
    grid = Grid.around(positions, rows, 100, 10)
    for position in range(101):
        found = grid.rows_at(position)
        assert found.tolist() == sorted(set(rows[positions == position]))
        assert grid.cells_of(found).tolist() == positions[np.isin(rows, found)].tolist()
