// The C library's vector functions, which are within 4 ulps. `ITIR_VECTOR_MATH(exp, v)` overloads
// `vector_exp` for each vector that fills a register; `vv` is for functions of two operands.

#define ITIR_PARAMETERS_v(T, W) (Vec<T, W> a)
#define ITIR_PARAMETERS_vv(T, W) (Vec<T, W> a, Vec<T, W> b)
#define ITIR_ARGUMENTS_v (a)
#define ITIR_ARGUMENTS_vv (a, b)
#define ITIR_OVERLOAD(name, kinds, symbol, T, W)                                        \
    extern "C" __attribute__((const, visibility("default"))) Vec<T, W> symbol ITIR_PARAMETERS_##kinds(T, W); \
    ITIR_INLINE Vec<T, W> vector_##name ITIR_PARAMETERS_##kinds(T, W) { return symbol ITIR_ARGUMENTS_##kinds; }
#define ITIR_OVERLOADS(name, kinds, isa, doubles, floats)                               \
    ITIR_OVERLOAD(name, kinds, _ZGV##isa##N##doubles##kinds##_##name, double, doubles)  \
    ITIR_OVERLOAD(name, kinds, _ZGV##isa##N##floats##kinds##_##name##f, float, floats)

#if !defined(__x86_64__) || !defined(__GLIBC__) || (__GLIBC__ == 2 && __GLIBC_MINOR__ < 35)
#define ITIR_VECTOR_MATH(name, kinds)
#elif defined(ITIR_AVX512)
#define ITIR_VECTOR_MATH(name, kinds) ITIR_OVERLOADS(name, kinds, d, 4, 8) ITIR_OVERLOADS(name, kinds, e, 8, 16)
#elif defined(__AVX2__)
#define ITIR_VECTOR_MATH(name, kinds) ITIR_OVERLOADS(name, kinds, b, 2, 4) ITIR_OVERLOADS(name, kinds, d, 4, 8)
#else
#define ITIR_VECTOR_MATH(name, kinds) ITIR_OVERLOADS(name, kinds, b, 2, 4)
#endif
