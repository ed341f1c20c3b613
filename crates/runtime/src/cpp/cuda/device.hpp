// One call's use of the current device. After an error of CUDA's, all further steps do nothing.

// What a call needs of CUDA: from its runtime in an emitted file, and from its driver in our process.
// Each function returns zero, or an error.
struct Gpu {
    const char* (*describe)(int32_t error);
    int32_t (*current)(int32_t* ordinal);
    // Whether the kernels of a device can use an address as it is.
    int32_t (*reaches)(int32_t ordinal, Address address, bool* answer);
    // The memory is in the stream's order until `release`. It comes from a pool that never shrinks,
    // since fresh memory costs more than most kernels.
    int32_t (*allocate)(int32_t ordinal, Address* memory, size_t bytes, void* stream);
    int32_t (*release)(Address memory, void* stream);
    int32_t (*copy)(Address to, Address from, size_t bytes, void* stream);
    int32_t (*wait)(void* stream);
    // `sizes` has the three of the grid, and two of a block.
    int32_t (*launch)(const void* kernel, const unsigned* sizes, void* parameters, void* stream);
};

// Where a call runs.
struct Site {
    const Gpu* gpu;
    void* stream;
    const void* const* kernels;
    const void* survey;
};

// A kernel's `Parameters`, as the host fills them in.
struct Staged {
    Corner corner;
    Address words[most_operand_bytes / sizeof(Address)];
};

// The least range that holds some others.
template <class... Others> Range hull(Others... ranges) {
    Range all{0, 0};
    for (const Range range : std::initializer_list<Range>{ranges...}) {
        if (!is_empty(range)) all = is_empty(all) ? range : Range{least(all.start, range.start), greatest(all.stop, range.stop)};
    }
    return all;
}

struct Device {
    Site site;
    Report* report;
    int32_t ordinal;

    bool succeeds(int32_t error, const char* step) {
        constexpr int32_t out_of_memory = 2;
        if (error == 0) return report->status == 0;
        return report->fail(error == out_of_memory ? 408 : 409, "CUDA could not %s: %s", step, site.gpu->describe(error));
    }

    void lacks_memory() { report->fail(408, "the host has no memory to check the arguments"); }

    // Checks that kernels can reach all arguments.
    bool open(Arrays arrays) {
        if (!succeeds(site.gpu->current(&ordinal), "find a GPU")) return false;
        for (int n = 0; n < arrays.count; ++n) {
            const Description& description = arrays.description[n];
            const Range bytes = description.is_argument() ? footprint(arrays[n], description) : Range{0, 0};
            bool is_reached = is_empty(bytes);
            if (!is_reached && !succeeds(site.gpu->reaches(ordinal, bytes.start, &is_reached), "locate an array")) return false;
            if (!is_reached) return report->about(description).fail(407, "`%s` is not in the memory of the current GPU, number %d", description.name, ordinal);
        }
        return true;
    }

    Address allocate(size_t bytes) {
        Address memory = 0;
        if (report->status == 0) succeeds(site.gpu->allocate(ordinal, &memory, bytes, site.stream), "allocate temporaries");
        return memory;
    }

    void release(Address memory) {
        if (memory) succeeds(site.gpu->release(memory, site.stream), "free temporaries");
    }

    bool wait() { return report->status == 0 && succeeds(site.gpu->wait(site.stream), "finish the stream's work"); }

    // The host's bytes must stay until the next wait.
    bool upload(Address to, const void* from, size_t bytes) {
        return report->status == 0 && succeeds(site.gpu->copy(to, Address(from), bytes, site.stream), "copy to the GPU");
    }

    // Waits for the stream.
    bool download(void* to, Address from, size_t bytes) {
        return report->status == 0 && succeeds(site.gpu->copy(Address(to), from, bytes, site.stream), "copy from the GPU") && wait();
    }

    // Calls `use` with the origin of a copy of an array on the host.
    template <class Use> void with_copy(const Array& array, const Description& description, Use use) {
        const Range bytes = footprint(array, description);
        if (is_empty(bytes)) return use(array.origin);
        void* const copy = __builtin_malloc(bytes.stop - bytes.start);
        if (!copy) return lacks_memory();
        if (download(copy, bytes.start, bytes.stop - bytes.start)) use(array.origin - bytes.start + Address(copy));
        __builtin_free(copy);
    }

    // Blocks start at multiples of their length, where arrays are aligned. A grid has at most
    // 65,535 of them along y and z, so more points take more launches.
    void launch(Index number, const void* operands, size_t bytes, Tiling levels, Tiling x, Tiling y) {
        constexpr Index most = 65535;
        Staged parameters;
        const Address elsewhere = bytes > most_operand_bytes ? allocate(bytes) : 0;
        if (bytes > most_operand_bytes) upload(parameters.words[0] = elsewhere, operands, bytes), wait();
        else __builtin_memcpy(parameters.words, operands, bytes);
        Corner& corner = parameters.corner;
        corner.level = levels.range.start;
        for (corner.y = round_down_to(y.range.start, y.length); corner.y < y.range.stop; corner.y += most * y.length) {
            for (corner.x = round_down_to(x.range.start, x.length); corner.x < x.range.stop && report->status == 0; corner.x += most * x.length) {
                const unsigned sizes[] = {unsigned(greatest(levels.blocks_from(corner.level), 1)), unsigned(least(x.blocks_from(corner.x), most)),
                                          unsigned(least(y.blocks_from(corner.y), most)), unsigned(x.length), unsigned(y.length)};
                succeeds(site.gpu->launch(site.kernels[number], sizes, &parameters, site.stream), "launch a kernel");
            }
        }
        release(elsewhere);
    }

    bool has_failed() { return report->status != 0; }

    // The test of a `while` statement.
    bool any_true(const Array& flags, const Description& description) {
        bool found = false;
        with_copy(flags, description, [&](Address origin) { found = has_true(flags, description.rank, 0, origin); });
        return found;
    }

    void give_up(Fault* fault, int32_t number) {
        int32_t known = 0;
        if (download(&known, Address(fault), sizeof known) && known == 0) upload(Address(fault), &number, sizeof number), wait();
    }
};
