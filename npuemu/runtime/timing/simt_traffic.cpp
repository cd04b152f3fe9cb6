#include "timing/simt_traffic.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "timing/simt_warps.h"

namespace npuemu::timing {
namespace {

Flow* flow_at(std::vector<Flow>& flows, const uint8_t* address, bool writes) {
    for (Flow& flow : flows) {
        if (address >= flow.data && address < flow.data + flow.bytes && flow.writes == writes) return &flow;
    }
    return nullptr;
}

// Goes round the allocation as often as it takes, and returns where it ends.
uint64_t sweep(const Flow& flow, uint64_t at, uint64_t bytes, double& fetched) {
    while (bytes) {
        const uint64_t piece = std::min(bytes, flow.bytes - at);
        const int64_t lacked = use_global(flow.data + at, piece, flow.writes);
        if (!flow.writes) fetched += lacked;
        at = (at + piece) % flow.bytes;
        bytes -= piece;
    }
    return at;
}

}  // namespace

void Traffic::add(const Traffic& other, double weight) {
    for (const Flow& flow : other.flows) {
        Flow* own = flow_at(flows, flow.data, flow.writes);
        if (!own) own = &flows.emplace_back(Flow{flow.data, flow.bytes, flow.writes, flow.first});
        own->new_lines += weight * flow.new_lines;
        own->old_lines += weight * flow.old_lines;
    }
    for (const auto& [queue, cycles] : other.atomics) atomics[queue] += weight * cycles;
}

SharedMemory::SharedMemory() : recent_lines_(static_cast<uint64_t>(figure("l2_bytes")) / kSimtLineBytes | 1) {}

void SharedMemory::use_line(Traffic& traffic, uint64_t line, bool writes, double weight) {
    const auto* address = reinterpret_cast<const uint8_t*>(line * kSimtLineBytes);
    Flow* flow = flow_at(traffic.flows, address, writes);
    if (!flow) {
        const Allocation* owner = allocation_near(address);
        if (!owner || address < owner->data || address >= owner->data + owner->bytes) return;
        const uint64_t first = address - owner->data;
        flow = &traffic.flows.emplace_back(Flow{owner->data, owner->bytes, writes, first});
    }
    // Offsets, since the arena's own address differs from run to run.
    const uint64_t key = arena_offset(address) / kSimtLineBytes * 2 + writes, size = recent_lines_.size();
    const uint32_t tag = key / size + 1;
    (std::exchange(recent_lines_[key % size], tag) == tag ? flow->old_lines : flow->new_lines) += weight;
}

void SharedMemory::hold_queue(Traffic& traffic, uint64_t line, double cycles) {
    const uint64_t number = arena_offset(reinterpret_cast<const void*>(line * kSimtLineBytes)) / kSimtLineBytes;
    traffic.atomics[number % kQueues] += cycles;
}

double SharedMemory::serve(const Traffic& traffic, double cores) {
    constexpr uint64_t kMostRevisited = 1 << 20;
    double by_all = 0;
    for (const Flow& flow : traffic.flows) {
        double fetched = 0;
        Sweep& place = sweeps_.try_emplace({flow.data, flow.writes}, Sweep{flow.first}).first->second;
        const uint64_t onwards = std::llround(flow.new_lines) * kSimtLineBytes;
        const uint64_t lines = (flow.bytes + kSimtLineBytes - 1) / kSimtLineBytes;
        const Flow whole{flow.data, lines * kSimtLineBytes, flow.writes, 0};
        place.at = sweep(whole, place.at, onwards, fetched);
        place.covered = std::min({place.covered + onwards, whole.bytes, kMostRevisited});
        const uint64_t behind = std::max(place.covered, kSimtLineBytes);
        for (uint64_t left = std::llround(flow.old_lines) * kSimtLineBytes; left; left -= std::min(left, behind))
            sweep(whole, (place.at + whole.bytes - behind) % whole.bytes, std::min(left, behind), fetched);
        // The block that is timed first fetches a table for all the others.
        const bool fits = flow.bytes <= recent_lines_.size() * kSimtLineBytes;
        by_all += fits ? std::min<double>(cores * fetched, whole.bytes) : cores * fetched;
    }
    return by_all;
}

double SharedMemory::queue_atomics(const Traffic& traffic) {
    double longest = 0;
    for (const auto& [queue, cycles] : traffic.atomics) {
        busy_queues_ += queues_[queue] == 0;
        longest = std::max(longest, queues_[queue] += cycles);
    }
    // Lines that are updated at once get in each other's way.
    static const double crowding = figure("simt.atomic_crowding");
    return longest * std::pow(busy_queues_, crowding);
}

}  // namespace npuemu::timing
