#include <stddef.h>
#include <stdint.h>

#ifndef ITIR_ARGUMENT_DEFINED
#define ITIR_ARGUMENT_DEFINED

/* An axis holds the indices from `start` up to `stop`, `stride` elements apart. */
typedef struct itir_axis {
    int64_t start, stop, stride;
} itir_axis;

/* For an array, its element at the start of every axis, and its axes.
   For a scalar, its address and no axes. */
typedef struct itir_argument {
    void* data;
    const itir_axis* axes;
} itir_argument;

#endif
