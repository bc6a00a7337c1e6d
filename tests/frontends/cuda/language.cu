// Places where C++ and OpenCL C differ. Each kernel lists the lines whose CHECK fails.
// `one` is 1, which no compiler can know.
#define TEST(name) __global__ void name(int *failed, int one)
#define CHECK(...) if (!(__VA_ARGS__)) failed[++failed[0]] = __LINE__
#define NEAR(a, b) CHECK(fabs((a) - (b)) < 1e-5)

__device__ int kind(int) { return 1; }
__device__ int kind(unsigned) { return 2; }
__device__ int kind(float) { return 3; }
__device__ int kind(double) { return 4; }
__device__ int kind(bool) { return 5; }
__device__ int kind(char) { return 6; }
__device__ int kind(long long) { return 7; }
enum Colour { RED, GREEN = 5, BLUE };
enum class Mode : unsigned char { off, on = 200 };

TEST(conversions) {
    CHECK(kind(one < 2) == 5 && kind('a') == 6 && kind('a' + 1) == 1 && kind(GREEN) == 1);
    CHECK(kind(sqrt(4.0f)) == 3 && kind(sqrtf(4.0)) == 3 && kind(1.0f * 0.5) == 4);
    CHECK(kind(threadIdx.x) == 2 && kind(max(one, 2u)) == 2 && kind(abs(one)) == 1 && kind(1LL) == 7);
    CHECK(threadIdx.x - 1 == 4294967295u && (long long)(blockIdx.x * blockDim.x + threadIdx.x - 1) > 0);
    CHECK(abs(-one) - 2 < 0 && max(-one, 1u) == 4294967295u && min(one, -2) == -2);
    Colour colour = one ? RED : BLUE;
    CHECK(colour - 1 < 0 && BLUE == 6 && (int)Mode::on == 200 && sizeof(Mode) == 1);
    CHECK(16777216.0f * one + 1.0 == 16777217.0 && 0.1f * one != 0.1 && 7 / (2 * one) == 3);
    CHECK((char)(200 * one) == -56 && (unsigned char)(-one) == 255 && sizeof('a') == 1);
    CHECK(sizeof(long long) == 8 && (1LL << 40) * one == 1099511627776 && -2147483647 - one < 0);
    CHECK((int)(1e20f * one) == 2147483647 && (unsigned)(-5.0f * one) == 0 && (int)(-2.9f * one) == -2);
    int total = 2147483000;
    total += 1e9f * one;
    CHECK(total == 2147483647);
    CHECK(-(-one) == 1 && - -one == 1 && +one == 1 && 5 - -3 * one == 8 && !!(3 * one) == 1);
}

TEST(booleans) {
    bool b = 256 * one, half = 0.5f * one, pointer = failed;
    CHECK(b == 1 && half == 1 && pointer == 1 && b + half == 2 && sizeof b == 1);
    b += 2; half |= 4; pointer ^= 1;
    CHECK(b == 1 && half == 1 && pointer == 0);
    bool list[3] = {true, one > 5};
    CHECK(list[0] && !list[1] && !list[2] && ~b == -2 && (0.25f * one ? 1 : 2) == 1);
    CHECK(isnan(sqrtf(-one)) == 1 && isinf(1.0f / (one - 1)) == 1 && isfinite(1.0 * one));
}

TEST(shifts) {
    unsigned ones = ~0u * one;
#ifndef __CUDACC_RTC__  // the GPU's instruction does this, unless an optimiser has removed it
    CHECK(1u << 32 * one == 0 && ones >> 32 * one == 0 && -8 * one >> 40 * one == -1);
#endif
    CHECK(1ull << 32 * one == 4294967296 && (unsigned char)(255 * one) << 4 == 4080 && -8 * one >> 1 == -4);
    unsigned char small = 129;
    small <<= one;
    ones >>= 33 * one;
    CHECK(small == 2 && ones == 0 && (1 << 2 * one + 1) == 8);
}

