// Memory for temporaries.

// One call's memory. It comes from the call before if that is large enough, since fresh pages
// cost more than most kernels.
class Scratch {
  public:
    Scratch(Address bytes, size_t** spare) : spare(spare) {
        if (bytes == 0) return;
        block = __atomic_exchange_n(spare, nullptr, __ATOMIC_ACQ_REL);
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
        if (block) __builtin_free(__atomic_exchange_n(spare, block, __ATOMIC_ACQ_REL));
    }

    Address address() const { return block ? Address(block) + 64 : 0; }

  private:
    static constexpr Address huge_page = 2 << 20;
    size_t** spare;
    // Its first word is the size of what follows the first line.
    size_t* block = nullptr;
};
