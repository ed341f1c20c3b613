// A whole call: nothing is written until all checks have passed.
int32_t enter(const itir_argument* arguments, Report& report, const Host& host) {
    const DefaultFloats floats;
    Walk walk{{host, &report, 0, 0}};
    Fault fault{};
    Interrupt interrupt{host.is_interrupted, false};
    Call call{};
    call.fault = &fault;
    call.interrupt = &interrupt;
    if (bind(arrays_of(call), arguments, report) < parallel_elements) walk.host.threads = 1;
    if (report.status == 0) walk.check(call, arguments);
    if (report.status != 0) return report.status;

    const Address shared = arrange(call.fields, field_count, 0);
    walk.buffer_bytes = arrange(call.buffers, buffer_count, 0);
    const Address bytes = shared + walk.host.threads * walk.buffer_bytes;
    const Scratch scratch(bytes);
    if (bytes != 0 && scratch.address() == 0) {
        report.fail(408, "there is no memory for %llu bytes of temporaries", (unsigned long long)bytes);
        return report.status;
    }
    arrange(call.buffers, buffer_count, arrange(call.fields, field_count, scratch.address()));
    walk.run(call);
    report_fault(report, fault);
    return report.status;
}
