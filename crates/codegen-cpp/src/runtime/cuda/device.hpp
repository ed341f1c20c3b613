// One call's use of the current device. After an error of CUDA's, all further steps do nothing.

Range join(Range a, Range b) {
    return is_empty(a) ? b : is_empty(b) ? a : Range{least(a.start, b.start), greatest(a.stop, b.stop)};
}

// A range, and how much of it one block takes.
struct Tiling {
    Range range;
    Index length;

    Index blocks_from(Index start) const { return (range.stop - start + length - 1) / length; }
};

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
            const Range bytes = description.argument < 0 ? Range{0, 0} : footprint(arrays.array[n], description);
            if (is_empty(bytes)) continue;
            cudaPointerAttributes place;
            if (!succeeds(cudaPointerGetAttributes(&place, reinterpret_cast<void*>(bytes.start)), "locate an array")) return false;
            if (Address(place.devicePointer) != Address(bytes.start) || (place.type == cudaMemoryTypeDevice && place.device != ordinal)) {
                return report->fail(407, "`%s` is not in the memory of the current GPU, number %d", description.name, ordinal);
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

    // Without tables, the checks need nothing from the device. See `Tables`.
    bool answer() { return false; }
};
