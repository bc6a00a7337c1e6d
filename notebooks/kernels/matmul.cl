// c = a @ b in float32, where a is M × K and b is K × N. Any sizes will do.
//
// It tiles twice. A group computes TILE_M × TILE_N elements of c from strips of a and b that it
// keeps in local memory. Within that tile, a work-item computes ITEM_M × ITEM_N elements in
// registers: with 8 × 8, every 16 numbers that it reads feed 64 multiply-adds.
//
// The sizes are defines, so that the compiler can drop the tests for edges where the tiles fit.
// A group is (TILE_N / ITEM_N) × (TILE_M / ITEM_M) work-items, and there is one for each tile:
//
//     matmul = cllab.load("kernels/matmul.cl", defines={"M": m, "N": n, "K": k}).matmul
//     matmul.over(groups=(ceil(n / 128), ceil(m / 128)), local=(16, 16))(a, b, c)
//
// To tune it, for n × n with n a multiple of 128:
//
//     cllab.tune(matmul, (a, b, cllab.out(c)),
//                defines={"ITEM_M": [4, 8, 16], "ITEM_N": [8, 16], "DEPTH": [8, 16]},
//                over=lambda ITEM_M, ITEM_N: (n // ITEM_N, n // ITEM_M),
//                local=lambda ITEM_M, ITEM_N: (128 // ITEM_N, 128 // ITEM_M), expect={"c": a @ b})

#if !defined(M) || !defined(N) || !defined(K)
#error "Define the sizes M, N and K: a is M by K, and b is K by N."
#endif

#ifndef TILE_M
#define TILE_M 128  // rows of c for a group
#endif
#ifndef TILE_N
#define TILE_N 128  // columns of c for a group
#endif
#ifndef ITEM_M
#define ITEM_M 8  // rows of c for a work-item
#endif
#ifndef ITEM_N
#define ITEM_N 8  // columns of c for a work-item
#endif
#ifndef DEPTH
#define DEPTH 8  // how far along K one step goes
#endif

#define GROUP_X (TILE_N / ITEM_N)
#define GROUP_Y (TILE_M / ITEM_M)
#define GROUP (GROUP_X * GROUP_Y)

// The float4s of each strip that one work-item carries from global to local memory.
#define A_LOADS (TILE_M * DEPTH / 4 / GROUP)
#define B_LOADS (TILE_N * DEPTH / 4 / GROUP)

#define PATCH_X 8  // a warp's 32 work-items cover a patch that is 8 wide and 4 high

#if ITEM_M % 4 || ITEM_N % 4 || DEPTH % 8
#error "ITEM_M and ITEM_N must be multiples of 4, and DEPTH of 8."
#elif TILE_M % ITEM_M || TILE_N % (ITEM_N * PATCH_X)
#error "TILE_M must be a multiple of ITEM_M, and TILE_N of 8 * ITEM_N."
#elif TILE_M * DEPTH % (4 * GROUP) || TILE_N * DEPTH % (4 * GROUP)
#error "The work-items cannot share the strips evenly. Raise DEPTH, ITEM_M or ITEM_N."
#endif

// Whether every tile is whole. The compiler knows, and keeps only one side of each test.
#define TILES_FIT (M % TILE_M == 0 && N % TILE_N == 0 && K % DEPTH == 0)

// Four neighbours in a row of a matrix. Beyond its edges are zeros, which add nothing to a sum.
float4 read4(global const float *matrix, int height, int width, int row, int column) {
    const int at = row * width + column;
    if (TILES_FIT || (width % 4 == 0 && row < height && column < width))
        return *(global const float4 *)(matrix + at);
    const int count = row < height ? width - column : 0;
    return (float4)(count > 0 ? matrix[at] : 0.0f, count > 1 ? matrix[at + 1] : 0.0f,
                    count > 2 ? matrix[at + 2] : 0.0f, count > 3 ? matrix[at + 3] : 0.0f);
}

void write4(global float *c, int row, int column, float4 four) {
    const int at = row * N + column;
    if (TILES_FIT) {
        *(global float4 *)(c + at) = four;
    } else if (row < M) {
        if (column < N) c[at] = four.x;
        if (column + 1 < N) c[at + 1] = four.y;
        if (column + 2 < N) c[at + 2] = four.z;
        if (column + 3 < N) c[at + 3] = four.w;
    }
}

