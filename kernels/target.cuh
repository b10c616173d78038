// All that differs between the two targets: CUDA (NVRTC) and the host (any C++17 compiler).
//
// A kernel is a sequence of phases, each a lambda that one of the `each` functions calls once per
// position. On CUDA the positions are a block's threads and a barrier follows; on the host they are a
// vectorised loop. So that both give the same result:
//   - phases capture by value, and values cross phases only in tiles;
//   - no phase runs under a condition that differs between threads;
//   - atomics are integer, and only in `each_scalar` phases;
//   - a tile's value that steers a branch is read through `uniform`.
// The launcher defines TILE_W, TILE_H, THREADS and JOB_BYTES.
#pragma once

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i8 = signed char;
using i16 = short;

struct Block {
    int x, y;
};

#define PRAGMA(text) _Pragma(#text)

#ifdef __CUDACC__

#define INLINE __device__ __forceinline__
#define SHARED __shared__
#define PHASE(...) [=](__VA_ARGS__)
#define UNROLL PRAGMA(unroll)
// 256 threads fit with any number of registers, and a bound tempts the compiler to spill for occupancy.
#if THREADS > 256
#define BOUNDS __launch_bounds__(THREADS)
#else
#define BOUNDS
#endif
#define EXPORT(name, Job)                                                        \
    extern "C" __global__ void BOUNDS name(const Job* jobs) {                    \
        name##_block(jobs[blockIdx.z], Block{int(blockIdx.x), int(blockIdx.y)}); \
    }

// Calls f(x, y) for x < width <= W and y < height <= H.
template <int W, int H, class F>
INLINE void each(int width, int height, F f) {
    // Counted rounds, so that the usual single round is no loop at all.
    __builtin_assume(threadIdx.x < THREADS);
    PRAGMA(unroll 1) for (u32 first = 0; first < W * H; first += THREADS) {
        const u32 i = first + threadIdx.x;
        const int x = i % W, y = i / W;
        if (i < W * H && x < width && y < height) f(x, y);
    }
    __syncthreads();
}

template <int W, int H, class F>
INLINE void each_scalar(int width, int height, F f) {
    each<W, H>(width, height, f);
}

// As `each`, but only where wanted(x, y). The host also calls f nearby, some places twice.
template <int W, int H, class Wanted, class F>
INLINE void each_where(int width, int height, Wanted wanted, F f) {
    each<W, H>(width, height, [=](int x, int y) {
        if (wanted(x, y)) f(x, y);
    });
}

// Whether f(x, y) holds at any position.
template <int W, int H, class F>
INLINE bool anywhere(int width, int height, F f) {
    bool found = false;
    for (u32 i = threadIdx.x; i < W * H; i += THREADS) {
        const int x = i % W, y = i / W;
        found |= x < width && y < height && f(x, y);
    }
    return __syncthreads_or(found);
}

// The barrier lets the next phase overwrite what every thread has just read.
template <class T>
INLINE T uniform(T value) {
    __syncthreads();
    return value;
}

INLINE float lesser(float a, float b) { return fminf(a, b); }
INLINE float greater(float a, float b) { return fmaxf(a, b); }
INLINE float magnitude(float a) { return fabsf(a); }
INLINE float square_root(float a) { return sqrtf(a); }
INLINE float inverse_root(float a) { return rsqrtf(a); }
INLINE float nearest(float a) { return rintf(a); }
INLINE float fast_divide(float a, float b) { return __fdividef(a, b); }
INLINE float fast_log2(float a) { return __log2f(a); }
INLINE float fast_exp2(float a) { return exp2f(a); }
INLINE u32 bits_of(float a) { return __float_as_uint(a); }
INLINE float float_of(u32 a) { return __uint_as_float(a); }
INLINE void copy_bytes(void* to, const void* from, int count) { memcpy(to, from, count); }
INLINE int count_bits(u32 a) { return __popc(a); }
INLINE int lowest_bit(u32 a) { return __ffs(a) - 1; }
INLINE int highest_bit(u32 a) { return 31 - __clz(a); }

