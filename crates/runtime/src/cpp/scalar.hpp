// Arithmetic on scalars, where ITIR differs from C++ or defines what C++ leaves open.

using Index = int64_t;
// Addresses are integers, since that of index zero may lie outside any array.
using Address = uintptr_t;

template <class T> [[maybe_unused]] constexpr bool is_float = T(1) / T(2) != T(0);
template <class T> [[maybe_unused]] constexpr bool is_signed = T(-1) < T(1);

// In strict mode, keeps the compiler from putting its own arithmetic in the C library's place.
template <class T> ITIR_INLINE T opaque(T value) {
    if constexpr (strict) {
        volatile T hidden = value;
        return hidden;
    }
    return value;
}

// Defines `scalar_exp`, or the like, as the C library's function for either width.
#define ITIR_SCALAR_FUNCTION(name)                                                        \
    template <class T, class... Others> ITIR_INLINE T scalar_##name(T a, Others... others) { \
        if constexpr (sizeof(T) == 4) return ITIR_MATH(name##f)(opaque(a), opaque(others)...); \
        else return ITIR_MATH(name)(opaque(a), opaque(others)...);                        \
    }

// These two serve vectors as well.
template <class T> ITIR_INLINE T minimum(T a, T b) {
    const T least = b < a ? b : a;
    return b != b ? b : least;
}

template <class T> ITIR_INLINE T maximum(T a, T b) {
    const T greatest = b > a ? b : a;
    return b != b ? b : greatest;
}

ITIR_INLINE float truncated_mod(float a, float b) { return ITIR_MATH(fmodf)(a, b); }
ITIR_INLINE double truncated_mod(double a, double b) { return ITIR_MATH(fmod)(a, b); }
ITIR_INLINE float round_down(float a) { return ITIR_MATH(floorf)(a); }
ITIR_INLINE double round_down(double a) { return ITIR_MATH(floor)(a); }

template <class T> ITIR_INLINE T magnitude(T a) {
    if constexpr (is_float<T>) return T(ITIR_MATH(fabs)(a));
    else return a > T(0) || !is_signed<T> ? a : T(0 - uint64_t(a));
}

template <class T> ITIR_INLINE T quotient(T a, T b) {
    if (b == 0) return 0;
    return is_signed<T> && b == T(-1) ? T(0 - uint64_t(a)) : T(a / b);
}

template <class T> ITIR_INLINE T truncated_remainder(T a, T b) {
    if constexpr (is_float<T>) return truncated_mod(a, b);
    else return b == 0 || (is_signed<T> && b == T(-1)) ? T(0) : T(a % b);
}

template <class T> ITIR_INLINE T floored_remainder(T a, T b) {
    const T rest = truncated_remainder(a, b);
    if constexpr (is_float<T>) {
        if (rest == 0) return T(ITIR_MATH(copysign)(0.0, b));
    }
    return rest != 0 && (rest > 0) != (b > 0) ? T(rest + b) : rest;
}

template <class T> ITIR_INLINE T floored_quotient(T a, T b) {
    const T rest = truncated_remainder(a, b), borrow = T(rest != 0 && (rest > 0) != (b > 0));
    if constexpr (is_float<T>) {
        if (b == 0) return a / b;
        // The remainder is exact, so this is a whole number but for one rounding.
        const T near = (a - rest) / b - borrow, below = round_down(near);
        return near == 0 ? T(ITIR_MATH(copysign)(0.0, a / b)) : near - below > T(0.5) ? below + 1 : below;
    } else {
        return T(quotient(a, b) - borrow);
    }
}

template <class T, class Exponent> ITIR_INLINE T integer_power(T base, Exponent exponent) {
    const bool negative = exponent != 0 && !(exponent > 0);
    if (negative && base != 1 && !(is_signed<T> && base == T(-1))) return 0;
    uint64_t result = 1, square = uint64_t(base);
    for (uint64_t rest = uint64_t(exponent); rest != 0; rest >>= 1, square *= square) {
        if (rest & 1) result *= square;
    }
    return T(result);
}

// A float as an integer: it truncates and saturates, and NaN gives 0.
template <class To, class From> ITIR_INLINE To saturated(From a) {
    constexpr To greatest = To(~uint64_t(0) >> (64 - 8 * sizeof(To) + is_signed<To>));
    constexpr To least = To(~greatest);
    if (a != a) return 0;
    return a >= From(greatest) ? greatest : a <= From(least) ? least : To(a);
}

// The values are those that the vector instructions take.
enum Comparison { equal = 0, less = 1, less_equal = 2, not_equal = 4 };

template <Comparison how, class T> ITIR_INLINE bool is(T a, T b) {
    return how == equal ? a == b : how == less ? a < b : how == less_equal ? a <= b : a != b;
}