__device__ int next(int &counter) { return counter++; }

TEST(order) {
    int a[4] = {}, i = one - 1;
    a[i++] = i + 10;
    CHECK(a[0] == 10 && i == 1);
    a[i] = next(i) + 20;
    CHECK(a[2] == 21 && a[1] == 0);
    i = 0;
    a[next(i)] += 1.5f;
    CHECK(a[0] == 11 && i == 1);
    CHECK((one || next(i)) && !(!one && next(i)) && i == 1 && (next(i), next(i)) == 2);
}

__device__ const float UNIT = 1;
__device__ int &larger(int &a, int &b) { return a > b ? a : b; }
__device__ int twice(const int &v) { return 2 * v; }
__device__ int sum(const int (&values)[3]) { return values[0] + values[1] + values[2]; }
__device__ void advance(int *&p, int by = 2) { p += by; }

TEST(references) {
    int x = one, y = 5, values[] = {1, 2, 3};
    larger(x, y) = 9;
    (one ? x : y) += 3;
    ++++x;
    CHECK(x == 6 && y == 9 && twice(x + 1) == 14 && twice(2.9f) == 4 && sum(values) == 6);
    const int &alias = x, &copy = +x, &cast = (int)x, &mixed = one ? x : 0;
    x = 0;
    CHECK(alias == 0 && copy == 6 && cast == 6 && mixed == 6);
    float f = one;
    CHECK((int &)f == 0x3f800000 && (int)f == 1 && reinterpret_cast<const unsigned &>(f) == 0x3f800000);
    CHECK((const int)f == 1 && (volatile int)f == 1 && (const int &)f == 1 && (int &)UNIT == 0x3f800000);
    int *p = values, *q = failed, *both[2] = {&x, &y};
    advance(p);
    advance(q, 1);
    CHECK(*p == 3 && q - failed == 1 && *both[one] == 9 && 1[values] == 2 && p != nullptr);
}

struct Inner { short s = 7; char c; };
struct Outer { char tag; Inner inner[2]; double d = 0.5; float3 v; };
struct __align__(16) Wide { float a; };
struct Counter {
    int count, steps[2];
    static constexpr int START = 3;
    __device__ Counter() : count(START), steps{1, 2} {}
    __device__ explicit Counter(int from) { count = from; if (from) return; count = -1; }
    __device__ Counter &add(int by) { count += by; return *this; }
    __device__ int operator[](int at) const { return steps[at]; }
    template <int N> __device__ int times() const { return N * count; }
    __device__ int plus(const Counter &other) const { return times<10>() + other.times<1>(); }
    __device__ static int zero() { return 0; }
};
template <class T, int N> struct Stack {
    T items[N];
    int size = 0;
    __device__ void push(const T &v) { items[size++] = v; }
    __device__ T pop() { return items[--size]; }
};
union Bits { float f; unsigned u; };
__device__ Inner changed(Inner copy) { copy.s++; return copy; }

TEST(structs) {
    CHECK(sizeof(float3) == 12 && sizeof(Outer) == 40 && sizeof(Wide) == 16 && alignof(double4) == 16);
    float3 three[2];
    Outer outers[2] = {{'a', 1, 2}};
    Wide wides[2];
    CHECK((char *)&three[one] - (char *)three == 12 && (char *)(outers + one) - (char *)outers == 40);
    CHECK((char *)&wides[one] - (char *)wides == 16 && (char *)&outers[0].v - (char *)outers == 24);
    CHECK(outers[0].inner[0].s == 1 && outers[0].inner[one].s == 7 && outers[one].d == 0.5 && outers[1].v.z == 0);
    Inner inner;
    const Inner &same = inner, &other = Inner(inner);
    CHECK(changed(inner).s == 8 && inner.s++ == 7 && same.s == 8 && other.s == 7);
    Counter counter, several[2], *p = &counter;
    CHECK(p->add(one).add(2).count == 6 && several[one][1] == 2 && Counter(0).count == -1);
    CHECK(Counter(5 * one).count == 5 && Counter::zero() == 0 && counter.START == 3);
    CHECK(counter.plus(Counter(2 * one)) == 62);
    Stack<int2, 3> stack;
    stack.push(make_int2(1, 2));
    stack.push({3, 4});
    CHECK(stack.pop().y == 4 && stack.size == 1);
    int2 pair = {one, 2};
    pair = make_int2(pair.y, pair.x);
    CHECK(pair.x == 2 && pair.y == 1);
    Bits bits = {1.0f * one};
    dim3 shape(4 * one), block = blockDim;
    uint3 own = threadIdx;
    CHECK(bits.u == 0x3f800000 && shape.z == 1 && block.x == 1 && own.y == 0);
}

