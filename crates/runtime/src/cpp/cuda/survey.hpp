// Answers one question about a table for each block along x.
ITIR_KERNEL __launch_bounds__(survey_threads) void survey(const Parameters<Question*> given) {
    Question* const shared = &given.operands()[blockIdx.x];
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
