// NVRTC has no headers.
#ifdef __CUDACC_RTC__
using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned;
using uint64_t = unsigned long long;
using uintptr_t = uint64_t;
constexpr int32_t INT32_MAX = 0x7fffffff, INT32_MIN = -INT32_MAX - 1;
constexpr int64_t INT64_MAX = 0x7fffffffffffffff, INT64_MIN = -INT64_MAX - 1;
#define __builtin_inf() __longlong_as_double(0x7ff0000000000000)
#define __builtin_inff() __int_as_float(0x7f800000)
#define __builtin_nan(payload) __longlong_as_double(0x7ff8000000000000)
#define __builtin_nanf(payload) __int_as_float(0x7fc00000)
#else
#include <stdint.h>
#endif

#ifdef __CUDACC__
// A program uses only some of the runtime.
#pragma nv_diag_suppress declared_but_not_referenced
#pragma nv_diag_suppress set_but_not_used
// Generic code compares unsigned numbers with zero.
#pragma nv_diag_suppress unsigned_compare_with_zero
#endif

#define ITIR_INLINE __host__ __device__ __forceinline__
#define ITIR_DEVICE __device__ __forceinline__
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
