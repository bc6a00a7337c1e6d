// Kernels in the styles of the usual CUDA courses. textbook.py has a launch of each.
#define TILE 8
#define BLOCK 64
#define RADIUS 2
#define FULL_MASK 0xffffffff
#define GRID_STRIDE(i, n) \
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += blockDim.x * gridDim.x)

// One element for each thread

extern "C" __global__ void vecAdd(const float *A, const float *B, float *C, int n) {
    int i = threadIdx.x + blockDim.x * blockIdx.x;
    if (i < n) C[i] = A[i] + B[i];
}

__global__ void __launch_bounds__(256)
saxpy(size_t n, float a, const float *__restrict__ x, float *__restrict__ y) {
    GRID_STRIDE(i, n) y[i] = a * __ldg(&x[i]) + y[i];
}

__global__ void copyWide(const int *in, int *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n / 4) reinterpret_cast<int4 *>(out)[i] = reinterpret_cast<const int4 *>(in)[i];
    if (i < n % 4) out[n - 1 - i] = in[n - 1 - i];
}

__global__ void toGrey(const uchar4 *photo, unsigned char *grey, int width, int height) {
    int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (col >= width || row >= height) return;
    uchar4 p = photo[row * width + col];
    grey[row * width + col] = 0.25f * p.x + 0.5f * p.y + 0.25f * p.z;
}

__global__ void gelu(float *x, int n) {
    GRID_STRIDE(i, n) {
        const float v = x[i];
        x[i] = 0.5 * v * (1.0 + tanh(sqrt(2.0 / 3.141592653589793) * (v + 0.044715 * pow(v, 3))));
    }
}

__global__ void threshold(const double *x, bool *above, double level, bool invert) {
    above[threadIdx.x] = (x[threadIdx.x] > level) != invert;
}

__host__ __device__ inline unsigned long long splitMix(unsigned long long z) {
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9ULL;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebULL;
    return z ^ (z >> 31);
}

__global__ void hashes(unsigned long long *out, long long seed) {
    out[threadIdx.x] = splitMix(seed + threadIdx.x);
}

struct Complex {
    float r, i;
    __device__ Complex(float a, float b) : r(a), i(b) {}
    __device__ float magnitude2() const { return r * r + i * i; }
    __device__ Complex operator*(const Complex &a) { return Complex(r * a.r - i * a.i, i * a.r + r * a.i); }
    __device__ Complex operator+(const Complex &a) { return Complex(r + a.r, i + a.i); }
};

__global__ void kernel(int *escapes) {
    Complex c((blockIdx.x - 8.0f) / 4, (blockIdx.y - 4.0f) / 4), z(0, 0);
    int turn = 0;
    for (; turn < 3 && z.magnitude2() <= 4; turn++) z = z * z + c;
    escapes[blockIdx.x + blockIdx.y * gridDim.x] = turn;
}

// Matrices

__global__ void matMul(const float *M, const float *N, float *P, int Width) {
    int Row = blockIdx.y * blockDim.y + threadIdx.y, Col = blockIdx.x * blockDim.x + threadIdx.x;
    if (Row < Width && Col < Width) {
        float Pvalue = 0.0;
        for (int k = 0; k < Width; ++k) Pvalue += M[Row * Width + k] * N[k * Width + Col];
        P[Row * Width + Col] = Pvalue;
    }
}

template <typename T, int SIDE>
__global__ void matMulTiled(const T *A, const T *B, T *C, int n) {
    const int tx = threadIdx.x, ty = threadIdx.y;
    const int row = blockIdx.y * SIDE + ty, col = blockIdx.x * SIDE + tx;
    T sum = T();
    for (int phase = 0; phase < ceil(n / (float)SIDE); ++phase) {
        __shared__ T As[SIDE][SIDE], Bs[SIDE][SIDE];
        As[ty][tx] = row < n && phase * SIDE + tx < n ? A[row * n + phase * SIDE + tx] : 0;
        Bs[ty][tx] = col < n && phase * SIDE + ty < n ? B[(phase * SIDE + ty) * n + col] : 0;
        __syncthreads();
#pragma unroll
        for (int k = 0; k < SIDE; ++k) sum += As[ty][k] * Bs[k][tx];
        __syncthreads();
    }
    if (row < n && col < n) C[row * n + col] = sum;
}
template __global__ void matMulTiled<float, 8>(const float *, const float *, float *, int);
template __global__ void matMulTiled<int, 4>(const int *, const int *, int *, int);

