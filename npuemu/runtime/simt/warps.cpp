// What the active lanes of a warp compute together, and the atomic updates, which share that arithmetic.
#include <cmath>
#include <cstring>

#include "machine/launch.h"
#include "machine/report.h"
#include "simt/accesses.h"

namespace npuemu {

// As npuemu/api/shared_words.h declares them, which only a kernel can include.
void clean_cache(const void* address);
uint64_t update_shared(void* address, uint32_t bytes, uint64_t (*updated)(uint64_t old, uint64_t a, uint64_t b),
                       uint64_t a, uint64_t b);

}  // namespace npuemu

namespace npuemu::simt {
namespace {

// What an inactive lane gives. It is NaN in every float format, so a result that depends on it shows.
constexpr uint64_t kGarbage = 0x7FFD7FFD7FFD7FFD;

uint64_t combine_floats(Update update, DType type, uint64_t old, uint64_t bits) {
    const auto value = [=](uint64_t raw) { return type == DType::F32 ? from_bits<float>(raw) : decode(type, raw); };
    const double left = value(old), right = value(bits);
    const double result = update == Update::Add        ? left + right
                          : update == Update::Subtract ? left - right
                          : update == Update::Max      ? std::fmax(left, right)
                                                       : std::fmin(left, right);
    return type == DType::F32 ? bits_of(static_cast<float>(result)) : encode(type, result);
}

uint64_t combine(Update update, DType type, uint64_t old, uint64_t bits) {
    if (is_float(type)) return combine_floats(update, type, old, bits);
    const uint64_t sign = type == DType::I32 ? 1ULL << 31 : type == DType::I64 ? 1ULL << 63 : 0;
    const uint64_t all = ~0ULL >> (64 - bits_in(type));
    switch (update) {
        case Update::Add: return (old + bits) & all;
        case Update::Subtract: return (old - bits) & all;
        case Update::Max: return (old ^ sign) > (bits ^ sign) ? old : bits;
        case Update::Min: return (old ^ sign) < (bits ^ sign) ? old : bits;
        case Update::Increment: return old >= bits ? 0 : old + 1;
        case Update::Decrement: return old == 0 || old > bits ? bits : old - 1;
        case Update::And: return old & bits;
        case Update::Or: return old | bits;
        default: return old ^ bits;
    }
}

uint32_t source_of(uint32_t own, Shuffle kind, uint32_t operand, uint32_t width) {
    const uint32_t inside = own % width, first = own - inside;
    switch (kind) {
        case Shuffle::Index: return first + operand % width;
        case Shuffle::Up: return operand <= inside ? own - operand : own;
        case Shuffle::Down: return operand < width - inside ? own + operand : own;
        default: return (own ^ operand) < first + width ? own ^ operand : own;
    }
}

uint64_t update_as_core(const char* call, Update update, DType type, void* address, uint64_t bits, uint64_t expected) {
    const Call scope(call);
    const auto swap = [](uint64_t old, uint64_t given, uint64_t awaited) { return old == awaited ? given : old; };
    if (update == Update::Swap) return update_shared(address, size_of(type), swap, bits, expected);
    const auto apply = [](uint64_t old, uint64_t given, uint64_t how) {
        const auto kind = static_cast<Update>(how >> 8);
        return kind == Update::Exchange ? given : combine(kind, static_cast<DType>(how & 0xFF), old, given);
    };
    return update_shared(address, size_of(type), apply, bits, static_cast<int>(update) << 8 | static_cast<int>(type));
}

}  // namespace

void refresh_cache() {
    pause("asc_dcci_entire");
    drop_cached(nullptr);
}

void refresh_line(void* address) {
    if (current_thread) {
        pause("asc_dcci_single");
        if (in_arena(address)) drop_cached(address);
        return;
    }
    const Call call("asc_dcci_single");
    clean_cache(address);
}

uint32_t lane() { return running_thread("laneid").rank % kLanes; }
void converge(const char* call) { meet(call, Meeting::Exchange); }
uint32_t ballot(const char* call, bool predicate) { return meet(call, Meeting::Exchange, predicate).nonzero; }

void fence(const char* call, bool beyond_block) {
    meet(call, Meeting::Fence);
    current_thread->has_fenced = true;
    publish(*current_block, *current_thread, beyond_block);
}

uint64_t shuffle(const char* call, uint64_t bits, Shuffle kind, uint32_t operand, int32_t width) {
    if (width < 1 || width > static_cast<int32_t>(kLanes) || (width & (width - 1))) {
        Call faulty(call);
        fatal(Rule::OutOfBounds, "width is %d, and must be a power of two up to %u", width, kLanes);
    }
    const Offers& offers = meet(call, Meeting::Exchange, bits);
    const uint32_t source = source_of(lane(), kind, operand, width);
    if (offers.active >> source & 1) return offers.values[source];
    // The last lanes of a reduction often do this, and drop the value.
    if (const Site site = site_of_caller(call); is_new(Rule::Uninitialized, site)) {
        report(Rule::Uninitialized, Severity::Warning, site,
               format("%s: %s reads lane %u, which is not active here, and gets garbage. Let the whole warp make the "
                      "call, and give idle lanes a neutral value",
                      call, name_of(current_thread->rank, current_block->number).c_str(), source));
    }
    return kGarbage;
}

// The card joins neighbours pair by pair, which decides how a sum is rounded.
uint64_t reduce(const char* call, Update update, DType type, uint64_t bits) {
    Offers& offers = meet(call, Meeting::Exchange, bits);
    if (std::exchange(offers.is_reduced, true)) return offers.reduced;
    uint64_t* values = offers.values;
    uint32_t present = offers.active;
    for (uint32_t step = 1; step < kLanes; step *= 2) {
        for (uint32_t left = 0; left < kLanes; left += 2 * step) {
            if (!(present >> (left + step) & 1)) continue;
            const uint64_t right = values[left + step];
            values[left] = present >> left & 1 ? combine(update, type, values[left], right) : right;
            present |= 1U << left;
        }
    }
    return offers.reduced = values[0];
}

uint64_t update_atomically(const char* call, Update update, DType type, uint32_t bytes, void* address, uint64_t bits,
                           uint64_t expected) {
    // The C API gives a core's own code the same names.
    if (!current_thread && std::strncmp(call, "asc_", 4) == 0 && bytes == size_of(type) && bytes >= 4)
        return update_as_core(call, update, type, address, bits, expected);
    poll(call, address);
    if (!in_arena(address) || (bytes == 8 && locate(address) != Space::GM)) {
        Call faulty(call);
        fatal(Rule::UnsupportedOnTarget, "its address is in %s, and must be in global memory%s",
              in_arena(address) ? "UB" : "a thread's own memory or the host's", bytes == 8 ? "" : " or UB");
    }
    access(__builtin_return_address(0), call, Touch::Atomic, true, address, bytes, bytes);
    uint64_t old = 0, result = bits;
    std::memcpy(&old, address, bytes);
    if (update == Update::Swap) {
        result = old == expected ? bits : old;
    } else if (update != Update::Exchange && bytes > size_of(type)) {
        result = combine(update, type, old & 0xFFFF, bits & 0xFFFF) | combine(update, type, old >> 16, bits >> 16)
                                                                          << 16;
    } else if (update != Update::Exchange) {
        result = combine(update, type, old, bits);
    }
    std::memcpy(address, &result, bytes);
    progress += result != old;
    return old;
}

void load_uncached(void* value, const void* address, uint32_t bytes) {
    poll("asc_ldcg", address);
    if (in_arena(address)) access(__builtin_return_address(0), "asc_ldcg", Touch::Read, true, address, bytes, bytes);
    std::memcpy(value, address, bytes);
}

// Pure SIMT code cannot set CTRL, and never saturates. Elsewhere a name decides only once CTRL lets it.
bool saturates(bool name_asks) {
    if (!current_core || running_kernel().simt) return false;
    const uint64_t control = settings().control;
    return control & Settings::kGlobalSaturation ? !(control & Settings::kKeepInfNan) : name_asks;
}

}  // namespace npuemu::simt
