// What SIMT blocks ask of L2 and HBM.
//
// The addresses of a block that is not followed are unknown. So all traffic is kept as amounts for each allocation,
// and L2 is shown a sweep through the allocation: onwards for lines that are new, and in place for those seen lately.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

namespace npuemu::timing {

struct Flow {
    const uint8_t* data;
    uint64_t bytes;
    bool writes;
    uint64_t first;  // The offset that was touched first.
    double new_lines = 0, old_lines = 0;
};

struct Traffic {
    std::vector<Flow> flows;
    std::map<uint32_t, double> atomics;  // The cycles for which each of L2's queues is held.

    void add(const Traffic& other, double weight);
};

// One launch's view of global memory.
class SharedMemory {
public:
    SharedMemory();

    // `weight` is how many such accesses this one stands for.
    void use_line(Traffic& traffic, uint64_t line, bool writes, double weight);
    static void hold_queue(Traffic& traffic, uint64_t line, double cycles);

    // Adds the traffic to the core's next charge. Returns how many bytes HBM gives while all `cores` do likewise.
    double serve(const Traffic& traffic, double cores);

    // When, from the launch, the atomic updates can be done.
    double queue_atomics(const Traffic& traffic);

private:
    static constexpr uint32_t kQueues = 1024;

    struct Sweep {
        uint64_t at, covered = 0;
    };

    std::vector<uint32_t> recent_lines_;
    std::map<std::pair<const uint8_t*, bool>, Sweep> sweeps_;
    std::array<double, kQueues> queues_ = {};
    uint32_t busy_queues_ = 0;
};

}  // namespace npuemu::timing
