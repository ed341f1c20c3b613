cudaError_t pool_of(int32_t ordinal, cudaMemPool_t& pool) {
    cudaMemPool_t* const shared = &itir_device_pools[uint8_t(ordinal)];
    pool = __atomic_load_n(shared, __ATOMIC_ACQUIRE);
    if (pool) return cudaSuccess;
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = ordinal;
    uint64_t everything = UINT64_MAX;
    cudaMemPool_t fresh;
    if (const cudaError_t error = cudaMemPoolCreate(&fresh, &properties)) return error;
    const cudaError_t error = cudaMemPoolSetAttribute(fresh, cudaMemPoolAttrReleaseThreshold, &everything);
    if (__atomic_compare_exchange_n(shared, &pool, fresh, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) pool = fresh;
    else cudaMemPoolDestroy(fresh);
    return error;
}

const Gpu cuda_runtime{
    [](int32_t error) {
        cudaGetLastError();  // Otherwise a later call would meet it again.
        return cudaGetErrorString(cudaError_t(error));
    },
    [](int32_t* ordinal) -> int32_t { return cudaGetDevice(ordinal); },
    [](int32_t ordinal, Address address, bool* answer) -> int32_t {
        cudaPointerAttributes place{};
        const cudaError_t error = cudaPointerGetAttributes(&place, reinterpret_cast<void*>(address));
        *answer = Address(place.devicePointer) == address && (place.type != cudaMemoryTypeDevice || place.device == ordinal);
        return error;
    },
    [](int32_t ordinal, Address* memory, size_t bytes, void* stream) -> int32_t {
        cudaMemPool_t pool;
        void* first = nullptr;
        cudaError_t error = pool_of(ordinal, pool);
        if (error == cudaSuccess) error = cudaMallocFromPoolAsync(&first, bytes, pool, cudaStream_t(stream));
        *memory = Address(first);
        return error;
    },
    [](Address memory, void* stream) -> int32_t { return cudaFreeAsync(reinterpret_cast<void*>(memory), cudaStream_t(stream)); },
    [](Address to, Address from, size_t bytes, void* stream) -> int32_t {
        return cudaMemcpyAsync(reinterpret_cast<void*>(to), reinterpret_cast<void*>(from), bytes, cudaMemcpyDefault, cudaStream_t(stream));
    },
    [](void* stream) -> int32_t { return cudaStreamSynchronize(cudaStream_t(stream)); },
    [](const void* kernel, const unsigned* sizes, void* parameters, void* stream) -> int32_t {
        return cudaLaunchKernel(kernel, dim3(sizes[0], sizes[1], sizes[2]), dim3(sizes[3], sizes[4]), &parameters, 0, cudaStream_t(stream));
    },
};

int32_t enter(const itir_argument* arguments, Report& report, void* stream) {
    Call call{};
    Findings findings{};
    const Site site{&cuda_runtime, stream, kernels, kernels[kernel_count]};
    perform_on_gpu(call, Walk{{{site, &report, 0}, &findings}}, arguments, can_fault);
    findings.forget();
    return report.status;
}
