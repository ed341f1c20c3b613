// A GPU on the host, which is as unforgiving as CUDA allows one to be:
//
// - The threads of a launch run one by one, in shuffled order.
// - A stream does nothing until someone waits for that very stream. Even a copy reads the host's bytes only then.
// - The host cannot touch device memory, and a thread nothing else. New memory holds NaNs.
// - A load through the read-only cache misses the kernel's own stores.
// - A kernel gets 4,096 bytes of parameters.
//
// This file is CUDA's runtime, and driver.cpp its driver.

#include "cuda_runtime.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

dim3 gridDim, blockIdx, threadIdx;

// For tests: the launches, the waits for a stream, the bytes that threads have loaded or stored, and
// the bytes copied between host and device.
struct Counts {
    uint64_t launches, waits, accessed, copied;
} emulator_counts;

namespace {

constexpr size_t device_bytes = size_t(1) << 32;

struct Allocation {
    size_t bytes;
    cudaMemoryType type;
    // Its bytes when the running kernel started, once that has touched it.
    std::vector<char> before;
};

using Lock = std::lock_guard<std::recursive_mutex>;
std::recursive_mutex device;
std::map<char*, Allocation, std::greater<>> allocations;
std::map<cudaStream_t, std::vector<std::function<void()>>> streams;
std::mt19937 order;

[[noreturn]] void stop(const char* fault, const void* pointer) {
    std::fprintf(stderr, "emulated GPU: %s at %p\n", fault, pointer);
    std::abort();
}

std::pair<char* const, Allocation>* holder(const void* pointer, size_t bytes) {
    char* const first = static_cast<char*>(const_cast<void*>(pointer));
    const auto found = allocations.lower_bound(first);
    return found != allocations.end() && first + bytes <= found->first + found->second.bytes ? &*found : nullptr;
}

void expose(int protection) {
    for (auto& [first, allocation] : allocations) {
        if (allocation.type == cudaMemoryTypeDevice) mprotect(first, allocation.bytes, protection);
    }
}

cudaError_t allocate(void** memory, size_t bytes, cudaMemoryType type) {
    const Lock lock(device);
    if (bytes > device_bytes) return cudaErrorMemoryAllocation;
    void* const pages = mmap(nullptr, bytes + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return cudaErrorMemoryAllocation;
    *memory = std::memset(pages, 0xff, bytes);
    allocations[static_cast<char*>(pages)] = {bytes, type, {}};
    expose(PROT_NONE);
    return cudaSuccess;
}

void release(void* memory) {
    const auto found = allocations.find(static_cast<char*>(memory));
    if (found == allocations.end()) stop("a free of no allocation", memory);
    munmap(memory, found->second.bytes + 1);
    allocations.erase(found);
}

cudaError_t enqueue(cudaStream_t stream, std::function<void()> work) {
    const Lock lock(device);
    // Null and 1 both mean the legacy default stream.
    streams[stream ? stream : cudaStream_t(1)].push_back(std::move(work));
    return cudaSuccess;
}

dim3 position(size_t& number, dim3 size) {
    const auto digit = [&](unsigned base) { return unsigned(std::exchange(number, number / base) % base); };
    return {digit(size.x), digit(size.y), digit(size.z)};
}

}  // namespace

const char* cudaGetErrorString(cudaError_t error) {
    return error == cudaErrorNoDevice ? "no device" : error == cudaErrorMemoryAllocation ? "out of memory" : "invalid use";
}

cudaError_t cudaGetLastError() { return cudaSuccess; }

cudaError_t cudaGetDevice(int* ordinal) {
    const char* const visible = std::getenv("CUDA_VISIBLE_DEVICES");
    *ordinal = 0;
    return visible && !*visible ? cudaErrorNoDevice : cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
    const Lock lock(device);
    const auto found = holder(pointer, 1);
    *attributes = {found ? found->second.type : cudaMemoryTypeUnregistered, 0, found ? const_cast<void*>(pointer) : nullptr};
    return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, size_t bytes) { return allocate(memory, bytes, cudaMemoryTypeDevice); }
cudaError_t cudaMallocManaged(void** memory, size_t bytes) { return allocate(memory, bytes, cudaMemoryTypeManaged); }

cudaError_t cudaFree(void* memory) {
    const Lock lock(device);
    while (!streams.empty()) cudaStreamSynchronize(streams.begin()->first);
    release(memory);
    return cudaSuccess;
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps*) {
    *pool = cudaMemPool_t(1);
    return cudaSuccess;
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, int, void*) { return cudaSuccess; }
cudaError_t cudaMemPoolDestroy(cudaMemPool_t) { return cudaSuccess; }
cudaError_t cudaMallocFromPoolAsync(void** memory, size_t bytes, cudaMemPool_t, cudaStream_t) { return cudaMalloc(memory, bytes); }
cudaError_t cudaFreeAsync(void* memory, cudaStream_t stream) { return enqueue(stream, [=] { release(memory); }); }

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind, cudaStream_t stream) {
    const Lock lock(device);
    const bool up = holder(to, 1);
    emulator_counts.copied += bytes;
    if (!holder(up ? to : from, bytes)) stop("a copy outside device memory", up ? to : from);
    return enqueue(stream, [=] { std::memcpy(to, from, bytes); });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    const Lock lock(device);
    ++emulator_counts.waits;
    const auto queue = streams.extract(stream ? stream : cudaStream_t(1));
    if (queue.empty()) return cudaSuccess;
    expose(PROT_READ | PROT_WRITE);
    for (const auto& work : queue.mapped()) work();
    expose(PROT_NONE);
    return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** parameters, size_t, cudaStream_t stream) {
    // Each kernel takes one struct, which is passed in memory and may be shorter than this.
    struct Parameters {
        uint64_t words[4096 / 8];
    };
    const auto given = std::make_shared<Parameters>(*static_cast<Parameters*>(parameters[0]));
    ++emulator_counts.launches;
    const size_t threads = size_t(block.x) * block.y * block.z, count = threads * grid.x * grid.y * grid.z;
    if (count == 0 || threads > 1024 || grid.x > INT32_MAX || grid.y > 65535 || grid.z > 65535) return cudaErrorInvalidConfiguration;
    return enqueue(stream, [=] {
        std::vector<size_t> numbers(count);
        std::iota(numbers.begin(), numbers.end(), 0);
        std::shuffle(numbers.begin(), numbers.end(), order);
        gridDim = grid;
        for (size_t number : numbers) {
            threadIdx = position(number, block);
            blockIdx = position(number, grid);
            reinterpret_cast<void (*)(Parameters)>(kernel)(*given);
        }
        for (auto& [first, allocation] : allocations) allocation.before = {};
    });
}

const void* emulator_access(const void* pointer, size_t bytes) {
    const auto found = holder(pointer, bytes);
    if (!found || uintptr_t(pointer) % bytes != 0) stop("an access that is misaligned or outside device memory", pointer);
    emulator_counts.accessed += bytes;
    auto& [first, allocation] = *found;
    if (allocation.before.empty()) allocation.before.assign(first, first + allocation.bytes);
    return &allocation.before[static_cast<const char*>(pointer) - first];
}
