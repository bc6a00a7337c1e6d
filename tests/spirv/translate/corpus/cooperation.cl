#define I get_global_id(0)
#define L get_local_id(0)

kernel void tree_reduction(global const uint *x, global uint *sums, local uint *partial) {
    partial[L] = x[I];
    for (size_t reach = get_local_size(0) / 2; reach; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (L < reach) partial[L] += partial[L + reach];
    }
    if (L == 0) sums[get_group_id(0)] = partial[0];
}

kernel void prefix_sums(global uint *x) {
    local uint buffers[2][16];
    int side = 0;
    buffers[0][L] = x[I];
    for (uint reach = 1; reach < 16; reach *= 2, side ^= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        buffers[side ^ 1][L] = buffers[side][L] + (L >= reach ? buffers[side][L - reach] : 0);
    }
    x[I] = buffers[side][L];
}

kernel void bitonic_sort(global int *x) {
    local int keys[16];
    keys[L] = x[I];
    for (uint size = 2; size <= 16; size *= 2)
        for (uint gap = size / 2; gap; gap /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            int mine = keys[L], other = keys[L ^ gap];
            bool keeps_less = !(L & size) == !(L & gap);
            barrier(CLK_LOCAL_MEM_FENCE);
            keys[L] = keeps_less ? min(mine, other) : max(mine, other);
        }
    x[I] = keys[L];
}

kernel __attribute__((reqd_work_group_size(4, 4, 1)))
void tiled_product_2d(global const float *a, global const float *b, global float *c) {
    local float left[4][4], right[4][4];
    int x = get_local_id(0), y = get_local_id(1), n = get_global_size(0);
    int column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int tile = 0; tile < n; tile += 4) {
        left[y][x] = a[row * n + tile + x];
        right[y][x] = b[(tile + y) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 4; k++) sum += left[y][k] * right[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * n + column] = sum;
}

kernel void transpose_2d(global const short *x, global short *out) {
    local short tile[4][5];
    size_t across = get_local_id(0), down = get_local_id(1);
    tile[down][across] = x[get_global_id(1) * 16 + get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[(4 * get_group_id(0) + down) * 16 + 4 * get_group_id(1) + across] = tile[across][down];
}

__attribute__((noinline)) int from_neighbour(local int *ring, int mine) {
    ring[L] = mine;
    barrier(CLK_LOCAL_MEM_FENCE);
    int theirs = ring[(L + 1) % 16];
    barrier(CLK_LOCAL_MEM_FENCE);
    return theirs;
}

kernel void barrier_in_a_call(global int *x, int n) {
    local int ring[16];
    int value = x[I];
    for (int i = 0; i < n; i++) value = from_neighbour(ring, value) ^ i;
    x[I] = value;
}

kernel void barrier_in_a_branch(global int *x, local int *shared) {
    int value = x[I];
    if (get_group_id(0) & 1) {
        shared[L] = value;
        barrier(CLK_LOCAL_MEM_FENCE);
        value = shared[15 - L];
    }
    x[I] = value;
}

kernel void global_exchange(global int *x, global int *out) {
    x[I] = 3 * I;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[I] = x[I ^ 5];
}

kernel void shared_histogram(global const uchar *x, global uint *counts) {
    local uint bins[16];
    bins[L] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(&bins[x[I] >> 4]);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&counts[L], bins[L]);
}

kernel void atomic_bits(global const uint *x, global uint *out) {
    atomic_and(out, x[I] | 0xff00ff00);
    atomic_or(out + 1, x[I] & 0x10101010);
    atomic_xor(out + 2, x[I]);
    atomic_sub(out + 3, x[I]);
    atomic_dec(out + 4);
    atomic_xchg(out + 8 + I, I);
}

kernel void atomic_extremes(global const int *x, global int *with_sign, global uint *without) {
    atomic_min(with_sign + I % 8, x[I]);
    atomic_max(with_sign + 8 + I % 8, x[I]);
    atomic_min(without + I % 8, (uint)x[I]);
    atomic_max(without + 8 + I % 8, (uint)x[I]);
}

kernel void compare_and_swap(global const uint *x, global uint *product) {
    uint seen = 0, expected;
    do {
        expected = seen;
        seen = atomic_cmpxchg(product, expected, expected * (x[I] | 1));
    } while (seen != expected);
}
