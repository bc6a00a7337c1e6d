kernel void tiled_gravity(global const float2 *at, global float2 *pull, int n) {
    local float2 tile[8];
    int i = get_global_id(0), me = get_local_id(0);
    float2 here = i < n ? at[i] : 0, sum = 0;
    for (int start = 0; start < n; start += 8) {
        if (start + me < n) tile[me] = at[start + me];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int j = 0; j < min(8, n - start); j++) {
            float2 towards = tile[j] - here;
            float nearness = rsqrt(dot(towards, towards) + 0.0025f);
            sum += towards * (nearness * nearness * nearness);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (i < n) pull[i] = sum / n;
}
