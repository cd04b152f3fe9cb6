// From the pointers and numbers that a kernel passes to operands, and the CTRL register.
#include "api/vector_walk.h"
#include "machine/chip.h"
#include "machine/tenants.h"
#include "machine/variables.h"
#include "npuemu/c_api/instructions.h"

namespace npuemu::c_api {
namespace {

// Set once a vector core has asked for an address by its offset, since it may have meant one in L1.
struct Offsets {
    bool given = false;
};

Operand bounded(Space space, uint8_t* address) {
    uint8_t* base = reserve(space, 0, 0);
    Operand operand = at_address(address);
    for (const Variable& each : static_variables()) {
        if (each.space != space) continue;
        uint8_t *begin = base + each.offset,
                *end = begin + round_up(each.bytes, chip().alignment[static_cast<int>(space)]);
        note_tenant(begin, end);
        if (begin <= address && address < end) operand = {address, begin, end};
    }
    return operand;
}

}  // namespace

uint8_t* on_chip(Space space, uint64_t address) {
    if (in_arena(reinterpret_cast<void*>(address))) return reinterpret_cast<uint8_t*>(address);
    const Call call("an address that is given as a number");
    const auto base = reinterpret_cast<uint64_t>(reserve(space, 0, 0));
    const auto cut = static_cast<uint32_t>(address - base);
    const uint64_t offset = address >= kSlotMargin && cut < kSlotMargin ? cut : address;
    if (offset > capacity_of(space)) {
        fatal(Rule::OutOfBounds, "the address %lu is outside %s, which holds %u", address, name_of(space),
              capacity_of(space));
    }
    return reserve(space, offset, 0);
}

Operand in(Space space, const char* parameter, const volatile void* pointer) {
    auto* address = static_cast<uint8_t*>(const_cast<void*>(pointer));
    const auto number = reinterpret_cast<uint64_t>(address);
    if (space < Space::GM && number >> 32 == 0) address = on_chip(space, number);
    if (space == Space::L1 && locate(address) == Space::UB && core_state<Offsets>().given)
        address = on_chip(space, offset_of(address));
    const Space found = locate(address);
    // A host address in place of a global one is reported when it is touched.
    if (space == Space::GM && found >= Space::GM) return at_address(address);
    if (found == space) return bounded(space, address);
    fatal(Rule::UnsupportedOnTarget, "%s must point into %s, and points into %s", parameter, name_of(space),
          name_of(found));
}

// A vector core's own code may read UB through the result. A cube core's reaches no memory on chip.
uint64_t address_at(uint64_t offset) {
    if (on_cube() || offset >= capacity_of(Space::UB)) return offset;
    core_state<Offsets>().given = true;
    return reinterpret_cast<uint64_t>(reserve(Space::UB, offset, 0));
}

uint64_t control_register() {
    return settings().control | (special_registers<vec::MaskRegisters>().counts ? kCountingMask : 0);
}

void set_control_register(uint64_t value) {
    constexpr uint64_t kModelled = Settings::kKeepInfNan | Settings::kGlobalSaturation | kKeepFp8Nan |
                                   kSaturateIntegers | kWrapConversions | kHif8 | kHf32 | kHf32TiesToZero | kRowsFirst |
                                   kCountingMask;
    if ((value ^ control_register()) & ~kModelled)
        not_modelled("bits other than those for saturation, the mask's mode and the cube's modes");
    special_registers<vec::MaskRegisters>().counts = value & kCountingMask;
    settings().control = value & ~kCountingMask;
}

}  // namespace npuemu::c_api
