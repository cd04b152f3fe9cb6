// A vector core's SIMT unit: four schedulers, a port to UB and the data cache, and a channel each way to L2.
#pragma once

#include "timing/simt_traffic.h"
#include "timing/simt_warps.h"

namespace npuemu::timing {

// Its clock runs only while it has threads.
class SimtUnit {
public:
    explicit SimtUnit(SharedMemory& memory) : memory_(memory) {}

    double now() const { return now_; }
    void wait(double cycles) { now_ += cycles; }

    // The data cache has what the kernel leaves of UB.
    void start(uint64_t ub_in_use);

    // Runs the warps up to a barrier or their end. `repeats` is how many times their instructions stand for.
    void run(const std::vector<Warp>& warps, double repeats, Traffic& traffic);

private:
    static constexpr uint32_t kSchedulers = 4, kWays = 8;

    struct Progress {
        const WarpInstruction *at, *end;
        const LineUse* lines;
        uint32_t scheduler;
        double ready, loaded = 0, stored = 0;
    };

    struct Way {
        uint64_t line = 0;
        double arrives = 0;
    };

    void issue(Progress& warp, double instructions);
    void execute(Progress& warp);
    void use_ub(Progress& warp, const WarpInstruction& instruction);
    void load(Progress& warp, const WarpInstruction& instruction);
    void store(Progress& warp, const WarpInstruction& instruction);
    void update(Progress& warp, const WarpInstruction& instruction);

    // The way that holds the line, or else the one that makes room for it. `keeps` makes it the last to go.
    Way& way_for(uint64_t line, bool keeps);

    SharedMemory& memory_;
    Traffic* traffic_ = nullptr;
    std::vector<Way> cache_;  // In each set, the way that was used last comes first.
    double now_ = 0, repeats_ = 1;
    bool is_starting_ = false;

    // When each is next free.
    double schedulers_[kSchedulers] = {}, port_ = 0, inward_ = 0, outward_ = 0;
};

}  // namespace npuemu::timing
