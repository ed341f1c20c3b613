// Masks and masked operations for other processors, with short cuts for AVX2, SSE2 and NEON. A mask
// fills a register, and each of its lanes is all ones or all zeros.
#ifndef ITIR_AVX512

template <int W> using Mask = Vec<typename Integer<vector_bytes / W>::type, W>;

template <int W> ITIR_INLINE Mask<W> splat(bool value) { return Mask<W>{} - value; }

template <int W> ITIR_INLINE Mask<W> mask_of(LaneSet lanes) {
    const auto bits = __builtin_convertvector(1u << lane_numbers(Count<W>{}), Mask<W>);
    return Mask<W>((bits & Lane<Mask<W>>(lanes)) == bits);
}

template <class M> ITIR_INLINE LaneSet lanes_of(M mask) {
#if ITIR_BITS == 256
    if constexpr (width<M> == 4) return __builtin_ia32_movmskpd256(Vec<double, 4>(mask));
    else return __builtin_ia32_movmskps256(Vec<float, 8>(mask));
#elif defined(ITIR_SSE2)
    if constexpr (width<M> == 2) return __builtin_ia32_movmskpd(Vec<double, 2>(mask));
    else return __builtin_ia32_movmskps(Vec<float, 4>(mask));
#else
#ifdef ITIR_NEON
    if constexpr (width<M> == 4) {
        M bits = mask & M{1, 2, 4, 8};
        asm("addv %s0, %0.4s" : "+w"(bits));
        return bits[0];
    }
#endif
    LaneSet lanes = 0;
    for (int lane = 0; lane < width<M>; ++lane) lanes |= LaneSet(mask[lane]) & 1u << lane;
    return lanes;
#endif
}

// Whether any lane is true, or else whether all are. NEON has no instruction that collects their bits.
template <bool any, class M> ITIR_INLINE bool test_lanes(M mask) {
#ifdef ITIR_NEON
    if (!__builtin_constant_p(mask[0] & mask[1])) {
        if constexpr (any) asm("umaxp %0.4s, %0.4s, %0.4s" : "+w"(mask));
        else asm("uminp %0.4s, %0.4s, %0.4s" : "+w"(mask));
        return any ? Vec<int64_t, 2>(mask)[0] != 0 : Vec<int64_t, 2>(mask)[0] == -1;
    }
#endif
    return any ? lanes_of(mask) != 0 : lanes_of(mask) == (1u << width<M>) - 1;
}

template <class M> ITIR_INLINE bool has_lanes(M mask) { return test_lanes<true>(mask); }
template <class M> ITIR_INLINE bool has_all_lanes(M mask) { return __builtin_expect(test_lanes<false>(mask), 1); }

// A mask with lanes of another size. g++ would take twice the instructions, or more.
template <class To, class From> ITIR_INLINE To resized(From mask) {
#if ITIR_BITS == 256 && !defined(__clang__)
    if (__builtin_constant_p(mask[0])) return __builtin_convertvector(mask, To);
    if constexpr (width<To> == 4 && sizeof(From) == 16 && sizeof(To) == 32) {
        return To(__builtin_ia32_pmovsxdq256(mask));
    } else if constexpr (width<To> == 4 && sizeof(From) == 32 && sizeof(To) == 16) {
        const auto words = Vec<float, 8>(mask);
        return To(__builtin_ia32_shufps(__builtin_ia32_ps_ps256(words), __builtin_ia32_vextractf128_ps256(words, 1), 0x88));
    }
#elif ITIR_BITS == 128 && !defined(__clang__)
    if (__builtin_constant_p(mask[0])) return __builtin_convertvector(mask, To);
    using Words = Vec<int32_t, 4>;
    if constexpr (width<To> == 2 && sizeof(From) == 8 && sizeof(To) == 16) {
        return To(__builtin_shuffle(Words(Vec<double, 2>{Vec<double, 1>(mask)[0], 0}), Words{0, 0, 1, 1}));
    } else if constexpr (width<To> == 2 && sizeof(From) == 16 && sizeof(To) == 8) {
        return To(Vec<double, 1>{Vec<double, 2>(__builtin_shuffle(Words(mask), Words{0, 2, 0, 2}))[0]});
    }
#endif
    return __builtin_convertvector(mask, To);
}

template <class V> ITIR_INLINE V select(Mask<width<V>> mask, V a, V b) { return resized<Bits<V>>(mask) < 0 ? a : b; }

// clang++ compares bytes into lanes of `char`, which has no sign on ARM. Hence the casts.
template <Comparison how, class V> ITIR_INLINE auto compare(V a, V b) {
    using Result = Mask<width<V>>;
    if constexpr (how == equal) return resized<Result>(Bits<V>(a == b));
    else if constexpr (how == less) return resized<Result>(Bits<V>(a < b));
    else if constexpr (how == less_equal) return resized<Result>(Bits<V>(a <= b));
    else return resized<Result>(Bits<V>(a != b));
}

