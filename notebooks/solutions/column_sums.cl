kernel void column_sums(global const float *m, global float *sums, int height, int width) {
    int column = get_global_id(0);
    if (column >= width) return;
    float sum = 0;
    for (int row = 0; row < height; row++)
        sum += m[row * width + column];
    sums[column] = sum;
}
