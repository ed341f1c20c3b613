// Vectors of W lanes, in the notation that g++ and clang++ share. A vector of truth values is a
// mask. Memory is touched only in the lanes that a mask names.

// AddressSanitizer does not see into assembly, so it gets the portable code.
#if defined(__AVX512VL__) && defined(__AVX512BW__) && !defined(__SANITIZE_ADDRESS__) && ITIR_MOST_BITS >= 512
#define ITIR_BITS 512
#define ITIR_AVX512 1
#elif defined(__AVX2__) && ITIR_MOST_BITS >= 256
#define ITIR_BITS 256
#ifndef __SANITIZE_ADDRESS__
#define ITIR_AVX2 1
#endif
#else
#define ITIR_BITS 128
#if defined(__SSE2__) && !defined(__SANITIZE_ADDRESS__)
#define ITIR_SSE2 1
#elif defined(__aarch64__)
#define ITIR_NEON 1
#endif
#endif

#ifdef __AVX__
#define ITIR_VEX "v"
#else
#define ITIR_VEX ""
#endif

// One instruction of NEON on vectors of floats. `operands` is a macro that spells them, given their shape.
#define ITIR_BY_SHAPE(V, instruction, operands, ...)                                           \
    if constexpr (sizeof(Lane<V>) == 8) asm(instruction operands(".2d") __VA_ARGS__);          \
    else if constexpr (sizeof(V) == 16) asm(instruction operands(".4s") __VA_ARGS__);          \
    else asm(instruction operands(".2s") __VA_ARGS__)
#define ITIR_IN_PLACE(shape) " %0" shape ", %0" shape
#define ITIR_ACCUMULATE(shape) " %0" shape ", %1" shape ", %2" shape

constexpr int vector_bytes = ITIR_BITS / 8;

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

template <int... n> ITIR_INLINE Vec<uint32_t, sizeof...(n)> lane_numbers(Sequence<n...>) {
    return Vec<uint32_t, sizeof...(n)>{n...};
}

// The indices from `first` on.
template <int W> ITIR_INLINE Vec<int32_t, W> iota(Index first) {
    return Vec<int32_t, W>(lane_numbers(Count<W>{}) + uint32_t(first));
}

// A set of lanes, with a bit for each.
using LaneSet = unsigned;

// The lanes whose index, counting from `first`, is in the range.
template <int W> ITIR_INLINE LaneSet within(Range range, Index first) {
    const auto below = [first](Index bound) { return (1u << least(greatest(bound - first, 0), W)) - 1; };
    return below(range.stop) & ~below(range.start);
}

// The indices at which a vector can start, if all its lanes are to lie in the range.
template <int W> ITIR_INLINE Range vector_starts(Range range) { return unreversed({range.start, range.stop - W + 1}); }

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
    // Whether each offset into the array fits 32 bits.
    bool is_short = false;

    template <int W> ITIR_INLINE auto offsets() const { return __builtin_convertvector(index, Vec<uint64_t, W>) * Address(stride); }

    ITIR_INLINE Address offset(int lane) const {
#if ITIR_BITS >= 256
        // Two lanes leave a vector register as fast as one.
        const int64_t two = Vec<int64_t, width<Indices> / 2>(Vec<uint32_t, width<Indices>>(index) * uint32_t(is_short ? stride : 1))[lane / 2];
        return Address(lane % 2 ? two >> 32 : int32_t(two)) * (is_short ? 1 : stride);
#else
        return Address(index[lane]) * stride;
#endif
    }
};
template <class Indices> Along(Indices, Index, bool = false) -> Along<Indices>;

// The same where the indices count up from `first`.
struct Steps {
    Index first, stride;

    template <int W> ITIR_INLINE auto offsets() const { return Along{iota<W>(first), stride}.template offsets<W>(); }
    ITIR_INLINE Address offset(int lane) const { return Address(first + lane) * stride; }
};

template <class T, int W, class... Axes> ITIR_OUTLINE Vec<T, W> load_lanes(Address base, LaneSet lanes, Axes... axes) {
    Vec<T, W> result{};
    for (int lane = 0; lane < W; ++lane) {
        if (lanes >> lane & 1) result[lane] = at<T>((base + ... + axes.offset(lane)));
    }
    return result;
}

template <class V, class... Axes> ITIR_OUTLINE void store_lanes(Address base, V value, LaneSet lanes, Axes... axes) {
    for (int lane = 0; lane < width<V>; ++lane) {
        if (lanes >> lane & 1) at<Lane<V>>((base + ... + axes.offset(lane))) = value[lane];
    }
}
