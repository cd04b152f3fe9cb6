#include "machine/events.h"

#include <cstdlib>

namespace npuemu {
namespace {

std::vector<Observer*>& enrolled() {
    static auto& all = *new std::vector<Observer*>;
    return all;
}

}  // namespace

uint64_t vector_lanes = 0;

Enrolment::Enrolment(Observer* observer, bool first) {
    if (enrolled().empty()) {
        std::atexit([] {
            for (Observer* each : observers()) each->on_exit();
        });
    }
    enrolled().insert(first ? enrolled().begin() : enrolled().end(), observer);
}

const std::vector<Observer*>& observers() { return enrolled(); }

void announce_at(Site site, Pipe pipe, Touch touch, const Operand& operand, const uint8_t* data, int64_t bytes,
                 int64_t rows, int64_t stride) {
    const Space space = locate(operand.begin ? operand.begin : operand.data);
    if (space == Space::Scratch || bytes <= 0 || rows <= 0) return;
    Core& core = running_core();
    core.memories_used |= space != Space::GM;
    const Epoch epoch = pipe == Pipe::S && touch != Touch::Read ? core.issue_scalar_store() : core.issue(pipe);
    const Access access{core, pipe, epoch, site, touch, space, operand, data, bytes, rows, stride};
    for (Observer* observer : observers()) observer->on_access(access);
}

}  // namespace npuemu
