kernel void rotate_groups(global int *x) {
    local int tile[8];
    int i = get_global_id(0), me = get_local_id(0);
    tile[me] = x[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    x[i] = tile[(me + 1) % 8];
}