struct Matrix { int stride; float *elements; };

__device__ float &at(const Matrix m, int row, int col) { return m.elements[row * m.stride + col]; }

__device__ Matrix tileOf(Matrix m, int row, int col) { return {m.stride, &at(m, TILE * row, TILE * col)}; }

__global__ void matMulViews(float *a, float *b, float *c, int n) {
    Matrix A = {n, a}, B = {n, b}, C = tileOf({n, c}, blockIdx.y, blockIdx.x);
    float value = 0;
    for (int m = 0; m < n / TILE; ++m)
        for (int e = 0; e < TILE; ++e)
            value += at(tileOf(A, blockIdx.y, m), threadIdx.y, e) * at(tileOf(B, m, blockIdx.x), e, threadIdx.x);
    at(C, threadIdx.y, threadIdx.x) = value;
}

__global__ void matMulCoarse(const float *A, const float *B, float *C, int n) {
    constexpr int EACH = 4;
    float sums[EACH] = {0.0f};
    A += blockIdx.x * n;
    for (int k = 0; k < n; k++) {
        float row[EACH];
        reinterpret_cast<float4 &>(row[0]) = *(const float4 *)&B[k * n + threadIdx.x * EACH];
        for (int j = 0; j < EACH; j++) sums[j] = fmaf(A[k], row[j], sums[j]);
    }
    *(float4 *)(C + blockIdx.x * n + threadIdx.x * EACH) = make_float4(sums[0], sums[1], sums[2], sums[3]);
}

__global__ void matAdd(float A[][TILE], float B[TILE][TILE]) { B[threadIdx.y][threadIdx.x] += A[threadIdx.x][threadIdx.y]; }

__global__ void transpose(float *odata, const float *idata, int width) {
    __shared__ float tile[TILE][TILE + 1];
    int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
    for (int j = 0; j < TILE; j += blockDim.y) tile[threadIdx.y + j][threadIdx.x] = idata[(y + j) * width + x];
    __syncthreads();
    x = blockIdx.y * TILE + threadIdx.x;
    y = blockIdx.x * TILE + threadIdx.y;
    for (int j = 0; j < TILE; j += blockDim.y) odata[(y + j) * width + x] = tile[threadIdx.x][threadIdx.y + j];
}

__global__ void floydStep(int *dist, int n, int k) {
    int j = threadIdx.x, i = blockIdx.x;
    if (i != k && j != k) dist[i * n + j] = min(dist[i * n + j], dist[i * n + k] + dist[k * n + j]);
}

// Convolutions and stencils

__constant__ float MASK[2 * RADIUS + 1];
__constant__ float F[3][3];
__constant__ float gain;
__constant__ int SOBEL[3][3] = {{-1, 0, 1}, {-2, 0, 2}, {-1, 0, 1}};

__global__ void conv1D(const float *N, const float *kernel, float *P, int half, int width) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float local = 0;
    for (int j = -half; j <= half; j++)
        if (i + j >= 0 && i + j < width) local += N[i + j] * kernel[j + half];
    if (i < width) P[i] = local;
}

__device__ float weigh(const float *values) {
    float sum = 0;
    for (int j = 0; j <= 2 * RADIUS; j++) sum += values[j] * MASK[j];
    return sum * gain;
}

__global__ void conv1DTiled(const float *N, float *P, int width) {
    __shared__ float temp[BLOCK + 2 * RADIUS];
    for (int at = threadIdx.x; at < BLOCK + 2 * RADIUS; at += BLOCK) {
        int from = blockIdx.x * BLOCK + at - RADIUS;
        temp[at] = (from >= 0 && from < width) ? N[from] : 0.0f;
    }
    __syncthreads();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < width) P[i] = weigh(temp + threadIdx.x);
}

