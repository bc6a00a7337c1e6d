kernel void double_chunk(global float *x, int start, int count) {
    int i = get_global_id(0);
    if (i < count)
        x[start + i] *= 2;
}
