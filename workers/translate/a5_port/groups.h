// What a cooperative group of a warp's lanes does together. Operands meet in CUDA's order, so sums round alike.
// Provides: GroupShfl GroupShflUp GroupShflDown GroupShflXor GroupReduce GroupInclusiveScan GroupExclusiveScan
#pragma once

#include "operations.h"
#include "shuffles.h"
#include "simt_api/cooperative_groups.h"

namespace A5Port {

#define A5_PORT_GROUP_SHUFFLE(name, member)                                       \
    template <typename Group, typename T>                                         \
    __aicore__ inline T name(const Group& group, T value, int operand) {          \
        if constexpr (kIsOneOf<T, float, int32_t, uint32_t>) {                    \
            return group.member(value, operand);                                  \
        } else {                                                                  \
            Words<T> words = WordsOf(value);                                      \
            for (uint32_t& word : words.each) word = group.member(word, operand); \
            CopyBytes(&value, &words, sizeof(T));                                 \
            return value;                                                         \
        }                                                                         \
    }
A5_PORT_GROUP_SHUFFLE(GroupShfl, shfl)
A5_PORT_GROUP_SHUFFLE(GroupShflUp, shfl_up)
A5_PORT_GROUP_SHUFFLE(GroupShflDown, shfl_down)
A5_PORT_GROUP_SHUFFLE(GroupShflXor, shfl_xor)
#undef A5_PORT_GROUP_SHUFFLE

template <typename Group, typename T, typename Operation = Plus<T>>
__aicore__ inline auto GroupInclusiveScan(const Group& group, T value, Operation operation = {}) {
    const int size = static_cast<int>(group.size()), rank = static_cast<int>(group.thread_rank());
    for (int distance = 1; distance < size; distance *= 2) {
        const T earlier = GroupShflUp(group, value, distance);
        if (distance <= rank) value = operation(value, earlier);
    }
    return static_cast<decltype(operation(value, value))>(value);
}

template <typename Group, typename T, typename Operation = Plus<T>>
__aicore__ inline auto GroupExclusiveScan(const Group& group, T value, Operation operation = {}) {
    auto earlier = GroupShflUp(group, GroupInclusiveScan(group, value, operation), 1);
    if (group.thread_rank() == 0) earlier = {};
    return earlier;
}

// Every member gets the result.
template <typename Group, typename T, typename Operation>
__aicore__ inline auto GroupReduce(const Group& group, T value, Operation operation) {
    const int size = static_cast<int>(group.size());
    if constexpr (std::is_same_v<Group, cooperative_groups::coalesced_group>) {
        if (size < 32) return GroupShfl(group, GroupInclusiveScan(group, value, operation), size - 1);
        for (int mask = 16; mask > 0; mask /= 2) value = operation(value, ShflXor(value, mask));
    } else {
        for (int mask = size / 2; mask > 0; mask /= 2) value = operation(value, GroupShflXor(group, value, mask));
    }
    return static_cast<decltype(operation(value, value))>(value);
}

}  // namespace A5Port
