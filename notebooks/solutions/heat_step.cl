kernel void heat_step(global const float *now, global float *next,
                      int height, int width) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height) return;
    int left = max(x - 1, 0), right = min(x + 1, width - 1);
    int up = max(y - 1, 0), down = min(y + 1, height - 1);
    next[y * width + x] = (now[y * width + x] + now[y * width + left] + now[y * width + right]
                           + now[up * width + x] + now[down * width + x]) / 5;
}
