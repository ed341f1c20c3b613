// How a CPU runs kernels.

// One launch, as a profile sees it.
struct Pass {
    Index number;
    List<Tiling> grid;
    List<Range> levels;
    const Array* arrays;
};

// What the process around a call provides.
struct Host {
    int32_t threads;
    // Calls `work(job, share)` for each of the shares, on any threads, and returns when all have ended.
    // While it waits it may call `work(job, -1)`, which only polls for an interrupt.
    void (*share_out)(void (*work)(void*, int32_t), void* job, int32_t shares);
    // Whether the call should end early. Any thread may ask.
    bool (*is_interrupted)();
    // The scratch memory that the last call left, or null.
    size_t** spare_scratch;
    // Unless it is null, it is called before each launch without a pass, and after it with one.
    void (*notify)(void* observer, const Pass*) = nullptr;
    void* observer = nullptr;
};

#ifndef ITIR_HOSTED
// A C or Fortran program keeps its own threads.
inline Host openmp_host() {
    const auto share_out = [](void (*work)(void*, int32_t), void* job, int32_t shares) {
#ifdef _OPENMP
#pragma omp parallel for schedule(static)
#endif
        for (int32_t share = 0; share < shares; ++share) work(job, share);
    };
#ifdef _OPENMP
    return {omp_get_max_threads(), share_out, [] { return false; }, &itir_spare_scratch};
#else
    return {1, share_out, [] { return false; }, &itir_spare_scratch};
#endif
}
#endif

// While this lives, its thread rounds to nearest, keeps subnormals and traps nothing: lanes that are
// masked out compute on any values. Afterwards the host's settings and flags are as they were.
struct DefaultFloats {
    fenv_t saved;

    DefaultFloats() { fegetenv(&saved), fesetenv(FE_DFL_ENV); }
    ~DefaultFloats() { fesetenv(&saved); }
};

// One run of a kernel. Blocks start at multiples of their length, whatever the number of threads.
struct Launch {
    Call& call;
    void (*kernel)(Call&, const Range*);
    List<Tiling> grid;
    // The bytes between the buffers of two shares, or zero if it has no buffers.
    Address buffer_bytes;
    Index blocks[max_grid_rank], count;
    int32_t shares;

    ITIR_NEST void run(Call& own, int32_t share) {
        const int rank = int(grid.size());
        const Tiling* const axes = grid.begin();
        const Index start = count / shares * share + least(share, count % shares), length = count / shares + (share < count % shares);
        Range block[max_grid_rank];
        for (Index axis = rank - 1, rest = start; axis >= 0; rest /= blocks[axis--]) {
            block[axis].start = round_down_to(axes[axis].range.start, axes[axis].length) + rest % blocks[axis] * axes[axis].length;
            block[axis].stop = block[axis].start + axes[axis].length;
        }
        for (Index n = 0; n < length && !(n % 4 == 0 ? own.interrupt->poll() : own.interrupt->was_seen()); ++n) {
            kernel(own, block);
            for (int axis = rank - 1; axis >= 0; --axis) {
                const bool wraps = block[axis].stop >= axes[axis].range.stop;
                block[axis].start = wraps ? round_down_to(axes[axis].range.start, axes[axis].length) : block[axis].stop;
                block[axis].stop = block[axis].start + axes[axis].length;
                if (!wraps) break;
            }
        }
        finish_streams();
    }

    // Each share lays out its own buffers, so it needs its own copy of the call.
    ITIR_NEST void run_on_copy(int32_t share) {
        const size_t bytes = parts_of(call).call_bytes;
        Call& own = *static_cast<Call*>(__builtin_memcpy(__builtin_alloca(bytes), &call, bytes));
        const Slots buffers = parts_of(own).buffers;
        for (int n = 0; n < buffers.count; ++n) buffers.slot[n].address += share * buffer_bytes;
        run(own, share);
    }

    static void work(void* job, int32_t share) {
        Launch& launch = *static_cast<Launch*>(job);
        if (share < 0) return void(launch.call.interrupt->poll());
        const DefaultFloats floats;
        if (launch.buffer_bytes != 0) launch.run_on_copy(share);
        else launch.run(launch.call, share);
    }
};

struct Processor {
    Host host;
    Report* report;
    Address buffer_bytes;
    unsigned polls;

    void interrupt() { report->fail(411, "the call was interrupted; its outputs hold no meaningful values"); }

    bool has_failed() {
        if (++polls % 64 == 0 && host.is_interrupted()) interrupt();
        return report->status != 0;
    }

    ITIR_NEST void launch(Call& call, void (*kernel)(Call&, const Range*), Index number, bool has_buffers, List<Tiling> grid, List<Range> levels) {
        if (host.notify) host.notify(host.observer, nullptr);
        Launch launch{call, kernel, grid, has_buffers ? buffer_bytes : 0, {}, report->status == 0, 1};
        Index* blocks = launch.blocks;
        for (const Tiling& axis : grid) {
            launch.count *= *blocks++ = is_empty(axis.range) ? 0 : axis.blocks_from(round_down_to(axis.range.start, axis.length));
        }
        launch.shares = int32_t(least(host.threads, launch.count));
        if (launch.shares > 1) host.share_out(Launch::work, &launch, launch.shares);
        else if (launch.shares == 1) launch.run(call, 0);
        if (call.interrupt->was_seen()) interrupt();
        const Pass pass{number, grid, levels, arrays_of(call).array};
        if (host.notify) host.notify(host.observer, &pass);
    }

    void require(Call& call, List<Need> needs, Range rows, List<Hop> hops) {
        check_needs(arrays_of(call), *report, needs, rows, hops);
    }

    bool any_true(const Array& flags, const Description& description) { return has_true(flags, description.rank, 0, flags.origin); }

    void give_up(Fault* fault, int32_t site) {
        if (fault->words[0] == 0) fault->words[0] = site;
    }
};

// A whole call: nothing is written until all checks have passed.
template <class Walk> int32_t perform(Call& call, Walk walk, const itir_argument* arguments, Index parallel_elements) {
    const DefaultFloats floats;
    const Parts parts = parts_of(call);
    Report& report = *walk.report;
    Fault fault{};
    Interrupt interrupt{walk.host.is_interrupted, false};
    call.fault = &fault;
    call.interrupt = &interrupt;
    if (bind(parts.arrays, arguments, report) < parallel_elements) walk.host.threads = 1;
    if (report.status == 0) walk.check(call, arguments);
    if (report.status != 0) return report.status;

    const Address shared = arrange(parts.fields, 0);
    walk.buffer_bytes = arrange(parts.buffers, 0);
    const Address bytes = shared + walk.host.threads * walk.buffer_bytes;
    const Scratch scratch(bytes, walk.host.spare_scratch);
    if (bytes != 0 && scratch.address() == 0) {
        report.fail(408, "there is no memory for %llu bytes of temporaries", (unsigned long long)bytes);
        return report.status;
    }
    arrange(parts.buffers, arrange(parts.fields, scratch.address()));
    walk.run(call);
    report_fault(call, report, fault);
    return report.status;
}
