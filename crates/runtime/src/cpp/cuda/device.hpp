// One call's use of the current device. After an error of CUDA's, all further steps do nothing.

// The least range that holds some others.
template <class... Others> Range hull(Others... ranges) {
    Range all{0, 0};
    for (const Range range : std::initializer_list<Range>{ranges...}) {
        if (!is_empty(range)) all = is_empty(all) ? range : Range{least(all.start, range.start), greatest(all.stop, range.stop)};
    }
    return all;
}

struct Device {
    cudaStream_t stream;
    Report* report;
    int ordinal;

    bool succeeds(cudaError_t error, const char* step) {
        if (error == cudaSuccess) return report->status == 0;
        cudaGetLastError();  // Otherwise a later call would meet it again.
        return report->fail(error == cudaErrorMemoryAllocation ? 408 : 409, "CUDA could not %s: %s", step, cudaGetErrorString(error));
    }

    // Checks that kernels can reach all arguments.
    bool open(Arrays arrays) {
        if (!succeeds(cudaGetDevice(&ordinal), "find a GPU")) return false;
        for (int n = 0; n < arrays.count; ++n) {
            const Description& description = arrays.description[n];
            const Range bytes = description.is_argument() ? footprint(arrays[n], description) : Range{0, 0};
            if (is_empty(bytes)) continue;
            cudaPointerAttributes place;
            if (!succeeds(cudaPointerGetAttributes(&place, reinterpret_cast<void*>(bytes.start)), "locate an array")) return false;
            if (Address(place.devicePointer) != Address(bytes.start) || (place.type == cudaMemoryTypeDevice && place.device != ordinal)) {
                return report->about(description).fail(407, "`%s` is not in the memory of the current GPU, number %d", description.name, ordinal);
            }
        }
        return true;
    }

    // Memory that is in the stream's order until `release`. The pool never shrinks, since fresh
    // memory costs more than most kernels.
    void* allocate(size_t bytes) {
        cudaMemPool_t* const shared = &itir_device_pools[uint8_t(ordinal)];
        cudaMemPool_t pool = __atomic_load_n(shared, __ATOMIC_ACQUIRE);
        if (!pool) {
            cudaMemPoolProps properties{};
            properties.allocType = cudaMemAllocationTypePinned;
            properties.location.type = cudaMemLocationTypeDevice;
            properties.location.id = ordinal;
            uint64_t everything = UINT64_MAX;
            cudaMemPool_t fresh;
            if (!succeeds(cudaMemPoolCreate(&fresh, &properties), "make a memory pool")) return nullptr;
            succeeds(cudaMemPoolSetAttribute(fresh, cudaMemPoolAttrReleaseThreshold, &everything), "set up a memory pool");
            if (__atomic_compare_exchange_n(shared, &pool, fresh, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) pool = fresh;
            else cudaMemPoolDestroy(fresh);
        }
        void* memory = nullptr;
        succeeds(cudaMallocFromPoolAsync(&memory, bytes, pool, stream), "allocate temporaries");
        return memory;
    }

    void release(void* memory) {
        if (memory) succeeds(cudaFreeAsync(memory, stream), "free temporaries");
    }

    bool upload(void* to, const void* from, size_t bytes) {
        return report->status == 0 && succeeds(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, stream), "copy to the GPU");
    }

    // Waits for the stream.
    bool download(void* to, const void* from, size_t bytes) {
        return report->status == 0 && succeeds(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, stream), "copy from the GPU") &&
               succeeds(cudaStreamSynchronize(stream), "finish the stream's work");
    }

    // Blocks start at multiples of their length, where arrays are aligned. A grid has at most
    // 65,535 of them along y and z, so more points take more launches.
    template <class Operands> void launch(void (*kernel)(Corner, Operands), Operands& operands, Tiling levels, Tiling x, Tiling y) {
        constexpr Index most = 65535;
        Corner corner{levels.range.start, 0, 0};
        void* parameters[] = {&corner, &operands};
        for (corner.y = round_down_to(y.range.start, y.length); corner.y < y.range.stop; corner.y += most * y.length) {
            for (corner.x = round_down_to(x.range.start, x.length); corner.x < x.range.stop && report->status == 0; corner.x += most * x.length) {
                const dim3 grid(greatest(levels.blocks_from(corner.level), 1), least(x.blocks_from(corner.x), most), least(y.blocks_from(corner.y), most));
                succeeds(cudaLaunchKernel(kernel, grid, dim3(x.length, y.length), parameters, 0, stream), "launch a kernel");
            }
        }
    }

    bool has_failed() { return report->status != 0; }

    // The test of a `while` statement, on a copy of its flags.
    bool any_true(const Array& flags, const Description& description) {
        const Range bytes = footprint(flags, description);
        if (is_empty(bytes)) return false;
        char* const copy = new char[bytes.stop - bytes.start];
        const bool found = download(copy, reinterpret_cast<void*>(bytes.start), bytes.stop - bytes.start) &&
                           has_true(flags, description.rank, 0, flags.origin - bytes.start + Address(copy));
        delete[] copy;
        return found;
    }

    void give_up(Fault* fault, int32_t site) {
        int32_t known = 0;
        if (download(&known, fault, sizeof known) && known == 0) upload(fault, &site, sizeof site);
    }

    void require(Call& call, List<Need> needs, Range rows, List<Hop> hops) {
        check_needs(arrays_of(call), *report, needs, rows, hops);
    }

    // Without tables, the checks need nothing from the device. See `Tables`.
    bool answer() { return false; }
};
