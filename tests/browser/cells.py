"""Cells that several modules run."""

HOSTILE = "<script>window.hit=1</script><img src=x onerror=window.hit=1>"
FLAT = """
%%clkernel --live --over 32,32
kernel void flat(global uchar4 *pixels, int red) {  // 0..200 = 0 step 100
    while (red == 200 && ((volatile global uchar *)pixels)[3] < 9) {}
    pixels[get_global_id(1) * 32 + get_global_id(0)] = (uchar4)(red, 20, 30, 1);
}
"""
PAIRS = f"""
%%clkernel --over 8 --local 8 --debug --expect y=2*x+6*(x==0)
int twice(int v) {{ return 2 * v; }}  // {HOSTILE}
kernel void pairs(global const int *x, global int *y) {{
    local int tile[8];
    int i = get_global_id(0), sum = 0;
    tile[i] = x[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 2; k++)
        sum += twice(tile[(i + 3 * k) % 8]);
    y[i] = sum;
}}
"""
