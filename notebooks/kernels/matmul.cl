// c = a @ b in float32, where a is M × K and b is K × N. Any sizes will do.
//
// It tiles twice. A group computes TILE_M × TILE_N elements of c from strips of a and b that it
// keeps in local memory. Within that tile, a work-item computes ITEM_M × ITEM_N elements in
// registers: with 8 × 8, every 16 numbers that it reads feed 64 multiply-adds.
//
// The sizes are defines, so that the compiler can drop the tests for edges where the tiles fit.
// A group is (TILE_N / ITEM_N) × (TILE_M / ITEM_M) work-items, and there is one for each tile:
//
//     source = cllab.course_file("kernels/matmul.cl")
//     matmul = cllab.load(source, defines={"M": m, "N": n, "K": k}).matmul
//     matmul.over(groups=(ceil(n / 128), ceil(m / 128)), local=(16, 16))(a, b, c)
//
// To tune it, for n × n with n a multiple of 128:
//
//     cllab.tune(matmul, (a, b, cllab.out(c)),
//                defines={"ITEM_M": [8, 16], "ITEM_N": [8, 16], "DEPTH": [8, 16]},
//                where=lambda ITEM_M, ITEM_N: ITEM_M * ITEM_N <= 128,  # or registers run out
//                over=lambda ITEM_M, ITEM_N: (n // ITEM_N, n // ITEM_M),
//                local=lambda ITEM_M, ITEM_N: (128 // ITEM_N, 128 // ITEM_M), expect={"c": a @ b})
//
// TILE_M, TILE_N and ORDER can be tuned too, best with a search: add seconds=20.
//
// Read the kernel, at the bottom, first. Loops are unrolled because an array can live in registers
// only if the compiler knows every index into it.

#if !defined(M) || !defined(N) || !defined(K)
#error "Define the sizes M, N and K: a is M by K, and b is K by N."
#elif M * K >= 1 << 30 || K * N >= 1 << 30 || M * N >= 1 << 30
#error "Indices are ints here, so each matrix must have fewer than 2^30 elements."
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
#ifndef ORDER
#define ORDER 3  // of the multiply-adds, from 0 to 3: see multiply
#endif

#define GROUP_X (TILE_N / ITEM_N)
#define GROUP_Y (TILE_M / ITEM_M)
#define GROUP (GROUP_X * GROUP_Y)

// The float4s of each strip that one work-item carries from global to local memory.
#define A_LOADS (TILE_M * DEPTH / 4 / GROUP)
#define B_LOADS (TILE_N * DEPTH / 4 / GROUP)

#if ITEM_M % 4 || ITEM_N % 4 || DEPTH % 8
#error "ITEM_M and ITEM_N must be multiples of 4, and DEPTH of 8."
#elif TILE_M % (2 * ITEM_M) || TILE_N % ITEM_N
#error "TILE_M must be a multiple of 2 * ITEM_M, and TILE_N of ITEM_N."
#elif TILE_M * DEPTH % (4 * GROUP) || TILE_N * DEPTH % (4 * GROUP)
#error "The work-items cannot share the strips evenly. Raise DEPTH, ITEM_M or ITEM_N."
#endif

// Whether every tile can lie inside the matrices, if the last ones are moved back to overlap their
// neighbours. The compiler knows, and keeps only one side of each test.
#define TILES_FIT (M >= TILE_M && N >= TILE_N && N % 4 == 0 && K % DEPTH == 0)

// Four neighbours in a row of a matrix. Beyond its edges are zeros, which add nothing to a sum.
float4 read4(global const float *matrix, int height, int width, int row, int column) {
    const int at = row * width + column;
    if (TILES_FIT || (width % 4 == 0 && row < height && column < width))
        return *(global const float4 *)(matrix + at);
    const int count = row < height ? width - column : 0;
    return (float4)(count > 0 ? matrix[at] : 0.0f, count > 1 ? matrix[at + 1] : 0.0f,
                    count > 2 ? matrix[at + 2] : 0.0f, count > 3 ? matrix[at + 3] : 0.0f);
}

