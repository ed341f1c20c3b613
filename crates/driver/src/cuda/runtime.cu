// The functions of CUDA's runtime that the driver calls itself.

#include <cuda_runtime.h>

namespace {

const char* describe(int error) { return cudaGetErrorString(cudaError_t(error)); }

// It makes no context, so a process that only compiles takes none of the GPU's memory.
int capability(int* number) {
    int device = 0, major = 0, minor = 0;
    cudaError_t error = cudaGetDevice(&device);
    if (error == cudaSuccess) error = cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device);
    if (error == cudaSuccess) error = cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device);
    *number = 10 * major + minor;
    return error;
}

int allocate(void** memory, size_t bytes) { return cudaMalloc(memory, bytes); }

int release(void* memory) { return cudaFree(memory); }

int copy(void* to, const void* from, size_t bytes, cudaStream_t stream) {
    const cudaError_t error = cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream);
    return error == cudaSuccess ? cudaStreamSynchronize(stream) : error;
}

}  // namespace

struct Runtime {
    const char* (*describe)(int);
    int (*capability)(int*);
    int (*allocate)(void**, size_t);
    int (*release)(void*);
    int (*copy)(void*, const void*, size_t, cudaStream_t);
};

extern "C" const Runtime cuda_runtime{describe, capability, allocate, release, copy};
