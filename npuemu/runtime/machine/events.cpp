#include "machine/events.h"

#include <cstdlib>
#include <cstring>

#include "machine/launch.h"
#include "timing/timeline.h"

namespace npuemu {
namespace {

std::vector<Observer*>& enrolled() {
    static auto& all = *new std::vector<Observer*>;
    return all;
}

std::vector<Observer*>& watching() {
    static auto& all = *new std::vector<Observer*>;
    return all;
}

uint32_t scalar_reads = 0;

}  // namespace

bool checks_are_on() {
    static const char* const setting = std::getenv("NPUEMU_CHECKS");
    return !setting || std::strcmp(setting, "0") != 0;
}

uint64_t vector_lanes = 0;

Enrolment::Enrolment(Observer* observer, bool first) {
    if (enrolled().empty()) {
        std::atexit([] {
            for (Observer* each : enrolled()) each->on_exit();
        });
    }
    enrolled().insert(first ? enrolled().begin() : enrolled().end(), observer);
    if (first || checks_are_on()) watching().insert(first ? watching().begin() : watching().end(), observer);
}

const std::vector<Observer*>& observers() { return watching(); }

void announce_launch(const Kernel& kernel, Site site) {
    for (Observer* observer : enrolled()) observer->on_launch(kernel, site);
}

void announce_at(Site site, Pipe pipe, Touch touch, const Operand& operand, const uint8_t* data, int64_t bytes,
                 int64_t rows, int64_t stride) {
    const Space space = locate(operand.begin ? operand.begin : operand.data);
    if (space == Space::Scratch || bytes <= 0 || rows <= 0) return;
    Core& core = running_core();
    if (pipe == Pipe::S && touch != Touch::Write && ++scalar_reads % kReadsInTurn == 0) yield_core();
    // A loop may poll by copying a flag in, again and again.
    if (touch == Touch::Read) note_read(data);
    progress += touch != Touch::Read && pipe != Pipe::MTE2;
    if (timing::is_dry) return;
    core.memories_used |= space != Space::GM;
    const Epoch epoch = pipe == Pipe::S && touch != Touch::Read ? core.issue_scalar_store() : core.issue(pipe);
    const Access access{core, pipe, epoch, site, touch, space, operand, data, bytes, rows, stride};
    for (Observer* observer : observers()) observer->on_access(access);
}

}  // namespace npuemu
