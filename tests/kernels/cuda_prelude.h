// CUDA's built-ins, so that a host compiler can build the CUDA side of target.cuh. See cuda_blocks.cpp.
#define __CUDACC__
#define __device__
#define __forceinline__ inline
#define __global__ __attribute__((visibility("default")))
#define __launch_bounds__(...)
#define __shared__ static

struct Index {
    unsigned x, y, z;
};

static thread_local Index threadIdx, blockIdx;
static thread_local void (*__syncthreads)();

extern "C" __global__ void enter_block(Index thread, Index block, void (*barrier)()) {
    threadIdx = thread, blockIdx = block, __syncthreads = barrier;
}

// Tiles are this library's only variables without a value, so they are the whole of its .bss section.
extern "C" __attribute__((visibility("hidden"))) char __bss_start[], _end[];

extern "C" __global__ void poison_tiles(int byte) { __builtin_memset(__bss_start, byte, _end - __bss_start); }

// On a GPU a volatile int is a relaxed atomic one.
extern "C" void __tsan_volatile_read4(void*) {}
extern "C" void __tsan_volatile_write4(void*) {}

#define fminf __builtin_fminf
#define fmaxf __builtin_fmaxf
#define fabsf __builtin_fabsf
#define floorf __builtin_floorf
#define sqrtf __builtin_sqrtf
#define memcpy __builtin_memcpy
#define rintf __builtin_rintf
#define exp2f __builtin_exp2f
#define rsqrtf(a) (1 / sqrtf(a))
#define __log2f __builtin_log2f
#define __fdividef(a, b) (float(a) / float(b))
#define __float_as_uint(a) __builtin_bit_cast(unsigned, a)
#define __uint_as_float(a) __builtin_bit_cast(float, a)
#define __popc __builtin_popcount
#define __ffs __builtin_ffs
#define __clz(a) ((a) ? __builtin_clz(a) : 32)
#define __builtin_assume(fact)

template <class F>
inline int update(int* to, F f) {
    int old = __atomic_load_n(to, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(to, &old, f(old), true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
    return old;
}

inline int __syncthreads_or(int found) {
    static unsigned round_found;
    if (threadIdx.x == 0) round_found = 0;
    __syncthreads();
    __atomic_fetch_or(&round_found, found, __ATOMIC_RELAXED);
    __syncthreads();
    found = round_found;
    __syncthreads();
    return found;
}

inline int atomicAdd(int* to, int a) { return __atomic_fetch_add(to, a, __ATOMIC_RELAXED); }
inline int atomicOr(int* to, int a) { return __atomic_fetch_or(to, a, __ATOMIC_RELAXED); }
inline int atomicMin(int* to, int a) {
    return update(to, [a](int old) { return a < old ? a : old; });
}
inline int atomicMax(int* to, int a) {
    return update(to, [a](int old) { return a > old ? a : old; });
}
