// b = a.T, at the speed of a copy. a has `height` rows of `width` floats. Any shape will do,
// up to the 2^31 elements that an int can index.
//
// A plain transpose has to read or write down a column, which does not coalesce. Here a group
// reads a square tile by rows, turns it in local memory, and writes it by rows too.
//
// A group is TILE × ROWS work-items, and there is one for each tile of b:
//
//     tiles = (ceil(height / 64), ceil(width / 64))
//     transpose.over(groups=tiles, local=(64, 4))(a, b, height, width)
//
// To tune it, for n × n with n a multiple of 64:
//
//     cllab.tune(transpose, (a, cllab.out(b), n, n), defines={"TILE": [32, 64], "ROWS": [2, 4, 8]},
//                over=lambda TILE, ROWS: (n, n // TILE * ROWS),
//                local=lambda TILE, ROWS: (TILE, ROWS), expect={"b": a.T})

#ifndef TILE
#define TILE 64  // the side of a tile
#endif
#ifndef ROWS
#define ROWS 4  // rows of the tile that a group moves at once
#endif

#if TILE % ROWS
#error "TILE must be a multiple of ROWS."
#endif

kernel __attribute__((reqd_work_group_size(TILE, ROWS, 1)))
void transpose(global const float *restrict a, global float *restrict b, int height, int width) {
    // The spare column puts the elements of a column into different banks.
    local float tile[TILE][TILE + 1];
    const int x = get_local_id(0), y = get_local_id(1);

    // The tile's corner in a. Groups that run together write side by side in b.
    const int top = get_group_id(0) * TILE, left = get_group_id(1) * TILE;

    // Unrolled, all of a work-item's reads are on their way before the first one arrives.
    #pragma unroll
    for (int step = 0; step < TILE; step += ROWS) {
        const int row = y + step;
        const bool inside = top + row < height && left + x < width;
        tile[row][x] = inside ? a[(top + row) * width + left + x] : 0.0f;
    }

    barrier(CLK_LOCAL_MEM_FENCE);

    #pragma unroll
    for (int step = 0; step < TILE; step += ROWS) {
        const int row = y + step;
        if (left + row < width && top + x < height)
            b[(left + row) * height + top + x] = tile[x][row];
    }
}
