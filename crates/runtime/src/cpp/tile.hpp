// A scan steps many columns at once, one in each lane. Where levels are contiguous in memory, it
// works on transposed copies of a few levels of those columns.

constexpr int tile_size = 16;
// The side of a square that is transposed in registers.
template <class T> constexpr int square_size = vector_bytes / (sizeof(T) == 8 ? 8 : 4);

template <class T> struct Tile {
    alignas(64) T level[tile_size][tile_size];
};

// Asks for a line that the first-level cache would lose again before it is used.
ITIR_INLINE void prefetch_far(Address address) { __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2); }

// The even or odd runs of `run` lanes, from `a` and `b` in turns.
template <int run, bool odd, class V, int... n> ITIR_INLINE V interleave(V a, V b, Sequence<n...>) {
#ifdef __clang__
    return __builtin_shufflevector(a, b, ((n & ~run) + odd * run + (n & run ? width<V> : 0))...);
#else
    return __builtin_shuffle(a, b, Bits<V>{((n & ~run) + odd * run + (n & run ? width<V> : 0))...});
#endif
}

template <int run = 1, class V, int... n> ITIR_INLINE void transpose(V (&rows)[sizeof...(n)], Sequence<n...> all) {
    if constexpr (run < width<V>) {
        const V mixed[] = {interleave<run, (n & run) != 0>(rows[n & ~run], rows[n | run], all)...};
        ((rows[n] = mixed[n]), ...);
        transpose<2 * run>(rows, all);
    }
}

// Where a tile lies in an array: the address of lane 0 at level 0, the bytes between lanes, the
// tile's first lane and level, and the lanes and levels to copy.
struct Columns {
    Address origin;
    Index stride, first_lane, first_level;
    Range lanes, levels;
};

template <bool fill, bool unmasked, class T, int... n>
ITIR_INLINE void copy_square(Tile<T>& tile, const Columns& at, Index lane, Index level, LaneSet lanes, LaneSet levels, Sequence<n...> all) {
    constexpr int W = sizeof...(n);
    const Address corner = at.origin + Address(at.first_lane + lane) * at.stride + (at.first_level + level) * sizeof(T);
    Vec<T, W> rows[W];
    // The next block has the following columns.
    (prefetch_far(corner + (n + tile_size) * at.stride), ...);
    if constexpr (fill) ((rows[n] = unmasked ? load_unmasked<T, W>(corner + n * at.stride) : load<T, W>(corner + n * at.stride, mask_of<W>(lanes >> n & 1 ? levels : 0))), ...);
    else (__builtin_memcpy(&rows[n], &tile.level[level + n][lane], sizeof rows[n]), ...);
    transpose(rows, all);
    if constexpr (fill) (__builtin_memcpy(&tile.level[level + n][lane], &rows[n], sizeof rows[n]), ...);
    else if constexpr (unmasked) (store_unmasked(corner + n * at.stride, rows[n]), ...);
    else (store(corner + n * at.stride, rows[n], mask_of<W>(lanes >> n & 1 ? levels : 0)), ...);
}

// Fills a tile from an array, with zeros elsewhere, or writes it to one.
template <bool fill, class T> ITIR_OUTLINE void copy_squares(Tile<T>& tile, const Columns& at) {
    constexpr int W = square_size<T>;
    for (Index lane = 0; lane < tile_size; lane += W) {
        const LaneSet lanes = within<W>(at.lanes, at.first_lane + lane);
        for (Index level = 0; level < tile_size; level += W) {
            const LaneSet levels = within<W>(at.levels, at.first_level + level);
            if ((lanes & levels) == (1u << W) - 1) copy_square<fill, true>(tile, at, lane, level, lanes, levels, Count<W>{});
            else copy_square<fill, false>(tile, at, lane, level, lanes, levels, Count<W>{});
        }
    }
}

// Loops see a tile as an array of vectors.
template <bool fill, class V> ITIR_INLINE void copy_tile(V* tile, const Columns& place) { copy_squares<fill>(at<Tile<Lane<V>>>(Address(tile)), place); }

// Columns and levels of an array. One of the two is contiguous, and the other has this stride.
struct Plane {
    Address origin;
    Index stride;
    Range columns, levels;
};

template <bool inward, class T, int... n>
ITIR_INLINE void copy_transposed(const Plane from, const Plane to, Range columns, Range levels, bool streams, Sequence<n...> all) {
    // The squares that it takes to fill a line of the argument.
    constexpr int W = sizeof...(n), parts = sizeof(T) * W == 32 ? 2 : 1;
    const Range known_columns = meet(columns, from.columns), known_levels = meet(levels, from.levels);
    const Index first_level = round_down_to(levels.start, W);
    const auto source = [&](Index level, Index column) { return from.origin + Address(inward ? level : column) * from.stride + (inward ? column : level) * sizeof(T); };
    const auto target = [&](Index level, Index column) { return to.origin + Address(inward ? column : level) * to.stride + (inward ? level : column) * sizeof(T); };
    for (Index level = first_level; level < levels.stop; level += W) {
        const LaneSet read_levels = within<W>(known_levels, level), written_levels = within<W>(levels, level);
        // After the last levels come the first ones of the next block.
        const bool last = level + W >= levels.stop;
        const Address ahead = Address(last ? first_level - level : W) * (inward ? from : to).stride + (last ? columns.stop - columns.start : 0) * sizeof(T);
        for (Index first = round_down_to(columns.start, parts * W); first < columns.stop; first += parts * W) {
            if (!streams) (prefetch_far((inward ? source(level + n, first) : target(level + n, first)) + ahead), ...);
            if (read_levels == (1u << W) - 1 && known_columns.start <= first && first + parts * W <= known_columns.stop) {
                Vec<T, W> left[] = {load_unmasked<T, W>(source(level, first) + n * from.stride)...};
                Vec<T, W> right[] = {load_unmasked<T, W>(source(level, first + (parts - 1) * W) + n * from.stride)...};
                transpose(left, all);
                transpose(right, all);
                const auto put = [&](int row) __attribute__((always_inline)) {
                    store_through(streams, target(level, first) + row * to.stride, left[row]);
                    if (parts == 2) store_through(false, target(level, first + W) + row * to.stride, right[row]);
                };
                (put(n), ...);
                continue;
            }
            for (Index column = first; column < first + parts * W; column += W) {
                const LaneSet read_columns = within<W>(known_columns, column), written_columns = within<W>(columns, column);
                const LaneSet rows_in = inward ? read_levels : read_columns, lanes_in = inward ? read_columns : read_levels;
                const LaneSet rows_out = inward ? written_columns : written_levels, lanes_out = inward ? written_levels : written_columns;
                Vec<T, W> rows[] = {load<T, W>(source(level, column) + n * from.stride, mask_of<W>(rows_in >> n & 1 ? lanes_in : 0))...};
                transpose(rows, all);
                (store(target(level, column) + n * to.stride, rows[n], mask_of<W>(rows_out >> n & 1 ? lanes_out : 0)), ...);
            }
        }
    }
}

// Copies an argument whose columns are contiguous to a temporary whose levels are, with zeros
// where the argument ends; or the other way.
template <bool inward, class T> ITIR_OUTLINE void copy_transposed(const Plane& from, const Plane& to, Range columns, Range levels, bool streams) {
    // Streaming into many distant rows pays only where one store fills a line.
    streams &= !inward && sizeof(T) * square_size<T> == 64;
    copy_transposed<inward, T>(from, to, columns, levels, streams, Count<square_size<T>>{});
}
