// A whole call: nothing is written until all checks have passed.
int32_t enter(const itir_argument* arguments, Report& report, cudaStream_t stream) {
    Walk walk{};
    walk.stream = stream;
    walk.report = &report;
    Call bound{};
    if (bind(arrays_of(bound), arguments, report) < 0 || !walk.open(arrays_of(bound))) return report.status;
    Call call;
    do {
        call = bound;
        walk.check(call, arguments);
    } while (report.status == 0 && walk.answer());
    if (report.status != 0) return report.status;

    // The fault comes first, in a line of its own.
    constexpr Address head = can_fault ? (sizeof(Fault) + 255) / 256 * 256 : 0;
    const Address bytes = arrange(parts_of(call).fields, head);
    void* const scratch = bytes == 0 ? nullptr : walk.allocate(bytes);
    arrange(parts_of(call).fields, Address(scratch) + head);
    Fault fault{};
    call.fault = static_cast<Fault*>(scratch);
    if (can_fault) walk.upload(scratch, &fault, sizeof fault);
    if (report.status == 0) walk.run(call);
    if (can_fault) walk.download(&fault, scratch, sizeof fault);
    walk.release(scratch);
    report_fault(call, report, fault);
    return report.status;
}
