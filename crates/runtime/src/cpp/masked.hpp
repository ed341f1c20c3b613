// What loops call, on top of either kind of mask.

template <class T> ITIR_INLINE T load_one(Address address) { return at<const T>(address); }
template <class T> ITIR_INLINE void store_one(Address address, T value) { at<T>(address) = value; }

template <class T, int W> ITIR_INLINE Vec<T, W> load_unmasked(Address address) {
    Vec<T, W> result;
    __builtin_memcpy(&result, &at<const char>(address), sizeof result);
    return result;
}

template <class V> ITIR_INLINE void store_unmasked(Address address, V value) { __builtin_memcpy(&at<char>(address), &value, sizeof value); }

template <int W> ITIR_INLINE Mask<W> mask_within(Range range, Index first) { return mask_of<W>(within<W>(range, first)); }

// ARM's cores notice by themselves when whole lines are overwritten.
#if defined(ITIR_AVX512) || defined(ITIR_AVX2) || defined(ITIR_SSE2)
#define ITIR_CAN_STREAM 1
#else
#define ITIR_CAN_STREAM 0
#endif

// Stores past the cache if `streams`, which saves fetching what is overwritten. The rest of the line
// must follow at once: one that leaves the processor in parts costs several trips to memory.
template <class V> ITIR_INLINE void store_through([[maybe_unused]] bool streams, Address address, V value) {
#if ITIR_CAN_STREAM
    if constexpr (sizeof value >= 16) {
        if (streams) {
            asm(ITIR_VEX "movntdq %1, %0" : "=m"(at<char[sizeof(V)]>(address)) : "v"(value));
            return;
        }
    }
#endif
    __builtin_memcpy(&at<char>(address), &value, sizeof value);
}

// Collects a loop's vectors for an output into whole lines, and stores those past the cache.
template <class T, int W> class Stream {
  public:
    // `range` is the loop's, along the array's contiguous axis.
    ITIR_INLINE Stream(const Array& array, Range range) : lines{round_down_to(range.start + length - 1, length), round_down_to(range.stop, length)} {
        if (!ITIR_CAN_STREAM || !array.streams || is_empty(lines) || parts > 4) lines = {0, 0};
    }

    ITIR_INLINE void put_masked(Address row, Index index, Vec<T, W> value, Mask<W> mask) {
        if (holds(lines, index)) collect(row, index, value);
        else store(row + index * sizeof(T), value, mask);
    }

    ITIR_INLINE void put(Address row, Index index, Vec<T, W> value) {
        if (holds(lines, index)) collect(row, index, value);
        else store_unmasked(row + index * sizeof(T), value);
    }

    // Several vectors, from a multiple of their lanes.
    template <class... More> ITIR_INLINE void put(Address row, Index index, Vec<T, W> first, Vec<T, W> second, More... more) {
        Index next = index - W;
        if constexpr (parts == 2 + sizeof...(more)) {
            const bool streams = holds(lines, index);
            const auto store = [&](Vec<T, W> value) __attribute__((always_inline)) { store_through(streams, row + (next += W) * sizeof(T), value); };
            store(first), store(second), (store(more), ...);
        } else {
            put(row, next += W, first), put(row, next += W, second), (put(row, next += W, more), ...);
        }
    }

  private:
    ITIR_INLINE void collect(Address row, Index index, Vec<T, W> value) {
        const Address address = row + index * sizeof(T);
        const size_t part = size_t(index) / W % parts;
        if (part + 1 < parts) return void(held[parts > 2 ? part : 0] = value);
        for (int n = 0; n + 1 < parts; ++n) store_through(true, address - (parts - 1 - n) * sizeof value, held[n]);
        store_through(true, address, value);
    }

    static constexpr int length = 64 / sizeof(T), parts = length / W;
    Range lines;
    Vec<T, W> held[parts] = {};
};

// Like `gather`, where the lanes are neighbours along the contiguous axis and `base` is the first.
template <class T, int W, class... Axes> ITIR_INLINE Vec<T, W> gather_rows(Address base, Mask<W> mask, Axes... axes) {
#ifdef ITIR_AVX2
    if constexpr (sizeof(T) >= 4) {
        if (has_all_lanes(mask)) return blend_rows<T>(Count<W>{}, base, axes...);
        return load_lanes<T, W>(base, lanes_of(mask), Steps{0, sizeof(T)}, axes...);
    }
#endif
    return gather<T, W>(base, mask, Steps{0, sizeof(T)}, axes...);
}

