#if __has_include(<sys/mman.h>)
#include <sys/mman.h>
#endif

#ifdef _OPENMP
extern "C" int omp_get_max_threads() noexcept;
extern "C" int omp_get_thread_num() noexcept;
#define ITIR_PRAGMA(words) _Pragma(#words)
#else
#define ITIR_PRAGMA(words)
#endif

extern "C" void* aligned_alloc(size_t, size_t) noexcept;

#define ITIR_INLINE [[maybe_unused]] __attribute__((always_inline)) inline
#define ITIR_OUTLINE [[maybe_unused]] __attribute__((noinline))
#define ITIR_COLD [[maybe_unused]] __attribute__((noinline, cold))
// For long code that runs once a call: optimising it can take seconds, and gains a microsecond.
#ifdef __clang__
#define ITIR_UNOPTIMISED __attribute__((noinline, optnone))
#else
#define ITIR_UNOPTIMISED __attribute__((noinline, optimize("O0")))
#endif
#define ITIR_MATH(name) __builtin_##name

// The scratch memory that the last call left, shared by all programs in the process.
__attribute__((visibility("default"))) inline size_t* itir_spare_scratch = nullptr;
