kernel void group_max(global const float *x, global float *largest, int n) {
    local float tile[8];
    int i = get_global_id(0), me = get_local_id(0);
    tile[me] = i < n ? x[i] : -INFINITY;
    for (int gap = 4; gap > 0; gap /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < gap) tile[me] = fmax(tile[me], tile[me + gap]);
    }
    if (me == 0) largest[get_group_id(0)] = tile[0];
}
