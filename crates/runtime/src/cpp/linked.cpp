// The runtime for machine code that is made in the process. What an emitted file has as constants
// comes from a `Linked` here. `linked.rs` mirrors the layouts.

#define ITIR_HOSTED
#define ITIR_MOST_BITS 128
#include "abi.h"
#include "head.hpp"

namespace {

// An `Array` of a call ends after the most axes that its program has.
constexpr int max_rank = 128, max_grid_rank = max_rank, fault_words = max_rank + 1;
constexpr bool strict = false;
constexpr uint64_t streaming_bytes = UINT64_MAX;

#include "scalar.hpp"
#include "range.hpp"
#include "array.hpp"
#include "vector.hpp"
#include "portable.hpp"
#include "masked.hpp"
#include "checks.hpp"
#include "neighbours.hpp"
#include "slots.hpp"
#include "scratch.hpp"

struct Call;
// It takes the address of a `Processor`, or of `Tables`.
using HostCode = void (*)(Call&, Address, const itir_argument*);

struct Linked {
    const Description* descriptions;
    const FaultSite* fault_sites;
    int array_count, field_count, buffer_count;
    size_t array_bytes, call_bytes;
    Index parallel_elements;
    HostCode check, run;
    bool is_for_gpu, can_fault;
};

// The arrays, the slots and the scalars follow it.
struct Call {
    const Linked* program;
    Fault* fault;
    Interrupt* interrupt;
};

static_assert(sizeof(Call) == 24 && offsetof(Array, axes) == 16 && sizeof(Axis) == 24 && sizeof(Slot) == 16);

inline Parts parts_of(Call& call) {
    const Linked& it = *call.program;
    const Arrays arrays{reinterpret_cast<Array*>(&call + 1), it.descriptions, it.array_count, it.array_bytes};
    Slot* const slots = reinterpret_cast<Slot*>(&arrays[arrays.count]);
    return {arrays, {slots, it.field_count}, {slots + it.field_count, it.buffer_count}, it.fault_sites, it.call_bytes};
}

#include "call.hpp"
#include "launch.hpp"
#include "cuda/parameters.hpp"
#include "cuda/device.hpp"
#include "cuda/tables.hpp"

template <class Base> struct Walk : Base {
    void check(Call& call, const itir_argument* arguments) { call.program->check(call, Address(this), arguments); }
    void run(Call& call) { call.program->run(call, Address(this), nullptr); }
};

template <class Use> void with_call(Address program, Use use) {
    const Linked& linked = at<Linked>(program);
    Call& call = *static_cast<Call*>(__builtin_memset(__builtin_alloca(linked.call_bytes), 0, linked.call_bytes));
    call.program = &linked;
    use(call);
}

template <class Use> auto with_processor(Address call, Address processor, Use use) {
    return at<Call>(call).program->is_for_gpu ? use(at<Tables>(processor)) : use(at<Processor>(processor));
}

}  // namespace

