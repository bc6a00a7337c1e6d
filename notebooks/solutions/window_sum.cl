kernel void window_sum(global const int *x, global int *y) {
    local int tile[10];
    int i = get_global_id(0), me = get_local_id(0);
    tile[me] = x[i];
    if (me < 2) tile[me + 8] = x[i + 8];
    barrier(CLK_LOCAL_MEM_FENCE);
    y[i] = tile[me] + tile[me + 1] + tile[me + 2];
}
