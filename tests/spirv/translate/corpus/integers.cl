#define I get_global_id(0)

kernel void wrapping_sum(global const uint *a, global const uint *b, global uint *out) {
    out[I] = a[I] * b[I] + (a[I] - b[I]);
}

kernel void signed_division(global const int *a, global const short *b, global int *out) {
    int divisor = b[I] == 0 || b[I] == -1 ? 7 : b[I];
    out[2 * I] = a[I] / divisor;
    out[2 * I + 1] = a[I] % divisor;
}

kernel void narrow_products(global const uchar *a, global const ushort *b, global ushort *out) {
    out[I] = (uint)b[I] * b[I + 1] + (char)a[I] * a[I + 1];
}

kernel void long_shifts(global const long *a, global const uchar *by, global long *out) {
    out[I] = (a[I] >> by[I]) ^ (long)((ulong)a[I] >> by[I + 1]) ^ (long)((ulong)a[I] << by[I + 2]);
}

kernel void murmur_mix(global ulong *h, ulong seed) {
    ulong x = h[I] ^ seed;
    x = (x ^ x >> 33) * 0xff51afd7ed558ccdul;
    x = (x ^ x >> 33) * 0xc4ceb9fe1a85ec53ul;
    h[I] = x ^ x >> 33;
}

kernel void crc_of_bytes(global const uchar *data, global uint *out, int n) {
    uint crc = ~0u;
    for (int i = 0; i < n; i++) {
        crc ^= data[I + i];
        for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xedb88320u : 0);
    }
    out[I] = ~crc;
}

kernel void euclid(global const uint *a, global uint *out) {
    uint x = a[I] >> 8, y = a[I + 64] >> 12;
    while (y) {
        uint rest = x % y;
        x = y;
        y = rest;
    }
    out[I] = x;
}

kernel void modular_power(global const uint *base, global ulong *out, uint exponent) {
    ulong result = 1, square = base[I];
    for (uint e = exponent * 977; e; e >>= 1) {
        if (e & 1) result = result * square % 1000000007;
        square = square * square % 1000000007;
    }
    out[I] = result;
}

kernel void saturating_pixels(global const uchar4 *a, global const uchar4 *b, global uchar4 *out) {
    out[I] = add_sat(a[I], b[I]) ^ sub_sat(a[I], b[I]) ^ rhadd(a[I], b[I]);
}

kernel void counting_bits(global const uint *a, global uint *out) {
    out[I] = popcount(a[I]) + 100 * clz(a[I]) + rotate(a[I], a[I + 1]);
}

kernel void high_products(global const int *a, global const ulong *b, global ulong *out) {
    out[I] = mul_hi(a[I], a[I + 1]) + mul_hi(b[I], b[I + 1]) + mad24(a[I] >> 12, 99, 5);
}

kernel void signed_extremes(global const char *a, global const short2 *b, global int *out) {
    short2 larger = max(b[I], b[I + 1]);
    out[I] = min(a[I], a[I + 1]) + larger.x - larger.y + clamp((int)a[I], -20, 30);
}

kernel void every_scalar(
        global long *out, char a, uchar b, short c, ushort d, int e, uint f, long g, float h) {
    out[I] = (((((a * 3 + b) * 5 + c) * 7 + d) * 11 + e) * 13L + f) * 17 + g + (long)(h * 8) + I;
}

kernel void widening_vectors(global const char8 *a, global long8 *out) {
    out[I] = convert_long8(a[I]) * convert_long8(as_uchar8(a[I + 1]));
}

kernel void vector_masks(global const short4 *a, global short4 *out) {
    short4 x = a[I], y = a[I + 1];
    out[I] = (x < y) ^ (x > (short)0 ? x : y) ^ (x == y);
}

kernel void sixteen_lanes(global const uchar16 *a, global uchar16 *out) {
    uchar16 x = a[I];
    x.odd = x.hi + x.lo;
    out[I] = x.sfedcba9876543210 >> (uchar)1;
}
