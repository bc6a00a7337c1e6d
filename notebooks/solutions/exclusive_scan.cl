kernel void exclusive_scan(global const int *x, global int *y) {
    local int tile[8];
    int i = get_global_id(0), me = get_local_id(0);
    int mine = x[i];
    tile[me] = mine;
    for (int reach = 1; reach < 8; reach *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int left = me >= reach ? tile[me - reach] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        tile[me] += left;
    }
    y[i] = tile[me] - mine;
}
