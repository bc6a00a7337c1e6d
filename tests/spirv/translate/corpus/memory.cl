#define I get_global_id(0)

typedef struct { uchar tag; float weight; short ends[3]; } Edge;
typedef struct { float4 position; Edge edge; long id; } Node;
typedef struct __attribute__((packed)) { uchar kind; uint length; ushort port; } Header;
typedef struct { int low, high; } Range;

constant short PRIMES[8] = {2, 3, 5, 7, 11, 13, 17, -19};
constant Edge EDGES[2] = {{1, 0.5f, {1, 2, 3}}, {200, -2.25f, {-4, 5, -6}}};
constant float BLUR[3][3] = {{1, 2, 1}, {2, 4, 2}, {1, 2, 1}};

kernel void struct_fields(global Edge *edges) {
    edges[I].weight += edges[I].tag;
    edges[I].ends[I % 3] = edges[I].tag;
}

kernel void struct_copies(global const Node *from, global Node *to) {
    Node node = from[63 - I];
    node.edge.ends[1] = node.id;
    node.position.z = node.edge.weight;
    to[I] = node;
}

kernel void struct_argument(global float *out, Node node) {
    out[I] = node.position.y + node.edge.weight + node.edge.ends[I % 3] + node.id % 100;
}

kernel void packed_headers(global Header *headers) {
    headers[I].length += headers[I].port;
    headers[I].port = headers[I].kind;
}

__attribute__((noinline)) Range widen(Range range, int by) {
    range.low -= by;
    range.high += by;
    return range;
}

kernel void struct_results(global const short *x, global int *out) {
    Range range = {x[I], x[I + 1]}, wider = widen(range, I);
    out[I] = wider.high - wider.low + range.low;
}

kernel void constant_tables(global const uchar *x, global float *out) {
    out[I] = PRIMES[x[I] % 8] * EDGES[x[I] & 1].weight + EDGES[I & 1].ends[x[I] % 3];
}

kernel void blur_2d(global const float *x, global float *out) {
    int column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            sum += BLUR[dy + 1][dx + 1] * x[clamp(row + dy, 0, 15) * 16 + clamp(column + dx, 0, 15)];
    out[row * 16 + column] = sum / 16;
}

kernel void private_histogram(global const uchar *x, global int *out) {
    int counts[16] = {0};
    for (int i = 0; i < 40; i++) counts[x[I + i] >> 4]++;
    out[I] = counts[I % 16];
}

kernel void union_views(global const float *x, global uint *out) {
    union { float number; uint bits; uchar bytes[4]; } view;
    view.number = x[I];
    view.bytes[I % 4] ^= 0x55;
    out[I] = view.bits;
}

kernel void walking_pointers(global const int *x, global int *out) {
    global const int *first = x + I, *last = first + 9, *best = first;
    for (global const int *p = last; p != first; p--)
        if (*p > *best) best = p;
    out[I] = best - x;
}

kernel void chosen_buffer(global int *even, global int *odd) {
    global int *buffers[2] = {even, odd};
    buffers[I & 1][I] = I;
}

kernel void unaligned_vectors(global const float *x, global float *out) {
    vstore3(vload4(0, x + I).wzy, I, out + 1);
}

kernel void untyped_view(global uint *x) {
    global void *anything = x + I;
    ((global ushort *)anything)[1] = *(global uchar *)anything;
}

kernel void three_lanes(global int3 *x) {
    x[I].xz = x[I].zy >> 1;
}

kernel void volatile_counter(global volatile uint *x) {
    for (int i = 0; i < 3; i++) x[I] += i;
}
