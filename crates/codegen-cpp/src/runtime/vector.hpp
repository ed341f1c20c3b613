// Vectors of W lanes, in the notation that g++ and clang++ share. A vector of truth values is a
// mask, with a bit for each lane. Memory is touched only in the lanes that a mask names.

// AddressSanitizer does not see into assembly, so it gets the portable code.
#if defined(__AVX512VL__) && defined(__AVX512BW__) && !defined(__SANITIZE_ADDRESS__)
#define ITIR_AVX512 1
constexpr int vector_bytes = 64;
#elif defined(__AVX2__)
constexpr int vector_bytes = 32;
#else
constexpr int vector_bytes = 16;
#endif

using Mask = unsigned;

template <class T, int W> struct Vector {
    typedef T type __attribute__((vector_size(sizeof(T) * W)));
};
template <class T, int W> using Vec = typename Vector<T, W>::type;

template <class T> T plain(T);
template <class V> using Lane = decltype(plain(V{}[0]));
template <class V> constexpr int width = sizeof(V) / sizeof(Lane<V>);

template <int bytes> struct Integer { using type = int64_t; };
template <> struct Integer<4> { using type = int32_t; };
template <> struct Integer<2> { using type = int16_t; };
template <> struct Integer<1> { using type = int8_t; };
template <class V> using Bits = Vec<typename Integer<sizeof(Lane<V>)>::type, width<V>>;

template <int... n> struct Sequence {};
template <int count, int... n> struct Count : Count<count - 1, count - 1, n...> {};
template <int... n> struct Count<0, n...> : Sequence<n...> {};

template <int W, class T> ITIR_INLINE auto splat(T value) { return value - Vec<T, W>{}; }
template <int W> ITIR_INLINE Mask splat(bool value) { return value ? ~0u : 0u; }

template <int... n> ITIR_INLINE Vec<uint32_t, sizeof...(n)> lane_numbers(Sequence<n...>) {
    return Vec<uint32_t, sizeof...(n)>{n...};
}

// The indices from `first` on.
template <int W> ITIR_INLINE Vec<int32_t, W> iota(Index first) {
    return Vec<int32_t, W>(lane_numbers(Count<W>{}) + uint32_t(first));
}

// The lanes whose index, counting from `first`, is in the range.
template <int W> ITIR_INLINE Mask within(Range range, Index first) {
    const auto below = [first](Index bound) { return (1u << least(greatest(bound - first, 0), W)) - 1; };
    return below(range.stop) & ~below(range.start);
}

// A scalar function, lane by lane.
template <auto function, class V, class... Others> ITIR_OUTLINE auto each(V a, Others... others) {
    Vec<decltype(function(a[0], others[0]...)), width<V>> result;
    for (int lane = 0; lane < width<V>; ++lane) result[lane] = function(a[lane], others[lane]...);
    return result;
}

// An axis along which lanes differ: their indices, and its stride in bytes.
template <class Indices> struct Along {
    Indices index;
    Index stride;
};
template <class Indices> Along(Indices, Index) -> Along<Indices>;

template <class T, int W, class... Axes> ITIR_OUTLINE Vec<T, W> load_lanes(Address base, Mask mask, Axes... axes) {
    Vec<T, W> result{};
    for (int lane = 0; lane < W; ++lane) {
        if (mask >> lane & 1) result[lane] = at<T>((base + ... + (Address(axes.index[lane]) * axes.stride)));
    }
    return result;
}

template <class V, class... Axes> ITIR_OUTLINE void scatter(Address base, V value, Mask mask, Axes... axes) {
    for (int lane = 0; lane < width<V>; ++lane) {
        if (mask >> lane & 1) at<Lane<V>>((base + ... + (Address(axes.index[lane]) * axes.stride))) = value[lane];
    }
}

#ifdef ITIR_AVX512

// The compilers' own header for these instructions takes longer to read than a kernel to compile.

// A vector in a whole register.
template <class V> using Padded = Vec<Lane<V>, sizeof(V) < 16 ? 16 / sizeof(Lane<V>) : width<V>>;

template <class To, class From> ITIR_INLINE To resized(From from) {
    if constexpr (sizeof(To) == sizeof(From)) {
        return from;
    } else {
        To to{};
        __builtin_memcpy(&to, &from, sizeof to < sizeof from ? sizeof to : sizeof from);
        return to;
    }
}

