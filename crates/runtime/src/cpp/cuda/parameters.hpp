// What the host hands to a kernel.

// The first level and point of a launch. Blocks count strips of levels along x, so that those
// which share table entries and coefficients run together; then points along y and z.
struct Corner {
    Index level, x, y;
};

// Before CUDA 12.1 a kernel's parameters have at most 4,096 bytes. Larger operands lie in memory.
constexpr size_t most_operand_bytes = 4096 - sizeof(Corner);

// Some entries of a table, and the least and greatest of them.
struct Question {
    Address first;
    Index row_stride, slot_stride, rows, slots;
    bool wide, skip;
    int32_t low, high;
};

constexpr int survey_threads = 256, survey_blocks = 128;
