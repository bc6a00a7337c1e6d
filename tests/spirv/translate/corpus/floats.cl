#define I get_global_id(0)

kernel void saxpy(global const float *restrict x, global float *restrict y, float a) {
    y[I] = a * x[I] + y[I];
}

kernel void horner(global const float *x, constant float *coefficients, global float *out) {
    float sum = 0;
    for (int i = 0; i < 6; i++) sum = sum * x[I] / 4 + coefficients[i];
    out[I] = sum;
}

kernel void newton_root(global const double *x, global double *out) {
    double target = fabs(x[I]) + 1, root = target;
    while (fabs(root * root - target) > 1e-12) root = (root + target / root) / 2;
    out[I] = root;
}

kernel void softmax_rows(global const float *x, global float *out) {
    float largest = -INFINITY, total = 0;
    for (int i = 0; i < 8; i++) largest = fmax(largest, x[8 * I + i]);
    for (int i = 0; i < 8; i++) total += exp(x[8 * I + i] - largest);
    for (int i = 0; i < 8; i++) out[8 * I + i] = exp(x[8 * I + i] - largest) / total;
}

kernel void gravity(global const float4 *bodies, global float4 *force, int n) {
    float3 total = 0;
    for (int j = 0; j < n; j++) {
        float3 apart = bodies[j].xyz - bodies[I].xyz;
        float inverse = rsqrt(dot(apart, apart) + 0.5f);
        total += apart * (bodies[j].w * inverse * inverse * inverse);
    }
    force[I] = (float4)(total, 0);
}

kernel void surface_normals(global const float3 *corners, global float3 *out) {
    float3 origin = corners[I];
    out[I] = normalize(cross(corners[I + 1] - origin, corners[I + 2] - origin));
}

kernel void complex_turn(global float2 *z, float angle) {
    float cosine, sine = sincos(angle * I, &cosine);
    z[I] = (float2)(z[I].x * cosine - z[I].y * sine, z[I].x * sine + z[I].y * cosine);
}

kernel void taking_apart(global const float *x, global float *parts, global int *exponents) {
    float whole;
    parts[2 * I] = modf(x[I], &whole) + frexp(x[I] + 9, exponents + I);
    parts[2 * I + 1] = ldexp(whole, 3);
}

kernel void special_values(global const float *x, global int *out) {
    float y = I % 4 == 0 ? NAN : I % 4 == 1 ? -INFINITY : x[I];
    out[I] = isnan(y) + 2 * isinf(y) + 4 * (y < 0) + 8 * !(y >= 1) + 16 * (y != y) + 32 * signbit(x[I]);
}

kernel void rounding_modes(global const float *x, global int4 *out) {
    float y = floor(x[I] * 4) / 2;
    out[I] = (int4)(convert_int_rte(y), convert_int_rtp(y), convert_int_rtn(y), (int)y);
}

kernel void quantise(global const float4 *colour, global uchar4 *out) {
    out[I] = convert_uchar4_sat_rte(colour[I] * 128);
}

kernel void float_bits(global const float *x, global uint *out) {
    uint bits = as_uint(x[I]);
    out[I] = (bits >> 23 & 0xff) + as_uint(as_float(bits ^ 0x80000000u)) + as_uchar4(bits).y;
}

kernel void mixed_precision(global const float *x, global const long *n, global double *out) {
    out[I] = (double)x[I] / 3 + (float)(n[I] >> 50) + (double)(uint)n[I] * 0x1p-32;
}

kernel void shading(global const float4 *a, global float4 *out, float t) {
    out[I] = mix(a[I], a[I + 1], (float4)(t / 4)) + clamp(a[I], (float4)(-1), (float4)(1))
        + smoothstep((float4)(0), (float4)(2), a[I]) + step((float4)(0), a[I + 2]);
}

kernel void compensated_sum(global const float *x, global float *out, int n) {
    float sum = 0, lost = 0;
    for (int i = 0; i < n; i++) {
        float term = x[I + i] - lost, next = sum + term;
        lost = next - sum - term;
        sum = next;
    }
    out[I] = sum;
}

kernel void transcendentals(global const double2 *x, global double2 *out) {
    out[I] = atan2(x[I], x[I + 1]) + log1p(fabs(x[I])) * tanh(x[I]) + cbrt(x[I]);
}
