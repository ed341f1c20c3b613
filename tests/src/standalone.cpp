// Calls one kernel on memory from standard input, and writes the memory back, then the status and
// the message. Each block has exactly its arrays' size, so that AddressSanitizer sees any access
// outside. The kernel's source comes before this, and ENTRY is its name.

#include <cstdio>
#include <cstdlib>

static int64_t read_word() {
  int64_t word;
  if (std::fread(&word, sizeof word, 1, stdin) != 1) std::abort();
  return word;
}

template <typename T> static T* allocate(int64_t count) {
  return static_cast<T*>(std::malloc(sizeof(T) * count));
}

// Still reachable at exit, so that only the kernel's leaks are reported.
char** blocks;
int64_t* sizes;
itir_argument* arguments;

int main() {
  const int64_t block_count = read_word();
  blocks = allocate<char*>(block_count);
  sizes = allocate<int64_t>(block_count);
  for (int64_t b = 0; b < block_count; ++b) {
    blocks[b] = allocate<char>(sizes[b] = read_word());
    if (sizes[b] && std::fread(blocks[b], sizes[b], 1, stdin) != 1) std::abort();
  }
  const int64_t argument_count = read_word();
  arguments = allocate<itir_argument>(argument_count);
  for (int64_t a = 0; a < argument_count; ++a) {
    char* block = blocks[read_word()];
    char* first = block + read_word();
    const int64_t rank = read_word();
    itir_axis* axes = allocate<itir_axis>(rank);
    for (int64_t r = 0; r < rank; ++r) axes[r] = {read_word(), read_word(), read_word()};
    arguments[a] = {first, axes};
  }
  char message[512] = "";
  const int32_t status = ENTRY(arguments, message, sizeof message);
  for (int64_t b = 0; b < block_count; ++b) std::fwrite(blocks[b], 1, sizes[b], stdout);
  std::printf("%d %s", status, message);
}
