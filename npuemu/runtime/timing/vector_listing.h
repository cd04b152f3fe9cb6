// A vector function as the instructions that the card runs, and the time that they take.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <vector>

#include "npuemu/registers.h"

namespace npuemu::timing {

// Which of the profile's latencies an instruction's result has.
enum class Latency : uint8_t { Simple, Add, Multiply, Special, Extreme, Sum, Across, Load };

enum class Port : uint8_t {
    Staged,  // No instruction: it only joins values.
    Masks,
    Either,   // Of the two execution units.
    First,    // What the vendor lists as single issue.
    Special,  // Either unit's pipeline for exponentials, logarithms, roots and quotients.
    Load,
    SoleLoad,
    Store,
    Barrier,
    Realign,  // The start or the end of a run of unaligned accesses.
    Loop
};

// One call of the register API. What the vendor's library emulates takes `repeats` of it, and `extra` plain ones.
struct Work {
    Port port = Port::Either;
    uint8_t cycles = 1;  // Until the port takes another.
    Latency latency = Latency::Simple;
    uint8_t repeats = 1, extra = 0;
};

Work work_of(Op op, DType type, bool subnormals = false, bool refined = false);
Work work_of_cast(DType to, DType from);
Work work_of_comparison(DType type);
Work work_of_fold(Op op, DType type, uint32_t group_bytes);

constexpr Work kMove{}, kMakeMask{Port::Masks}, kShuffleMask{Port::First}, kShuffle{Port::First, 1, Latency::Across},
    kPermute{Port::First, 4, Latency::Across}, kSqueeze{Port::First, 5, Latency::Extreme},
    kHistogram{Port::First, 8, Latency::Extreme};

// One load or store, and a bit for each of UB's 16 banks that it uses. Offsets are in UB.
struct Reach {
    Port port;
    uint8_t cycles;
    uint16_t banks;
};

Reach dense_reach(bool stores, uint32_t offset, uint32_t bytes);
Reach block_reach(bool stores, const uint32_t* offsets, uint32_t count);
Reach strided_reach(bool stores, uint32_t offset, int64_t block_stride, uint32_t blocks = kVectorBlocks);
Reach lane_reach(bool stores, const uint32_t* offsets, uint32_t count, uint32_t lane_bytes);

// An instruction's place in its listing, from 1. Zero is a value that was there from the start.
using Value = uint32_t;

struct Instruction {
    Port port;
    uint8_t cycles;
    Latency latency;
    bool fills_register;
    uint32_t detail;  // An access's banks, or what a barrier orders.
    Value sources[4];
};

// What a barrier waits for, and what it holds up.
enum Ordered : uint32_t { kAfterLoads = 1, kAfterStores = 2, kBeforeLoads = 4, kBeforeStores = 8 };

class Listing {
public:
    Value add(Work work, std::initializer_list<Value> sources, bool fills_register = true);
    Value add(Reach reach, std::initializer_list<Value> sources = {}, bool fills_register = true);
    void add_barrier(uint32_t ordered);

    // `factor` is as VectorLoop has it.
    void begin_loop(uint32_t factor = 1);
    void begin_turn();
    void end_loop();

    void clear();
    Value size() const { return instructions_.size() - 1; }
    bool is_staged_from_register(Value value) const {
        return instructions_[value].port == Port::Staged && instructions_[value].sources[0];
    }
    uint64_t fingerprint() const;

    // From the function's start to the end of its last store.
    double cycles() const;

private:
    struct Loop {
        uint32_t factor;
        Value start;
        std::vector<Value> turns;
    };

    Value push(Instruction instruction, std::initializer_list<Value> sources);
    void interleave(const Value* turns, size_t count);
    uint32_t count_reloads() const;

    std::vector<Instruction> instructions_{Instruction{}};
    std::vector<Value> order_{0};  // As the compiler lays them out.
    std::vector<Loop> loops_;
};

// `[timing.vector]` of the profile.
struct VectorFigures {
    double launch, loop_gap, unaligned_gap, spill, sorted_lanes;
    uint32_t dispatch_width, entry, registers, renamed_registers, queue, register_release, in_flight, write_back,
        barrier, store, to_store;
    uint32_t special_lanes, integer_cycles, strided_cycles, indexed_bytes;
    uint32_t latency[static_cast<int>(Latency::Load) + 1];
};

const VectorFigures& vector_figures();

inline uint64_t mixed(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9E3779B97F4A7C15;
    return hash ^ hash >> 29;
}

}  // namespace npuemu::timing
