// Masks and masked operations for AVX-512. The compilers' own header for these instructions takes
// longer to read than a kernel to compile.
#ifdef ITIR_AVX512

template <int> using Mask = LaneSet;

template <int W> ITIR_INLINE Mask<W> splat(bool value) { return value ? ~0u : 0u; }
template <int W> ITIR_INLINE Mask<W> mask_of(LaneSet lanes) { return lanes; }
ITIR_INLINE LaneSet lanes_of(LaneSet mask) { return mask; }
ITIR_INLINE bool has_lanes(LaneSet mask) { return mask != 0; }

// A vector in a whole register.
template <class V> using Padded = Vec<Lane<V>, sizeof(V) < 16 ? 16 / sizeof(Lane<V>) : width<V>>;

// A short vector goes by way of an integer. Through memory, the load would stall on the narrower store.
template <class To, class From> ITIR_INLINE To resized(From from) {
    using Words = Vec<uint64_t, 2>;
    if constexpr (sizeof(To) == sizeof(From)) {
        return from;
    } else if constexpr (sizeof(To) > sizeof(From)) {
        uint64_t word = 0;
        __builtin_memcpy(&word, &from, sizeof from);
        return To(Words{word, 0});
    } else {
        const uint64_t word = Words(from)[0];
        To to;
        __builtin_memcpy(&to, &word, sizeof to);
        return to;
    }
}

#define ITIR_BY_SIZE(T, b, w, d, q, ...)                       \
    if constexpr (sizeof(T) == 8) asm(q __VA_ARGS__);          \
    else if constexpr (sizeof(T) == 4) asm(d __VA_ARGS__);     \
    else if constexpr (sizeof(T) == 2) asm(w __VA_ARGS__);     \
    else asm(b __VA_ARGS__)

template <class T, int W> ITIR_INLINE Vec<T, W> load(Address address, LaneSet mask) {
    Padded<Vec<T, W>> result;
    ITIR_BY_SIZE(T, "vmovdqu8", "vmovdqu16", "vmovdqu32", "vmovdqu64",
                 " %1, %0%{%2%}%{z%}" : "=v"(result) : "m"(at<const char[sizeof(T) * W]>(address)), "Yk"(mask));
    return resized<Vec<T, W>>(result);
}

template <class V> ITIR_INLINE void store(Address address, V value, LaneSet mask) {
    ITIR_BY_SIZE(Lane<V>, "vmovdqu8", "vmovdqu16", "vmovdqu32", "vmovdqu64",
                 " %1, %0%{%2%}" : "+m"(at<char[sizeof(V)]>(address)) : "v"(resized<Padded<V>>(value)), "Yk"(mask));
}

template <class V> ITIR_INLINE V select(LaneSet mask, V a, V b) {
    Padded<V> result;
    ITIR_BY_SIZE(Lane<V>, "vpblendmb", "vpblendmw", "vpblendmd", "vpblendmq",
                 " %1, %2, %0%{%3%}" : "=v"(result) : "v"(resized<Padded<V>>(a)), "v"(resized<Padded<V>>(b)), "Yk"(mask));
    return resized<V>(result);
}

template <Comparison how, class V> ITIR_INLINE LaneSet compare(V a, V b) {
    LaneSet result;
#define ITIR_OPERANDS " %3, %2, %1, %0" : "=k"(result) : "v"(resized<Padded<V>>(a)), "v"(resized<Padded<V>>(b)), "n"(int(how))
    if constexpr (is_float<Lane<V>>) {
        ITIR_BY_SIZE(Lane<V>, "", "", "vcmpps", "vcmppd", ITIR_OPERANDS);
    } else if constexpr (is_signed<Lane<V>>) {
        ITIR_BY_SIZE(Lane<V>, "vpcmpb", "vpcmpw", "vpcmpd", "vpcmpq", ITIR_OPERANDS);
    } else {
        ITIR_BY_SIZE(Lane<V>, "vpcmpub", "vpcmpuw", "vpcmpud", "vpcmpuq", ITIR_OPERANDS);
    }
    return result;
}

template <class V> ITIR_INLINE V square_root(V a) {
    V result;
    ITIR_BY_SIZE(Lane<V>, "", "", "vsqrtps", "vsqrtpd", " %1, %0" : "=v"(result) : "v"(a));
    return result;
}

// The elements at these indices of a contiguous axis.
template <class T, class Indices> ITIR_INLINE auto gather_contiguous(Address base, Indices index, LaneSet mask) {
    if constexpr (sizeof(T) >= 4) {
        Vec<T, width<Indices>> result{};
        ITIR_BY_SIZE(T, "", "", "vpgatherdd (%2,%3,4)", "vpgatherdq (%2,%3,8)",
                     ", %0%{%1%}" : "+&v"(result), "+Yk"(mask) : "r"(base), "v"(index), "m"(at<const char[1 << 30]>(base)));
        return result;
    } else {
        return load_lanes<T, width<Indices>>(base, mask, Along{index, sizeof(T)});
    }
}

// The elements at these indices of any axes.
template <class T, int W, class... Axes> ITIR_INLINE Vec<T, W> gather(Address base, LaneSet mask, Axes... axes) {
    if constexpr (sizeof(T) >= 4 && W == 8) {
        const auto offsets = (... + axes.template offsets<W>());
        Vec<T, W> result{};
        ITIR_BY_SIZE(T, "", "", "vpgatherqd", "vpgatherqq",
                     " (%2,%3), %0%{%1%}" : "+&v"(result), "+Yk"(mask) : "r"(base), "v"(offsets), "m"(at<const char[1 << 30]>(base)));
        return result;
    } else {
        return load_lanes<T, W>(base, mask, axes...);
    }
}

#endif
