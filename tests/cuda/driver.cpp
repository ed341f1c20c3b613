// As much of CUDA's driver as itir uses, on top of the emulator. All but a few functions need the
// calling thread to have a context.

#include "cuda_runtime.h"

#include <dlfcn.h>
#include <elf.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <string>

namespace {

thread_local void* context;

template <class Step> int in_context(Step step) { return context ? int(step()) : cudaErrorInvalidContext; }

}  // namespace

extern "C" {

int cuInit(unsigned) {
    int ordinal;
    return cudaGetDevice(&ordinal);
}

int cuGetErrorString(int error, const char** text) { return *text = cudaGetErrorString(cudaError_t(error)), 0; }
int cuDeviceGet(int* device, int ordinal) { return *device = ordinal, 0; }
int cuDeviceGetAttribute(int* value, int attribute, int) { return *value = attribute == 75 ? 9 : 0, 0; }
int cuDevicePrimaryCtxRetain(void** primary, int) { return *primary = &gridDim, 0; }
int cuCtxGetCurrent(void** current) { return *current = context, 0; }
int cuCtxSetCurrent(void* current) { return context = current, 0; }
int cuCtxGetDevice(int* device) { return in_context([&] { return cudaGetDevice(device); }); }

int cuModuleLoadData(void** module, const Elf64_Ehdr* image) {
    return in_context([&] {
        const ssize_t bytes = image->e_shoff + image->e_shnum * image->e_shentsize;
        std::string path = std::filesystem::temp_directory_path() / "cubin-XXXXXX";
        const int file = mkstemp(path.data());
        *module = write(file, image, bytes) == bytes ? dlopen(path.c_str(), RTLD_NOW) : nullptr;
        close(file), unlink(path.c_str());
        return *module ? cudaSuccess : cudaErrorNotFound;
    });
}

int cuModuleGetFunction(void** kernel, void* module, const char* name) { return (*kernel = dlsym(module, name)) ? cudaSuccess : cudaErrorNotFound; }

int cuLaunchKernel(void* kernel, unsigned x, unsigned y, unsigned z, unsigned width, unsigned height, unsigned depth, unsigned, cudaStream_t stream, void** parameters, void**) {
    return in_context([&] { return cudaLaunchKernel(kernel, {x, y, z}, {width, height, depth}, parameters, 0, stream); });
}

int cuPointerGetAttributes(unsigned count, int* attributes, void** values, void* pointer) {
    cudaPointerAttributes place;
    cudaPointerGetAttributes(&place, pointer);
    for (unsigned n = 0; n < count; ++n) {
        if (attributes[n] == 2) *static_cast<unsigned*>(values[n]) = place.devicePointer ? 2 : 0;
        else if (attributes[n] == 3) *static_cast<void**>(values[n]) = place.devicePointer;
        else if (attributes[n] == 8) *static_cast<unsigned*>(values[n]) = place.type == cudaMemoryTypeManaged;
        else if (attributes[n] == 9) *static_cast<int*>(values[n]) = place.device;
        else return cudaErrorNotFound;
    }
    return 0;
}

int cuMemAlloc_v2(void** memory, size_t bytes) { return in_context([&] { return cudaMalloc(memory, bytes); }); }
int cuMemFree_v2(void* memory) { return in_context([&] { return cudaFree(memory); }); }
int cuMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) { return cudaMemPoolCreate(pool, properties); }
int cuMemPoolSetAttribute(cudaMemPool_t pool, int attribute, void* value) { return cudaMemPoolSetAttribute(pool, attribute, value); }

int cuMemAllocFromPoolAsync(void** memory, size_t bytes, cudaMemPool_t pool, cudaStream_t stream) {
    return in_context([&] { return cudaMallocFromPoolAsync(memory, bytes, pool, stream); });
}

int cuMemFreeAsync(void* memory, cudaStream_t stream) { return in_context([&] { return cudaFreeAsync(memory, stream); }); }

int cuMemcpyAsync(void* to, const void* from, size_t bytes, cudaStream_t stream) {
    return in_context([&] { return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream); });
}

int cuStreamSynchronize(cudaStream_t stream) { return in_context([&] { return cudaStreamSynchronize(stream); }); }
}
