// What loops call, on top of either kind of mask.

// Says that all lanes are active and inside their arrays, or that they may not be.
template <bool whole> struct Whole {
    constexpr operator bool() const { return whole; }
};

template <class T, int W> ITIR_INLINE Vec<T, W> load_whole(Address address) {
    Vec<T, W> result;
    __builtin_memcpy(&result, &at<const char>(address), sizeof result);
    return result;
}

template <class T, int W, bool whole> ITIR_INLINE Vec<T, W> load(Whole<whole>, Address address, [[maybe_unused]] Mask<W> mask) {
    if constexpr (whole) return load_whole<T, W>(address);
    else return load<T, W>(address, mask);
}

template <class V, bool whole> ITIR_INLINE void store(Whole<whole>, Address address, V value, [[maybe_unused]] Mask<width<V>> mask) {
    if constexpr (whole) __builtin_memcpy(&at<char>(address), &value, sizeof value);
    else store(address, value, mask);
}

// Stores past the cache if `streams`, which saves fetching what is overwritten. The rest of the line
// must follow at once: one that leaves the processor in parts costs several trips to memory.
template <class V> ITIR_INLINE void store_through([[maybe_unused]] bool streams, Address address, V value) {
#if defined(ITIR_AVX512) || defined(ITIR_AVX2)
    if constexpr (sizeof value >= 16) {
        if (streams) {
            asm("vmovntdq %1, %0" : "=m"(at<char[sizeof(V)]>(address)) : "v"(value));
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
        if (!array.streams || is_empty(lines) || parts > 4) lines = {0, 0};
    }

    template <bool whole> ITIR_INLINE void put(Whole<whole> how, Address row, Index index, Vec<T, W> value, Mask<W> mask) {
        const Address address = row + index * sizeof(T);
        const size_t part = size_t(index) / W % parts;
        if (!holds(lines, index)) return store(how, address, value, mask);
        if (part + 1 < parts) return void(held[parts > 2 ? part : 0] = value);
        for (int n = 0; n + 1 < parts; ++n) store_through(true, address - (parts - 1 - n) * sizeof value, held[n]);
        store_through(true, address, value);
    }

    // Two whole vectors, from a multiple of twice their width.
    ITIR_INLINE void put(Address row, Index index, Vec<T, W> first, Vec<T, W> second) {
        if constexpr (parts == 2) {
            const bool streams = holds(lines, index);
            store_through(streams, row + index * sizeof(T), first);
            store_through(streams, row + (index + W) * sizeof(T), second);
        } else {
            put(Whole<true>{}, row, index, first, splat<W>(true));
            put(Whole<true>{}, row, index + W, second, splat<W>(true));
        }
    }

  private:
    static constexpr int length = 64 / sizeof(T), parts = length / W;
    Range lines;
    Vec<T, W> held[parts] = {};
};

// Like `gather`, where the lanes are neighbours along the contiguous axis and `base` is the first.
template <class T, int W, class... Axes> ITIR_INLINE Vec<T, W> gather_rows(Address base, Mask<W> mask, Axes... axes) {
#ifdef ITIR_AVX2
    if constexpr (sizeof(T) >= 4) {
        if (__builtin_expect(lanes_of(mask) == (1u << W) - 1, 1)) return blend_rows<T>(Count<W>{}, base, axes...);
        return load_lanes<T, W>(base, lanes_of(mask), Steps{0, sizeof(T)}, axes...);
    }
#endif
    return gather<T, W>(base, mask, Steps{0, sizeof(T)}, axes...);
}

// The vector of a scan's carries that starts at this column. Its address needs no division.
template <int W, class V> ITIR_INLINE V& carried(V* carries, Index column) {
    if constexpr (sizeof(V) % W == 0) return at<V>(Address(carries) + column * (sizeof(V) / W));
    else return carries[size_t(column) / W];
}

template <class V, class... Axes> ITIR_INLINE void scatter(Address base, V value, Mask<width<V>> mask, Axes... axes) {
    store_lanes(base, value, lanes_of(mask), axes...);
}

// Makes streamed stores visible to other threads.
ITIR_INLINE void finish_streams() {
#ifdef __AVX2__
    __builtin_ia32_sfence();
#endif
}

ITIR_INLINE void prefetch(Address address) { __builtin_prefetch(reinterpret_cast<const void*>(address)); }

// The lanes whose index is in the range.
template <class Indices> ITIR_INLINE auto inside(Range range, Indices index) {
    using Unsigned = Vec<uint32_t, width<Indices>>;
    return compare<less>(Unsigned(index) - uint32_t(range.start), splat<width<Indices>>(uint32_t(range.stop - range.start)));
}

// The same for indices that count up from `first`.
template <int W, bool whole> ITIR_INLINE Mask<W> inside(Whole<whole>, Range range, Index first) {
    return whole ? splat<W>(true) : inside(range, iota<W>(first));
}

template <class V> ITIR_INLINE V magnitudes(V a) {
    if constexpr (is_float<Lane<V>>) return V(Bits<V>(a) & ~Bits<V>(-V{}));
    else return each<magnitude<Lane<V>>>(a);
}

// Notes the least of the faults in some lanes, so that the report does not depend on timing.
template <class V, int count> ITIR_COLD void note_least_fault(Fault& fault, LaneSet lanes, const V (&words)[count]) {
    for (int lane = 0; lane < width<V>; ++lane) {
        if (!(lanes >> lane & 1)) continue;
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

template <class V> ITIR_INLINE bool is_zero(V a) {
#ifdef ITIR_AVX2
    if constexpr (sizeof a == 16) return __builtin_ia32_ptestz128(Vec<long long, 2>(a), Vec<long long, 2>(a));
#endif
    return !lanes_of(compare<not_equal>(a, V{}));
}

// `site` says which fault each lane has, or is zero.
template <class V, class... Details> ITIR_INLINE void note_fault(Fault& fault, Mask<width<V>> mask, V site, Details... details) {
    if (__builtin_expect(is_zero(site), 1)) return;
    if (const LaneSet lanes = lanes_of(mask & compare<not_equal>(site, V{}))) {
        const V words[] = {site, details...};
        note_least_fault(fault, lanes, words);
    }
}