#define ITIR_BY_SIZE(T, b, w, d, q, ...)                       \
    if constexpr (sizeof(T) == 8) asm(q __VA_ARGS__);          \
    else if constexpr (sizeof(T) == 4) asm(d __VA_ARGS__);     \
    else if constexpr (sizeof(T) == 2) asm(w __VA_ARGS__);     \
    else asm(b __VA_ARGS__)

template <class T, int W> ITIR_INLINE Vec<T, W> load(Address address, Mask mask) {
    Padded<Vec<T, W>> result;
    ITIR_BY_SIZE(T, "vmovdqu8", "vmovdqu16", "vmovdqu32", "vmovdqu64",
                 " %1, %0%{%2%}%{z%}" : "=v"(result) : "m"(at<const char[sizeof(T) * W]>(address)), "Yk"(mask));
    return resized<Vec<T, W>>(result);
}

template <class V> ITIR_INLINE void store(Address address, V value, Mask mask) {
    ITIR_BY_SIZE(Lane<V>, "vmovdqu8", "vmovdqu16", "vmovdqu32", "vmovdqu64",
                 " %1, %0%{%2%}" : "+m"(at<char[sizeof(V)]>(address)) : "v"(resized<Padded<V>>(value)), "Yk"(mask));
}

template <class V> ITIR_INLINE V select(Mask mask, V a, V b) {
    Padded<V> result;
    ITIR_BY_SIZE(Lane<V>, "vpblendmb", "vpblendmw", "vpblendmd", "vpblendmq",
                 " %1, %2, %0%{%3%}" : "=v"(result) : "v"(resized<Padded<V>>(a)), "v"(resized<Padded<V>>(b)), "Yk"(mask));
    return resized<V>(result);
}

