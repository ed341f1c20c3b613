// Members of the host's part of a call that has a `while` statement.

// The test of a `while` statement, on a copy of its flags.
bool any_true(const Array& flags, const Description& description) {
    const Range bytes = footprint(flags, description);
    if (is_empty(bytes)) return false;
    std::vector<char> copy(bytes.stop - bytes.start);
    return download(copy.data(), reinterpret_cast<void*>(bytes.start), copy.size()) &&
           has_true(flags, description.rank, 0, flags.origin - bytes.start + Address(copy.data()));
}

// Notes that the loop with this fault has reached its limit, unless an earlier fault is known.
void give_up(Fault* fault, int32_t site) {
    int32_t known = 0;
    if (download(&known, fault, sizeof known) && known == 0) upload(fault, &site, sizeof site);
}
