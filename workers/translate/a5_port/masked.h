// Warp calls among the lanes of a mask. A5's own take every active lane, and give garbage for one that is not.
// Provides: MaskedShfl MaskedShflUp MaskedShflDown MaskedShflXor MaskedBallot MaskedAny MaskedAll
// Provides: MaskedReduceAdd MaskedReduceMin MaskedReduceMax MaskedReduceAnd MaskedReduceOr MaskedReduceXor
// Provides: MaskedMatchAny MaskedMatchAll
#pragma once

#include <cstdint>
#include <type_traits>

#include "shuffles.h"
#include "simt_api/device_functions.h"
#include "simt_api/device_warp_functions.h"

namespace A5Port {
namespace Masked {

// CUDA leaves the value of a lane outside the mask undefined. Zero is what a sum over a short warp needs.
template <typename T>
__aicore__ inline T FromLane(uint32_t mask, T value, int32_t lane) {
    const bool is_there = ((mask & asc_activemask()) >> lane & 1) != 0;
    const T found = Shfl(value, is_there ? lane : laneid());
    return is_there ? found : T{};
}

enum class Fold { Add, Min, Max, And, Or, Xor };

// Groups with different masks may be in one call, so all walk the active lanes, and each takes its own.
template <Fold fold, typename T>
__aicore__ inline T Folded(uint32_t mask, T value) {
    if constexpr (fold == Fold::Add || fold == Fold::Min || fold == Fold::Max) {
        if (asc_all((asc_activemask() & ~mask) == 0)) {
            if constexpr (fold == Fold::Add) return asc_reduce_add(value);
            if constexpr (fold == Fold::Min) return asc_reduce_min(value);
            if constexpr (fold == Fold::Max) return asc_reduce_max(value);
        }
    }
    T result = value;
    for (uint32_t left = asc_activemask(); left != 0; left &= left - 1) {
        const int32_t lane = __ffs(static_cast<int32_t>(left)) - 1;
        const T other = asc_shfl(value, lane);
        if (lane == laneid() || (mask >> lane & 1) == 0) continue;
        if constexpr (fold == Fold::Add) result = static_cast<uint32_t>(result) + static_cast<uint32_t>(other);
        if constexpr (fold == Fold::Min) result = other < result ? other : result;
        if constexpr (fold == Fold::Max) result = other > result ? other : result;
        if constexpr (fold == Fold::And) result &= other;
        if constexpr (fold == Fold::Or) result |= other;
        if constexpr (fold == Fold::Xor) result ^= other;
    }
    return result;
}

}  // namespace Masked

template <typename T>
__aicore__ inline T MaskedShfl(uint32_t mask, T value, int32_t source, int32_t width = warpSize) {
    return Masked::FromLane(mask, value, (laneid() & -width) | (source & (width - 1)));
}

template <typename T>
__aicore__ inline T MaskedShflUp(uint32_t mask, T value, uint32_t delta, int32_t width = warpSize) {
    const uint32_t below = laneid() & (width - 1);
    return Masked::FromLane(mask, value, laneid() - (delta <= below ? delta : 0));
}

template <typename T>
__aicore__ inline T MaskedShflDown(uint32_t mask, T value, uint32_t delta, int32_t width = warpSize) {
    const uint32_t above = ~laneid() & (width - 1);
    return Masked::FromLane(mask, value, laneid() + (delta <= above ? delta : 0));
}

// A lane may read an earlier group of `width` lanes, and not a later one.
template <typename T>
__aicore__ inline T MaskedShflXor(uint32_t mask, T value, int32_t flipped, int32_t width = warpSize) {
    const int32_t source = laneid() ^ (flipped & (warpSize - 1));
    return Masked::FromLane(mask, value, source <= (laneid() | (width - 1)) ? source : laneid());
}

__aicore__ inline uint32_t MaskedBallot(uint32_t mask, int32_t predicate) { return asc_ballot(predicate) & mask; }
__aicore__ inline int32_t MaskedAny(uint32_t mask, int32_t predicate) { return MaskedBallot(mask, predicate) != 0; }
__aicore__ inline int32_t MaskedAll(uint32_t mask, int32_t predicate) { return MaskedBallot(mask, !predicate) == 0; }

template <typename T>
__aicore__ inline auto MaskedReduceAdd(uint32_t mask, T value) {
    return Masked::Folded<Masked::Fold::Add>(mask, +value);
}

template <typename T>
__aicore__ inline auto MaskedReduceMin(uint32_t mask, T value) {
    return Masked::Folded<Masked::Fold::Min>(mask, +value);
}

template <typename T>
__aicore__ inline auto MaskedReduceMax(uint32_t mask, T value) {
    return Masked::Folded<Masked::Fold::Max>(mask, +value);
}

__aicore__ inline uint32_t MaskedReduceAnd(uint32_t mask, uint32_t value) {
    return Masked::Folded<Masked::Fold::And>(mask, value);
}

__aicore__ inline uint32_t MaskedReduceOr(uint32_t mask, uint32_t value) {
    return Masked::Folded<Masked::Fold::Or>(mask, value);
}

__aicore__ inline uint32_t MaskedReduceXor(uint32_t mask, uint32_t value) {
    return Masked::Folded<Masked::Fold::Xor>(mask, value);
}

// The lanes whose value has the same bits.
template <typename T>
__aicore__ inline uint32_t MaskedMatchAny(uint32_t mask, T value) {
    if constexpr (std::is_same_v<T, float>) {
        return MaskedMatchAny(mask, __float_as_uint(value));
    } else {
        uint32_t same = 0;
        for (uint32_t left = asc_activemask(); left != 0; left &= left - 1) {
            const int32_t lane = __ffs(static_cast<int32_t>(left)) - 1;
            same |= static_cast<uint32_t>(Shfl(value, lane) == value) << lane;
        }
        return same & mask;
    }
}

template <typename T>
__aicore__ inline uint32_t MaskedMatchAll(uint32_t mask, T value, int32_t* are_same) {
    const uint32_t present = mask & asc_activemask();
    *are_same = MaskedMatchAny(mask, value) == present;
    return *are_same ? mask : 0;
}

}  // namespace A5Port
