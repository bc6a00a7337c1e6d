// What CUDA has built in and OpenCL C has not. A program gets only the paragraphs that it names.
// A paragraph that starts with "// for X in ..." is repeated, with each word in place of $X.

// for T in int uint long ulong
static inline $T cuda_shift_left_$T($T x, uint count) {
    return count < 8 * sizeof x ? x << count : 0;
}

// for T in uint ulong
static inline $T cuda_shift_right_$T($T x, uint count) {
    return count < 8 * sizeof x ? x >> count : 0;
}

// for T in int long
static inline $T cuda_shift_right_$T($T x, uint count) {
    return x >> (count < 8 * sizeof x ? count : 8 * sizeof x - 1);
}

// for T in char uchar short ushort int uint long ulong float double
static inline $T cuda_std_min_$T($T a, $T b) { return b < a ? b : a; }

// for T in char uchar short ushort int uint long ulong float double
static inline $T cuda_std_max_$T($T a, $T b) { return a < b ? b : a; }

// for T in float double
static inline int cuda_ilogb_$T($T x) { return x == 0 || isnan(x) ? INT_MIN : ilogb(x); }

static inline int cuda_first_bit(ulong x) { return x ? 64 - (int)clz(x & -x) : 0; }

static inline long cuda_low_24(int x) { return (int)((uint)x << 8) >> 8; }

static inline ulong cuda_reversed(ulong x) {
    x = (x >> 1 & 0x5555555555555555UL) | (x & 0x5555555555555555UL) << 1;
    x = (x >> 2 & 0x3333333333333333UL) | (x & 0x3333333333333333UL) << 2;
    x = (x >> 4 & 0x0f0f0f0f0f0f0f0fUL) | (x & 0x0f0f0f0f0f0f0f0fUL) << 4;
    return as_ulong(as_uchar8(x).s76543210);
}

// for T in float double
static inline $T cuda_nan_as_$T($T x, $T other) { return x == x ? x : other; }

// for T in float double
// The test for NaN keeps a product apart from a sum. NVIDIA's compiler fuses them through a
// volatile variable, and into a function whose FP_CONTRACT is off.
static inline $T cuda_unfused_mul_$T($T a, $T b) { return cuda_nan_as_$T(a * b, NAN); }

// for T in float double
static inline $T cuda_unfused_add_$T($T a, $T b) {
    return cuda_nan_as_$T(a, NAN) + cuda_nan_as_$T(b, NAN);
}

// for T in float double
static inline $T cuda_unfused_sub_$T($T a, $T b) { return cuda_unfused_add_$T(a, -b); }

// rsqrt may be off in its last digit. One step with an exact residual rounds it correctly.
static inline float cuda_nearest_rsqrt(float x) {
    float r = rsqrt(x), root = cuda_unfused_mul_float(x, r);
    float e = fma(-fma(x, r, -root), r, fma(-root, r, 1.0f));
    return isnormal(r) ? fma(r * e, fma(0.375f, e, 0.5f), r) : r;
}

// for F in sin cos tan exp exp2 exp10 log log2 log10
// Only NVIDIA's native functions are known to be as exact as CUDA's.
static inline float cuda_fast_$F(float x) {
#ifdef CUDA_ON_NVIDIA
    return native_$F(x);
#else
    return $F(x);
#endif
}

static inline float cuda_fast_divide(float a, float b) {
#ifdef CUDA_ON_NVIDIA
    return native_divide(a, b);
#else
    return a / b;
#endif
}

// mem_fence orders memory only for a work-group.
static inline void cuda_device_fence(void) {
#ifdef CUDA_ON_NVIDIA
    __asm__ __volatile__("membar.gl;" ::: "memory");
#endif
}

// for S in __global __local
static inline __attribute__((overloadable)) uint atomic_cuda_inc(volatile $S uint *p, uint most) {
    uint old, seen = 0;
    do old = seen, seen = atomic_cmpxchg(p, old, old >= most ? 0 : old + 1);
    while (seen != old);
    return old;
}

// for S in __global __local
static inline __attribute__((overloadable)) uint atomic_cuda_dec(volatile $S uint *p, uint most) {
    uint old, seen = 0;
    do old = seen, seen = atomic_cmpxchg(p, old, old - 1 >= most ? most : old - 1);
    while (seen != old);
    return old;
}

// for M in idx up down bfly
static inline uint cuda_ptx_$M_32(uint mask, uint value, int lane, int width) {
    int bounds = (32 - width) << 8 | (sizeof "$M" == sizeof "up" ? 0 : 31);
    __asm__ __volatile__("shfl.sync.$M.b32 %0, %0, %1, %2, %3;"
                         : "+r"(value) : "r"(lane), "r"(bounds), "r"(mask));
    return value;
}

