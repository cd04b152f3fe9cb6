#include "machine/clock.h"

#include <functional>

namespace npuemu {
namespace {

void raise_to(Time* times, const Time* others, size_t count) {
    for (size_t index = 0; index < count; ++index) times[index] = std::max(times[index], others[index]);
}

bool covers(const ChipClock& later, const ChipClock& earlier) {
    return std::equal(later.begin(), later.end(), earlier.begin(), std::greater_equal<>());
}

}  // namespace

void Clock::join_far(const std::shared_ptr<const ChipClock>& other) {
    if (!far_ || covers(*other, *far_)) {
        far_ = other;
    } else if (!covers(*far_, *other)) {
        auto both = std::make_shared<ChipClock>(*far_);
        raise_to(both->data(), other->data(), both->size());
        far_ = both;
    }
}

void Clock::join(const std::shared_ptr<const ChipClock>& other, uint32_t cluster) {
    raise_to(near_.data(), other->data() + cluster * kAgentsInCluster, kAgentsInCluster);
    join_far(other);
}

void Clock::add_to(ChipClock& other, uint32_t cluster) const {
    if (far_) raise_to(other.data(), far_->data(), other.size());
    raise_to(other.data() + cluster * kAgentsInCluster, near_.data(), kAgentsInCluster);
}

}  // namespace npuemu
