kernel void backwards(global const int *x, global int *y) {
    int i = get_global_id(0);
    int last = get_global_size(0) - 1;
    y[i] = x[last - i];
}