// What a group holds in local memory for one step. The strip of a is transposed, so that four
// neighbours in a column come in one read. Its padding avoids bank conflicts when it is written.
typedef struct {
    float4 a[DEPTH][TILE_M / 4 + 1];
    float4 b[DEPTH][TILE_N / 4];
} Strips;

// One work-item's share of the strips, on its way there.
typedef struct {
    float4 a[A_LOADS];
    float4 b[B_LOADS];
} Share;

// What a work-item multiplies for one k: a piece of a column of a, and a piece of a row of b.
typedef struct {
    float down[ITEM_M];
    float across[ITEM_N];
} Factors;

// The (column, row) of the i-th float4 of each strip, counted from its corner in the matrix.
// In a, two work-items take eight floats of a row, and the next two take the row below.
int2 place_in_a(uint i) { return (int2)(i / (2 * TILE_M) * 8 + i % 2 * 4, i / 2 % TILE_M); }
int2 place_in_b(uint i) { return (int2)(i % (TILE_N / 4) * 4, i / (TILE_N / 4)); }

// The place of a work-item's i-th float4. Where the sizes allow, it is that of its first plus a
// constant, so that one address in a register serves all of them.
#define NESTS(width) ((width) % GROUP == 0 || GROUP % (width) == 0)
int2 share_of_a(uint me, int i) {
    return NESTS(2 * TILE_M) ? place_in_a(me) + place_in_a(i * GROUP) : place_in_a(me + i * GROUP);
}
int2 share_of_b(uint me, int i) {
    return NESTS(TILE_N / 4) ? place_in_b(me) + place_in_b(i * GROUP) : place_in_b(me + i * GROUP);
}

// From global memory to registers: the strips that begin at `start` along K.
void fetch(Share *share, global const float *a, global const float *b,
           int top, int left, int start, uint me) {
    #pragma unroll
    for (int i = 0; i < A_LOADS; i++) {
        const int2 at = share_of_a(me, i);
        share->a[i] = read4(a, M, K, top + at.y, start + at.x);
    }
    #pragma unroll
    for (int i = 0; i < B_LOADS; i++) {
        const int2 at = share_of_b(me, i);
        share->b[i] = read4(b, K, N, start + at.y, left + at.x);
    }
}

// From registers to local memory.
void deposit(local Strips *strips, const Share *share, uint me) {
    #pragma unroll
    for (int i = 0; i < A_LOADS; i++) {
        const int2 at = share_of_a(me, i);
        ((local float *)strips->a[at.x])[at.y] = share->a[i].x;
        ((local float *)strips->a[at.x + 1])[at.y] = share->a[i].y;
        ((local float *)strips->a[at.x + 2])[at.y] = share->a[i].z;
        ((local float *)strips->a[at.x + 3])[at.y] = share->a[i].w;
    }
    #pragma unroll
    for (int i = 0; i < B_LOADS; i++) {
        const int2 at = share_of_b(me, i);
        strips->b[at.y][at.x / 4] = share->b[i];
    }
}

void spread(float *to, float4 four) {
    to[0] = four.x, to[1] = four.y, to[2] = four.z, to[3] = four.w;
}

// From local memory to registers.
void pick(Factors *factors, local const Strips *strips, int k, int x, int y) {
    #pragma unroll
    for (int i = 0; i < ITEM_M / 4; i++)
        spread(factors->down + 4 * i, strips->a[k][y + i * GROUP_Y]);
    #pragma unroll
    for (int j = 0; j < ITEM_N / 4; j++)
        spread(factors->across + 4 * j, strips->b[k][x + j * GROUP_X]);
}