template <Comparison how, class V> ITIR_INLINE Mask compare(V a, V b) {
    Mask result;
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
template <class T, class Indices> ITIR_INLINE auto gather_contiguous(Address base, Indices index, Mask mask) {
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
template <class T, int W, class... Axes> ITIR_INLINE Vec<T, W> gather(Address base, Mask mask, Axes... axes) {
    if constexpr (sizeof(T) >= 4 && W == 8) {
        const auto offsets = (... + (__builtin_convertvector(axes.index, Vec<uint64_t, W>) * Address(axes.stride)));
        Vec<T, W> result{};
        ITIR_BY_SIZE(T, "", "", "vpgatherqd", "vpgatherqq",
                     " (%2,%3), %0%{%1%}" : "+&v"(result), "+Yk"(mask) : "r"(base), "v"(offsets), "m"(at<const char[1 << 30]>(base)));
        return result;
    } else {
        return load_lanes<T, W>(base, mask, axes...);
    }
}

#else

template <class T, int W, class... Axes> ITIR_INLINE Vec<T, W> gather(Address base, Mask mask, Axes... axes) {
    return load_lanes<T, W>(base, mask, axes...);
}

template <class T, int W> ITIR_INLINE Vec<T, W> load(Address address, Mask mask) {
    if (mask != (1u << W) - 1) return load_lanes<T, W>(address, mask, Along{iota<W>(0), sizeof(T)});
    Vec<T, W> result;
    __builtin_memcpy(&result, &at<T>(address), sizeof result);
    return result;
}

template <class V> ITIR_INLINE void store(Address address, V value, Mask mask) {
    if (mask != (1u << width<V>) - 1) return scatter(address, value, mask, Along{iota<width<V>>(0), sizeof(Lane<V>)});
    __builtin_memcpy(&at<Lane<V>>(address), &value, sizeof value);
}

template <class V, int... n> ITIR_INLINE V select(Mask mask, V a, V b, Sequence<n...>) {
    using Bit = Lane<Bits<V>>;
    return (Bits<V>{Bit(1 << n)...} & Bit(mask)) != 0 ? a : b;
}

template <class V> ITIR_INLINE V select(Mask mask, V a, V b) { return select(mask, a, b, Count<width<V>>{}); }

template <class Truths, int... n> ITIR_INLINE Mask to_mask(Truths truths, Sequence<n...>) {
#ifdef __AVX2__
    if constexpr (sizeof truths == 32 && sizeof truths[0] == 8) return __builtin_ia32_movmskpd256(Vec<double, 4>(truths));
    if constexpr (sizeof truths == 32 && sizeof truths[0] == 4) return __builtin_ia32_movmskps256(Vec<float, 8>(truths));
    if constexpr (sizeof truths == 16 && sizeof truths[0] == 4) return __builtin_ia32_movmskps(Vec<float, 4>(truths));
#endif
    return ((Mask(truths[n]) & 1u << n) | ...);
}

template <Comparison how, class V> ITIR_INLINE Mask compare(V a, V b) {
    if constexpr (how == equal) return to_mask(a == b, Count<width<V>>{});
    else if constexpr (how == less) return to_mask(a < b, Count<width<V>>{});
    else if constexpr (how == less_equal) return to_mask(a <= b, Count<width<V>>{});
    else return to_mask(a != b, Count<width<V>>{});
}

template <class V> ITIR_INLINE V square_root(V a) {
#ifdef __AVX2__
    if constexpr (sizeof a == 32 && sizeof a[0] == 8) return __builtin_ia32_sqrtpd256(a);
    if constexpr (sizeof a == 32 && sizeof a[0] == 4) return __builtin_ia32_sqrtps256(a);
#endif
    for (int lane = 0; lane < width<V>; ++lane) a[lane] = Lane<V>(__builtin_sqrt(a[lane]));
    return a;
}

template <class T, class Indices> ITIR_INLINE auto gather_contiguous(Address base, Indices index, Mask mask) {
    return load_lanes<T, width<Indices>>(base, mask, Along{index, sizeof(T)});
}

#endif

// Says that all lanes are active and inside their arrays, or that they may not be.
template <bool> struct Whole {};

template <class T, int W, bool whole> ITIR_INLINE Vec<T, W> load(Whole<whole>, Address address, [[maybe_unused]] Mask mask) {
    Vec<T, W> result;
    if constexpr (whole) __builtin_memcpy(&result, &at<const char>(address), sizeof result);
    else result = load<T, W>(address, mask);
    return result;
}

template <class V, bool whole> ITIR_INLINE void store(Whole<whole>, Address address, V value, [[maybe_unused]] Mask mask) {
    if constexpr (whole) __builtin_memcpy(&at<char>(address), &value, sizeof value);
    else store(address, value, mask);
}

// Stores past the cache if the array `streams`, which saves fetching what is overwritten.
template <class V, bool whole> ITIR_INLINE void stream(Whole<whole> how, [[maybe_unused]] bool streams, Address address, V value, Mask mask) {
#if defined(__AVX2__) && !defined(__SANITIZE_ADDRESS__)
    if constexpr (whole && sizeof value >= 32) {
        if (streams) {
            asm("vmovntdq %1, %0" : "=m"(at<char[sizeof(V)]>(address)) : "v"(value));
            return;
        }
    }
#endif
    store(how, address, value, mask);
}

// Makes streamed stores visible to other threads.
ITIR_INLINE void finish_streams() {
#ifdef __AVX2__
    __builtin_ia32_sfence();
#endif
}

ITIR_INLINE void prefetch(Address address) { __builtin_prefetch(reinterpret_cast<const void*>(address)); }

// The lanes whose index is in the range.
template <class Indices> ITIR_INLINE Mask inside(Range range, Indices index) {
    using Unsigned = Vec<uint32_t, width<Indices>>;
    return compare<less>(Unsigned(index) - uint32_t(range.start), splat<width<Indices>>(uint32_t(range.stop - range.start)));
}

template <class V> ITIR_INLINE V magnitudes(V a) {
    if constexpr (is_float<Lane<V>>) return V(Bits<V>(a) & ~Bits<V>(-V{}));
    else return each<magnitude<Lane<V>>>(a);
}

// Notes the least of the faults in some lanes, so that the report does not depend on timing.
template <class V, int count> ITIR_OUTLINE void note_fault(Fault& fault, Mask mask, const V (&words)[count]) {
    for (int lane = 0; lane < width<V>; ++lane) {
        if (!(mask >> lane & 1)) continue;
        ITIR_PRAGMA(omp critical(itir_fault))
        {
            int word = 0;
            while (word < count - 1 && words[word][lane] == fault.words[word]) ++word;
            if (fault.words[0] == 0 || words[word][lane] < fault.words[word]) {
                for (word = 0; word < count; ++word) fault.words[word] = words[word][lane];
            }
        }
    }
}
