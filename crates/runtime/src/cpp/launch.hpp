// How a CPU runs kernels.

using Kernel = void (*)(Call&, const Range*);

// Some points of a launch that the host has queued.
struct Part {
    Call* call;
    Kernel kernel;
    List<Tiling> grid;
    int32_t share, shares;
    // This share's memory for buffers, or zero if the launch has none.
    Address buffers;
};

// One launch, as a profile or a queue sees it.
struct Pass {
    Index number;
    List<Tiling> grid;
    List<Range> levels;
    const Array* arrays;
    Address first_array;
    Address buffer_bytes;
    int32_t shares;
    Kernel kernel;
    void (*resume)(const Part&);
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
    // Unless it is null, the host queues each pass that `notify` shows it, and no kernel runs. It gives
    // memory that outlives the call, or else zero. The `Call` is left there, before its temporaries.
    Address (*reserve)(void* observer, Address bytes) = nullptr;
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

// One run of a kernel. Blocks are cut at multiples of their length, whatever the number of threads.
struct Launch {
    Call& call;
    Kernel kernel;
    List<Tiling> grid;
    // The bytes between the buffers of two shares, or zero if it has no buffers.
    Address buffer_bytes = 0;
    int32_t shares = 1;
    Index blocks[max_grid_rank], count = 1;

    Launch(Call& call, Kernel kernel, List<Tiling> grid) : call(call), kernel(kernel), grid(grid) {
        Index* along = blocks;
        for (const Tiling& axis : grid) {
            count *= *along++ = is_empty(axis.range) ? 0 : axis.blocks_from(round_down_to(axis.range.start, axis.length));
        }
    }

    ITIR_NEST void run(Call& own, int32_t share) {
        const int rank = int(grid.size());
        const Tiling* const axes = grid.begin();
        const Index start = count / shares * share + least(share, count % shares), length = count / shares + (share < count % shares);
        Range block[max_grid_rank];
        const auto move_to = [&](int axis, Index first) {
            block[axis] = meet(axes[axis].range, {first, round_down_to(first, axes[axis].length) + axes[axis].length});
        };
        for (Index axis = rank - 1, rest = start; axis >= 0 && length > 0; rest /= blocks[axis--]) {
            move_to(int(axis), round_down_to(axes[axis].range.start, axes[axis].length) + rest % blocks[axis] * axes[axis].length);
        }
        for (Index n = 0; n < length && !(n % 4 == 0 ? own.interrupt->poll() : own.interrupt->was_seen()); ++n) {
            kernel(own, block);
            for (int axis = rank - 1; axis >= 0; --axis) {
                const bool wraps = block[axis].stop >= axes[axis].range.stop;
                move_to(axis, wraps ? axes[axis].range.start : block[axis].stop);
                if (!wraps) break;
            }
        }
        finish_streams();
    }

    // Each share lays out its own buffers, so it needs its own copy of the call.
    ITIR_NEST void run_on_copy(int32_t share, Address distance) {
        const size_t bytes = parts_of(call).call_bytes;
        Call& own = *static_cast<Call*>(__builtin_memcpy(__builtin_alloca(bytes), &call, bytes));
        const Slots buffers = parts_of(own).buffers;
        for (int n = 0; n < buffers.count; ++n) buffers.slot[n].address += distance;
        run(own, share);
    }

    static void resume(const Part& part) {
        Launch launch(*part.call, part.kernel, part.grid);
        launch.shares = part.shares;
        if (part.buffers != 0) launch.run_on_copy(part.share, part.buffers);
        else launch.run(*part.call, part.share);
    }

    static void work(void* job, int32_t share) {
        Launch& launch = *static_cast<Launch*>(job);
        if (share < 0) return void(launch.call.interrupt->poll());
        const DefaultFloats floats;
        if (launch.buffer_bytes != 0) launch.run_on_copy(share, share * launch.buffer_bytes);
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

    ITIR_NEST void launch(Call& call, Kernel kernel, Index number, bool has_buffers, List<Tiling> grid, List<Range> levels) {
        if (host.notify) host.notify(host.observer, nullptr);
        Launch launch(call, kernel, grid);
        launch.buffer_bytes = has_buffers ? buffer_bytes : 0;
        launch.shares = report->status == 0 ? int32_t(least(host.threads, launch.count)) : 0;
        if (launch.shares > 1 && !host.reserve) host.share_out(Launch::work, &launch, launch.shares);
        else if (launch.shares == 1 && !host.reserve) launch.run(call, 0);
        if (call.interrupt->was_seen()) interrupt();
        const Array* const arrays = arrays_of(call).array;
        const Pass pass{number, grid, levels, arrays, Address(arrays) - Address(&call), launch.buffer_bytes, launch.shares, kernel, Launch::resume};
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

    const bool is_queued = walk.host.reserve;
    const Address head = is_queued ? round_down_to(parts.call_bytes + 63, 64) : 0;
    walk.buffer_bytes = arrange(parts.buffers, 0);
    const Address bytes = arrange(parts.fields, head) + (is_queued ? 0 : walk.host.threads * walk.buffer_bytes);
    const Scratch scratch(is_queued ? 0 : bytes, walk.host.spare_scratch);
    const Address memory = is_queued ? walk.host.reserve(walk.host.observer, bytes) : scratch.address();
    if (bytes != 0 && memory == 0) {
        report.fail(408, "there is no memory for %llu bytes of temporaries", (unsigned long long)bytes);
        return report.status;
    }
    const Address end = arrange(parts.fields, memory + head);
    // A queue gives each share its buffers later, so their addresses count from zero.
    if (!is_queued) arrange(parts.buffers, end);
    walk.run(call);
    if (is_queued) {
        // A queue asks the host for itself, between its parts.
        static Interrupt never{[] { return false; }, false};
        call.interrupt = &never;
        __builtin_memcpy(&at<char>(memory), &call, parts.call_bytes);
    }
    report_fault(call, report, fault);
    return report.status;
}
