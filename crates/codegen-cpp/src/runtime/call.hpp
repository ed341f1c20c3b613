// What the host does with a call's tables.

inline Arrays arrays_of(Call& call) { return {call.arrays, descriptions, array_count}; }

inline Slot& slot_of(Call& call, int array) {
    return (descriptions[array].memory == Memory::field ? call.fields : call.buffers)[descriptions[array].place];
}

// Lays a temporary out in its slot, and returns its bytes.
ITIR_OUTLINE Index lay_out(Call& call, int array, bool live, const Ranges& ranges) {
    return lay_out(call.arrays[array], descriptions[array], slot_of(call, array).address, live, ranges);
}

// Makes a temporary's slot large enough for it.
ITIR_COLD void reserve(Call& call, int array, bool live, const Ranges& ranges) {
    Slot& slot = slot_of(call, array);
    slot.bytes = greatest(slot.bytes, lay_out(call, array, live, ranges));
}

// Reports the fault, if there is one, with its words from `word` on after some `details`.
template <int word = 1, class... Details> void report_fault(Report& report, const Fault& fault, Details... details) {
    if constexpr (word < fault_words) {
        report_fault<word + 1>(report, fault, details..., int(fault.words[word]));
    } else if (fault.words[0] != 0 && report.status == 0) {
        report.fault = fault.words[0];
        const FaultSite& site = fault_sites[report.fault - 1];
        report.fail(site.status, site.format, details...);
    }
}
