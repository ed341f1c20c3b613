#include <cuda_runtime.h>

#include <initializer_list>

#define ITIR_OUTLINE
#define ITIR_COLD
#define ITIR_NEST
#define ITIR_UNOPTIMISED

// Each device's pool of memory for temporaries, shared by all programs in the process.
__attribute__((visibility("default"))) inline cudaMemPool_t itir_device_pools[256] = {};