// Every order gives the same sums, but a GPU is quicker when a multiply-add reuses a number from
// the last. An odd ORDER goes column by column, and 2 and 3 go back and forth.
void multiply(float sums[ITEM_M][ITEM_N], const Factors *factors) {
    const int lines = ORDER % 2 ? ITEM_N : ITEM_M, length = ITEM_M * ITEM_N / lines;
    #pragma unroll
    for (int line = 0; line < lines; line++) {
        #pragma unroll
        for (int step = 0; step < length; step++) {
            const int along = ORDER >= 2 && line % 2 ? length - 1 - step : step;
            const int i = ORDER % 2 ? along : line, j = ORDER % 2 ? line : along;
            sums[i][j] += factors->down[i] * factors->across[j];
        }
    }
}

kernel __attribute__((reqd_work_group_size(GROUP_X, GROUP_Y, 1)))
void matmul(global const float *restrict a, global const float *restrict b,
            global float *restrict c) {
    // Steps use the two in turn. A quick work-item can then fill one while a slow one still reads
    // the other, so a step needs one barrier where plain tiling needs two.
    local Strips strips[2];

    // The % changes nothing, but tells the compiler how small the number is.
    const uint me = (uint)(get_local_id(1) * GROUP_X + get_local_id(0)) % GROUP;
    const int own_top = get_group_id(1) * TILE_M, own_left = get_group_id(0) * TILE_N;
    const int top = TILES_FIT ? min(own_top, M - TILE_M) : own_top;
    const int left = TILES_FIT ? min(own_left, N - TILE_N) : own_left;

    // A work-item's elements are blocks of 4 × 4. The first is block (x, y) of the tile, and the
    // others lie a whole group apart, so that neighbours read neighbouring float4s. Work-items
    // pair up, one above the other: a pair wants the same numbers of b, and one read serves both.
    const int x = me / 2 % GROUP_X, y = me / (2 * GROUP_X) * 2 + me % 2;

    float sums[ITEM_M][ITEM_N];
    #pragma unroll
    for (int i = 0; i < ITEM_M; i++)
        #pragma unroll
        for (int j = 0; j < ITEM_N; j++)
            sums[i][j] = 0.0f;

    // Memory is slow to answer, so each number is asked for early: the next strips while this step
    // is computed, and the next factors while these are multiplied.
    Share share;
    Factors factors[2];
    fetch(&share, a, b, top, left, 0, me);
    deposit(&strips[0], &share, me);
    barrier(CLK_LOCAL_MEM_FENCE);
    pick(&factors[0], &strips[0], 0, x, y);
    #pragma unroll 1
    for (int next = DEPTH, turn = 0; next < K + DEPTH; next += DEPTH, turn ^= 1) {
        if (next < K)
            fetch(&share, a, b, top, left, next, me);
        #pragma unroll
        for (int k = 0; k < DEPTH - 1; k++) {
            pick(&factors[(k + 1) % 2], &strips[turn], k + 1, x, y);
            multiply(sums, &factors[k % 2]);
        }
        deposit(&strips[turn ^ 1], &share, me);
        barrier(CLK_LOCAL_MEM_FENCE);
        pick(&factors[0], &strips[turn ^ 1], 0, x, y);
        multiply(sums, &factors[1]);
    }

    // A float4 needs four registers in a row. Volatile keeps these stores single, which leaves the
    // compiler free to put each sum where the multiply-adds are quickest.
    volatile global float *result = c;
    #pragma unroll
    for (int i = 0; i < ITEM_M; i++) {
        const int row = top + 4 * (y + i / 4 * GROUP_Y) + i % 4;
        #pragma unroll
        for (int j = 0; j < ITEM_N; j++) {
            const int column = left + 4 * (x + j / 4 * GROUP_X) + j % 4;
            const bool owns_row = M % TILE_M == 0 || (row >= own_top && row < M);
            const bool owns_column = N % TILE_N == 0 || (column >= own_left && column < N);
            if (owns_row && owns_column)
                result[row * N + column] = sums[i][j];
        }
    }
}
