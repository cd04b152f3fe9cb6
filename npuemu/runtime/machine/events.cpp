#include "machine/events.h"

#include <cstdlib>

namespace npuemu {
namespace {

std::vector<Observer*> make_observers() {
    std::atexit([] {
        for (Observer* observer : observers()) observer->on_exit();
    });
    return {make_bounds(), make_races(), make_uninitialised(), make_work()};
}

}  // namespace

uint64_t vector_lanes = 0;

const std::vector<Observer*>& observers() {
    static const auto& all = *new std::vector<Observer*>(make_observers());
    return all;
}

void announce(Pipe pipe, Touch touch, const Operand& operand, const uint8_t* data, int64_t bytes, int64_t rows,
              int64_t stride) {
    const Space space = locate(operand.begin ? operand.begin : operand.data);
    if (space == Space::Scratch || bytes <= 0 || rows <= 0) return;
    Core& core = running_core();
    core.memories_used |= space != Space::GM;
    const Epoch epoch = pipe == Pipe::S && touch != Touch::Read ? core.issue_scalar_store() : core.issue(pipe);
    const Access access{core, pipe, epoch, current_site(), touch, space, operand, data, bytes, rows, stride};
    for (Observer* observer : observers()) observer->on_access(access);
}

}  // namespace npuemu
