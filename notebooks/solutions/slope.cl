kernel void slope(read_only image2d_t src, sampler_t edge, write_only image2d_t dst) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float4 left = read_imagef(src, edge, at - (int2)(1, 0));
    float4 right = read_imagef(src, edge, at + (int2)(1, 0));
    write_imagef(dst, at, right - left);
}
