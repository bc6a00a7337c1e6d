kernel void pass_along(global int *x, int turns) {
    local int tile[8];
    int i = get_global_id(0), me = get_local_id(0);
    int mine = x[i];
    for (int turn = 0; turn < turns; turn++) {
        tile[me] = mine;
        barrier(CLK_LOCAL_MEM_FENCE);
        mine = tile[(me + 1) % 8];
        barrier(CLK_LOCAL_MEM_FENCE);  // all have read before anyone writes again
    }
    x[i] = mine;
}
