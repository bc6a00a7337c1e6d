kernel void halve(read_only image2d_t src, sampler_t blend, write_only image2d_t dst) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float2 place = 2 * convert_float2(at) + 1;  // the corner where the block's four pixels meet
    write_imagef(dst, at, read_imagef(src, blend, place));
}
