// The checks of neighbour tables, which lie on the device.
//
// To wait for the device only once for each step through tables, the checks run repeatedly. A
// round that meets an unknown range of neighbours notes the question and decides nothing; then one launch
// answers all questions. A host that knows its tables to be unchanged keeps the answers for later calls.

// A requirement that the ranges around all neighbours do not prove. Unused hops are zeros.
struct Doubt {
    Range rows, held;
    Hop hops[4];
};

template <class T> struct Growing {
    T* items;
    Index count;

    bool add(const T& item) {
        T* const larger = static_cast<T*>(__builtin_realloc(items, (count + 1) * sizeof(T)));
        if (larger) (items = larger)[count++] = item;
        return larger;
    }

    // The first whose leading bytes are those of `item`.
    const T* find(const T& item, size_t bytes = sizeof(T)) const {
        for (Index n = 0; n < count; ++n) {
            if (__builtin_memcmp(&items[n], &item, bytes) == 0) return &items[n];
        }
        return nullptr;
    }
};

// What is known of the tables of a call. It starts as zeros.
struct Findings {
    Growing<Question> questions;
    Index answered;
    Growing<Doubt> dispelled;

    void forget() { __builtin_free(questions.items), __builtin_free(dispelled.items), *this = {}; }
};

struct Tables : Device {
    Findings* findings;

    // The least range that holds the neighbours of some rows of a table, in some of its columns.
    template <class Entry> Range neighbour_range(const Array& table, Range rows, Range slots, bool skip) {
        rows = meet(rows, table.axes[0].range);
        if (is_empty(rows)) return {0, 0};
        const Question asked{table.origin + offset(table, 0, rows.start) + offset(table, 1, slots.start),
                             table.axes[0].stride, table.axes[1].stride, rows.stop - rows.start, slots.stop - slots.start,
                             sizeof(Entry) == 8, skip, INT32_MAX, INT32_MIN};
        if (const Question* known = findings->questions.find(asked, offsetof(Question, skip) + sizeof skip)) {
            return known->low > known->high ? Range{0, 0} : Range{known->low, Index(known->high) + 1};
        }
        if (!findings->questions.add(asked)) lacks_memory();
        return {0, 0};
    }

    // Answers the open questions, and returns whether the checks must run again.
    bool answer() {
        const Index count = findings->questions.count - findings->answered;
        if (count == 0) return false;
        Question* const open = findings->questions.items + findings->answered;
        Index rows = 0;
        for (Index n = 0; n < count; ++n) rows = greatest(rows, open[n].rows);
        const size_t bytes = count * sizeof(Question);
        Staged parameters{{}, {allocate(bytes)}};
        const unsigned sizes[] = {unsigned(count), unsigned(least((rows + survey_threads - 1) / survey_threads, survey_blocks)), 1, survey_threads, 1};
        if (upload(parameters.words[0], open, bytes) && succeeds(site.gpu->launch(site.survey, sizes, &parameters, site.stream), "check the tables")) {
            download(open, parameters.words[0], bytes);
        }
        release(parameters.words[0]);
        if (report->status != 0) findings->forget();
        findings->answered = findings->questions.count;
        return report->status == 0;
    }

    void require(Call& call, List<Need> needs, Range rows, List<Hop> path) {
        if (findings->answered < findings->questions.count) return;
        const Arrays arrays = arrays_of(call);
        if (path.size() == 0) return check_needs(arrays, *report, needs, rows, path);
        Doubt doubt{rows, {}, {}};
        const bool is_short = path.size() * sizeof(Hop) <= sizeof doubt.hops;
        if (is_short) __builtin_memcpy(doubt.hops, path.begin(), path.size() * sizeof(Hop));
        for (const Need& need : needs) {
            doubt.held = arrays[need.array].axes[need.axis].range;
            if (report->status != 0 || covers(doubt.held, path.end()[-1].kept) || findings->dispelled.find(doubt)) continue;
            inspect(arrays, need, rows, path, 0);
            if (report->status == 0 && is_short) findings->dispelled.add(doubt);
        }
    }

    // Checks a need on the host, with copies of the tables from this step of the path on.
    void inspect(Arrays arrays, Need need, Range rows, List<Hop> path, Index step) {
        if (step == path.size()) return check_needs(arrays, *report, {need}, rows, path);
        const Index table = path.begin()[step].table;
        bool is_copied = false;
        for (Index earlier = 0; earlier < step; ++earlier) is_copied |= path.begin()[earlier].table == table;
        if (is_copied) return inspect(arrays, need, rows, path, step + 1);
        with_copy(arrays[table], arrays.description[table], [&](Address origin) {
            const Address on_device = arrays[table].origin;
            arrays[table].origin = origin;
            inspect(arrays, need, rows, path, step + 1);
            arrays[table].origin = on_device;
        });
    }
};

// A whole call: nothing is written until all checks have passed.
template <class Walk> int32_t perform_on_gpu(Call& call, Walk walk, const itir_argument* arguments, bool can_fault) {
    const Parts parts = parts_of(call);
    Report& report = *walk.report;
    if (bind(parts.arrays, arguments, report) < 0 || !walk.open(parts.arrays)) return report.status;
    do {
        for (int n = 0; n < parts.fields.count; ++n) parts.fields.slot[n].bytes = 0;
        walk.check(call, arguments);
    } while (walk.answer());
    if (report.status != 0) return report.status;

    // The fault comes first, in a line of its own.
    const Address head = can_fault ? (sizeof(Fault) + 255) / 256 * 256 : 0, bytes = arrange(parts.fields, head);
    const Address scratch = bytes == 0 ? 0 : walk.allocate(bytes);
    arrange(parts.fields, scratch + head);
    Fault fault{};
    call.fault = reinterpret_cast<Fault*>(scratch);
    if (can_fault) walk.upload(scratch, &fault, sizeof fault);
    if (report.status == 0) walk.run(call);
    if (can_fault) walk.download(&fault, scratch, sizeof fault);
    walk.release(scratch);
    report_fault(call, report, fault);
    return report.status;
}
