// Where temporaries lie in a call's memory.

// More than can be allocated, and safe to add up.
constexpr Index too_many_bytes = Index(1) << 46;

// Lays a temporary out at `memory`, with its last axis contiguous and aligned. Returns its bytes.
ITIR_OUTLINE Index lay_out(Array& array, const Description& description, Address memory, bool live, List<Range> ranges) {
    Index bytes = description.element_bytes;
    array.origin = memory;
    for (int axis = description.rank - 1; axis >= 0; --axis) {
        const Range range = live && !is_empty(ranges.begin()[axis]) ? ranges.begin()[axis] : Range{0, 0};
        if (range.start < INT32_MIN || range.stop > INT32_MAX) return too_many_bytes;
        const bool last = axis == description.rank - 1;
        const Index line = last ? 64 >> __builtin_ctz(description.element_bytes) : 1;
        const Index first = round_down_to(range.start, line);
        array.axes[axis].range = range;
        array.axes[axis].stride = bytes;
        array.origin -= offset(array, axis, first);
        if (__builtin_mul_overflow(bytes, round_down_to(range.stop + line - 1, line) - first, &bytes) || bytes > too_many_bytes) {
            return too_many_bytes;
        }
        // Rows a large power of two apart would compete for a few sets of the cache.
        if (last && bytes % 1024 == 0) bytes += 64;
    }
    return bytes;
}

// Memory that temporaries take turns in.
struct Slot {
    Index bytes;
    Address address;
};

struct Slots {
    Slot* slot;
    int count;
};

// The tables of a call, which `parts_of` finds.
struct Parts {
    Arrays arrays;
    Slots fields, buffers;
    const FaultSite* fault_sites;
    size_t call_bytes;
};

// Puts slots one after the other from `address` on, and returns where they end.
ITIR_COLD Address arrange(Slots slots, Address address) {
    for (int n = 0; n < slots.count; ++n) {
        slots.slot[n].address = address;
        address += round_down_to(slots.slot[n].bytes + 63, 64) + 192;
    }
    return address;
}
