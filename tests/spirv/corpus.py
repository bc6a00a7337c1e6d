"""Varied kernels, compiled both by the driver and to SPIR-V. Integer results must match exactly."""

SOURCE = r"""
typedef struct { uchar tag; float3 at; float weights[2]; } Particle;
typedef struct __attribute__((packed)) { uchar tag; float w; } Packed;
typedef struct { int2 span; struct { short low, high; } bounds; } Nested;
typedef struct { int a __attribute__((aligned(16))); char b; } Roomy;
typedef struct { float scale; char shift; long count; } Settings;
typedef float real;
constant int squares[4] = {0, 1, 4, 9};
#define I get_global_id(0)

int twice(int x) { return 2 * x; }
void put(global int *at, int x) { *at = x; }

kernel void add(global const int *a, global int *b, global int *c) { c[I] = a[I] + b[I]; }
kernel void saxpy(float a, global const float *x, global float *y) {
    int i = I;
    y[i] += a * x[i];
}
kernel void guarded(global uint *x, uint n) { uint i = I; if (i < n) x[i] ^= 0x55u; }
kernel void bytes(global uchar *x, char k) { x[I] += k; }
kernel void shorts(global short *x, ushort k) { x[I] = x[I] * 3 - k; }
kernel void longs(global ulong *x, long k) { x[I] = (x[I] << 35) + k; }
kernel void doubles(global double *x, double k) { x[I] = x[I] / 4 + k; }
kernel void aliased(global real *x) { x[I] = -x[I]; }
kernel void pairs(global int2 *x, int2 k) { x[I] = x[I].yx + k; }
kernel void triples(global float3 *x, float3 k) { x[I] = x[I] + k; }
kernel void quads(global float4 *x, global float *y) { y[I] = x[I].x - x[I].w; }
kernel void octets(global short8 *x, short8 k) { x[I] -= k; }
kernel void wide(global uchar16 *x) { x[I] = x[I] + x[I].sfedcba9876543210; }
kernel void particles(global Particle *p) { p[I].weights[1] = p[I].at.z + p[I].tag; }
kernel void tight(global const Packed *p, global float *y) { y[I] = p[I].w + p[I].tag; }
kernel void nested(global Nested *n) { n[I].bounds.high = n[I].span.y - n[I].bounds.low; }
kernel void roomy(global Roomy *r) { r[I].a += r[I].b; }
kernel void by_value(Settings s, global float *y) { y[I] = s.scale + s.shift + s.count; }
kernel void table(constant int *t, global int *y) { y[I] = t[I % 3] + squares[I % 4]; }
kernel void ignores(global float4 *unused, global int *y) { y[I] = 7; }
kernel void shifted(global const int *x, global int *y) { y[I] = x[(I + 1) % 16]; }
kernel void first(global float *y, float k) { if (I == 0) y[3] = k; }
kernel void calls(global int *x, global int *y) { put(y + I, twice(x[I])); }
kernel void chooses(global int *x, global int *y, int k) { (k > 2 ? x : y)[I] = k; }
kernel void loops(global int *y, int n) {
    int sum = 0;
    for (int k = 0; k < n; k++) sum ^= k * (int)I + (sum >> 1);
    y[I] = sum;
}
kernel void cases(global int *x) {
    switch (x[I]) { case 1: x[I] = 10; break; case 5: x[I] += 3; break; default: x[I] = -1; }
}
kernel void counts(global const uint *x, global uint *bins) { atomic_inc(bins + x[I] % 4); }
kernel void reverses(global int *x, local int *scratch) {
    size_t l = get_local_id(0);
    scratch[l] = x[I];
    barrier(CLK_LOCAL_MEM_FENCE);
    x[I] = scratch[get_local_size(0) - 1 - l];
}
kernel __attribute__((reqd_work_group_size(4, 1, 1))) void tiled(global int *x) {
    local int tile[4];
    tile[get_local_id(0)] = x[I];
    barrier(CLK_LOCAL_MEM_FENCE);
    x[I] = tile[0] + get_group_id(0);
}
kernel void maths(global float *x) { x[I] = sqrt(fabs(x[I])) + fmax(x[I], 3.0f); }
kernel void converts(global const float *x, global uchar *y) {
    y[I] = convert_uchar_sat(x[I] * 40);
}
kernel void halves(global const half *x, global float *y) { y[I] = vload_half(I, x); }
kernel void gathers(global float *x, global float2 *y) { y[I] = vload2(I / 2, x); }
kernel void untyped(global void *x) { ((global uchar *)x)[I] = I; }
kernel void punned(global uchar *x, global uint *y) { y[I] = ((global uint *)x)[I / 4]; }
kernel void rows(global int (*m)[2]) { m[I][1] = m[I][0]; }
kernel void plane(global int *m, int width) {
    int x = get_global_id(0), y = get_global_id(1);
    m[y * width + x] += y;
}
kernel void whole_plane(global int *m) { m[get_global_id(1) * get_global_size(0) + I] *= 2; }
"""

IMAGE_SOURCE = r"""
kernel void invert(read_only image2d_t src, write_only image2d_t dst, sampler_t s) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(dst, at, 1.0f - read_imagef(src, s, at));
}
kernel void shapes(read_only image1d_t a, read_only image1d_array_t b, read_only image1d_buffer_t c,
                   write_only image2d_array_t d, read_only image3d_t e) {
    write_imagei(d, (int4)(0), read_imagei(e, (int4)(0)));
}
kernel void brighten(read_only image2d_t src, write_only image2d_t dst) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    uint gain = get_image_channel_data_type(src) == CLK_UNSIGNED_INT8 ? 2 : 0;
    write_imageui(dst, at, gain * read_imageui(src, at));
}
kernel void says(int x) { printf("x is %d\n", x); }
"""

# Built-ins that the compiler's SPIR-V target gets help with, and their neighbours.
BUILT_INS_SOURCE = r"""
#define I get_global_id(0)
kernel void atomics(global int *x, global uint *u, global int *s, global uint *t, global float *f) {
    local int shared;
    if (get_local_id(0) == 0) shared = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    int signed_value = x[I] - 4;
    atomic_min(s, signed_value); atomic_max(s + 1, signed_value);
    atomic_min(t, (uint)signed_value); atomic_max(t + 1, (uint)signed_value);
    atomic_inc(s + 2); atomic_dec(t + 2); atomic_max(&shared, signed_value);
    mem_fence(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);
    barrier(CLK_LOCAL_MEM_FENCE);
    int old = atomic_xchg(x + I, shared);
    old += 10 * atomic_cmpxchg(u + I, 3u, 77u);
    old += 100 * atomic_xchg(f + I, 0.5f);
    x[I] += 10 * old;
}
kernel void copies(global const int *x, global int *y, local int *tile) {
    event_t done = async_work_group_copy(tile, x + 4 * get_group_id(0), 4, 0);
    wait_group_events(1, &done);
    y[I] = tile[3 - get_local_id(0)];
}
kernel void signs(global int4 *v, global char3 *c, global int8 *y, global float4 *f) {
    int4 w = v[I] - 6;
    y[I].lo = (int4)(any(w), all(w), any(c[I] - (char)2), all((long)w.x));
    y[I].hi = isless(f[I], f[I].wzyx) + isless(f[I].x, f[I].y) + select(w, v[I], w.yzwx);
    f[I] = ldexp(f[I], w.x) + ldexp(f[I], w) + select(1.0f, 2.0f, w.y) + clamp(f[I], 2.0f, 5.0f);
}
"""
