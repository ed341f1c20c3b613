// A scan steps many columns at once, one in each lane. Where levels are contiguous in memory, it
// works on transposed copies of a few levels of those columns.

constexpr int panel_size = 16;
// The side of a square that is transposed in registers.
template <class T> constexpr int tile_size = vector_bytes / (sizeof(T) == 8 ? 8 : 4);

template <class T> struct Panel {
    alignas(64) T level[panel_size][panel_size];
};

// Asks for a line that the first-level cache would lose again before it is used.
ITIR_INLINE void prefetch_far(Address address) { __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2); }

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

template <bool fill, bool whole, class T, int... n>
ITIR_INLINE void copy_tile(Panel<T>& panel, const Columns& at, Index lane, Index level, Mask lanes, Mask levels, Sequence<n...> all) {
    constexpr int W = sizeof...(n);
    const Address corner = at.origin + Address(at.first_lane + lane) * at.stride + (at.first_level + level) * sizeof(T);
    Vec<T, W> rows[W];
    // The next block has the following columns.
    (prefetch_far(corner + (n + panel_size) * at.stride), ...);
    if constexpr (fill) ((rows[n] = load<T, W>(Whole<whole>{}, corner + n * at.stride, lanes >> n & 1 ? levels : 0)), ...);
    else (__builtin_memcpy(&rows[n], &panel.level[level + n][lane], sizeof rows[n]), ...);
    transpose<W>(rows, all);
    if constexpr (fill) (__builtin_memcpy(&panel.level[level + n][lane], &rows[n], sizeof rows[n]), ...);
    else (store(Whole<whole>{}, corner + n * at.stride, rows[n], lanes >> n & 1 ? levels : 0), ...);
}

// Fills a panel from an array, with zeros elsewhere, or writes it to one.
template <bool fill, class T> ITIR_OUTLINE void copy_panel(Panel<T>& panel, const Columns& at) {
    constexpr int W = tile_size<T>;
    for (Index lane = 0; lane < panel_size; lane += W) {
        const Mask lanes = within<W>(at.lanes, at.first_lane + lane);
        for (Index level = 0; level < panel_size; level += W) {
            const Mask levels = within<W>(at.levels, at.first_level + level);
            if ((lanes & levels) == (1u << W) - 1) copy_tile<fill, true>(panel, at, lane, level, lanes, levels, Count<W>{});
            else copy_tile<fill, false>(panel, at, lane, level, lanes, levels, Count<W>{});
        }
    }
}

// Columns and levels of an array. One of the two is contiguous, and the other has this stride.
struct Plane {
    Address origin;
    Index stride;
    Range columns, levels;
};

template <bool inward, class T, int... n>
ITIR_INLINE void copy_transposed(const Plane& from, const Plane& to, Range columns, Range levels, bool streams, Sequence<n...> all) {
    constexpr int W = sizeof...(n);
    const Range known_columns = meet(columns, from.columns), known_levels = meet(levels, from.levels);
    const Index first_level = round_down_to(levels.start, W);
    for (Index level = first_level; level < levels.stop; level += W) {
        const Mask read_levels = within<W>(known_levels, level), written_levels = within<W>(levels, level);
        // After the last levels come the first ones of the next block.
        const bool last = level + W >= levels.stop;
        const Address ahead = Address(last ? first_level - level : W) * (inward ? from : to).stride + (last ? columns.stop - columns.start : 0) * sizeof(T);
        for (Index column = round_down_to(columns.start, W); column < columns.stop; column += W) {
            const Mask read_columns = within<W>(known_columns, column), written_columns = within<W>(columns, column);
            const Address source = from.origin + Address(inward ? level : column) * from.stride + (inward ? column : level) * sizeof(T);
            const Address target = to.origin + Address(inward ? column : level) * to.stride + (inward ? level : column) * sizeof(T);
            if (!streams) (prefetch_far((inward ? source + n * from.stride : target + n * to.stride) + ahead), ...);
            Vec<T, W> rows[W];
            const Mask full = (1u << W) - 1;
            if ((read_levels & read_columns) == full) {
                ((rows[n] = load<T, W>(Whole<true>{}, source + n * from.stride, full)), ...);
                transpose<W>(rows, all);
                (stream(Whole<true>{}, streams, target + n * to.stride, rows[n], full), ...);
            } else {
                const Mask read_rows = inward ? read_levels : read_columns, read_lanes = inward ? read_columns : read_levels;
                const Mask rows_out = inward ? written_columns : written_levels, lanes_out = inward ? written_levels : written_columns;
                ((rows[n] = load<T, W>(source + n * from.stride, read_rows >> n & 1 ? read_lanes : 0)), ...);
                transpose<W>(rows, all);
                (store(target + n * to.stride, rows[n], rows_out >> n & 1 ? lanes_out : 0), ...);
            }
        }
    }
}

// Copies an argument whose columns are contiguous to a temporary whose levels are, with zeros
// where the argument ends; or the other way.
template <bool inward, class T> ITIR_OUTLINE void copy_transposed(const Plane& from, const Plane& to, Range columns, Range levels, bool streams) {
    copy_transposed<inward, T>(from, to, columns, levels, streams, Count<tile_size<T>>{});
}

template <int W, class T> ITIR_INLINE Vec<T, W> get(const Panel<T>& panel, Index level, Index lane) {
    Vec<T, W> result;
    __builtin_memcpy(&result, &panel.level[level][lane], sizeof result);
    return result;
}

template <class V> ITIR_INLINE void put(Panel<Lane<V>>& panel, Index level, Index lane, V value) {
    __builtin_memcpy(&panel.level[level][lane], &value, sizeof value);
}