// The vector of an array that starts at this lane. Its address needs no division.
template <int W, class V> ITIR_INLINE V& vector_at(V* vectors, Index lane) {
    if constexpr (sizeof(V) % W == 0) return at<V>(Address(vectors) + lane * (sizeof(V) / W));
    else return vectors[size_t(lane) / W];
}

template <class V, class... Axes> ITIR_INLINE void scatter(Address base, V value, Mask<width<V>> mask, Axes... axes) {
    store_lanes(base, value, lanes_of(mask), axes...);
}

// Makes streamed stores visible to other threads.
ITIR_INLINE void finish_streams() {
#if ITIR_CAN_STREAM
    __builtin_ia32_sfence();
#endif
}

ITIR_INLINE void prefetch(Address address) { __builtin_prefetch(reinterpret_cast<const void*>(address)); }

// The lanes whose index is in the range.
template <class Indices> ITIR_INLINE auto inside(Range range, Indices index) {
    using Unsigned = Vec<uint32_t, width<Indices>>;
    return compare<less>(Unsigned(index) - uint32_t(range.start), splat<width<Indices>>(uint32_t(range.stop - range.start)));
}

template <class V> ITIR_INLINE V magnitudes(V a) {
    if constexpr (is_float<Lane<V>>) return V(Bits<V>(a) & ~Bits<V>(-V{}));
    else return each<magnitude<Lane<V>>>(a);
}

// As `saturated`, in each lane.
template <class To, class V, int W = width<V>> ITIR_INLINE Vec<To, W> saturated_lanes(V a) {
    constexpr To greatest = To(~uint64_t(0) >> (64 - 8 * sizeof(To) + is_signed<To>)), least = To(~greatest);
    const V high = splat<W>(Lane<V>(greatest)), low = splat<W>(Lane<V>(least));
    const V fitting = select(Mask<W>(compare<less>(low, a) & compare<less>(a, high)), a, V{});
    const Vec<To, W> converted = __builtin_convertvector(fitting, Vec<To, W>);
    return select(compare<less_equal>(high, a), splat<W>(greatest), select(compare<less_equal>(a, low), splat<W>(least), converted));
}

// Keeps the least of all faults, so that the report does not depend on timing.
ITIR_COLD void keep_least(Fault* known, const Fault& fault) {
    while (__atomic_test_and_set(&known->is_locked, __ATOMIC_ACQUIRE)) {}
    int word = 0;
    while (word < fault_words - 1 && fault.words[word] == known->words[word]) ++word;
    if (known->words[0] == 0 || fault.words[word] < known->words[word]) __builtin_memcpy(known->words, fault.words, sizeof fault.words);
    __atomic_clear(&known->is_locked, __ATOMIC_RELEASE);
}

ITIR_INLINE void note_fault(Fault* known, Fault fault) {
    if (__builtin_expect(fault.words[0] != 0, 0)) keep_least(known, fault);
}

template <class V, int count> ITIR_COLD void note_lanes(Fault* known, LaneSet lanes, const V (&words)[count]) {
    for (int lane = 0; lane < width<V>; ++lane) {
        Fault fault{};
        for (int word = 0; word < count; ++word) fault.words[word] = words[word][lane];
        if (lanes >> lane & 1) keep_least(known, fault);
    }
}

template <class V> ITIR_INLINE bool is_zero(V a) {
#ifdef ITIR_AVX2
    if constexpr (sizeof a == 16) return __builtin_ia32_ptestz128(Vec<long long, 2>(a), Vec<long long, 2>(a));
#endif
    return !has_lanes(compare<not_equal>(a, V{}));
}

// `site` says which fault each lane has, or is zero.
template <class V, class... Details> ITIR_INLINE void note_faults(Fault* known, Mask<width<V>> mask, V site, Details... details) {
    if (__builtin_expect(is_zero(site), 1)) return;
    if (const LaneSet lanes = lanes_of(mask & compare<not_equal>(site, V{}))) {
        const V words[] = {site, details...};
        note_lanes(known, lanes, words);
    }
}