__global__ void conv2D(const float *N, float *P, int width, int height) {
    int col = blockIdx.x * (TILE - 2) + threadIdx.x - 1, row = blockIdx.y * (TILE - 2) + threadIdx.y - 1;
    __shared__ float N_s[TILE][TILE];
    bool inside = row >= 0 && row < height && col >= 0 && col < width;
    N_s[threadIdx.y][threadIdx.x] = inside ? N[row * width + col] : 0.0f;
    __syncthreads();
    int x = threadIdx.x - 1, y = threadIdx.y - 1;
    if (inside && x >= 0 && x < TILE - 2 && y >= 0 && y < TILE - 2) {
        float value = 0.0f;
        for (int r = 0; r < 3; r++)
            for (int c = 0; c < 3; c++) value += F[r][c] * N_s[y + r][x + c];
        P[row * width + col] = value;
    }
}

template <class T> __device__ __forceinline__ T clamp(T v, T low, T high) { return max(low, min(v, high)); }

__global__ void sobel(const unsigned char *in, int *out, int width, int height) {
    int x = threadIdx.x, y = blockIdx.x, sum = 0;
    for (int r = -1; r <= 1; r++)
        for (int c = -1; c <= 1; c++)
            sum += SOBEL[r + 1][c + 1] * in[clamp(y + r, 0, height - 1) * width + clamp(x + c, 0, width - 1)];
    out[y * width + x] = abs(sum);
}

__global__ void blur(const unsigned char *in, unsigned char *out, int w, int h) {
    int col = threadIdx.x, row = blockIdx.x, total = 0, pixels = 0;
    for (int r = row - 1; r <= row + 1; ++r)
        for (int c = col - 1; c <= col + 1; ++c) {
            if (r < 0 || r >= h || c < 0 || c >= w) continue;
            total += in[r * w + c];
            ++pixels;
        }
    out[row * w + col] = (unsigned char)(total / pixels);
}

__global__ void stencil3D(const double *in, double *out, unsigned int N) {
    unsigned i = blockIdx.z * blockDim.z + threadIdx.z, j = blockIdx.y * blockDim.y + threadIdx.y;
    unsigned k = blockIdx.x * blockDim.x + threadIdx.x, c = (i * N + j) * N + k;
    if (i >= 1 && i < N - 1 && j >= 1 && j < N - 1 && k >= 1 && k < N - 1)
        out[c] = in[c - 1] + in[c + 1] + in[c - N] + in[c + N] + in[c - N * N] + in[c + N * N] - 6 * in[c];
}

__global__ void life(const char *now, char *next, int n) {
    int x = threadIdx.x, y = threadIdx.y, alive = -now[y * n + x];
    for (int dy = n - 1; dy <= n + 1; dy++)
        for (int dx = n - 1; dx <= n + 1; dx++) alive += now[(y + dy) % n * n + (x + dx) % n];
    switch (alive) {
        case 2: next[y * n + x] = now[y * n + x]; break;
        case 3: next[y * n + x] = 1; break;
        default: next[y * n + x] = 0;
    }
}

// Histograms and atomics

__global__ void histogram(const char *text, unsigned int length, unsigned int *histo) {
    GRID_STRIDE(i, length) {
        int letter = text[i] - 'a';
        if (letter >= 0 && letter < 26) atomicAdd(&(histo[letter / 4]), 1);
    }
}

__global__ void histogramPrivate(const unsigned char *data, int n, unsigned long long *bins, int count) {
    extern __shared__ unsigned int own[];
    for (int b = threadIdx.x; b < count; b += blockDim.x) own[b] = 0u;
    __syncthreads();
    GRID_STRIDE(i, n) atomicAdd(own + data[i] % count, 1);
    __syncthreads();
    for (int b = threadIdx.x; b < count; b += blockDim.x) atomicAdd(&bins[b], own[b]);
}

__device__ float atomicMax(float *address, float value) {
    int *bits = (int *)address, old = *bits, assumed;
    do {
        assumed = old;
        old = atomicCAS(bits, assumed, __float_as_int(fmaxf(value, __int_as_float(assumed))));
    } while (assumed != old);
    return __int_as_float(old);
}

