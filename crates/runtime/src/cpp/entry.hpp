int32_t enter(const itir_argument* arguments, Report& report, const Host& host) {
    Call call{};
    return perform(call, Walk{{host, &report, 0, 0}}, arguments, parallel_elements);
}
