#include "machine/unit_flags.h"

#include <map>
#include <memory>
#include <utility>

#include "machine/events.h"
#include "machine/report.h"
#include "npuemu/matrix.h"

namespace npuemu {
namespace {

constexpr int64_t kUnitBytes = kFractalRows * kFractalRows * sizeof(float);
constexpr uint32_t kKeep = 2, kHandOver = 3;

struct Unit {
    bool full = false;
    Site site = kNoSite;  // Of the last handover.
    std::shared_ptr<const Clock> handover;
};

auto& units_of_core = *new std::map<uint32_t, std::vector<Unit>>;

std::vector<Unit>& units() {
    struct InUse {
        bool value = false;
    };
    std::vector<Unit>& own = units_of_core[running_core().index];
    if (!std::exchange(core_state<InUse>().value, true)) own.assign(capacity_of(Space::L0C) / kUnitBytes, Unit{});
    return own;
}

[[noreturn]] void hang(Pipe pipe, const Unit& unit, int64_t index) {
    const Site site = current_site();
    const char* pattern =
        pipe == Pipe::M
            ? "%s waits for the unit flag at L0C offset %ld, which no Fixpipe has cleared. Give unitFlag 3 only to the "
              "last Mmad of a result, and read all of that result with unitFlag 3"
            : "%s waits for the unit flag at L0C offset %ld, which no Mmad has set. Give unitFlag 3 to the last Mmad "
              "of a result, and 2 to every read of it but the last";
    std::vector<Related> related;
    if (unit.site != kNoSite)
        related.push_back({unit.site, unit.full ? "the flag was set here" : "it was cleared here"});
    report(Rule::Deadlock, Severity::Error, site, format(pattern, call_at(site), index * kUnitBytes), related);
    stop();
}

// The flags outlive the kernel, and would hold up the next one's first Mmad.
class LeftFull : public Observer {
    void on_core_end(Core& core) override {
        const auto own = units_of_core.find(core.index);
        if (own == units_of_core.end()) return;
        for (const Unit& unit : own->second) {
            if (!unit.full || !is_new(Rule::Deadlock, unit.site)) continue;
            report(Rule::Deadlock, Severity::Warning, unit.site,
                   format("%s sets unit flags that are still set when the kernel ends. Read all of its result with "
                          "unitFlag 3, or clear them with SetFixPipeConfig",
                          call_at(unit.site)));
        }
        units_of_core.erase(own);
    }
};

const Enrolment enrolment(new LeftFull);

}  // namespace

// Whatever lies outside L0C is left to the bounds check of the access itself.
template <typename Visit>
void UnitTurn::for_each_unit(Visit visit) const {
    std::vector<Unit>& own = units();
    for (int64_t run = 0; run < runs_; ++run) {
        const int64_t first = offset_ + run * stride_;
        const int64_t end = std::min<int64_t>(ceil_div(first + bytes_, kUnitBytes), own.size());
        for (int64_t index = first / kUnitBytes; index < end; ++index) visit(own[index], index);
    }
}

UnitTurn::UnitTurn(Pipe pipe, uint32_t mode, const uint8_t* data, int64_t bytes, int64_t runs, int64_t stride)
    : pipe_(pipe), mode_(mode), offset_(offset_of(data)), bytes_(bytes), runs_(runs), stride_(stride) {
    if (mode == 0) return;
    if (mode != kKeep && mode != kHandOver) fatal(Rule::OutOfBounds, "unitFlag is %u, and must be 0, 2 or 3", mode);
    const Clock* joined = nullptr;
    for_each_unit([&](const Unit& unit, int64_t index) {
        if (unit.full != (pipe == Pipe::FIX)) hang(pipe, unit, index);
        if (unit.handover && unit.handover.get() != joined)
            running_core().acquire(pipe, *(joined = unit.handover.get()), true);
    });
}

UnitTurn::~UnitTurn() {
    if (mode_ != kHandOver) return;
    const Unit after{pipe_ == Pipe::M, current_site(), std::make_shared<Clock>(running_core().release(pipe_))};
    for_each_unit([&](Unit& unit, int64_t) { unit = after; });
}

void clear_unit_flags() {
    if (!on_cube()) return;
    for (Unit& unit : units()) unit.full = false;
}

}  // namespace npuemu