__global__ void largest(const float *x, float *most) {
    __shared__ float ofBlock;
    if (threadIdx.x == 0) ofBlock = -1e30f;
    __syncthreads();
    atomicMax(&ofBlock, x[blockIdx.x * blockDim.x + threadIdx.x]);
    __syncthreads();
    if (threadIdx.x == 0) atomicMax(most, ofBlock);
}

__global__ void centroids(const float2 *points, const int *labels, float2 *sums, double *weights) {
    int i = threadIdx.x;
    atomicAdd(&sums[labels[i]].x, points[i].x);
    atomicAdd(&sums[labels[i]].y, points[i].y);
    atomicAdd(weights + labels[i], 1.0);
}

__global__ void everyAtomic(int *s, unsigned *u, unsigned long long *l, float *f) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    atomicSub(&s[0], i); atomicMin(&s[1], 5 - i); atomicMax(&s[2], i); atomicAnd(&s[3], ~(1 << i % 8));
    atomicOr(&s[4], 1 << i % 8); atomicXor(&s[5], i * i); atomicExch(&s[6], 7); atomicCAS(&s[7], 0, 9);
    atomicInc(&u[0], 9); atomicDec(&u[1], 9); atomicMax(&u[2], ~0u - i); atomicAdd_block(&u[3 + blockIdx.x], 1);
    atomicMax(&l[0], 1ull << i % 64); atomicOr(&l[1], 1ull << i % 40); atomicCAS(&l[2], 0, 1ull << 50);
    atomicExch(f, 2.5f);
}

// Reductions

__global__ void reduceInterleaved(const int *g_idata, int *g_odata) {
    extern __shared__ int sdata[];
    unsigned int tid = threadIdx.x;
    sdata[tid] = g_idata[blockIdx.x * blockDim.x + threadIdx.x];
    __syncthreads();
    for (unsigned int s = 1; s < blockDim.x; s *= 2) {
        if (tid % (2 * s) == 0) sdata[tid] += sdata[tid + s];
        __syncthreads();
    }
    if (tid == 0) g_odata[blockIdx.x] = sdata[0];
}

template <class T> struct SharedMemory {
    __device__ inline operator T *() {
        extern __shared__ int __smem[];
        return (T *)__smem;
    }
};

struct Sum { template <class T> __device__ T operator()(T a, T b) const { return a + b; } };
struct Least { template <class T> __device__ T operator()(T a, T b) const { return a < b ? a : b; } };

template <class Op> __global__ void reduceWith(const float *in, float *out) {
    float *tile = SharedMemory<float>();
    Op op;
    tile[threadIdx.x] = in[blockIdx.x * blockDim.x + threadIdx.x];
    for (unsigned s = blockDim.x / 2; s > 0; s >>= 1) {
        __syncthreads();
        if (threadIdx.x < s) tile[threadIdx.x] = op(tile[threadIdx.x], tile[threadIdx.x + s]);
    }
    if (!threadIdx.x) out[blockIdx.x] = *tile;
}
template __global__ void reduceWith<Sum>(const float *, float *);
template __global__ void reduceWith<Least>(const float *, float *);

template <unsigned blockSize> __device__ void lastWarp(volatile int *sdata, unsigned tid) {
    if (blockSize >= 64) sdata[tid] += sdata[tid + 32];
    sdata[tid] += sdata[tid + 16];
    sdata[tid] += sdata[tid + 8];
    sdata[tid] += sdata[tid + 4];
    sdata[tid] += sdata[tid + 2];
    sdata[tid] += sdata[tid + 1];
}

__global__ void reduceUnrolled(const int *in, int *out) {
    __shared__ int sdata[BLOCK];
    sdata[threadIdx.x] = in[blockIdx.x * BLOCK + threadIdx.x];
    __syncthreads();
    if (threadIdx.x < 32) lastWarp<BLOCK>(sdata, threadIdx.x);
    if (threadIdx.x == 0) out[blockIdx.x] = sdata[0];
}

__global__ void dot(const float *a, const float *b, float *c, int n) {
    __shared__ float cache[BLOCK];
    float temp = 0;
    GRID_STRIDE(i, n) temp += a[i] * b[i];
    cache[threadIdx.x] = temp;
    __syncthreads();
    int i = blockDim.x / 2;
    while (i != 0) {
        if (threadIdx.x < i) cache[threadIdx.x] += cache[threadIdx.x + i];
        __syncthreads();
        i /= 2;
    }
    if (threadIdx.x == 0) atomicAdd(c, cache[0]);
}

