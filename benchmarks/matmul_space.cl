// c = a @ b in float32, for N × N with N a multiple of the tile. Every choice is a define:
//
// GROUP_X, GROUP_Y  the work-group's shape
// ITEM_M, ITEM_N    the rows and columns of c that a work-item keeps in registers
// DEPTH             how far along the sum one step goes
// LANES_X           how many of a warp's 32 work-items lie side by side
// PAIRED            whether neighbours in a warp lie one above the other
// RUN               how many work-items read one row of a's strip together
// PAD               float4s after each row of a's strip in local memory
// STAGES            1: one pair of strips. 2: two, used in turn. 3: registers are used in turn too
// ORDER             of the multiply-adds: bit 0 goes by columns, and bit 1 goes back and forth
// BAND              how many rows of tiles run together, to share b in the cache

#define GROUP (GROUP_X * GROUP_Y)
#define TILE_M (GROUP_Y * ITEM_M)
#define TILE_N (GROUP_X * ITEM_N)
#define A_LOADS (TILE_M * DEPTH / 4 / GROUP)
#define B_LOADS (TILE_N * DEPTH / 4 / GROUP)
#define LANES_Y (32 / LANES_X)
#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

typedef struct {
    float4 a[DEPTH][TILE_M / 4 + PAD];
    float4 b[DEPTH][TILE_N / 4];
} Strips;

typedef struct {
    float4 a[A_LOADS];
    float4 b[B_LOADS];
} Share;

typedef struct {
    float down[ITEM_M];
    float across[ITEM_N];
} Factors;

int2 place_in_a(uint i) { return (int2)((i / (RUN * TILE_M) * RUN + i % RUN) * 4, i / RUN % TILE_M); }
int2 place_in_b(uint i) { return (int2)(i % (TILE_N / 4) * 4, i / (TILE_N / 4)); }

void fetch(Share *share, global const float *a, global const float *b, uint me) {
    EACH(i, A_LOADS) {
        const int2 at = place_in_a(me + i * GROUP);
        share->a[i] = *(global const float4 *)(a + at.y * N + at.x);
    }
    EACH(i, B_LOADS) {
        const int2 at = place_in_b(me + i * GROUP);
        share->b[i] = *(global const float4 *)(b + at.y * N + at.x);
    }
}

void deposit(local Strips *strips, const Share *share, uint me) {
    EACH(i, A_LOADS) {
        const int2 at = place_in_a(me + i * GROUP);
        ((local float *)strips->a[at.x])[at.y] = share->a[i].x;
        ((local float *)strips->a[at.x + 1])[at.y] = share->a[i].y;
        ((local float *)strips->a[at.x + 2])[at.y] = share->a[i].z;
        ((local float *)strips->a[at.x + 3])[at.y] = share->a[i].w;
    }
    EACH(i, B_LOADS) {
        const int2 at = place_in_b(me + i * GROUP);
        strips->b[at.y][at.x / 4] = share->b[i];
    }
}

void spread(float *to, float4 four) { to[0] = four.x, to[1] = four.y, to[2] = four.z, to[3] = four.w; }

void pick(Factors *factors, local const Strips *strips, int k, int x, int y) {
    EACH(i, ITEM_M / 4) spread(factors->down + 4 * i, strips->a[k][y + i * GROUP_Y]);
    EACH(j, ITEM_N / 4) spread(factors->across + 4 * j, strips->b[k][x + j * GROUP_X]);
}

void multiply(float sums[ITEM_M][ITEM_N], const Factors *factors) {
    const int outer = ORDER & 1 ? ITEM_N : ITEM_M, inner = ORDER & 1 ? ITEM_M : ITEM_N;
    EACH(p, outer) EACH(step, inner) {
        const int q = (ORDER & 2) != 0 && p % 2 ? inner - 1 - step : step;
        const int i = ORDER & 1 ? q : p, j = ORDER & 1 ? p : q;
        sums[i][j] += factors->down[i] * factors->across[j];
    }
}

kernel __attribute__((reqd_work_group_size(GROUP_X, GROUP_Y, 1)))
void matmul(global const float *restrict a, global const float *restrict b,
            global float *restrict c) {
    local Strips strips[STAGES == 1 ? 1 : 2];

    const uint me = get_local_id(1) * GROUP_X + get_local_id(0), warp = me / 32, lane = me % 32;
    const uint pair = PAIRED ? 2 : 1, warps_x = GROUP_X / LANES_X;
    const int x = warp % warps_x * LANES_X + lane / pair % LANES_X;
    const int y = warp / warps_x * LANES_Y + lane / (pair * LANES_X) * pair + lane % pair;

    const uint band = min(BAND, N / TILE_M), columns = N / TILE_N;
    const uint tile = get_group_id(1) * columns + get_group_id(0);
    const int top = (tile / (band * columns) * band + tile % band) * TILE_M;
    const int left = tile / band % columns * TILE_N;
    a += top * N;
    b += left;

    float sums[ITEM_M][ITEM_N];
    EACH(i, ITEM_M) EACH(j, ITEM_N) sums[i][j] = 0.0f;

    Share share;
    Factors factors[2];
    fetch(&share, a, b, me);
#if STAGES == 3
    deposit(&strips[0], &share, me);
    barrier(CLK_LOCAL_MEM_FENCE);
    pick(&factors[0], &strips[0], 0, x, y);
    for (int next = DEPTH, turn = 0; next <= N; next += DEPTH, turn ^= 1) {
        if (next < N) a += DEPTH, b += DEPTH * N;  // the last step fetches its own strips again
        fetch(&share, a, b, me);
        EACH(k, DEPTH - 1) {
            pick(&factors[(k + 1) % 2], &strips[turn], k + 1, x, y);
            multiply(sums, &factors[k % 2]);
        }
        deposit(&strips[turn ^ 1], &share, me);
        barrier(CLK_LOCAL_MEM_FENCE);
        pick(&factors[0], &strips[turn ^ 1], 0, x, y);
        multiply(sums, &factors[1]);
    }
#else
    for (int next = DEPTH, turn = 0; next <= N; next += DEPTH, turn ^= STAGES - 1) {
        if (STAGES == 1) barrier(CLK_LOCAL_MEM_FENCE);
        deposit(&strips[turn], &share, me);
        barrier(CLK_LOCAL_MEM_FENCE);
        a += DEPTH, b += DEPTH * N;
        if (next < N) fetch(&share, a, b, me);
        EACH(k, DEPTH) {
            pick(&factors[0], &strips[turn], k, x, y);
            multiply(sums, &factors[0]);
        }
    }
#endif

    EACH(i, ITEM_M) EACH(j, ITEM_N / 4) {
        const int row = top + 4 * (y + i / 4 * GROUP_Y) + i % 4;
        *(global float4 *)(c + row * N + left + 4 * (x + j * GROUP_X)) = (float4)(
            sums[i][4 * j], sums[i][4 * j + 1], sums[i][4 * j + 2], sums[i][4 * j + 3]);
    }
}
