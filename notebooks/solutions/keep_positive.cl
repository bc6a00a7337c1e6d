kernel void keep_positive(global const int *x, global const int *counts, global int *kept) {
    int i = get_global_id(0);
    if (x[i] > 0)
        kept[counts[i] - 1] = x[i];
}
