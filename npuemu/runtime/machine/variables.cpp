#include "machine/variables.h"

#include "machine/chip.h"
#include "machine/launch.h"
#include "machine/memory.h"
#include "machine/report.h"

namespace npuemu {
namespace {

constexpr uint32_t kGuardBytes = 256;  // After each variable of a SIMT kernel, so that an overrun hits no other.
constexpr size_t kMostGuards = kSimtReserve / kGuardBytes;

struct Local {
    uint8_t* data;
    size_t bytes;
};

auto& variables = *new std::vector<Variable>;
auto& locals = *new std::vector<Local>;

uint64_t static_bytes(Space space) {
    uint64_t total = 0;
    for (const Variable& each : variables) total += each.space == space ? round_up(each.bytes, kBlockBytes) : 0;
    return total;
}

uint32_t place(Space space, const void* key, uint64_t bytes) {
    Call call("a static variable");
    const auto span_of = [&](uint64_t size) { return round_up(size, chip().alignment[static_cast<int>(space)]); };
    // L0 fills from zero as on the card, since the cube writes whole fractals and may use the room after an array.
    const bool upwards = space == Space::L0A || space == Space::L0B || space == Space::L0C;
    int64_t room = capacity_of(space);
    for (const Variable& each : variables) {
        if (each.space == space) room = upwards ? room - span_of(each.bytes) : each.offset;
    }
    if (running_kernel().simt && variables.size() < kMostGuards) room -= kGuardBytes;
    const uint64_t span = span_of(bytes);
    if (room < 0 || span > static_cast<uint64_t>(room)) {
        fatal(Rule::Capacity, "it takes %lu bytes after %lu of other variables, and %s holds %u", bytes,
              static_bytes(space), name_of(space), capacity_of(space));
    }
    const uint32_t offset = upwards ? capacity_of(space) - room : room - span;
    variables.push_back({key, space, offset, static_cast<uint32_t>(bytes)});
    if (running_kernel().simt) require_room_for_simt_cache(current_site());
    return offset;
}

}  // namespace

const std::vector<Variable>& static_variables() { return variables; }
void forget_variables() { variables.clear(); }

void require_room_for_simt_cache(Site site) {
    const uint64_t fixed = static_bytes(Space::UB), dynamic = running_configuration().dynamic_ub;
    if (fixed + dynamic <= capacity_of(Space::UB) - kSimtReserve) return;
    report(Rule::Capacity, Severity::Error, site,
           format("%lu static and %lu dynamic bytes of UB are more than the %u that SIMT code can have", fixed, dynamic,
                  capacity_of(Space::UB) - kSimtReserve));
    stop();
}

void* static_storage(Space space, const void* key, size_t bytes) {
    for (const Variable& each : variables) {
        if (each.key == key) return reserve(space, each.offset, 0);
    }
    return reserve(space, place(space, key, bytes), 0);
}

void* dynamic_storage(Space space) { return reserve(space, 0, 0); }

BlockLocal::BlockLocal(const volatile void* variable, size_t bytes) {
    auto* data = static_cast<uint8_t*>(const_cast<void*>(variable));
    // An inline variable is enrolled by each file that sees it.
    if (std::none_of(locals.begin(), locals.end(), [&](const Local& each) { return each.data == data; }))
        locals.push_back({data, bytes});
}

void swap_block_locals(Core& core) {
    for (const Local& local : locals) {
        auto kept = std::find_if(core.stored.begin(), core.stored.end(),
                                 [&](const Stored& each) { return each.key == local.data; });
        if (kept == core.stored.end()) {
            kept = core.stored.insert(kept, {local.data, false, std::make_unique<uint8_t[]>(local.bytes)});
            std::copy_n(local.data, local.bytes, kept->bytes.get());
        }
        std::swap_ranges(local.data, local.data + local.bytes, kept->bytes.get());
    }
}

}  // namespace npuemu
