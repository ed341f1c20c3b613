// Ranges and faults, which the threads of a GPU have too.

struct Range {
    Index start, stop;
};

ITIR_INLINE Index least(Index a, Index b) { return a < b ? a : b; }
ITIR_INLINE Index greatest(Index a, Index b) { return a > b ? a : b; }
ITIR_INLINE Index round_down_to(Index index, Index power_of_two) { return index & -power_of_two; }
ITIR_INLINE bool is_empty(Range range) { return range.stop <= range.start; }
ITIR_INLINE Range unreversed(Range range) { return {range.start, greatest(range.start, range.stop)}; }
ITIR_INLINE Range meet(Range a, Range b) { return unreversed({greatest(a.start, b.start), least(a.stop, b.stop)}); }
ITIR_INLINE Range moved(Range range, Index low, Index high) { return {range.start + low, range.stop + high}; }
ITIR_INLINE bool covers(Range a, Range b) { return is_empty(b) || (a.start <= b.start && b.stop <= a.stop); }
ITIR_INLINE bool holds(Range range, Index index) { return uint64_t(index - range.start) < uint64_t(range.stop - range.start); }

template <class T> ITIR_INLINE T& at(Address address) { return *reinterpret_cast<T*>(address); }

// The error that reached an output: which one, or zero, and then its details.
struct Fault {
    int32_t words[fault_words];
    bool is_locked = false;
};
