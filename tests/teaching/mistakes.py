"""Typical wrong answers to each exercise of the course.

Each is text of the solution, what replaces its last occurrence, words of the problem, and words of
the advice that leads back: a cure, what the wrong numbers have in common, or a hint.
"""

BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"
NO_BARRIER = (BARRIER, "", "race", "Put barrier(CLK_LOCAL_MEM_FENCE) between")
UNEVEN = ("divergence", "must reach the same barrier")

MISTAKES = {
    "add_ten": [
        (
            "y[i]",
            "for (i = 0; i < get_global_size(0); i++) y[i]",
            "race",
            "from the work-item's id",
        ),
        ("x[i] + 10", "x[i]", "y[0] should be", "too small by 10"),
    ],
    "saxpy": [
        ("+=", "=", "y[0] should be", "`y[i]` is read as well as written"),
        ("get_global_id", "get_local_id", "race", "whole range is get_global_id"),
    ],
    "backwards": [
        ("(0) - 1", "(0)", "out-of-bounds", "Look for a missing - 1"),
        ("last - i", "i", "y[0] should be", "in the wrong places"),
    ],
    "rectify": [
        ("i < n", "i <= n", "out-of-bounds", "get_global_id(0) < n, with < and not <="),
        ("i < n", "i < n - 1", "never set", "any test around it"),
    ],
    "times_table": [
        ("row * width", "row * height", "table[", "`row * width + column`"),
        (" && row < height", "", "out-of-bounds", "get_global_id(1) < height"),
    ],
    "square_all": [
        ("+= get_global_size", "+= get_local_size", "race", "steps of `get_global_size(0)`"),
        ("i < n", "i <= n", "out-of-bounds", "end loops at <, not <="),
    ],
    "greyscale": [
        ("0.1f * pixel.z", "0.1f * pixel.w", "grey[0, 0] should be", "`.x`, `.y`, `.z`"),
        ("(0), get_global_id(1)", "(1), get_global_id(0)", "out-of-bounds", "x comes first"),
    ],
    "slope": [
        ("right - left", "left - right", "dst[0, 0] should be", "wrong sign"),
        ("edge, at +", "at +", "out-of-bounds", "Pass the sampler to each read"),
    ],
    "halve": [
        ("+ 1;", "+ 0.5f;", "dst[0, 0] should be", "wants the point (1, 1)"),
        ("2 * convert", "convert", "should be", "(1, 0) wants (3, 1)"),
    ],
    "column_sums": [
        ("float sum = 0", "float sum", "uninitialised", "Give sum a value"),
        ("if (column >= width) return;", "", "out-of-bounds", "Some work-items are spare"),
    ],
    "negate": [
        ("get_global_id(0); i < n; i += get_global_size(0)", "0; i < n; i++", "race", "'s id"),
        ("get_global_size(0)", "n", "never set", "`i + 32`"),
    ],
    "rotate_groups": [
        NO_BARRIER,
        ("local int", "int", "uninitialised", "declare it local"),
    ],
    "window_sum": [
        ("tile[me + 2]", "x[i + 2]", "18 times, and the budget is 10", "Read each element once"),
        ("if (me < 2) tile[me + 8] = x[i + 8];", "", "uninitialised", "Set all of tile"),
    ],
    "transpose_any": [
        ("left + ly < width && top + lx", "left + lx < width && top + ly", "b[", "if that exists"),
        ("tile[lx][ly]", "tile[ly][lx]", "b[", "`tile[lx][ly]`"),
    ],
    "row_sums": [
        ("[33]", "[34]", "2-way bank conflict", "odd length"),
        NO_BARRIER,
    ],
    "count_above": [
        ("atomic_inc(count)", "count[0]++", "race", "atomic"),
        ("i < n && ", "", "out-of-bounds", "get_global_id(0) < n"),
    ],
    "pass_along": [
        NO_BARRIER,
        ("(me + 1) % 8", "me + 1", "out-of-bounds", "Its neighbour is element 0"),
    ],
    "digit_counts": [
        ("if (me < 10) ours[me] = 0;", "", "uninitialised", "Set all of ours"),
        ("atomic_add(&bins[me], ours[me])", "bins[me] += ours[me]", "race", "call atomic_add"),
    ],
    "group_max": [
        ("-INFINITY", "0", "largest[1] should be", "`-INFINITY` never wins"),
        ("get_group_id(0)", "i", "out-of-bounds", "index it with get_group_id(0)"),
    ],
    "dot_product": [
        ("atomic_add(total, tile[0])", "total[0] += tile[0]", "race", "call atomic_add"),
        ("if (me == 0) atomic_add(total, tile[0])", "atomic_add(total, sum)", "budget", "it once"),
    ],
    "smallest_of_all": [
        ("INT_MAX", "0", "smaller[1] should be", "`INT_MAX`"),
        ("i < n ? x[i] : INT_MAX", "x[i]", "out-of-bounds", "get_global_id(0) < n"),
    ],
    "exclusive_scan": [
        NO_BARRIER,
        (" - mine", "", "y[0] should be", "less your own element"),
    ],
    "add_offsets": [
        ("group - 1", "group", "y[8] should be", "the entry before its own"),
        ("if (group > 0)", "", "out-of-bounds", "there is no `totals[-1]`"),
    ],
    "keep_positive": [
        ("counts[i] - 1", "counts[i]", "out-of-bounds", "the first place in `kept` is 0"),
        ("if (x[i] > 0)", "", "race", "let an if choose one"),
    ],
    "matmul_any": [
        ("row * k", "row * n", "c[1, 0] should be", "A row of `a` is `k` long"),
        ("row >= m || ", "", "out-of-bounds", "skip it with an if"),
    ],
    "matmul_tiled_any": [
        NO_BARRIER,
        ("float sum = 0;", "float sum = 0; if (row >= m) return;", *UNEVEN),
    ],
    "double_chunk": [
        ("if (i < count)", "", "x[7] should be", "more work-items than `count`"),
        ("start + i", "i", "x[0] should be", "handles element `start`"),
    ],
    "heat_step": [
        ("min(x + 1, width - 1)", "x + 1", "out-of-bounds", "clamp the index"),
        ("/ 5", "/ 4", "next[0, 0] should be", "1.25 times"),
    ],
    "life_step": [
        ("(x + dx + width)", "(x + dx)", "out-of-bounds", "Wrap with"),
        ("-alive", "0", "should be", "leave out the cell itself"),
    ],
    "square_plus": [
        ("%square %value", "%square %square", "x[0] should be", "x² + x"),
        ("%address %result", "%address %value", "x[0] should be", "changed nothing in x"),
    ],
    "block_energy": [
        NO_BARRIER,
        ("get_group_id(0)", "me", "race", "`blockIdx.x` is `get_group_id(0)`"),
    ],
    "warp_sum": [
        ("__syncthreads();", "if (me < gap) __syncthreads();", *UNEVEN),
        ("__syncthreads();", "", "race", "Put __syncthreads() between"),
    ],
    "smooth_five": [
        ("float sum", "int sum", "y[0] should be 28.5", "the fraction is lost"),
        ("d = -2", "d = -1", "y[0] should be", "as far to the right"),
        ("0, n - 1", "0, n", "out-of-bounds", "The last element is x[7]"),
    ],
    "nearest_post": [
        ("p < count", "p < count - 1", "should be", "through the loop"),
        ("here < best", "here > best", "should be", "keep an eye on `best`"),
    ],
    "group_totals": [
        ("gap = 4", "gap = 2", "totals[0] should be", "takes 3 rounds"),
        NO_BARRIER,
    ],
    "tiled_product": [
        ("tb[k][x]", "tb[x][k]", "should be", "a whole column of `b`"),
        NO_BARRIER,
    ],
    "sparse_product": [
        ("y[i] =", "y[i] +=", "but is nan", "y does not start as zeros"),
        ("x[columns[k]]", "x[i]", "should be", "`x[columns[k]]`"),
        ("if (i >= n) return;", "", "out-of-bounds", "Some work-items are spare"),
        ("k < starts", "k <= starts", "out-of-bounds", "end loops at <, not <="),
    ],
    "tiled_gravity": [
        NO_BARRIER,
        ("min(8, n - start)", "8", "uninitialised", "`min(8, n - start)`"),
    ],
}
