// Each product is rounded before it is added, so that a * a - b * b is zero where a equals b.
// Nor may -ffast-math reorder anything: the maths functions rest on exact roundings.
#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wignored-pragmas"
#pragma float_control(precise, on)
#pragma clang diagnostic pop
#pragma clang fp contract(off) reassociate(off)
#elif defined(__FAST_MATH__) || __FINITE_MATH_ONLY__ || __GCC_IEC_559 == 0
#pragma GCC optimize("no-fast-math", "no-math-errno", "fp-contract=off")
#else
#pragma GCC optimize("fp-contract=off")
#endif

#include <fenv.h>
#include <stdlib.h>
#if __has_include(<sys/mman.h>)
#include <sys/mman.h>
#endif

#include <initializer_list>

#ifdef _OPENMP
extern "C" int omp_get_max_threads() noexcept;
#endif

// Generated code may define what it never reads, and a program uses only some of the runtime.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-variable"
#pragma GCC diagnostic ignored "-Wunused-but-set-variable"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-function"

// Several compilers can share this file. Each gets their number as ITIR_SHARES and its own, from
// zero, as ITIR_SHARE; their objects are then linked into one shared library.
#ifdef ITIR_SHARES
#define ITIR_BUILDS(part) (part % ITIR_SHARES == ITIR_SHARE)
#define ITIR_NAMESPACE inline namespace [[gnu::visibility("hidden")]] shared_by_parts
#else
#define ITIR_BUILDS(part) 1
#define ITIR_NAMESPACE namespace
#endif

#define ITIR_INLINE [[maybe_unused]] __attribute__((always_inline)) inline
#define ITIR_OUTLINE [[maybe_unused]] __attribute__((noinline)) static
#define ITIR_COLD [[maybe_unused]] __attribute__((noinline, cold)) static
#define ITIR_NEST __attribute__((noinline))
// For long code that runs once a call, and that could take seconds to optimise.
#ifdef __clang__
#define ITIR_UNOPTIMISED __attribute__((noinline, optnone))
#else
#define ITIR_UNOPTIMISED __attribute__((noinline, optimize("O0")))
#endif
#define ITIR_MATH(name) __builtin_##name

#ifndef ITIR_HOSTED
// The scratch memory that the last call left, shared by all programs in the process.
__attribute__((visibility("default"))) inline size_t* itir_spare_scratch = nullptr;
#endif
