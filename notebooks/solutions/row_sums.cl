kernel void row_sums(global const float *m, global float *sums) {
    local float tile[32][33];  // each row starts one bank further on
    int me = get_local_id(0), top = 32 * get_group_id(0);
    for (int row = 0; row < 32; row++)
        tile[row][me] = m[(top + row) * 32 + me];
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = 0;
    for (int column = 0; column < 32; column++)
        sum += tile[me][column];
    sums[top + me] = sum;
}
