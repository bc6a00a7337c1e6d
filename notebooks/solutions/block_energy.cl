kernel void block_energy(global const float *x, global float *energy, int n) {
    local float tile[8];
    int i = get_global_id(0), me = get_local_id(0);
    tile[me] = i < n ? x[i] * x[i] : 0.0f;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (me == 0) {
        float sum = 0.0f;
        for (int k = 0; k < get_local_size(0); k++) sum += tile[k];
        energy[get_group_id(0)] = sum;
    }
}
