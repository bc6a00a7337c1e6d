kernel void transpose_any(global const float *a, global float *b, int height, int width) {
    local float tile[16][17];
    int lx = get_local_id(0), ly = get_local_id(1);
    int left = 16 * get_group_id(0), top = 16 * get_group_id(1);
    if (top + ly < height && left + lx < width)
        tile[ly][lx] = a[(top + ly) * width + left + lx];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (left + ly < width && top + lx < height)
        b[(left + ly) * height + top + lx] = tile[lx][ly];
}
