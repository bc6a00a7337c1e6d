kernel void smallest_of_all(global const int *x, global int *smaller, int n) {
    local int tile[8];
    int i = get_global_id(0), me = get_local_id(0);
    tile[me] = i < n ? x[i] : INT_MAX;
    for (int gap = 4; gap > 0; gap /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < gap) tile[me] = min(tile[me], tile[me + gap]);
    }
    if (me == 0) smaller[get_group_id(0)] = tile[0];
}
