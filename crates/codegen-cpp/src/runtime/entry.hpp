Report report{message, capacity, 0};
Fault fault{};
Call call{};
call.fault = &fault;
[[maybe_unused]] const bool parallel = bind({call.arrays, descriptions, array_count}, arguments, disjoint, report) >= parallel_elements;
if (report.status == 0) check(call, arguments, report);
if (report.status != 0) return report.status;

#ifdef _OPENMP
const Address threads = parallel ? omp_get_max_threads() : 1;
#else
const Address threads = 1;
#endif
const Address shared = arrange(call.fields, field_count, 0), own = arrange(call.buffers, buffer_count, 0);
const Scratch scratch(shared + threads * own);
if (shared + own != 0 && scratch.address() == 0) {
    report.fail(408, "there is no memory for %llu bytes of temporaries", (unsigned long long)(shared + threads * own));
    return report.status;
}
arrange(call.fields, field_count, scratch.address());
ITIR_PRAGMA(omp parallel firstprivate(call) num_threads(threads))
{
#ifdef _OPENMP
    const Address thread = omp_get_thread_num();
#else
    const Address thread = 0;
#endif
    arrange(call.buffers, buffer_count, scratch.address() + shared + thread * own);
    run(call);
}
