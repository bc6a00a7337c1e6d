kernel void greyscale(read_only image2d_t photo, write_only image2d_t grey) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float4 pixel = read_imagef(photo, at);
    write_imagef(grey, at, (float4)(0.3f * pixel.x + 0.6f * pixel.y + 0.1f * pixel.z));
}
