// The test of a `while` statement. All threads make it, and get the same answer.

ITIR_OUTLINE bool any_true(const Array& flags, const Description& description) {
    const bool found = has_true(flags, description.rank, 0, flags.origin);
    // The next step overwrites the flags, so no thread starts it while another still looks.
    ITIR_PRAGMA(omp barrier)
    return found;
}

// Notes that the loop with this fault has reached its limit, unless an earlier fault is known.
ITIR_COLD void give_up(Fault* fault, int32_t site) {
    ITIR_PRAGMA(omp critical(itir_fault))
    if (fault->words[0] == 0) fault->words[0] = site;
}
