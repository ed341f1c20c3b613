#include <cuda_runtime.h>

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
#define ITIR_UNOPTIMISED
#define ITIR_MATH(name) ::name

// Each device's pool of memory for temporaries, shared by all programs in the process.
__attribute__((visibility("default"))) inline cudaMemPool_t itir_device_pools[256] = {};
