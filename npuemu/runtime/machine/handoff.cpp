#include "machine/handoff.h"

#include <map>
#include <unordered_map>

#include "machine/chip.h"
#include "machine/memory.h"
#include "timing/hooks.h"

namespace npuemu {
namespace {

// By line, then by cluster.
using Published = std::unordered_map<uint64_t, std::map<uint32_t, Clock>>;

Published& published() {
    static auto& lines = *new Published;
    static Time floor = 0;
    if (floor != launch_floor) lines.clear();
    floor = launch_floor;
    return lines;
}

}  // namespace

void publish(Core& core, const void* address) {
    published()[arena_offset(address) / kCacheLineBytes][core.cluster()].join(core.release(Pipe::S));
}

void subscribe(Core& core, const void* address) {
    const auto found = published().find(arena_offset(address) / kCacheLineBytes);
    if (found == published().end()) return;
    if (timing::is_on) {
        const auto earlier = [](const auto& a, const auto& b) { return a.second.stamp.done < b.second.stamp.done; };
        timing::await(core, Pipe::S,
                      std::max_element(found->second.begin(), found->second.end(), earlier)->second.stamp);
    }
    if (timing::is_dry) return;
    auto all = std::make_shared<ChipClock>(chip().cube_cores * kAgentsInCluster);
    for (const auto& [cluster, clock] : found->second) clock.add_to(*all, cluster);
    core.queue(Pipe::S).clock.join(all, core.cluster());
}

}  // namespace npuemu
