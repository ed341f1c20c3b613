#include <cuda_runtime.h>

#include <initializer_list>

#ifdef __CUDACC__
// A program uses only some of the runtime.
#pragma nv_diag_suppress declared_but_not_referenced
#pragma nv_diag_suppress set_but_not_used
// Generic code compares unsigned numbers with zero.
#pragma nv_diag_suppress unsigned_compare_with_zero
#endif

#define ITIR_INLINE __host__ __device__ __forceinline__
#define ITIR_DEVICE __device__ __forceinline__
#define ITIR_OUTLINE
#define ITIR_COLD
#define ITIR_NEST
#define ITIR_UNOPTIMISED
#define ITIR_MATH(name) ::name

// A product that no compiler fuses with an addition, whatever its options, so that a * a - b * b
// is zero where a equals b.
template <class T> ITIR_INLINE T rounded_product(T a, T b) {
#ifdef __CUDA_ARCH__
    if constexpr (sizeof(T) == 4) return __fmul_rn(a, b);
    else return __dmul_rn(a, b);
#else
    volatile T product = a * b;
    return product;
#endif
}

// Each device's pool of memory for temporaries, shared by all programs in the process.
__attribute__((visibility("default"))) inline cudaMemPool_t itir_device_pools[256] = {};
