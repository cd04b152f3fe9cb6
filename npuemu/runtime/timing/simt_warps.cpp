#include "timing/simt_warps.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace npuemu::timing {
namespace {

// From the guide's page on UB's bank conflicts in SIMT code: eight groups of four sub-banks.
constexpr uint64_t kSubBanks = 32, kSubBankBytes = 8;

struct Cursor {
    const Step *at, *end;

    uint32_t left_in_statement() const {
        return std::find_if(at, end, [](const Step& step) { return step.kind == Step::Statement; }) - at;
    }
};

bool is_in_ub(const Step& step) {
    return step.kind >= Step::Load && locate(reinterpret_cast<const void*>(step.what)) == Space::UB;
}

bool are_alike(const Step& one, const Step& other) {
    return one.kind == other.kind && one.position == other.position && one.bytes == other.bytes &&
           is_in_ub(one) == is_in_ub(other);
}

// Lanes finish a statement before any starts another, and those that are furthest behind go first.
const Step& next_step(const Cursor* lanes, uint32_t count) {
    const Cursor* first = lanes;
    for (const Cursor* lane = lanes + 1; lane < lanes + count; ++lane) {
        if (lane->at->kind == Step::Statement) {
            if (first->at->kind == Step::Statement && lane->at->position < first->at->position) first = lane;
        } else if (!are_alike(*lane->at, *first->at) && lane->left_in_statement() > first->left_in_statement()) {
            first = lane;
        }
    }
    return *first->at;
}

uint8_t passes_through_banks(const uint64_t* sorted, uint32_t count, uint64_t offset) {
    uint8_t words[kSubBanks] = {}, most = 0;
    for (uint64_t lane = 0, previous = 0; lane < count; ++lane) {
        const uint64_t word = (sorted[lane] + offset) / kSubBankBytes;
        if (word != std::exchange(previous, word)) most = std::max(most, ++words[word % kSubBanks]);
    }
    return most;
}

uint8_t coalesce(const uint64_t* sorted, uint32_t count, uint64_t offset, std::vector<LineUse>& lines) {
    const size_t before = lines.size();
    for (uint32_t lane = 0; lane < count;) {
        const uint64_t line = (sorted[lane] + offset) / kSimtLineBytes;
        uint8_t lanes = 0, same = 0, most = 0;
        for (; lane < count && (sorted[lane] + offset) / kSimtLineBytes == line; ++lane, ++lanes) {
            same = lanes && sorted[lane] == sorted[lane - 1] ? same + 1 : 1;
            most = std::max(most, same);
        }
        lines.push_back({line, lanes, most});
    }
    return lines.size() - before;
}

}  // namespace

void join_lanes(const Trail* trails, uint32_t count, Warp& warp) {
    warp.instructions.clear();
    warp.lines.clear();
    Cursor lanes[simt::kLanes];
    uint32_t live = 0;
    for (const Trail* trail = trails; trail < trails + count; ++trail) {
        if (!trail->steps.empty()) lanes[live++] = {trail->steps.data(), trail->steps.data() + trail->steps.size()};
    }
    simt::Statement statement = {};
    while (live) {
        const Step step = next_step(lanes, live);
        uint64_t addresses[simt::kLanes];
        uint8_t active = 0;
        for (uint32_t lane = 0, were_live = std::exchange(live, 0); lane < were_live; ++lane) {
            Cursor cursor = lanes[lane];
            if (are_alike(*cursor.at, step)) addresses[active++] = cursor.at++->what;
            if (cursor.at < cursor.end) lanes[live++] = cursor;
        }
        if (step.kind == Step::Statement) std::memcpy(&statement, &step.what, sizeof statement);
        WarpInstruction instruction{step.kind, is_in_ub(step), step.width, active, 0, 0, statement};
        if (step.kind < Step::Load) {
            warp.instructions.push_back(instruction);
            continue;
        }
        if (!std::is_sorted(addresses, addresses + active)) std::sort(addresses, addresses + active);
        for (uint32_t offset = 0; offset < step.bytes; offset += step.width) {
            if (instruction.in_ub) {
                instruction.passes = passes_through_banks(addresses, active, offset);
            } else {
                instruction.lines = coalesce(addresses, active, offset, warp.lines);
            }
            warp.instructions.push_back(instruction);
        }
    }
}

}  // namespace npuemu::timing
