// Strided arrays.

// Some values that outlive it, such as a list in braces that is passed to a function.
template <class T> class List {
  public:
    List(std::initializer_list<T> all) { first = all.begin(), last = all.end(); }

    static List at(Address address, Index count) {
        List list{};
        list.first = reinterpret_cast<const T*>(address), list.last = list.first + count;
        return list;
    }

    const T* begin() const { return first; }
    const T* end() const { return last; }
    Index size() const { return last - first; }

  private:
    const T *first, *last;
};

struct Axis {
    Range range;
    // In bytes.
    Index stride;
};

struct Array {
    // Where the element at index zero of every axis is, or would be.
    Address origin;
    // Whether it is too large to stay in cache, and each row's index zero starts a cache line.
    bool streams;
    Axis axes[max_rank];
};

// A range, and how much of it one block takes.
struct Tiling {
    Range range;
    Index length;

    Index blocks_from(Index start) const { return (range.stop - start + length - 1) / length; }
};

// What an index along an axis adds to an address.
ITIR_INLINE Address offset(const Array& array, int axis, Index index) { return Address(index) * Address(array.axes[axis].stride); }

// Whether that fits 32 bits for all indices of the array.
ITIR_INLINE bool has_short_offsets(const Array& array, int axis) {
    const auto fits = [&](Index index) { return holds({INT32_MIN, INT32_MAX}, Index(offset(array, axis, index))); };
    return fits(array.axes[axis].range.start) && fits(array.axes[axis].range.stop);
}

// Whether the host wants the call to end early. Any thread may ask.
struct Interrupt {
    bool (*ask_host)();
    bool is_set;

    bool was_seen() const { return __atomic_load_n(&is_set, __ATOMIC_RELAXED); }

    __attribute__((noinline)) bool poll() {
        if (ask_host()) __atomic_store_n(&is_set, true, __ATOMIC_RELAXED);
        return was_seen();
    }
};

inline bool should_stop(Interrupt& interrupt, Index steps) { return (steps & 255) == 255 && interrupt.poll(); }
