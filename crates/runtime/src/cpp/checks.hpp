// What is checked before anything is written.

enum class Memory { input, output, table, field, buffer };

// What the program knows about one of its arrays.
struct Description {
    const char* name;
    Memory memory;
    // Its place among the arguments, or its slot if it is a temporary.
    int place;
    int element_bytes, rank;
    // The axis that the loops take to be contiguous, or -1.
    int unit_axis;
    // The length of a table's rows.
    int neighbours;
    const char* axes[max_rank];

    bool is_argument() const { return memory <= Memory::table; }
};

// An error that only running can find: its number, and a format for the details of its `Fault`.
struct FaultSite {
    int32_t status;
    const char* format;
};

// The outcome of a call. Our own driver reads all of it, and points at the places in the source.
struct Report {
    char* message;
    size_t capacity;
    int32_t status = 0;
    // The number of the fault that it is about, or zero, and the arguments, or -1.
    int32_t fault = 0, arguments[2] = {-1, -1};
    // The axis along which a read leaves the last of those, or -1.
    int32_t axis = -1;
    // The first details of the fault, or whether that read lies beyond the end.
    int32_t details[16] = {};

    // Says which array the next `fail` is about.
    Report& about(const Description& array) {
        if (status == 0 && array.is_argument()) arguments[arguments[0] >= 0] = array.place;
        return *this;
    }

    __attribute__((cold)) bool fail(int32_t code, const char* format, ...) {
        __builtin_va_list details;
        __builtin_va_start(details, format);
        if (status == 0) __builtin_vsnprintf(message, message ? capacity : 0, format, details);
        __builtin_va_end(details);
        if (status == 0) status = code;
        return false;
    }
};

// The arrays of a call.
struct Arrays {
    Array* array;
    const Description* description;
    int count;
    // The bytes from one to the next.
    size_t spacing = sizeof(Array);

    Array& operator[](Index n) const { return at<Array>(Address(array) + n * spacing); }
};

// The addresses that an array spans.
ITIR_COLD Range footprint(const Array& array, const Description& description) {
    Address low = array.origin, high = array.origin + description.element_bytes;
    for (int axis = 0; axis < description.rank; ++axis) {
        if (is_empty(array.axes[axis].range)) return {0, 0};
        const Address first = offset(array, axis, array.axes[axis].range.start), last = offset(array, axis, array.axes[axis].range.stop - 1);
        low += array.axes[axis].stride < 0 ? last : first;
        high += array.axes[axis].stride < 0 ? first : last;
    }
    return {Index(low), Index(high)};
}

// Whether an array of bools has a true element, in the part that starts at `address` and spans
// the axes from `axis` on.
ITIR_OUTLINE bool has_true(const Array& flags, int rank, int axis, Address address) {
    if (axis >= least(rank, max_rank)) return at<bool>(address);
    for (Index index = flags.axes[axis].range.start; index < flags.axes[axis].range.stop; ++index) {
        if (has_true(flags, rank, axis + 1, address + offset(flags, axis, index))) return true;
    }
    return false;
}

// Takes the arrays from the arguments. Returns the most elements in one, or -1 for an error.
ITIR_COLD Index bind(Arrays arrays, const itir_argument* arguments, Report& report) {
    Index largest = 0;
    for (int n = 0; n < arrays.count; ++n) {
        const Description& description = arrays.description[n];
        if (!description.is_argument()) continue;
        const itir_argument& argument = arguments[description.place];
        Array& array = arrays[n];
        array.origin = Address(argument.data);
        uint64_t elements = 1;
        Address row_strides = 0;
        for (int axis = 0; axis < description.rank; ++axis) {
            const itir_axis& given = argument.axes[axis];
            if (given.start < INT32_MIN || given.stop > INT32_MAX || given.stop < given.start) {
                report.about(description).fail(400, "`%s` has the indices [%lld, %lld) along %s, which is no range of int32", description.name,
                            (long long)given.start, (long long)given.stop, description.axes[axis]);
                return -1;
            }
            if (axis == 1 && description.memory == Memory::table && (given.start != 0 || given.stop != description.neighbours)) {
                report.about(description).fail(400, "the rows of `%s` must have the indices [0, %d), but have [%lld, %lld)", description.name,
                            description.neighbours, (long long)given.start, (long long)given.stop);
            }
            const bool unit = axis == description.unit_axis;
            if (unit && given.stride != 1 && given.stop - given.start > 1 && argument.data) {
                report.about(description).fail(407, "`%s` must be contiguous along %s, but its stride there is %lld", description.name,
                            description.axes[axis], (long long)given.stride);
            }
            array.axes[axis].range = {given.start, given.stop};
            array.axes[axis].stride = Index(Address(unit ? 1 : given.stride) * description.element_bytes);
            array.origin -= offset(array, axis, given.start);
            row_strides |= unit ? 0 : Address(array.axes[axis].stride);
            elements *= uint64_t(given.stop - given.start);
        }
        array.streams = elements * description.element_bytes >= streaming_bytes && (array.origin | row_strides) % 64 == 0;
        largest = greatest(largest, Index(elements));
    }
    // Our own driver chose this kernel by comparing elements, so its arrays may interleave.
#ifndef ITIR_HOSTED
    for (int a = 0; a < arrays.count && disjoint; ++a) {
        if (arrays.description[a].memory != Memory::output) continue;
        const Range output = footprint(arrays[a], arrays.description[a]);
        for (int b = 0; b < arrays.count; ++b) {
            if (a == b || !arrays.description[b].is_argument()) continue;
            if (!is_empty(meet(output, footprint(arrays[b], arrays.description[b])))) {
                report.about(arrays.description[a]).about(arrays.description[b]).fail(407, "the output `%s` overlaps `%s`", arrays.description[a].name, arrays.description[b].name);
            }
        }
    }
#endif
    return report.status == 0 ? largest : -1;
}