// Where the i-th float4 of a strip lies in it, as (column, row). In a, two neighbours share eight
// floats of a row, and the next two take the row below.
int2 place_in_a(int i) { return (int2)(i / (2 * TILE_M) * 8 + i % 2 * 4, i / 2 % TILE_M); }
int2 place_in_b(int i) { return (int2)(i % (TILE_N / 4) * 4, i / (TILE_N / 4)); }

kernel __attribute__((reqd_work_group_size(GROUP_X, GROUP_Y, 1)))
void matmul(global const float *restrict a, global const float *restrict b,
            global float *restrict c) {
    local float4 a_strip[2][DEPTH][TILE_M / 4 + 1];
    local float4 b_strip[2][DEPTH][TILE_N / 4];

    const int me = get_local_id(1) * GROUP_X + get_local_id(0);
    const int top = get_group_id(1) * TILE_M, left = get_group_id(0) * TILE_N;
    const int x = me / (PATCH_X * GROUP_Y) * PATCH_X + me % PATCH_X, y = me / PATCH_X % GROUP_Y;

    float4 sums[ITEM_M][ITEM_N / 4];
    #pragma unroll
    for (int i = 0; i < ITEM_M; i++)
        #pragma unroll
        for (int j = 0; j < ITEM_N / 4; j++)
            sums[i][j] = 0.0f;

    float4 a_next[A_LOADS], b_next[B_LOADS];
    #pragma unroll
    for (int i = 0; i < A_LOADS; i++) {
        const int2 at = place_in_a(me + i * GROUP);
        a_next[i] = read4(a, M, K, top + at.y, at.x);
    }
    #pragma unroll
    for (int i = 0; i < B_LOADS; i++) {
        const int2 at = place_in_b(me + i * GROUP);
        b_next[i] = read4(b, K, N, at.y, left + at.x);
    }

    for (int next = DEPTH, side = 0; next < K + DEPTH; next += DEPTH, side ^= 1) {
        #pragma unroll
        for (int i = 0; i < A_LOADS; i++) {
            const int2 at = place_in_a(me + i * GROUP);
            ((local float *)a_strip[side][at.x])[at.y] = a_next[i].x;
            ((local float *)a_strip[side][at.x + 1])[at.y] = a_next[i].y;
            ((local float *)a_strip[side][at.x + 2])[at.y] = a_next[i].z;
            ((local float *)a_strip[side][at.x + 3])[at.y] = a_next[i].w;
        }
        #pragma unroll
        for (int i = 0; i < B_LOADS; i++) {
            const int2 at = place_in_b(me + i * GROUP);
            b_strip[side][at.y][at.x / 4] = b_next[i];
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        if (next < K) {
            #pragma unroll
            for (int i = 0; i < A_LOADS; i++) {
                const int2 at = place_in_a(me + i * GROUP);
                a_next[i] = read4(a, M, K, top + at.y, next + at.x);
            }
            #pragma unroll
            for (int i = 0; i < B_LOADS; i++) {
                const int2 at = place_in_b(me + i * GROUP);
                b_next[i] = read4(b, K, N, next + at.y, left + at.x);
            }
        }

        #pragma unroll
        for (int k = 0; k < DEPTH; k++)
            #pragma unroll
            for (int i = 0; i < ITEM_M / 4; i++)
                #pragma unroll
                for (int j = 0; j < ITEM_N / 4; j++) {
                    const float4 down = a_strip[side][k][y + i * GROUP_Y];
                    const float4 across = b_strip[side][k][x + j * GROUP_X];
                    sums[4 * i][j] += down.x * across;
                    sums[4 * i + 1][j] += down.y * across;
                    sums[4 * i + 2][j] += down.z * across;
                    sums[4 * i + 3][j] += down.w * across;
                }
    }

    #pragma unroll
    for (int i = 0; i < ITEM_M; i++)
        #pragma unroll
        for (int j = 0; j < ITEM_N / 4; j++)
            write4(c, top + 4 * (y + i / 4 * GROUP_Y) + i % 4, left + 4 * (x + j * GROUP_X),
                   sums[i][j]);
}
