kernel void count_above(global const float *x, float limit, int n, global int *count) {
    int i = get_global_id(0);
    if (i < n && x[i] > limit)
        atomic_inc(count);
}