__device__ unsigned int finished = 0;

__global__ void sumInOneLaunch(const int *x, volatile int *partial, int *total) {
    int sum = 0;
    for (int i = 0; i < 8; i++) sum += x[blockIdx.x * 8 + i];
    partial[blockIdx.x] = sum;
    __threadfence();
    if (atomicInc(&finished, gridDim.x) == gridDim.x - 1)
        for (int b = 0; b < gridDim.x; b++) *total += partial[b];
}

// Scans, sorts and searches

__global__ void scanKoggeStone(const int *X, int *Y) {
    __shared__ int one[BLOCK], other[BLOCK];
    int *in = one, *out = other;
    in[threadIdx.x] = X[blockIdx.x * blockDim.x + threadIdx.x];
    for (unsigned stride = 1; stride < blockDim.x; stride <<= 1) {
        __syncthreads();
        out[threadIdx.x] = in[threadIdx.x] + (threadIdx.x >= stride ? in[threadIdx.x - stride] : 0);
        auto *held = in; in = out; out = held;
    }
    Y[blockIdx.x * blockDim.x + threadIdx.x] = in[threadIdx.x];
}

template <class T> __device__ void swap(T &a, T &b) { T c = a; a = b; b = c; }

__device__ void scanBlelloch(int *temp, int n) {
    int offset = 1;
    for (int d = n >> 1; d > 0; d >>= 1, offset *= 2) {
        __syncthreads();
        if (threadIdx.x < d) temp[offset * (2 * threadIdx.x + 2) - 1] += temp[offset * (2 * threadIdx.x + 1) - 1];
    }
    if (threadIdx.x == 0) temp[n - 1] = 0;
    for (int d = 1; d < n; d *= 2) {
        offset >>= 1;
        __syncthreads();
        if (threadIdx.x < d) {
            int &a = temp[offset * (2 * threadIdx.x + 1) - 1], &b = temp[offset * (2 * threadIdx.x + 2) - 1];
            swap(a, b);
            b += a;
        }
    }
    __syncthreads();
}

__global__ void prescan(int *data) { scanBlelloch(data, 2 * blockDim.x); }

__global__ void radixPass(const unsigned *in, unsigned *out, int bit) {
    __shared__ int ones[2 * BLOCK];
    unsigned key = in[threadIdx.x];
    ones[threadIdx.x] = (key >> bit) & 1;
    ones[BLOCK + threadIdx.x] = 0;
    scanBlelloch(ones, 2 * BLOCK);
    out[(key >> bit) & 1 ? BLOCK - ones[BLOCK] + ones[threadIdx.x] : threadIdx.x - ones[threadIdx.x]] = key;
}

__global__ void bitonicSort(int *values) {
    extern __shared__ int shared[];
    const unsigned tid = threadIdx.x;
    shared[tid] = values[tid];
    for (unsigned k = 2; k <= blockDim.x; k *= 2)
        for (unsigned j = k / 2; j > 0; j /= 2) {
            __syncthreads();
            unsigned ixj = tid ^ j;
            if (ixj > tid && (shared[tid] > shared[ixj]) == ((tid & k) == 0)) swap(shared[tid], shared[ixj]);
        }
    __syncthreads();
    values[tid] = shared[tid];
}

__global__ void medianOfFive(const float *rows, float *medians) {
    float window[5];
    int k = 0;
    for (float &each : window) each = rows[threadIdx.x * 5 + k++];
    for (int i = 1; i < 5; i++)
        for (int j = i; j > 0 && window[j - 1] > window[j]; j--) swap(window[j - 1], window[j]);
    medians[threadIdx.x] = window[2];
}

__device__ int coRank(int k, const int *A, int m, const int *B, int n) {
    int low = max(0, k - n), high = min(k, m);
    while (true) {
        int i = (low + high) / 2, j = k - i;
        if (i > 0 && j < n && A[i - 1] > B[j]) high = i - 1;
        else if (j > 0 && i < m && B[j - 1] >= A[i]) low = i + 1;
        else return i;
    }
}

