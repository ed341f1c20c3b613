// Calls one kernel on memory from standard input, and writes the memory back, then the status and
// the message. The kernel's source comes before this, and ENTRY is its name.
//
// Each block has exactly its arrays' size, so that AddressSanitizer sees any access outside. It cannot
// see into the assembly for AVX2 and AVX-512, so without it each block touches a guard page, `before`
// or `after` it as the argument says.

#include <sys/mman.h>
#include <unistd.h>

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

static char* allocate_block(int64_t bytes, [[maybe_unused]] bool guard_is_after) {
#ifdef __SANITIZE_ADDRESS__
  return allocate<char>(bytes);
#else
  const int64_t page = sysconf(_SC_PAGESIZE), inner = (bytes + !bytes + page - 1) / page * page;
  void* const all = mmap(nullptr, inner + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  char* const start = static_cast<char*>(all) + page;
  if (all == MAP_FAILED || mprotect(start, inner, PROT_READ | PROT_WRITE) != 0) std::abort();
  return guard_is_after ? start + inner - bytes : start;
#endif
}

// Still reachable at exit, so that only the kernel's leaks are reported.
char** blocks;
int64_t* sizes;
itir_argument* arguments;

int main(int, char** words) {
  const int64_t block_count = read_word();
  blocks = allocate<char*>(block_count);
  sizes = allocate<int64_t>(block_count);
  for (int64_t b = 0; b < block_count; ++b) {
    blocks[b] = allocate_block(sizes[b] = read_word(), words[1][0] == 'a');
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
