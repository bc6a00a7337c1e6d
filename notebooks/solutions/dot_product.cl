kernel void dot_product(global const int *a, global const int *b, int n, global int *total) {
    local int tile[8];
    int me = get_local_id(0), sum = 0;
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        sum += a[i] * b[i];
    tile[me] = sum;
    for (int gap = 4; gap > 0; gap /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < gap) tile[me] += tile[me + gap];
    }
    if (me == 0) atomic_add(total, tile[0]);
}
