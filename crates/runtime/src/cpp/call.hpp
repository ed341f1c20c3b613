// What the host does with a call's tables.

inline Arrays arrays_of(Call& call) { return parts_of(call).arrays; }

inline Slot& slot_of(Call& call, int array) {
    const Parts parts = parts_of(call);
    const Description& description = parts.arrays.description[array];
    return (description.memory == Memory::field ? parts.fields : parts.buffers).slot[description.place];
}

// Lays a temporary out in its slot, and returns its bytes.
ITIR_OUTLINE Index lay_out(Call& call, int array, bool live, List<Range> ranges) {
    const Arrays arrays = arrays_of(call);
    return lay_out(arrays[array], arrays.description[array], slot_of(call, array).address, live, ranges);
}

// Makes a temporary's slot large enough for it.
ITIR_COLD void reserve(Call& call, int array, bool live, List<Range> ranges) {
    Slot& slot = slot_of(call, array);
    slot.bytes = greatest(slot.bytes, lay_out(call, array, live, ranges));
}

// Reports the fault, if there is one, with its words from `word` on after some `details`.
template <int word = 1, class... Details> void report_fault(Call& call, Report& report, const Fault& fault, Details... details) {
    if constexpr (word < fault_words) {
        report_fault<word + 1>(call, report, fault, details..., int(fault.words[word]));
    } else if (fault.words[0] != 0 && report.status == 0) {
        report.fault = fault.words[0];
        __builtin_memcpy(report.details, fault.words + 1, least(sizeof report.details, sizeof fault.words - 4));
        const FaultSite& site = parts_of(call).fault_sites[report.fault - 1];
        report.fail(site.status, site.format, details...);
    }
}
