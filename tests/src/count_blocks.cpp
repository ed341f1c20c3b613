// Counts the basic blocks that run under `-fsanitize-coverage=trace-pc`, and ends the output with
// their number. It precedes `standalone.cpp`.

#include <cstdio>

static unsigned long long executed_blocks;

extern "C" __attribute__((no_sanitize_coverage)) void __sanitizer_cov_trace_pc() {
  __atomic_fetch_add(&executed_blocks, 1, __ATOMIC_RELAXED);
}

__attribute__((destructor)) static void print_executed_blocks() {
  std::printf("%llu", executed_blocks);
}
