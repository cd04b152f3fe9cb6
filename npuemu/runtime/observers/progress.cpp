// Progress is a block that ends, or an access to global memory that this launch has not lately made.
#include "observers/progress.h"

#include <sys/time.h>

#include <bitset>

#include "machine/events.h"

namespace npuemu {
namespace {

volatile sig_atomic_t idle_seconds = 0;

class Progress : public Observer {
    void on_launch(const Kernel&, Site) override {
        if (!checks_are_on()) return;  // It would then hear of no progress.
        const itimerval each_second{{1, 0}, {1, 0}};
        if (!timer_started_) setitimer(ITIMER_VIRTUAL, &each_second, nullptr);
        timer_started_ = true;
        seen_.reset();
        filled_ = 0;
        idle_seconds = 0;
    }

    void on_core_end(Core&) override { idle_seconds = 0; }

    void on_access(const Access& access) override {
        if (access.space != Space::GM) return;
        const size_t slot = arena_offset(access.data) * 0x9E3779B97F4A7C15ULL >> (64 - kSlotBits);
        if (seen_[slot]) return;
        idle_seconds = 0;
        seen_[slot] = true;
        // A full table would make every access look old.
        if (++filled_ % (seen_.size() / 2) == 0) seen_.reset();
    }

    static constexpr int kSlotBits = 20;
    std::bitset<1 << kSlotBits> seen_;
    size_t filled_ = 0;
    bool timer_started_ = false;
};

const Enrolment enrolment(new Progress);

}  // namespace

bool note_second() {
    if (!current_core) return false;
    idle_seconds = idle_seconds + 1;
    return idle_seconds >= kStuckSeconds;
}

}  // namespace npuemu
