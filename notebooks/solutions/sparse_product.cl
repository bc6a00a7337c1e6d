kernel void sparse_product(global const int *starts, global const int *columns,
                           global const float *values, global const float *x,
                           global float *y, int n) {
    int i = get_global_id(0);
    if (i >= n) return;
    float sum = 0;
    for (int k = starts[i]; k < starts[i + 1]; k++)
        sum += values[k] * x[columns[k]];
    y[i] = sum;
}