__host__ __device__ constexpr int factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }
#ifdef __CUDACC_RTC__
__device__
#endif
constexpr int square(int n) { return n * n; }
template <int N> __device__ int power(int x) { if constexpr (N == 0) return 1; else return x * power<N - 1>(x); }
template <class T> __device__ int which(T) { return 0; }
template <> __device__ int which(float) { return 1; }
template <class... T> __device__ auto add(T... values) { return (values + ...); }
namespace maths { const int TEN = 10; __device__ int cross(int v) { return v * TEN; } }
__device__ const float WEIGHTS[] = {0.25f, 1 / 2.0f, 2};

TEST(templates) {
    constexpr int SIX = factorial(3);
    int sized[SIX];
    CHECK(SIX == 6 && sizeof sized == 24 && power<3>(2 * one) == 8 && which(1.0f) == 1 && which(1.0) == 0);
    CHECK(square(3 * one) == 9);
    CHECK(add(one, 2, 0.5f) == 3.5f && maths::cross(one) == 10 && WEIGHTS[one] == 0.5f);
}

TEST(statements) {
    int i = 0, turns = 0;
    for (; i < 3;) i++;
    for (;; i++) if (i > 5) break;
    for (i = i + 1;;) break;
    for (int a = 0, b = 4; a < b; a++, b--) turns++;
    CHECK(i == 7 && turns == 2);
    if (int left = i - 7) turns = 0; else turns += left + 1;
    if (int twice = 2 * i; twice > 10) turns++;
    switch (one) { case 0: turns = 0; case 1: turns++; case GREEN: { turns++; break; } default: turns = 0; }
again:
    if (++turns < 9) goto again;
    if (one) if (!one) turns = 0; else turns++;
    CHECK(turns == 10);
}

struct Doubler {
    int v, z[2];
    __device__ Doubler(int v) : v(v), z() {}
    __device__ Doubler &twice() { v *= 2; return *this; }
    __device__ void operator+=(int by) { v += by; }
};
struct Plain { float a; __device__ void twice() { a *= 2; } };
enum Level : int { LOW, HIGH };
constexpr dim3 SHAPE(16, 8);
__device__ int afterwards(const int &seen, int &changed) { changed = 5; return seen; }

TEST(copies) {
    Plain p = {1};
    Plain{p}.twice();
    Plain(Plain(p)).twice();
    Doubler d[2] = {Doubler(0), Doubler(10)};
    int i = one - 1;
    d[i] += ++i;
    CHECK(p.a == 1 && d[0].v == 0 && d[1].v == 11 && d[0].z[one] == 0 && afterwards({i}, i) == 5);
    long long wide = one;
    Level level = LOW;
    const long &other = wide;
    const int &number = level;
    wide = 2, level = HIGH;
    dim3 own = threadIdx;
    CHECK(other == 1 && number == 0 && own.z == 0 && SHAPE.y == 8 && "a??/b"[2 * one] == '?');
    volatile unsigned char counts[2] = {255, 0};
    CHECK(counts[i++ - 5]++ == 255 && counts[0] == 0 && i == 6 && --counts[one] == 255);
}