// Hidden types may not appear in what is exported, so calls and processors come as addresses.
extern "C" {

void itir_linked_enter(Address program, const itir_argument* arguments, Address report, Address host) {
    with_call(program, [&](Call& call) {
        perform(call, Walk<Processor>{{at<Host>(host), &at<Report>(report), 0, 0}}, arguments, call.program->parallel_elements);
    });
}

void itir_linked_enter_on_gpu(Address program, const itir_argument* arguments, Address report, Address site, Address findings) {
    static_assert(sizeof(Findings) == 40);
    // A program that is called on ever new domains would otherwise collect questions without end.
    if (at<Findings>(findings).answered + at<Findings>(findings).dispelled.count > 1024) at<Findings>(findings).forget();
    with_call(program, [&](Call& call) {
        const DefaultFloats floats;
        perform_on_gpu(call, Walk<Tables>{{{at<Site>(site), &at<Report>(report), 0}, &at<Findings>(findings)}}, arguments, call.program->can_fault);
    });
}

void itir_linked_forget(Address findings) { at<Findings>(findings).forget(); }

void itir_linked_with_default_floats(void (*work)(const void*), const void* job) {
    const DefaultFloats floats;
    work(job);
}

// `words` holds the grid and the levels.
void itir_linked_launch(Address call, Address processor, Address kernel, Index number, Index has_buffers, Address words, Index rank, Index levels) {
    const auto grid = List<Tiling>::at(words, rank);
    at<Processor>(processor).launch(at<Call>(call), reinterpret_cast<Kernel>(kernel), number, has_buffers, grid, List<Range>::at(Address(grid.end()), levels));
}

// `words` holds three tilings, and then the operands, of which the first is left for the fault's address.
void itir_linked_launch_on_gpu(Address call, Address processor, Index number, Address words, Index count) {
    const Tiling* const tilings = &at<Tiling>(words);
    const Address operands = words + 3 * sizeof(Tiling);
    at<Fault*>(operands) = at<Call>(call).fault;
    at<Tables>(processor).launch(number, &at<char>(operands), words + 8 * count - operands, tilings[0], tilings[1], tilings[2]);
}

Index itir_linked_has_failed(Address call, Address processor) {
    return with_processor(call, processor, [](auto& it) { return it.has_failed(); });
}

// `words` holds the rows, the needs and the hops.
void itir_linked_require(Address call, Address processor, Address words, Index needs, Index hops) {
    const auto all = List<Need>::at(words + sizeof(Range), needs);
    with_processor(call, processor, [&](auto& it) { it.require(at<Call>(call), all, at<Range>(words), List<Hop>::at(Address(all.end()), hops)); });
}

void itir_linked_place(Address call, Index array, Index reserves, Index live, Address ranges, Index rank) {
    if (reserves) reserve(at<Call>(call), int(array), live, List<Range>::at(ranges, rank));
    else lay_out(at<Call>(call), int(array), live, List<Range>::at(ranges, rank));
}

// `words` holds the rows and the slots. The result replaces the rows.
void itir_linked_neighbour_range(Address call, Address processor, Index table, Index skip, Address words) {
    const Arrays arrays = parts_of(at<Call>(call)).arrays;
    const Range rows = at<Range>(words), slots = at<Range>(words + sizeof(Range));
    const auto survey = [&](auto entry) {
        if (!at<Call>(call).program->is_for_gpu) return neighbour_range<decltype(entry)>(arrays[table], rows, slots, skip);
        return at<Tables>(processor).neighbour_range<decltype(entry)>(arrays[table], rows, slots, skip);
    };
    at<Range>(words) = arrays.description[table].element_bytes == 8 ? survey(int64_t{}) : survey(int32_t{});
}

Index itir_linked_has_true(Address call, Address processor, Index flags) {
    const Arrays arrays = parts_of(at<Call>(call)).arrays;
    return with_processor(call, processor, [&](auto& it) { return it.any_true(arrays[flags], arrays.description[flags]); });
}

void itir_linked_give_up(Address call, Address processor, Index site) {
    with_processor(call, processor, [&](auto& it) { it.give_up(at<Call>(call).fault, int32_t(site)); });
}

void itir_linked_note_fault(Address call, const Index* words, Index count) {
    Fault fault{};
    for (Index word = 0; word < least(count, fault_words); ++word) fault.words[word] = int32_t(words[word]);
    note_fault(at<Call>(call).fault, fault);
}

void itir_linked_poll(Address call, Index* answer, Index) { *answer = at<Call>(call).interrupt->poll(); }

// The flags say which of the operands are signed.
uint64_t itir_linked_integer_power(uint64_t base, uint64_t exponent, Index has_signed_base, Index has_signed_exponent) {
    if (!has_signed_exponent) return integer_power(base, exponent);
    return has_signed_base ? uint64_t(integer_power(int64_t(base), int64_t(exponent))) : integer_power(base, int64_t(exponent));
}

float itir_linked_floored_quotient32(float a, float b) { return floored_quotient(a, b); }
double itir_linked_floored_quotient64(double a, double b) { return floored_quotient(a, b); }
float itir_linked_floored_remainder32(float a, float b) { return floored_remainder(a, b); }
double itir_linked_floored_remainder64(double a, double b) { return floored_remainder(a, b); }
}
#pragma GCC diagnostic pop
