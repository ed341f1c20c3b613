// The least range that holds the neighbours of some rows of a table, in some of its columns.
template <class Entry> ITIR_OUTLINE Range neighbour_range(const Array& table, Range rows, Range slots, bool skip) {
    rows = meet(rows, table.axes[0].range);
    if (is_empty(rows)) return {0, 0};
    // Rows that follow each other are one long run; otherwise each column is a run.
    Index runs = slots.stop - slots.start, length = rows.stop - rows.start, step = table.axes[0].stride;
    if (table.axes[1].stride == sizeof(Entry) && step == runs * table.axes[1].stride) {
        length *= runs;
        runs = 1;
        step = sizeof(Entry);
    }
    constexpr int W = vector_bytes / sizeof(Entry);
    const Entry missing = skip ? -1 : INT32_MAX;
    auto lows = splat<W>(Entry(INT32_MAX)), highs = splat<W>(Entry(INT32_MIN));
    for (Index run = 0; run < runs; ++run) {
        const Address first = table.origin + offset(table, 0, rows.start) + offset(table, 1, slots.start + run);
        for (Index n = 0; n < length; n += W) {
            const Mask<W> lanes = mask_of<W>(within<W>({0, length}, n));
            const auto entries = step == sizeof(Entry) && n + W <= length ? load_unmasked<Entry, W>(first + n * step)
                : load_lanes<Entry, W>(first + n * step, lanes_of(lanes), Steps{0, step});
            const Mask<W> present = lanes & (compare<not_equal>(entries, splat<W>(missing)) | splat<W>(!skip));
            lows = select(present, entries < lows ? entries : lows, lows);
            highs = select(present, entries > highs ? entries : highs, highs);
        }
    }
    Index low = INT32_MAX, high = INT32_MIN;
    for (int lane = 0; lane < W; ++lane) low = least(low, lows[lane]), high = greatest(high, highs[lane]);
    return low > high ? Range{0, 0} : Range{greatest(low, INT32_MIN), least(high, INT32_MAX) + 1};
}