TEST(aliasing) {
#ifndef __CUDACC_RTC__  // C++ leaves these undefined
    __shared__ short s[4];
    s[2 * one] = 1, s[2 * one + 1] = 0;
    ((int *)s)[one] = 0x20003;
    CHECK(s[2 * one] + s[2 * one + 1] == 5);
    float4 *four = (float4 *)(failed + 64);
    float2 *two = (float2 *)(failed + 63 + one);
    four->x = 1, two[blockIdx.x].x = 5;
    CHECK(four->x == 5);
#if CUDART_VERSION < 9000 || __CUDACC_VER_MAJOR__ < 9 || !defined(__NVCC__) || UINTPTR_MAX >> 32 == 0
    CHECK(false);
#endif
#endif
}

struct Defaulted {
    int v;
    Defaulted() = default;
    __device__ Defaulted(int v) : v(v) {}
    __device__ operator int &() { return v; }
    __device__ size_t address() { return (size_t)this; }
    static constexpr int three = 3;
};
struct Idle { int v; __device__ Idle() {} };
struct HoldsIdle { Idle idle; };
struct InOrder { Defaulted first; __device__ InOrder(Defaulted first, int) : first(first) {} };
__device__ int set_nine(Defaulted &d) { d.v = 9; return 1; }
__device__ int before_step(int *const &old, int *&moved) { moved++; return *old; }
__device__ const int *kept_table() { static const int values[3] = {4, 5, 6}; return values; }
__device__ const int thrice[2] = {1, 2};

TEST(objects) {
    for (int turn = 0; turn < 2 * one; turn++) {
        Defaulted braced{}, listed = {};
        HoldsIdle holder = HoldsIdle();
        CHECK(braced.v == 0 && listed.v == 0 && holder.idle.v == 0);
        braced.v = listed.v = holder.idle.v = 7;
    }
    Defaulted d(one), two[2] = {Defaulted(0), Defaulted(0)}, &same = d;
    (int &)d = 8;
    CHECK(d.v == 8 && (float)d == 8 && d.address() == (size_t)&same);
    InOrder ordered{d, set_nine(d)};
    d.v = 3;
    two[set_nine(d)] = d;
    int i = 0, numbers[2] = {1, 2}, *p = numbers;
    CHECK(ordered.first.v == 8 && two[1].v == 3);
    CHECK(two[i++].three == 3 && i == 1);
    int at = 0;
    two[at] = Defaulted(40 + ++at);
    int cells[2] = {0, 0};
    cells[at] = --at + 7;
    CHECK(two[0].v == 0 && two[1].v == 41 && cells[0] == 7);
    CHECK(before_step(&*p, p) == 1 && kept_table()[one] == 5);
    __shared__ int thrice[2];
    thrice[1] = 20;
    { int thrice = 300; CHECK(thrice == 300); }
    CHECK(thrice[one] == 20 && ::thrice[one] == 2);
#ifndef __CUDACC_RTC__  // which has no <algorithm>
    unsigned char narrow = one;
    CHECK(isnan(std::max(sqrtf(-one), 1.0f)) && std::min(1.0f, sqrtf(-one)) == 1);
    CHECK(sizeof std::max(narrow, narrow) == 1 && std::min<int>(2.5f, 3 * one) == 2);
#endif
}

struct Reserved { int global, half; };
__device__ int length(int constant) { return constant + 1; }

TEST(names) {
    int local = one, kernel = 2, uint = 3, float4 = 4, barrier = 5, CLK_LOCAL_MEM_FENCE = 6, get_local_id = 7;
    int fmax = 8, step = 9, cllab = 10, M_PI_F = 11, restrict = 12;
    Reserved generic = {13, 14};
    __syncthreads();
    CHECK(local + kernel + uint + float4 + barrier + CLK_LOCAL_MEM_FENCE + get_local_id + threadIdx.x == 28);
    CHECK(fmaxf(fmax, step) + cllab + M_PI_F + restrict + generic.global + length(generic.half) == 70);
    __shared__ int value;
    value = 1;
    { __shared__ int value; value = 2; }
    { int value = 3; CHECK(value == 3); }
    CHECK(value == 1);
}

