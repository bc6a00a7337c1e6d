kernel void times_table(global const int *a, global const int *b, global int *table,
                        int height, int width) {
    int column = get_global_id(0), row = get_global_id(1);
    if (column < width && row < height)
        table[row * width + column] = a[row] * b[column];
}
