kernel void square_all(global int *x, int n) {
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        x[i] *= x[i];
}