TEST(intrinsics) {
    CHECK(__popc(0xf0f0u * one) == 8 && __popcll(~0ull * one) == 64 && __clz(one) == 31 && __clz(one - 1) == 32);
    CHECK(__ffs(8 * one) == 4 && __ffs(one - 1) == 0 && __ffs(-2147483647 - one) == 32 && __ffsll(1ll << 40 * one) == 41);
    CHECK(__brev(6u * one) == 0x60000000 && __brevll(one) == 1ull << 63 && __clzll(one) == 63);
    CHECK(__mul24(-3 * one, 0x1000005) == -15 && __umul24(3 * one, 0x1000005) == 15 && __umulhi(~0u, 4 * one) == 3);
    CHECK(__sad(one, 5, 10) == 14 && __hadd(3, 4 * one) == 3 && __mulhi(-one, 1) == -1);
    CHECK(__float2int_rn(2.5f * one) == 2 && __float2int_ru(2.1f * one) == 3 && __float2int_rd(-0.5f * one) == -1);
    CHECK(__int2float_ru(16777217 * one) == 16777218.0f && lroundf(2.5f * one) == 3 && rintf(2.5f * one) == 2);
    CHECK(__saturatef(1.5f * one) == 1 && __saturatef(sqrtf(-one)) == 0 && __double2hiint(1.0 * one) == 0x3ff00000);
    CHECK(__hiloint2double(0x3ff00000 * one, 0) == 1.0 && __longlong_as_double(__double_as_longlong(0.1 * one)) == 0.1);
    float third = 1.0f + one / 4096.0f, s, c, whole;
    CHECK(__fadd_rn(__fmul_rn(third, third), -1.0f) == 0x1p-11f && fmaf(third, third, -1.0f) == 0x1.0008p-11f);
    float none = sqrtf(-one);
    double wide = sqrt(-1.0 * one);
    CHECK((int)none == 0 && (unsigned)none == 0 && __float2uint_rz(none) == 0 && llrintf(none) == 1ull << 63);
    CHECK((int)wide == 1u << 31 && (unsigned)wide == 1u << 31 && __double2int_rn(wide) == 1u << 31);
    CHECK((long long)none == 1ull << 63 && (unsigned long long)wide == 1ull << 63);
    CHECK(ilogbf(8 * one) == 3 && ilogbf(sqrtf(-one)) == -2147483647 - 1);
    int exponent;
    sincosf(0.5f * one, &s, &c);
    NEAR(s, 0.4794255386); NEAR(c, 0.8775825619); NEAR(__sinf(0.5f * one), s); NEAR(__powf(2, 3 * one), 8);
    CHECK(frexpf(12.0f * one, &exponent) == 0.75f && exponent == 4 && modff(2.5f * one, &whole) == 0.5f && whole == 2);
    NEAR(pow(-2.0f * one, 3), -8); NEAR(erff(one), 0.8427007929);
    NEAR(fmodf(-7 * one, 3), -1); NEAR(ldexpf(3, 2 * one), 12); NEAR(hypotf(3, 4 * one), 5); NEAR(rcbrtf(8 * one), 0.5);
#ifndef __CUDACC_RTC__  // NVIDIA's compilers take these only on some systems
    NEAR(pow(2, 3 * one), 8); NEAR(atan2(one, 1.0f), 0.7853981634); CHECK(kind(sqrt(one)) == 4);
#endif
    for (int n = one; n < 400; n++) { CHECK(failed[0] > 50 || ((float)(n * 7) / n == 7 && sqrtf(n * n) == n)); }
}