__global__ void merge(const int *A, int m, const int *B, int n, int *C) {
    int each = (m + n + blockDim.x - 1) / blockDim.x;
    int k = min((int)threadIdx.x * each, m + n), end = min(k + each, m + n);
    int i = coRank(k, A, m, B, n), j = k - i;
    while (k < end) C[k++] = (j == n || (i < m && A[i] <= B[j])) ? A[i++] : B[j++];
}

__global__ void lowerBound(const long long *sorted, int n, const long long *keys, int *places) {
    const long long *first = sorted, *last = sorted + n;
    while (first < last) {
        auto middle = first + (last - first) / 2;
        if (*middle < keys[threadIdx.x]) first = middle + 1; else last = middle;
    }
    places[threadIdx.x] = static_cast<int>(first - sorted);
}

// Sparse matrices and graphs

__global__ void spmvCsr(int rows, const int *rowPtrs, const int *colIdx, const float *value, const float *x, float *y) {
    unsigned row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < rows) {
        float sum = 0.0f;
        for (int i = rowPtrs[row]; i < rowPtrs[row + 1]; ++i) sum += x[colIdx[i]] * value[i];
        y[row] = sum;
    }
}

struct Entry { short row, col; float value; };

__global__ void spmvCoo(const Entry *entries, int count, const float *x, float *y) {
    GRID_STRIDE(i, count) {
        const Entry &e = entries[i];
        atomicAdd(&y[e.row], x[e.col] * e.value);
    }
}

__global__ void bfsLevel(const int *rowPtrs, const int *dst, unsigned *level, int vertices, unsigned now, int *found) {
    int vertex = blockIdx.x * blockDim.x + threadIdx.x;
    if (vertex < vertices && atomicAdd(&level[vertex], 0) == now - 1)
        for (int edge = rowPtrs[vertex]; edge < rowPtrs[vertex + 1]; ++edge)
            if (atomicCAS(&level[dst[edge]], ~0u, now) == ~0u) atomicAdd(found, 1);
}

// Physics

__host__ __device__ float3 operator-(float3 a, float3 b) { return make_float3(a.x - b.x, a.y - b.y, a.z - b.z); }
__host__ __device__ float3 operator*(const float3 &a, float s) { return {a.x * s, a.y * s, a.z * s}; }
__host__ __device__ void operator+=(float3 &a, const float3 &b) { a.x += b.x; a.y += b.y; a.z += b.z; }
__host__ __device__ float length2(float3 a) { return a.x * a.x + a.y * a.y + a.z * a.z; }