// for M in idx up down bfly
static inline ulong cuda_ptx_$M_64(uint mask, ulong value, int lane, int width) {
    uint low = cuda_ptx_$M_32(mask, (uint)value, lane, width);
    return upsample(cuda_ptx_$M_32(mask, (uint)(value >> 32), lane, width), low);
}

static inline uint cuda_ptx_ballot(uint mask, uint holds) {
    uint lanes;
    __asm__ __volatile__("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, %2; }"
                         : "=r"(lanes) : "r"(holds), "r"(mask));
    return lanes;
}

static inline uint cuda_ptx_active(void) {
    uint lanes;
    __asm__ __volatile__("activemask.b32 %0;" : "=r"(lanes));
    return lanes;
}

static inline void cuda_ptx_sync(uint mask) {
    __asm__ __volatile__("bar.warp.sync %0;" :: "r"(mask) : "memory");
}

static inline int cuda_ptx_count(uint holds) {
    int count;
    __asm__ __volatile__("{ .reg .pred p; setp.ne.u32 p, %1, 0; barrier.red.popc.u32 %0, 0, p; }"
                         : "=r"(count) : "r"(holds) : "memory");
    return count;
}

// The memory through which a block's threads exchange values. A thread's mask is 0 while its flag
// is off. It is late once others have gone on without it from a call at which they expected it.
// It is volatile, since PoCL may repeat a plain load after a later barrier.
typedef volatile struct {
    ulong value[1024];
    uint mask[1024];
    uchar is_late[1024];
    int count;
} cuda_lanes;

static inline uint cuda_thread(void) {
    return (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0)
        + get_local_id(0);
}

static inline uint cuda_warp_size(void) {
    uint threads = get_local_size(0) * get_local_size(1) * get_local_size(2);
    return min(threads - (cuda_thread() & ~31u), 32u);
}

static inline void cuda_warp_begin(__local ulong *memory) {
    ((__local cuda_lanes *)memory)->is_late[cuda_thread()] = 0;
}

static inline void cuda_warp_barrier(void) { barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); }

// Shows a value to the warp. Returns whether the thread is in time.
static inline int cuda_warp_meet(__local ulong *memory, int is_on, uint mask, ulong value) {
    __local cuda_lanes *lanes = (__local cuda_lanes *)memory;
    barrier(CLK_LOCAL_MEM_FENCE);
    lanes->value[cuda_thread()] = is_on ? value : 0;
    lanes->mask[cuda_thread()] = is_on ? mask | 1u << cuda_thread() % 32 : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint own = cuda_thread(), expected = 0, count = is_on ? 0 : cuda_warp_size();
    for (uint lane = 0; lane < count; lane++) expected |= lanes->mask[(own & ~31u) + lane];
    lanes->is_late[own] |= expected >> own % 32 & 1;
    return !lanes->is_late[own];
}

static inline ulong cuda_warp_read(__local ulong *memory, uint lane) {
    __local cuda_lanes *lanes = (__local cuda_lanes *)memory;
    return lane < cuda_warp_size() ? lanes->value[(cuda_thread() & ~31u) + lane] : 0;
}

static inline uint cuda_warp_ballot(__local ulong *memory, uint mask) {
    uint found = 0;
    for (uint lane = 0; lane < 32; lane++) found |= (uint)(cuda_warp_read(memory, lane) != 0) << lane;
    return found & mask;
}

static inline uint cuda_lane_idx(uint lane, uint width) {
    return (cuda_thread() % 32 & -width) | (lane & (width - 1) & 31);
}

static inline uint cuda_lane_up(uint delta, uint width) {
    uint own = cuda_thread() % 32;
    return (own & (width - 1)) >= delta % 32 ? own - delta % 32 : own;
}

static inline uint cuda_lane_down(uint delta, uint width) {
    uint own = cuda_thread() % 32;
    return own + delta % 32 <= ((own | (width - 1)) & 31) ? own + delta % 32 : own;
}

static inline uint cuda_lane_bfly(uint bits, uint width) {
    uint own = cuda_thread() % 32;
    return (own ^ bits % 32) <= ((own | (width - 1)) & 31) ? own ^ bits % 32 : own;
}

static inline int cuda_block_count(__local ulong *memory, int holds) {
    __local cuda_lanes *lanes = (__local cuda_lanes *)memory;
    barrier(CLK_LOCAL_MEM_FENCE);
    lanes->count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&lanes->count, holds);
    barrier(CLK_LOCAL_MEM_FENCE);
    return lanes->count;
}

// As cuda_warp_meet, for __syncthreads, which expects every thread.
static inline int cuda_block_meet(__local ulong *memory, int is_on) {
    __local cuda_lanes *lanes = (__local cuda_lanes *)memory;
    int anyone = cuda_block_count(memory, is_on) != 0;
    lanes->is_late[cuda_thread()] |= anyone & !is_on;
    return !lanes->is_late[cuda_thread()];
}