template <class V> ITIR_INLINE V square_root(V a) {
#if __has_builtin(__builtin_elementwise_sqrt)
    return __builtin_elementwise_sqrt(a);
#elif defined(ITIR_NEON)
    ITIR_BY_SHAPE(V, "fsqrt", ITIR_IN_PLACE, : "+w"(a));
    return a;
#elif defined(__SSE2__)
#if ITIR_BITS == 256
    if constexpr (sizeof a == 32 && sizeof a[0] == 8) return __builtin_ia32_sqrtpd256(a);
    if constexpr (sizeof a == 32 && sizeof a[0] == 4) return __builtin_ia32_sqrtps256(a);
#endif
    if constexpr (sizeof a == 16 && sizeof a[0] == 8) return __builtin_ia32_sqrtpd(a);
    if constexpr (sizeof a == 16 && sizeof a[0] == 4) return __builtin_ia32_sqrtps(a);
#endif
    for (int lane = 0; lane < width<V>; ++lane) a[lane] = Lane<V>(__builtin_sqrt(a[lane]));
    return a;
}

// With AVX2, returns `result` after the instruction for elements of its size, if there is one.
#ifdef ITIR_AVX2
#define ITIR_SHORT_CUT(V, result, d, q, ...)                           \
    if constexpr (sizeof(Lane<V>) >= 4) {                              \
        auto selected = resized<Bits<V>>(mask);                        \
        if constexpr (sizeof(Lane<V>) == 8) asm(q __VA_ARGS__);        \
        else asm(d __VA_ARGS__);                                       \
        return result;                                                 \
    }
#else
#define ITIR_SHORT_CUT(...)
#endif

template <class T, int W, class V = Vec<T, W>> ITIR_INLINE V load(Address address, Mask<W> mask) {
    V result;
    ITIR_SHORT_CUT(V, result, "vpmaskmovd", "vpmaskmovq", " %1, %2, %0" : "=x"(result) : "m"(at<const char[sizeof(V)]>(address)), "x"(selected))
    if (!has_all_lanes(mask)) return load_lanes<T, W>(address, lanes_of(mask), Steps{0, sizeof(T)});
    __builtin_memcpy(&result, &at<T>(address), sizeof result);
    return result;
}

template <class V> ITIR_INLINE void store(Address address, V value, Mask<width<V>> mask) {
    if (has_all_lanes(mask)) return void(__builtin_memcpy(&at<Lane<V>>(address), &value, sizeof value));
    ITIR_SHORT_CUT(V, , "vpmaskmovd", "vpmaskmovq", " %1, %2, %0" : "+m"(at<char[sizeof(V)]>(address)) : "x"(value), "x"(selected))
    store_lanes(address, value, lanes_of(mask), Steps{0, sizeof(Lane<V>)});
}

template <class T, int... n, class... Axes> ITIR_INLINE Vec<T, sizeof...(n)> gather_all(Sequence<n...>, Address base, Axes... axes) {
    const auto element = [&](int lane) __attribute__((always_inline)) -> T& { return at<T>((base + ... + axes.offset(lane))); };
#ifdef ITIR_AVX2
    // Broadcasts and blends leave the few units that shuffle to the indices.
    if constexpr (sizeof(T) == 8 && sizeof...(n) == 4) {
        Vec<double, 4> lanes[4];
        const auto spread = [&](int lane) __attribute__((always_inline)) { asm("vbroadcastsd %1, %0" : "=x"(lanes[lane]) : "m"(element(lane))); };
        (spread(n), ...);
        return Vec<T, 4>(__builtin_ia32_blendpd256(__builtin_ia32_blendpd256(lanes[0], lanes[1], 2), __builtin_ia32_blendpd256(lanes[2], lanes[3], 8), 12));
    }
#endif
    return Vec<T, sizeof...(n)>{element(n)...};
}

#ifdef ITIR_AVX2
template <int lane, class V> ITIR_INLINE void blend_lane(V& into, Address row) {
    constexpr int words = sizeof(Lane<V>) == 8 ? 3 << 2 * lane : 1 << lane;
    asm("vblendps %2, %1, %0, %0" : "+x"(into) : "m"(at<const char[sizeof(V)]>(row)), "n"(words));
}

// Takes each lane from a whole vector in its own row, with one instruction. Arrays are boxes, so
// if every lane's element exists, all those vectors do.
template <class T, int... n, class... Axes> ITIR_INLINE Vec<T, sizeof...(n) + 1> blend_rows(Sequence<0, n...>, Address base, Axes... axes) {
    const auto row = [&](int lane) __attribute__((always_inline)) { return (base + ... + axes.offset(lane)); };
    Vec<T, sizeof...(n) + 1> result;
    __builtin_memcpy(&result, &at<const char>(row(0)), sizeof result);
    (blend_lane<n>(result, row(n)), ...);
    return result;
}
#endif

// The elements at these indices of any axes. Separate loads are faster than AVX2's instruction.
template <class T, int W, class... Axes> ITIR_INLINE Vec<T, W> gather(Address base, Mask<W> mask, Axes... axes) {
    if (has_all_lanes(mask)) return gather_all<T>(Count<W>{}, base, axes...);
    return load_lanes<T, W>(base, lanes_of(mask), axes...);
}

template <class T, class Indices> ITIR_INLINE auto gather_contiguous(Address base, Indices index, Mask<width<Indices>> mask) {
    constexpr int W = width<Indices>;
    if (has_all_lanes(mask)) return gather_all<T>(Count<W>{}, base, Along{index, sizeof(T)});
    Vec<T, W> result{};
    ITIR_SHORT_CUT(decltype(result), result, "vpgatherdd %1, (%2,%3,4)", "vpgatherdq %1, (%2,%3,8)",
                   ", %0" : "+&x"(result), "+&x"(selected) : "r"(base), "x"(index), "m"(at<const char[1 << 30]>(base)))
    return result = load_lanes<T, W>(base, lanes_of(mask), Along{index, sizeof(T)});
}

#endif
