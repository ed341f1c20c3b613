// Memory for temporaries.

// More than can be allocated, and safe to add up.
constexpr Index too_many_bytes = Index(1) << 46;

struct Ranges {
    Range along[max_rank];
};

// Lays a temporary out at `memory`, with its last axis contiguous and aligned. Returns its bytes.
ITIR_OUTLINE Index lay_out(Array& array, const Description& description, Address memory, bool live, const Ranges& ranges) {
    Index bytes = description.element_bytes;
    array.origin = memory;
    for (int axis = description.rank - 1; axis >= 0; --axis) {
        const Range range = live && !is_empty(ranges.along[axis]) ? ranges.along[axis] : Range{0, 0};
        if (range.start < INT32_MIN || range.stop > INT32_MAX) return too_many_bytes;
        const bool last = axis == description.rank - 1;
        const Index line = last ? 64 >> __builtin_ctz(description.element_bytes) : 1;
        const Index first = round_down_to(range.start, line);
        array.range[axis] = range;
        array.stride[axis] = bytes;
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

ITIR_INLINE void reserve(Slot& slot, Index bytes) { slot.bytes = greatest(slot.bytes, bytes); }

// Puts slots one after the other from `address` on, and returns where they end.
ITIR_COLD Address arrange(Slot* slots, int count, Address address) {
    for (int n = 0; n < count; ++n) {
        slots[n].address = address;
        address += round_down_to(slots[n].bytes + 63, 64) + 192;
    }
    return address;
}

// One call's memory. It comes from the call before if that is large enough, since fresh pages
// cost more than most kernels.
class Scratch {
  public:
    explicit Scratch(Address bytes) {
        if (bytes == 0) return;
        block = __atomic_exchange_n(&itir_spare_scratch, nullptr, __ATOMIC_ACQ_REL);
        if (block && *block >= bytes) return;
        __builtin_free(block);
        const Address page = bytes < huge_page ? 4096 : huge_page, whole = (bytes + 64 + page - 1) / page * page;
        block = bytes < Address(too_many_bytes) ? static_cast<size_t*>(aligned_alloc(page, whole)) : nullptr;
        if (!block) return;
#ifdef MADV_HUGEPAGE
        if (page == huge_page) madvise(block, whole, MADV_HUGEPAGE);
#endif
        *block = whole - 64;
    }

    ~Scratch() {
        if (block) __builtin_free(__atomic_exchange_n(&itir_spare_scratch, block, __ATOMIC_ACQ_REL));
    }

    Address address() const { return block ? Address(block) + 64 : 0; }

  private:
    static constexpr Address huge_page = 2 << 20;
    // Its first word is the size of what follows the first line.
    size_t* block = nullptr;
};

// The blocks that cover a range. They start at multiples of `length`, whatever the thread count.
template <Index length> struct Blocks {
    Range whole;

    Index first() const { return round_down_to(whole.start, length); }
    Index count() const { return is_empty(whole) ? 0 : (whole.stop - first() + length - 1) / length; }
    Range operator[](Index n) const { return {first() + n * length, first() + (n + 1) * length}; }
};
