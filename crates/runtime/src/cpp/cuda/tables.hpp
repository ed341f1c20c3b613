// The checks of neighbour tables, which lie on the device.
//
// To wait for the device only once for each step through tables, the checks run repeatedly. A
// round that meets an unknown range of neighbours notes the question and decides nothing; then one launch
// answers all questions.

// Some entries of a table, and the least and greatest of them.
struct Question {
    Address first;
    Index row_stride, slot_stride, rows, slots;
    bool wide, skip;
    int32_t low, high;
};

constexpr int survey_threads = 256, survey_blocks = 128;

__global__ __launch_bounds__(survey_threads) void survey(Question* questions) {
    Question* const shared = &questions[blockIdx.x];
    const Address first = shared->first;
    const Index row_stride = shared->row_stride, slot_stride = shared->slot_stride, rows = shared->rows, slots = shared->slots;
    const bool wide = shared->wide, skip = shared->skip;
    Index low = INT64_MAX, high = INT64_MIN;
    for (Index slot = 0; slot < slots; ++slot) {
        for (Index row = blockIdx.y * survey_threads + threadIdx.x; row < rows; row += gridDim.y * survey_threads) {
            const Address address = first + Address(row) * row_stride + Address(slot) * slot_stride;
            const Index entry = wide ? load_constant<int64_t>(address) : load_constant<int32_t>(address);
            if (!skip || entry != -1) low = least(low, entry), high = greatest(high, entry);
        }
    }
    if (low > high) return;
    atomicMin(&shared->low, int32_t(greatest(least(low, INT32_MAX), INT32_MIN)));
    atomicMax(&shared->high, int32_t(greatest(least(high, INT32_MAX), INT32_MIN)));
}

struct Tables : Device {
    std::vector<Question> questions;
    size_t answered;

    // The least range that holds the neighbours of some rows of a table, in some of its columns.
    template <class Entry> Range neighbour_range(const Array& table, Range rows, Range slots, bool skip) {
        rows = meet(rows, table.axes[0].range);
        if (is_empty(rows)) return {0, 0};
        const Question asked{table.origin + offset(table, 0, rows.start) + offset(table, 1, slots.start),
                             table.axes[0].stride, table.axes[1].stride, rows.stop - rows.start, slots.stop - slots.start,
                             sizeof(Entry) == 8, skip, INT32_MAX, INT32_MIN};
        for (const Question& known : questions) {
            if (__builtin_memcmp(&known, &asked, offsetof(Question, skip) + sizeof skip) != 0) continue;
            return known.low > known.high ? Range{0, 0} : Range{known.low, Index(known.high) + 1};
        }
        questions.push_back(asked);
        return {0, 0};
    }

    // Answers the open questions, and returns whether the checks must run again.
    bool answer() {
        if (answered == questions.size()) return false;
        Question* const open = &questions[answered];
        const size_t count = questions.size() - answered, bytes = count * sizeof(Question);
        Index rows = 0;
        for (; answered < questions.size(); ++answered) rows = greatest(rows, questions[answered].rows);
        void* memory = allocate(bytes);
        void* parameters[] = {&memory};
        const dim3 grid(count, least((rows + survey_threads - 1) / survey_threads, survey_blocks));
        if (upload(memory, open, bytes) && succeeds(cudaLaunchKernel(survey, grid, dim3(survey_threads), parameters, 0, stream), "check the tables")) {
            download(open, memory, bytes);
        }
        release(memory);
        return report->status == 0;
    }

    // Where the range around all neighbours is not enough to tell, the host looks at a copy.
    void require(Call& call, List<Need> needs, Range rows, List<Hop> path) {
        if (answered < questions.size()) return;
        const Arrays arrays = arrays_of(call);
        const Hop* const hops = path.begin();
        const int depth = int(path.size());
        bool doubtful = false;
        for (const Need& need : needs) doubtful |= depth > 0 && !covers(arrays[need.array].axes[need.axis].range, hops[depth - 1].kept);
        if (!doubtful) return check_needs(arrays, *report, needs, rows, path);
        std::vector<Array> moved(arrays.array, arrays.array + arrays.count);
        std::vector<std::vector<char>> copies(depth);
        for (int n = 0; n < depth; ++n) {
            const int table = hops[n].table;
            const Range bytes = footprint(arrays[table], arrays.description[table]);
            if (is_empty(bytes)) continue;
            copies[n].resize(bytes.stop - bytes.start);
            download(copies[n].data(), reinterpret_cast<void*>(bytes.start), copies[n].size());
            moved[table].origin = arrays[table].origin - bytes.start + Address(copies[n].data());
        }
        check_needs({moved.data(), arrays.description, arrays.count}, *report, needs, rows, path);
    }
};
