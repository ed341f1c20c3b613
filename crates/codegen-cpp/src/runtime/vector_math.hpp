// Defines `vector_sin`, or the like, as the scalar function in each lane.
#define ITIR_VECTOR_FUNCTION(name)                                                        \
    template <class V, class... Others> ITIR_INLINE V vector_##name(V a, Others... others) { \
        return each<scalar_##name<Lane<V>, Lane<Others>...>>(a, others...);               \
    }

// Defines `vector_floor`, or the like, by the processor's instruction in this rounding mode.
#if defined(ITIR_AVX512)
#define ITIR_ROUNDING(name, mode) ITIR_ROUND_BY(name, mode, "vrndscale", "v")
#elif defined(ITIR_AVX2)
#define ITIR_ROUNDING(name, mode) ITIR_ROUND_BY(name, mode, "vround", "x")
#else
#define ITIR_ROUNDING(name, mode) ITIR_VECTOR_FUNCTION(name)
#endif
#define ITIR_ROUND_BY(name, mode, instruction, kind)                                                      \
    template <class V> ITIR_INLINE V vector_##name(V a) {                                                 \
        if constexpr (sizeof(Lane<V>) == 8) asm(instruction "pd $" #mode ", %0, %0" : "+" kind(a));       \
        else asm(instruction "ps $" #mode ", %0, %0" : "+" kind(a));                                      \
        return a;                                                                                         \
    }

// One column of a table, in the rows that a vector names.
template <int... n, class Indices> ITIR_INLINE auto look_up(Sequence<n...>, const double (*table)[2], Indices rows, int column) {
    return Vec<double, sizeof...(n)>{table[rows[n]][column]...};
}

// The C library's vector functions, which are within 4 ulps. `ITIR_VECTOR_MATH(sin, v)` overloads
// `vector_sin` for each vector that fills a register; `vv` is for functions of two operands.
// `ITIR_FLOAT_MATH` does so for floats alone.

#define ITIR_PARAMETERS_v(T, W) (Vec<T, W> a)
#define ITIR_PARAMETERS_vv(T, W) (Vec<T, W> a, Vec<T, W> b)
#define ITIR_ARGUMENTS_v (a)
#define ITIR_ARGUMENTS_vv (a, b)
#define ITIR_OVERLOAD(name, kinds, isa, W, T, suffix)                                                                      \
    extern "C" __attribute__((const, visibility("default"))) Vec<T, W> _ZGV##isa##N##W##kinds##_##name##suffix ITIR_PARAMETERS_##kinds(T, W); \
    ITIR_INLINE Vec<T, W> vector_##name ITIR_PARAMETERS_##kinds(T, W) { return _ZGV##isa##N##W##kinds##_##name##suffix ITIR_ARGUMENTS_##kinds; }

#if !defined(__x86_64__) || !defined(__GLIBC__) || (__GLIBC__ == 2 && __GLIBC_MINOR__ < 35)
#define ITIR_DOUBLE_MATH(name, kinds)
#define ITIR_FLOAT_MATH(name, kinds)
#elif ITIR_BITS == 512
#define ITIR_DOUBLE_MATH(name, kinds) ITIR_OVERLOAD(name, kinds, e, 8, double, )
#define ITIR_FLOAT_MATH(name, kinds) ITIR_OVERLOAD(name, kinds, d, 8, float, f) ITIR_OVERLOAD(name, kinds, e, 16, float, f)
#elif ITIR_BITS == 256
#define ITIR_DOUBLE_MATH(name, kinds) ITIR_OVERLOAD(name, kinds, d, 4, double, )
#define ITIR_FLOAT_MATH(name, kinds) ITIR_OVERLOAD(name, kinds, b, 4, float, f) ITIR_OVERLOAD(name, kinds, d, 8, float, f)
#else
#define ITIR_DOUBLE_MATH(name, kinds) ITIR_OVERLOAD(name, kinds, b, 2, double, )
#define ITIR_FLOAT_MATH(name, kinds) ITIR_OVERLOAD(name, kinds, b, 4, float, f)
#endif
#define ITIR_VECTOR_MATH(name, kinds) ITIR_DOUBLE_MATH(name, kinds) ITIR_FLOAT_MATH(name, kinds)
