kernel void digit_counts(global const int *digits, int n, global int *bins) {
    local int ours[10];
    int i = get_global_id(0), me = get_local_id(0);
    if (me < 10) ours[me] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i < n) atomic_inc(&ours[digits[i]]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (me < 10) atomic_add(&bins[me], ours[me]);
}
