// Defines `vector_sin`, or the like, as the scalar function in each lane.
#define ITIR_VECTOR_FUNCTION(name)                                                        \
    template <class V, class... Others> ITIR_INLINE V vector_##name(V a, Others... others) { \
        return each<scalar_##name<Lane<V>, Lane<Others>...>>(a, others...);               \
    }

// Defines `vector_floor`, or the like, by the processor's instruction for this mode of rounding.
#if defined(ITIR_AVX512)
#define ITIR_ROUNDING(name, mode, letter) ITIR_ROUND_BY(name, mode, "vrndscale", "v")
#elif defined(ITIR_AVX2) || (defined(ITIR_SSE2) && defined(__SSE4_1__))
#define ITIR_ROUNDING(name, mode, letter) ITIR_ROUND_BY(name, mode, ITIR_VEX "round", "x")
#elif defined(ITIR_NEON)
#define ITIR_ROUNDING(name, mode, letter)                                \
    template <class V> ITIR_INLINE V vector_##name(V a) {                \
        ITIR_BY_SHAPE(V, "frint" #letter, ITIR_IN_PLACE, : "+w"(a));     \
        return a;                                                        \
    }
#else
#define ITIR_ROUNDING(name, mode, letter) ITIR_VECTOR_FUNCTION(name)
#endif
#define ITIR_ROUND_BY(name, mode, instruction, kind)                                                      \
    template <class V> ITIR_INLINE V vector_##name(V a) {                                                 \
        if constexpr (sizeof a < 16) return each<scalar_##name<Lane<V>>>(a);                              \
        else if constexpr (sizeof(Lane<V>) == 8) asm(instruction "pd $" #mode ", %0, %0" : "+" kind(a));  \
        else asm(instruction "ps $" #mode ", %0, %0" : "+" kind(a));                                      \
        return a;                                                                                         \
    }

// What our own maths functions are made of, for scalars and for vectors.

template <class To, class From> ITIR_INLINE To reinterpreted(From from) {
    To to;
    __builtin_memcpy(&to, &from, sizeof to);
    return to;
}

ITIR_INLINE float multiply_add(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
ITIR_INLINE double multiply_add(double a, double b, double c) { return __builtin_fma(a, b, c); }

template <class V> ITIR_INLINE V multiply_add(V a, V b, V c) {
    [[maybe_unused]] constexpr bool wide = sizeof(Lane<V>) == 8;
#if __has_builtin(__builtin_elementwise_fma)
    return __builtin_elementwise_fma(a, b, c);
#elif defined(ITIR_NEON)
    ITIR_BY_SHAPE(V, "fmla", ITIR_ACCUMULATE, : "+w"(c) : "w"(a), "w"(b));
    return c;
#elif defined(__FMA__)
#ifdef __AVX512F__
    if constexpr (sizeof a == 64 && wide) return __builtin_ia32_vfmaddpd512_mask(a, b, c, -1, 4);
    if constexpr (sizeof a == 64 && !wide) return __builtin_ia32_vfmaddps512_mask(a, b, c, -1, 4);
#endif
    if constexpr (sizeof a == 32 && wide) return __builtin_ia32_vfmaddpd256(a, b, c);
    if constexpr (sizeof a == 32 && !wide) return __builtin_ia32_vfmaddps256(a, b, c);
    if constexpr (sizeof a == 16 && wide) return __builtin_ia32_vfmaddpd(a, b, c);
    if constexpr (sizeof a == 16 && !wide) return __builtin_ia32_vfmaddps(a, b, c);
#endif
    for (int lane = 0; lane < width<V>; ++lane) a[lane] = multiply_add(a[lane], b[lane], c[lane]);
    return a;
}

template <class T, int length> ITIR_INLINE T look_up(const T (&table)[length], uint64_t row) { return table[row % length]; }

template <class T, int length, class Rows, int... n> ITIR_INLINE auto look_up(const T (&table)[length], Rows rows, Sequence<n...>) {
    using V = Vec<T, sizeof...(n)>;
#ifdef ITIR_AVX512
    if constexpr (sizeof table == sizeof(V)) {
        asm("vpermps %1, %0, %0" : "+v"(rows) : "m"(table));
        return V(rows);
    } else if constexpr (sizeof table == 2 * sizeof(V)) {
        V result = load_unmasked<T, width<V>>(Address(table));
        ITIR_BY_SIZE(T, "", "", "vpermt2ps", "vpermt2pd", " %2, %1, %0" : "+v"(result) : "v"(rows), "m"(at<const V>(Address(table) + sizeof(V))));
        return result;
    }
#endif
    rows &= length - 1;
    return V{table[rows[n]]...};
}