__global__ void nbody(const float3 *position, float3 *pull, int n) {
    extern __shared__ float3 others[];
    float3 own = position[blockIdx.x * blockDim.x + threadIdx.x], sum = {0, 0, 0};
    for (int tile = 0; tile < n; tile += blockDim.x) {
        others[threadIdx.x] = position[tile + threadIdx.x];
        __syncthreads();
        for (int j = 0; j < blockDim.x; j++) {
            float3 r = others[j] - own;
            float inverse = rsqrtf(length2(r) + 0.01f);
            sum += r * (inverse * inverse * inverse);
        }
        __syncthreads();
    }
    pull[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}

typedef struct { float3 position, velocity; bool fixed; } Particle;

__global__ void step(Particle *particles, float3 gravity, float dt) {
    Particle *p = particles + threadIdx.x;
    gravity.y *= dt;
    if (p->fixed) return;
    p->velocity += gravity;
    p->position += p->velocity * dt;
}

__global__ void blackScholes(const float *S, float *call, float X, float T, float R, float V) {
    float sqrtT = sqrtf(T), s = S[threadIdx.x];
    float d1 = __fdividef(__logf(s / X) + (R + 0.5f * V * V) * T, V * sqrtT), d2 = d1 - V * sqrtT;
    call[threadIdx.x] = s * normcdff(d1) - X * __expf(-R * T) * normcdff(d2);
}

// Warps

template <class T> __inline__ __device__ T warpReduceSum(T val) {
    for (int offset = warpSize / 2; offset > 0; offset /= 2) val += __shfl_down_sync(FULL_MASK, val, offset);
    return val;
}

__inline__ __device__ float blockReduceSum(float val) {
    static __shared__ float shared[32];
    int lane = threadIdx.x % warpSize, wid = threadIdx.x / warpSize;
    val = warpReduceSum(val);
    if (lane == 0) shared[wid] = val;
    __syncthreads();
    val = (threadIdx.x < blockDim.x / warpSize) ? shared[lane] : 0;
    if (wid == 0) val = warpReduceSum(val);
    return val;
}

__global__ void reduceShuffled(const float *in, float *out, int n) {
    float sum = 0;
    GRID_STRIDE(i, n) sum += in[i];
    sum = blockReduceSum(sum);
    if (threadIdx.x == 0) atomicAdd(out, sum);
}

__global__ void softmax(const float *x, float *y, int rows, int cols) {
    int row = blockIdx.x * blockDim.y + threadIdx.y;
    if (row >= rows) return;
    float most = -1e30f, sum = 0.0f;
    for (int c = threadIdx.x; c < cols; c += 32) most = fmaxf(most, x[row * cols + c]);
    for (int m = 16; m; m >>= 1) most = fmaxf(most, __shfl_xor_sync(FULL_MASK, most, m));
    for (int c = threadIdx.x; c < cols; c += 32) sum += expf(x[row * cols + c] - most);
    sum = __shfl_sync(FULL_MASK, warpReduceSum(sum), 0);
    for (int c = threadIdx.x; c < cols; c += 32) y[row * cols + c] = expf(x[row * cols + c] - most) / sum;
}

__global__ void spmvWarps(int rows, const int *rowPtrs, const int *colIdx, const float *value, const float *x, float *y) {
    int lane = threadIdx.x & 31;
    for (int row = threadIdx.x / 32; row < rows; row += blockDim.x / 32) {
        if (rowPtrs[row] == rowPtrs[row + 1]) continue;
        double sum = 0;
        for (int i = rowPtrs[row] + lane; i < rowPtrs[row + 1]; i += 32) sum += x[colIdx[i]] * value[i];
        sum = warpReduceSum(sum);
        if (lane == 0) y[row] = sum;
    }
}

__global__ void scanInSixteens(long long *x) {
    long long value = x[threadIdx.x];
    for (int d = 1; d < 16; d *= 2) {
        long long before = __shfl_up_sync(FULL_MASK, value, d, 16);
        if (threadIdx.x % 16 >= d) value += before;
    }
    x[threadIdx.x] = value;
}

__global__ void compactWarps(const int *x, int *kept, int *counts, int n) {
    int i = threadIdx.x, lane = i % 32;
    unsigned present = __ballot_sync(FULL_MASK, i < n);
    if (i < n) {
        unsigned keep = __ballot_sync(present, x[i] > 0);
        if (x[i] > 0) kept[i - lane + __popc(keep & ((1u << lane) - 1))] = x[i];
        int any = __any_sync(present, x[i] > 8), all = __all_sync(present, x[i] > -9);
        if (lane == __ffs(present) - 1) counts[i / 32] = __popc(keep) * 100 + any * 10 + all;
    }
}

__global__ void reverseWarps(int *x) {
    __shared__ int s[BLOCK];
    s[threadIdx.x] = x[threadIdx.x];
    __syncwarp();
    x[threadIdx.x] = s[threadIdx.x ^ 31];
}

__global__ void halveUntilSmall(int *x, int *turns) {
    int v = x[threadIdx.x], n = 0;
    while (__any_sync(FULL_MASK, v > 1)) {
        v /= 2;
        if (++n == 6) break;
    }
    turns[threadIdx.x] = threadIdx.x < 32 && __all_sync(FULL_MASK, v < 2) ? n : -n;
}

__global__ void countInBlock(const int *x, int *out) {
    int positive = __syncthreads_count(x[threadIdx.x] > 0);
    int all = __syncthreads_and(x[threadIdx.x] > 0), any = __syncthreads_or(x[threadIdx.x] > 0);
    out[threadIdx.x] = positive * 100 + all * 10 + any;
}
