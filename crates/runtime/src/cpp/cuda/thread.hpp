// What a thread does: find its place, load and store.

template <class Operands, bool = sizeof(Operands) <= most_operand_bytes> struct Parameters {
    Corner corner;
    Operands own;

    ITIR_DEVICE const Operands& operands() const { return own; }
};

template <class Operands> struct Parameters<Operands, false> {
    Corner corner;
    const Operands* __restrict__ elsewhere;

    ITIR_DEVICE const Operands& operands() const { return *elsewhere; }
};

ITIR_DEVICE Index point_x(Corner corner, int threads) { return corner.x + (blockIdx.y * threads + threadIdx.x); }
ITIR_DEVICE Index point_y(Corner corner, int threads) { return corner.y + (blockIdx.z * threads + threadIdx.y); }
ITIR_DEVICE bool is_first_strip() { return blockIdx.x == 0; }

ITIR_DEVICE Range own_strip(Corner corner, int levels) {
    const Index start = corner.level + Index(blockIdx.x) * levels;
    return {start, start + levels};
}

template <class T> ITIR_DEVICE T* global(Address address) {
    T* const pointer = reinterpret_cast<T*>(address);
    __builtin_assume(__isGlobal(pointer));
    return pointer;
}

template <class T> ITIR_DEVICE T load_one(Address address) { return *global<T>(address); }
template <class T> ITIR_DEVICE void store_one(Address address, T value) { *global<T>(address) = value; }

// From memory that the kernel does not write, so that the load may move ahead of stores.
template <class T> ITIR_DEVICE T load_constant(Address address) { return __ldg(reinterpret_cast<const T*>(address)); }

// Keeps the first error that any thread meets.
ITIR_DEVICE void note_fault(Fault* first, Fault fault) {
    if (fault.words[0] == 0 || atomicCAS(first->words, 0, fault.words[0]) != 0) return;
    for (int word = 1; word < fault_words; ++word) first->words[word] = fault.words[word];
}
