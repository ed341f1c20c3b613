// A scan steps many columns at once, one in each lane. Where levels are contiguous in memory, it
// works on transposed copies of a few levels of those columns.

constexpr int panel_size = 16;

template <class T> struct Panel {
    alignas(64) T level[panel_size][panel_size];
};

// Half of the lanes of `a` and `b`, in turns.
template <int half, class V, int... n> ITIR_INLINE V interleave(V a, V b, Sequence<n...>) {
#ifdef __clang__
    return __builtin_shufflevector(a, b, (n / 2 + half * width<V> / 2 + n % 2 * width<V>)...);
#else
    return __builtin_shuffle(a, b, Bits<V>{(n / 2 + half * width<V> / 2 + n % 2 * width<V>)...});
#endif
}

template <int rounds, class V, int... n> ITIR_INLINE void transpose(V (&rows)[sizeof...(n)], Sequence<n...> all) {
    if constexpr (rounds > 1) {
        const V mixed[] = {interleave<n % 2>(rows[n / 2], rows[n / 2 + width<V> / 2], all)...};
        ((rows[n] = mixed[n]), ...);
        transpose<rounds / 2>(rows, all);
    }
}

// Where a panel lies in an array: the address of lane 0 at level 0, the bytes between lanes, the
// panel's first lane and level, and the lanes and levels to copy.
struct Columns {
    Address origin;
    Index stride, first_lane, first_level;
    Range lanes, levels;
};

template <bool fill, class T, int... n> ITIR_INLINE void copy_tiles(Panel<T>& panel, const Columns& at, Sequence<n...> all) {
    constexpr int W = sizeof...(n);
    for (Index lane = 0; lane < panel_size; lane += W) {
        const Mask lanes = within<W>(at.lanes, at.first_lane + lane);
        for (Index level = 0; level < panel_size; level += W) {
            const Mask levels = within<W>(at.levels, at.first_level + level);
            const Address corner = at.origin + Address(at.first_lane + lane) * at.stride + (at.first_level + level) * sizeof(T);
            Vec<T, W> rows[W];
            if constexpr (fill) ((rows[n] = load<T, W>(corner + n * at.stride, lanes >> n & 1 ? levels : 0)), ...);
            else (__builtin_memcpy(&rows[n], &panel.level[level + n][lane], sizeof rows[n]), ...);
            transpose<W>(rows, all);
            if constexpr (fill) (__builtin_memcpy(&panel.level[level + n][lane], &rows[n], sizeof rows[n]), ...);
            else (store(corner + n * at.stride, rows[n], lanes >> n & 1 ? levels : 0), ...);
        }
    }
}

// Fills a panel from an array, with zeros elsewhere, or writes it to one.
template <bool fill, class T> ITIR_OUTLINE void copy_panel(Panel<T>& panel, const Columns& at) {
    copy_tiles<fill>(panel, at, Count<vector_bytes / (sizeof(T) == 8 ? 8 : 4)>{});
}

template <int W, class T> ITIR_INLINE Vec<T, W> get(const Panel<T>& panel, Index level, Index lane) {
    Vec<T, W> result;
    __builtin_memcpy(&result, &panel.level[level][lane], sizeof result);
    return result;
}

template <class V> ITIR_INLINE void put(Panel<Lane<V>>& panel, Index level, Index lane, V value) {
    __builtin_memcpy(&panel.level[level][lane], &value, sizeof value);
}
