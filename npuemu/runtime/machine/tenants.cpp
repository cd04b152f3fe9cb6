#include "machine/tenants.h"

#include <algorithm>

namespace npuemu {
namespace {

constexpr uint32_t kMostTenants = 64;

struct Tenant {
    const uint8_t *begin, *end;

    bool meets(const uint8_t* from, const uint8_t* to) const { return begin < to && from < end; }
};

struct Tenants {
    Tenant each[kMostTenants];
    uint32_t count = 0;
};

}  // namespace

void note_tenant(const uint8_t* begin, const uint8_t* end) {
    if (space_of(begin) == Space::UB) return;
    Tenants& known = core_state<Tenants>();
    const auto same = [&](const Tenant& other) { return other.begin == begin && other.end == end; };
    if (known.count < kMostTenants && std::none_of(known.each, known.each + known.count, same)) {
        known.each[known.count++] = {begin, end};
    }
}

bool reaches_neighbour(const Operand& own, const uint8_t* begin, const uint8_t* end) {
    const Tenants& known = core_state<Tenants>();
    return known.count == kMostTenants || std::any_of(known.each, known.each + known.count, [&](const Tenant& other) {
               return other.meets(begin, end) && !other.meets(own.begin, own.end);
           });
}

}  // namespace npuemu
