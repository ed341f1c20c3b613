// As much of CUDA as generated code uses, for running it on the host. See emulator.cpp.

#pragma once

#include <stddef.h>
#include <stdint.h>

#define __host__
#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(threads)
#define __builtin_assume(fact) (void)(fact)

enum cudaError_t { cudaSuccess = 0, cudaErrorMemoryAllocation = 2, cudaErrorInvalidConfiguration = 9, cudaErrorNoDevice = 100, cudaErrorInvalidContext = 201, cudaErrorNotFound = 500 };
enum cudaMemcpyKind { cudaMemcpyDefault = 4 };
enum cudaMemoryType { cudaMemoryTypeUnregistered, cudaMemoryTypeDevice, cudaMemoryTypeManaged };
enum { cudaMemAllocationTypePinned = 1, cudaMemLocationTypeDevice = 1, cudaMemPoolAttrReleaseThreshold = 4 };

using cudaStream_t = struct CUstream_st*;
using cudaMemPool_t = struct CUmemPoolHandle_st*;

struct cudaMemPoolProps {
    int allocType;
    struct {
        int type, id;
    } location;
};

struct cudaPointerAttributes {
    cudaMemoryType type;
    int device;
    void* devicePointer;
};

struct dim3 {
    unsigned x, y, z;
    dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};

extern dim3 gridDim, blockIdx, threadIdx;

extern "C" {

const char* cudaGetErrorString(cudaError_t error);
cudaError_t cudaGetLastError();
cudaError_t cudaGetDevice(int* device);
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer);
cudaError_t cudaMalloc(void** memory, size_t bytes);
cudaError_t cudaMallocManaged(void** memory, size_t bytes);
cudaError_t cudaFree(void* memory);
cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties);
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, int attribute, void* value);
cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool);
cudaError_t cudaMallocFromPoolAsync(void** memory, size_t bytes, cudaMemPool_t pool, cudaStream_t stream);
cudaError_t cudaFreeAsync(void* memory, cudaStream_t stream);
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** parameters, size_t, cudaStream_t stream);

// Stops the process unless these bytes are aligned and on the device. Returns them as they were
// when the kernel started.
const void* emulator_access(const void* pointer, size_t bytes);

// The device has the host's maths. <math.h> would take longer to read than a kernel.
#define UNARY(name) double name(double) noexcept; float name##f(float) noexcept;
#define BINARY(name) double name(double, double) noexcept; float name##f(float, float) noexcept;
UNARY(sin) UNARY(cos) UNARY(tan) UNARY(asin) UNARY(acos) UNARY(atan) UNARY(sinh) UNARY(cosh) UNARY(tanh)
UNARY(asinh) UNARY(acosh) UNARY(atanh) UNARY(sqrt) UNARY(cbrt) UNARY(exp) UNARY(log) UNARY(log10) UNARY(erf)
UNARY(erfc) UNARY(tgamma) UNARY(floor) UNARY(ceil) UNARY(trunc) UNARY(round) UNARY(nearbyint) UNARY(fabs)
BINARY(pow) BINARY(fmod) BINARY(copysign)
#undef UNARY
#undef BINARY
}

template <class T> bool __isGlobal(const T* pointer) { return emulator_access(pointer, sizeof(T)); }
template <class T> T __ldg(const T* pointer) { return *static_cast<const T*>(emulator_access(pointer, sizeof(T))); }

inline int atomicCAS(int* word, int expected, int value) { return __isGlobal(word) ? __sync_val_compare_and_swap(word, expected, value) : 0; }
inline void atomicMin(int* word, int value) { atomicCAS(word, *word, value < *word ? value : *word); }
inline void atomicMax(int* word, int value) { atomicCAS(word, *word, value > *word ? value : *word); }
