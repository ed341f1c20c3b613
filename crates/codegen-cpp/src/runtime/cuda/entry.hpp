Report report{message, capacity, 0};
Host host{};
host.stream = static_cast<cudaStream_t>(stream);
host.report = &report;
Call bound{};
const Arrays arrays{bound.arrays, descriptions, array_count};
if (bind(arrays, arguments, disjoint, report) < 0 || !host.open(arrays)) return report.status;
Call call;
do {
    call = bound;
    host.check(call, arguments, report);
} while (report.status == 0 && host.answer());
if (report.status != 0) return report.status;

// The fault comes first, in a line of its own.
constexpr Address head = can_fault ? (sizeof(Fault) + 255) / 256 * 256 : 0;
const Address bytes = arrange(call.fields, field_count, head);
void* const scratch = bytes == 0 ? nullptr : host.allocate(bytes);
arrange(call.fields, field_count, Address(scratch) + head);
Fault fault{};
call.fault = static_cast<Fault*>(scratch);
if (can_fault) host.upload(scratch, &fault, sizeof fault);
if (report.status == 0) host.run(call);
if (can_fault) host.download(&fault, scratch, sizeof fault);
host.release(scratch);
