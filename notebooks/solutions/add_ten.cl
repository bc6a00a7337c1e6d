kernel void add_ten(global const int *x, global int *y) {
    int i = get_global_id(0);
    y[i] = x[i] + 10;
}
