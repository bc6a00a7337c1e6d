"""Planted bugs, each with its corrected twin.

`«bug|fix»` marks where the twins differ, and `//!` each line that the finding must name. All run
over 16 work-items in groups of 8, with `a` and `b` of 16 ints.
"""

import re
from typing import NamedTuple

HEAD = """\
typedef struct { int key; int values[2]; } Pair;
constant int weights[4] = {1, 2, 3, 4};
#define AT(array, index) array[index]
#define SYNC barrier(CLK_LOCAL_MEM_FENCE)
"""
KERNEL = """\
kernel void NAME(global int *a, global int *b, local int *scratch, int n) {
    int i = get_global_id(0), l = get_local_id(0), g = get_group_id(0);
"""


class Bug(NamedTuple):
    kind: str
    variable: str
    body: str
    helper: str = ""


OUT, RACE, UNSET, DIVERGENCE = "out-of-bounds", "race", "uninitialised", "divergence"

BUGS = {
    "write_past_end": Bug(OUT, "b", "b[i« + 1|»] = a[i]; //!"),
    "read_before_start": Bug(OUT, "a", "b[i] = a[«i - 1|max(i - 1, 0)»]; //!"),
    "unsigned_wrap": Bug(OUT, "a", "uint u = i;\nb[i] = «|u < 1 ? 0 : »a[u - 1]; //!"),
    "inclusive_loop": Bug(
        OUT, "a", "int sum = 0;\nfor (int k = 0; k «<=|<» n; k++)\nsum += a[k]; //!\nb[i] = sum;"
    ),
    "wrong_pitch": Bug(OUT, "a", "b[i] = a[i / 4 * «5|4» + i % 4]; //!"),
    "global_id_in_tile": Bug(
        OUT, "tile", "local int tile[8];\ntile[«i|l»] = a[i]; //!\nSYNC;\nb[i] = tile[7 - l];"
    ),
    "small_scratch": Bug(OUT, "scratch", "scratch[«2 * |»l] = a[i]; //!"),
    "private_array": Bug(
        OUT, "own", "int own[4];\nfor (int k = 0; k < «5|4»; k++)\nown[k] = k; //!\nb[i] = own[0];"
    ),
    "constant_table": Bug(OUT, "weights", "b[i] = weights[i % «5|4»]; //!"),
    "inner_dimension": Bug(
        OUT, "grid", "local int grid[4][«4|8»];\nif (l == 5) grid[0][l] = 1; //!"
    ),
    "struct_member": Bug(
        OUT, "pair", "Pair pair = {0};\npair.values[i % «3|2»] = 1; //!\nb[i] = pair.key;"
    ),
    "vector_load": Bug(OUT, "a", "b[i] = vload4(0, a + «i|min(i, 12)»).x; //!"),
    "atomic_bin": Bug(OUT, "b", "atomic_inc(&b[«a[i] * 2|a[i] / 2»]); //!"),
    "walked_pointer": Bug(OUT, "b", "global int *p = b + i;\n*«++p|p++» = 1; //!"),
    "in_macro": Bug(OUT, "a", "b[i] = AT(a, «2 * |»i); //!"),
    "in_helper": Bug(
        OUT,
        "tile",
        "local int other[8], tile[8];\nother[l] = 0;\nNAME_put(tile, l);",
        "void NAME_put(local int *to, int at) {\nto[at« + 1|»] = 1; //!\n}",
    ),
    "shared_total": Bug(RACE, "b", "«b[0] += a[i]|atomic_add(b, a[i])»; //!"),
    "missing_barrier": Bug(
        RACE, "tile", "local int tile[8];\ntile[l] = a[i]; //!\n«|SYNC;»\nb[i] = tile[7 - l]; //!"
    ),
    "two_tiles": Bug(
        RACE,
        "p",
        "local int p[8], q[8];\np[l] = a[i]; //!\nq[l] = i; //!\n«|SYNC;»\n"
        "b[i] = p[7 - l] * q[7 - l]; //!",
    ),
    "reduction_step": Bug(
        RACE,
        "scratch",
        "scratch[l] = a[i];\nSYNC;\nfor (int s = 4; s; s /= 2) {\n"
        "if (l < s) scratch[l] += scratch[l + s]; //!\n«|SYNC;»\n}\nif (!l) b[g] = scratch[0];",
    ),
    "tile_reused": Bug(
        RACE,
        "scratch",
        "for (int k = 0; k < 2; k++) {\nscratch[l] = a[i] + k; //!\nSYNC;\n"
        "b[i] += scratch[7 - l]; //!\n«|SYNC;»\n}",
    ),
    "scan_in_place": Bug(
        RACE,
        "scratch",
        "scratch[l] = a[i];\nSYNC;\nint left = l ? scratch[l - 1] : 0; //!\n«|SYNC;»\n"
        "scratch[l] += left; //!",
    ),
    "stencil_in_place": Bug(RACE, "a", "if (i) «a|b»[i] = a[i - 1]; //!"),
    "same_element": Bug(RACE, "b", "b[i« / 2|»] = i; //!"),
    "local_id_for_global": Bug(RACE, "b", "b[«l|i»] = a[i]; //!"),
    "barrier_across_groups": Bug(
        RACE,
        "a",
        "a[i] = i + 1; //!\nbarrier(CLK_GLOBAL_MEM_FENCE);\nb[i] = a[«15 - i|g * 8 + 7 - l»]; //!",
    ),
    "wrong_fence": Bug(
        RACE,
        "a",
        "a[i] = i + 1; //!\nbarrier(CLK_«LOCAL|GLOBAL»_MEM_FENCE);\nb[i] = a[g * 8 + 7 - l]; //!",
    ),
    "local_histogram": Bug(
        RACE,
        "scratch",
        "scratch[l] = 0;\nSYNC;\n«scratch[i % 2]++|atomic_inc(scratch + i % 2)»; //!",
    ),
    "unpublished_flag": Bug(
        RACE, "flag", "local int flag;\nif (!l) flag = a[g]; //!\n«|SYNC;»\nb[i] = flag; //!"
    ),
    "accumulator": Bug(
        UNSET, "sum", "int sum«| = 0»;\nfor (int k = 0; k < n; k++) sum += a[k];\nb[i] = sum; //!"
    ),
    "missing_else": Bug(UNSET, "v", "int v;\nif (i < 4) v = 1;«| else v = 2;»\nb[i] = v; //!"),
    "unset_condition": Bug(UNSET, "found", "bool found«| = false»;\nif (found) //!\nb[i] = 1;"),
    "unset_index": Bug(UNSET, "at", "int at«| = 0»;\nb[i] = a[at & 7]; //!"),
    "half_filled_tile": Bug(
        UNSET,
        "tile",
        "local int tile[8];\n«if (l < 4) |»tile[l] = a[i];\nSYNC;\nb[i] = tile[7 - l]; //!",
    ),
    "unzeroed_bins": Bug(
        UNSET,
        "scratch",
        "«|scratch[l] = 0;»\nSYNC;\natomic_inc(scratch + i % 2); //!\nSYNC;\nb[i] = scratch[0];",
    ),
    "passed_through_tile": Bug(
        UNSET, "v", "int v«| = 1»;\nscratch[l] = v; //!\nSYNC;\nb[i] = scratch[7 - l];"
    ),
    "unset_field": Bug(UNSET, "p", "Pair p;\np.«values[0]|key» = 1;\nb[i] = p.key; //!"),
    "unset_lane": Bug(UNSET, "v", "int2 v;\nv«.x|» = 1;\nb[i] = v.x + v.y; //!"),
    "unset_out_parameter": Bug(
        UNSET,
        "v",
        "int v;\nNAME_get(&v, i);\nb[i] = v; //!",
        "void NAME_get(int *to, int i) {\n«if (i) |»*to = 1;\n}",
    ),
    "barrier_in_if": Bug(DIVERGENCE, "", "«if (l < 4)|»\nSYNC; //!\nb[i] = a[i];"),
    "early_return": Bug(
        DIVERGENCE,
        "",
        "«if (i >= 13) return;|»\nscratch[l] = a[i];\nSYNC; //!\nb[i] = scratch[7 - l];",
    ),
    "uneven_loop": Bug(DIVERGENCE, "", "for (int k = 0; k < «l|g»; k++)\nSYNC; //!"),
    "two_barriers": Bug(DIVERGENCE, "", "if («l|g» % 2)\nSYNC; //!\nelse\nSYNC; //!"),
    "barrier_in_step": Bug(
        DIVERGENCE,
        "",
        "scratch[l] = a[i];\nSYNC;\nfor (int s = 4; s; s /= 2) {\n"
        "if (l < s) { scratch[l] += scratch[l + s]; «|}»\nSYNC; //!\n«}|»}",
    ),
    "misaligned_vector": Bug(
        "other", "", "b[i] = «(*(global int4 *)(a + 1))|vload4(0, a + 1)».x; //!"
    ),
}


def _program():
    """The source of every twin, and the marked lines of each bug."""
    source, lines = HEAD, {}
    for name, bug in BUGS.items():
        template = f"{bug.helper}\n{KERNEL}{bug.body}\n}}\n"
        first = source.count("\n") + 1
        lines[name] = {n for n, line in enumerate(template.split("\n"), first) if "//!" in line}
        for twin, choice in ((name, r"\1"), (f"{name}_fixed", r"\2")):
            source += re.sub(r"«(.*?)\|(.*?)»", choice, template).replace("NAME", twin)
    return source, lines


SOURCE, LINES = _program()