INLINE int atomic_add(int* to, int a) { return atomicAdd(to, a); }
INLINE int atomic_min(int* to, int a) { return atomicMin(to, a); }
INLINE int atomic_max(int* to, int a) { return atomicMax(to, a); }
INLINE int atomic_or(int* to, int a) { return atomicOr(to, a); }
INLINE int atomic_load(const int* from) { return *static_cast<const volatile int*>(from); }
INLINE void atomic_store(int* to, int a) { *static_cast<volatile int*>(to) = a; }
INLINE void tile_add(int* to, int a) { atomicAdd(to, a); }

// The channels that one thread sums at once in a convolution, and for how many positions. Four floats are
// one 128-bit load, and 16 sums leave room for many warps.
constexpr int LANES = 4, STRIP = 4;
struct alignas(16) Lanes {
    float values[LANES];

    INLINE void add(const Lanes& other, float times) {
        UNROLL for (int i = 0; i < LANES; ++i) values[i] += other.values[i] * times;
    }
    INLINE Lanes rectified() const {
        return {{fmaxf(values[0], 0), fmaxf(values[1], 0), fmaxf(values[2], 0), fmaxf(values[3], 0)}};
    }
    INLINE static Lanes all(float value) { return {{value, value, value, value}}; }
};

#else

#define INLINE inline __attribute__((always_inline))
#define SHARED alignas(64)
#define PHASE(...) [=](__VA_ARGS__) __attribute__((always_inline))
#ifdef __clang__
#define UNROLL PRAGMA(clang loop unroll(full))
#define VECTORIZE PRAGMA(clang loop vectorize(assume_safety))
#else
#define UNROLL PRAGMA(GCC unroll 128)
#define VECTORIZE PRAGMA(GCC ivdep)
#endif
#define EXPORT(name, Job) \
    extern "C" void name(const Job* job, int x, int y) { name##_block(*job, Block{x, y}); }

template <int W, int H, class F>
INLINE void each(int width, int height, F f) {
    for (int y = 0; y < height; ++y) {
        VECTORIZE for (int x = 0; x < width; ++x) f(x, y);
    }
}

template <int W, int H, class F>
INLINE void each_scalar(int width, int height, F f) {
    for (int y = 0; y < height; ++y)
        for (int x = 0; x < width; ++x) f(x, y);
}

// Skips whole vectors, as a GPU skips warps. A row's last vector overlaps the one before it.
template <int W, int H, class Wanted, class F>
INLINE void each_where(int width, int height, Wanted wanted, F f) {
    constexpr int LANES = 16;
    if (width < LANES) return each_scalar<W, H>(width, height, f);
    for (int y = 0; y < height; ++y) {
        for (int next = 0; next < width; next += LANES) {
            const int first = next < width - LANES ? next : width - LANES, end = first + LANES;
            int found = 0;
            VECTORIZE for (int x = first; x < end; ++x) found |= wanted(x, y);
            if (!found) continue;
            VECTORIZE for (int x = first; x < end; ++x) f(x, y);
        }
    }
}

template <int W, int H, class F>
INLINE bool anywhere(int width, int height, F f) {
    int found = 0;
    for (int y = 0; y < height && !found; ++y)
        for (int x = 0; x < width; ++x) found |= f(x, y);
    return found;
}

template <class T>
INLINE T uniform(T value) {
    return value;
}

INLINE float lesser(float a, float b) { return a < b ? a : b; }
INLINE float greater(float a, float b) { return a > b ? a : b; }
INLINE float magnitude(float a) { return __builtin_fabsf(a); }
INLINE float square_root(float a) { return __builtin_sqrtf(a); }
INLINE float nearest(float a) { return __builtin_rintf(a); }
INLINE float fast_divide(float a, float b) { return a / b; }
INLINE u32 bits_of(float a) { return __builtin_bit_cast(u32, a); }
INLINE float float_of(u32 a) { return __builtin_bit_cast(float, a); }
INLINE void copy_bytes(void* to, const void* from, int count) { __builtin_memcpy(to, from, count); }
INLINE int count_bits(u32 a) { return __builtin_popcount(a); }
INLINE int lowest_bit(u32 a) { return __builtin_ctz(a); }
INLINE int highest_bit(u32 a) { return 31 - __builtin_clz(a); }

// libm's log2 and exp2 stop a loop from vectorising. These polynomials are good to about 1e-6.
INLINE float fast_log2(float a) {
    const int exponent = int(bits_of(a) - 0x3f3504f3u) >> 23;  // mantissa in [sqrt(1/2), sqrt(2))
    const float m = float_of(bits_of(a) - (u32(exponent) << 23)) - 1;
    const float p = 1.44269973f +
                    m * (-0.72137587f +
                         m * (0.48046501f +
                              m * (-0.35896190f + m * (0.29726291f + m * (-0.27269754f + m * 0.17063283f)))));
    return a > 0 ? float(exponent) + m * p : -__builtin_inff();
}

INLINE float fast_exp2(float a) {
    a = lesser(greater(a, -126.f), 127.f);
    const float whole = nearest(a), f = a - whole;
    const float p = 0.69314721f + f * (0.24022235f + f * (0.05550308f + f * (0.00967188f + f * 0.00134073f)));
    return (1 + f * p) * float_of(u32(int(whole) + 127) << 23);
}

// Two Newton steps from a guess made of the bits: good to 5e-6, and much faster than a root and a division.
INLINE float inverse_root(float a) {
    float root = float_of(0x5f375a86u - (bits_of(a) >> 1));
    root *= 1.5f - 0.5f * a * root * root;
    return root * (1.5f - 0.5f * a * root * root);
}

INLINE int atomic_load(const int* from) { return __atomic_load_n(from, __ATOMIC_RELAXED); }
INLINE void atomic_store(int* to, int a) { __atomic_store_n(to, a, __ATOMIC_RELAXED); }
INLINE int atomic_add(int* to, int a) { return __atomic_fetch_add(to, a, __ATOMIC_RELAXED); }
INLINE int atomic_or(int* to, int a) { return __atomic_fetch_or(to, a, __ATOMIC_RELAXED); }
INLINE int atomic_min(int* to, int a) {
    int old = atomic_load(to);
    while (a < old && !__atomic_compare_exchange_n(to, &old, a, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
    return old;
}
INLINE int atomic_max(int* to, int a) {
    int old = atomic_load(to);
    while (a > old && !__atomic_compare_exchange_n(to, &old, a, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
    return old;
}
INLINE void tile_add(int* to, int a) { *to += a; }  // one thread owns the whole tile

// Eight independent sums keep both FMA units busy; narrower vectors have registers for half as many.
#ifdef __AVX512F__
constexpr int LANES = 16, STRIP = 8;
#else
constexpr int LANES = 16, STRIP = 4;
#endif
struct Lanes {
    typedef float Vector __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
    Vector values;

    INLINE void add(const Lanes& other, float times) { values += other.values * times; }
    INLINE Lanes rectified() const { return {values > 0 ? values : Vector{}}; }
    INLINE static Lanes all(float value) { return {value - Vector{}}; }
};

#endif

// Defines the entry point `name`; the body that follows sees `job` and `block`.
#define KERNEL(name, Job)                                                          \
    static_assert(sizeof(Job) == JOB_BYTES, "Python lays this job out otherwise"); \
    INLINE void name##_block(const Job job, const Block block);                    \
    EXPORT(name, Job)                                                              \
    INLINE void name##_block(const Job job, const Block block)

template <int W, int H, class F>
INLINE void each(F f) {
    each<W, H>(W, H, f);
}

template <int W, int H, class F>
INLINE void each_scalar(F f) {
    each_scalar<W, H>(W, H, f);
}

// A phase for one thread.
template <class F>
INLINE void once(F f) {
    each_scalar<1, 1>(PHASE(int, int) { f(); });
}

INLINE int lesser(int a, int b) { return a < b ? a : b; }
INLINE int greater(int a, int b) { return a > b ? a : b; }
INLINE float infinity() { return float_of(0x7f800000u); }
INLINE float square(float a) { return a * a; }

template <class T>
INLINE T clamp(T value, T low, T high) {
    return lesser(greater(value, low), high);
}