// A step through the columns `slots` of a table. Of the neighbours, those in `kept` go on.
struct Hop {
    Index table, skip;
    uint64_t slots;
    Range kept;
};

// An axis that must hold a range.
struct Need {
    Index array, axis, write;
};

// Follows a row through tables, and reports where it leaves the axis.
ITIR_COLD bool follow(Arrays arrays, Need need, Index row, const Hop* hop, const Hop* end, Report& report) {
    const Array& table = arrays[hop->table];
    for (Index slot = 0; slot < table.axes[1].range.stop && holds(table.axes[0].range, row); ++slot) {
        if (!(hop->slots >> least(slot, 63) & 1)) continue;
        const Address address = table.origin + offset(table, 0, row) + offset(table, 1, slot);
        const Index entry = arrays.description[hop->table].element_bytes == 8 ? at<int64_t>(address) : at<int32_t>(address);
        if ((hop->skip && entry == -1) || !holds(hop->kept, least(greatest(entry, INT32_MIN), INT32_MAX))) continue;
        const Range range = arrays[need.array].axes[need.axis].range;
        if (hop + 1 != end) {
            if (!follow(arrays, need, entry, hop + 1, end, report)) return false;
        } else if (entry < range.start || entry >= range.stop) {
            const Description& field = arrays.description[need.array];
            report.axis = int32_t(need.axis);
            return report.about(arrays.description[hop->table]).about(field).fail(404, "neighbour %lld in row %lld of `%s` is %lld, but `%s` holds %s [%lld, %lld)", (long long)slot,
                               (long long)row, arrays.description[hop->table].name, (long long)entry, field.name,
                               field.axes[need.axis], (long long)range.start, (long long)range.stop);
        }
    }
    return true;
}

// Checks that some axes hold `rows`, or the points that some hops lead to from there.
ITIR_COLD void check_needs(Arrays arrays, Report& report, List<Need> needs, Range rows, List<Hop> path) {
    const Hop* const hops = path.begin();
    const Index depth = path.size();
    const Range wanted = depth == 0 ? rows : hops[depth - 1].kept;
    for (const Need* need = needs.begin(); need != needs.end() && report.status == 0; ++need) {
        const Range range = arrays[need->array].axes[need->axis].range;
        if (covers(range, wanted)) continue;
        if (depth == 0) {
            const Description& field = arrays.description[need->array];
            if (!need->write) report.axis = int32_t(need->axis), report.details[0] = wanted.stop > range.stop;
            report.about(field).fail(403, "`%s` holds %s [%lld, %lld), but the program %s [%lld, %lld)", field.name, field.axes[need->axis],
                        (long long)range.start, (long long)range.stop, need->write ? "writes" : "reads",
                        (long long)wanted.start, (long long)wanted.stop);
            return;
        }
        // The range around all neighbours may hold some that nobody reads, so look at each.
        const Range listed = meet(rows, arrays[hops[0].table].axes[0].range);
        for (Index row = listed.start; row < listed.stop && follow(arrays, *need, row, hops, hops + depth, report); ++row) {}
    }
}
