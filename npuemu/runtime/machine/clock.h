// Vector clocks. Instructions run in program order here, so these alone know what a card would have ordered.
//
// An agent is one pipe of one core, and counts its instructions. A clock holds, for each agent, the last instruction
// that is known to be complete. Nearly all synchronisation stays in a cluster (a cube core and its two vector cores),
// so the cluster's own agents are kept in place and the rest in a shared, unchanging table.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "npuemu/machine.h"

namespace npuemu {

using Agent = uint16_t;
using Time = uint32_t;

constexpr uint32_t kCoresInCluster = 3, kAgentsInCore = 8, kAgentsInCluster = kCoresInCluster * kAgentsInCore;

// The time of every agent of the chip.
using ChipClock = std::vector<Time>;

// In a timed run, the cycle at which a pipe's work is complete, and those at which its last operation held the pipe.
struct Stamp {
    double done = 0, began = 0, ended = 0;
    uint16_t core = 0;
    Pipe pipe = Pipe::S;  // All, where all cores meet.
    uint32_t launch = 0;  // Mutexes and queues keep their clocks from one to the next.

    bool is_after(const Stamp& other) const {
        return launch != other.launch ? launch > other.launch : done > other.done;
    }
};

class Clock {
public:
    Time& near(Agent agent) { return near_[agent % kAgentsInCluster]; }

    Time at(Agent agent, uint32_t cluster) const {
        const uint32_t local = agent - cluster * kAgentsInCluster;
        return local < kAgentsInCluster ? near_[local] : far_ ? (*far_)[agent] : 0;
    }

    // `other` belongs to the same cluster.
    void join(const Clock& other) {
        for (uint32_t agent = 0; agent < kAgentsInCluster; ++agent) {
            near_[agent] = std::max(near_[agent], other.near_[agent]);
        }
        if (other.far_ && other.far_ != far_) join_far(other.far_);
        if (other.stamp.is_after(stamp)) stamp = other.stamp;
    }

    void join(const std::shared_ptr<const ChipClock>& other, uint32_t cluster);
    void add_to(ChipClock& other, uint32_t cluster) const;

    Stamp stamp;

private:
    void join_far(const std::shared_ptr<const ChipClock>& other);

    std::array<Time, kAgentsInCluster> near_ = {};
    std::shared_ptr<const ChipClock> far_;
};

}  // namespace npuemu
