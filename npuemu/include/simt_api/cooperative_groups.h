// Groups of threads: a block, or some lanes of one warp.
#pragma once

#include "simt_api/asc_bf16.h"
#include "simt_api/asc_fp16.h"

namespace cooperative_groups {

enum class group_type : unsigned int { thread_block_type, tiled_group_type, coalesced_group_type };

}  // namespace cooperative_groups

namespace npuemu::simt {

// A whole block, or the lanes in `mask`. It is part `meta_rank` of `meta_size` that its parent was cut into.
struct Members {
    cooperative_groups::group_type type;
    uint32_t mask = 0, meta_rank = 0, meta_size = 1;

    bool is_block() const { return type == cooperative_groups::group_type::thread_block_type; }

    uint32_t size() const {
        using builtins::blockDim;
        return is_block() ? blockDim.x * blockDim.y * blockDim.z : __builtin_popcount(mask);
    }

    uint32_t rank() const {
        using builtins::blockDim, builtins::threadIdx;
        if (is_block()) return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
        return __builtin_popcount(mask & lanemask_lt());
    }

    // The lanes of `count` members, from the one at rank `first`.
    uint32_t lanes(uint32_t first, uint32_t count) const {
        uint32_t chosen = 0, rank = 0;
        for (uint32_t left = mask; left; left &= left - 1) chosen |= rank++ - first < count ? left & -left : 0;
        return chosen;
    }

    Members tile(uint32_t count) const {
        if (count == 0 || count > kLanes || (count & (count - 1))) {
            Call call("tiled_partition");
            fatal(Rule::OutOfBounds, "the tile has %u threads, and must have a power of two up to %u", count, kLanes);
        }
        const uint32_t part = rank() / count, parts = ceil_div(size(), count);
        if (!is_block()) return {type, lanes(part * count, count), part, parts};
        return {cooperative_groups::group_type::tiled_group_type, ~0U >> (kLanes - count) << part * count % kLanes,
                part, parts};
    }

    Members agreeing_on(bool predicate) const {
        const uint32_t same = ballot("binary_partition", predicate) ^ (predicate ? 0 : ~0U);
        return {cooperative_groups::group_type::coalesced_group_type, mask & same, predicate, 2};
    }
};

}  // namespace npuemu::simt

namespace cooperative_groups {

class thread_group {
public:
    explicit thread_group(npuemu::simt::Members members) : members_(members) {}

    unsigned long long size() const { return members_.size(); }
    unsigned long long num_threads() const { return members_.size(); }
    unsigned long long thread_rank() const { return members_.rank(); }
    void sync() const { members_.is_block() ? npuemu::simt::barrier("sync") : npuemu::simt::converge("sync"); }
    group_type get_type() const { return members_.type; }

    npuemu::simt::Members members_;
};

class tiled_group : public thread_group {
    using thread_group::thread_group;
};

class thread_block : public thread_group {
public:
    static void sync() { npuemu::simt::barrier("sync"); }
    static unsigned int thread_rank() { return thread_block().members_.rank(); }
    static unsigned int num_threads() { return thread_block().members_.size(); }
    static unsigned int size() { return num_threads(); }
    static dim3 group_index() { return npuemu::simt::builtins::blockIdx; }
    static dim3 thread_index() { return npuemu::simt::builtins::threadIdx; }
    static dim3 dim_threads() { return npuemu::simt::builtins::blockDim; }
    static dim3 group_dim() { return dim_threads(); }

private:
    thread_block() : thread_group({group_type::thread_block_type}) {}
    friend thread_block this_thread_block();
};

}  // namespace cooperative_groups

namespace npuemu::simt {

class LaneGroup : public cooperative_groups::tiled_group {
public:
    using tiled_group::tiled_group;

    template <typename T>
    T shfl(T var, int src_rank) const {
        return from_rank(var, static_cast<uint32_t>(src_rank) % size());
    }
    template <typename T>
    T shfl_up(T var, unsigned int delta) const {
        return from_rank(var, thread_rank() - delta);
    }
    template <typename T>
    T shfl_down(T var, unsigned int delta) const {
        return from_rank(var, thread_rank() + delta);
    }

    int any(int predicate) const { return (simt::ballot("any", predicate) & members_.mask) != 0; }
    int all(int predicate) const { return (simt::ballot("all", !predicate) & members_.mask) == 0; }

    unsigned int ballot(int predicate) const {
        const uint32_t votes = simt::ballot("ballot", predicate);
        uint32_t by_rank = 0, rank = 0;
        for (uint32_t left = members_.mask; left; left &= left - 1)
            by_rank |= uint32_t{(votes & left & -left) != 0} << rank++;
        return by_rank;
    }

protected:
    // A rank outside the group gives the thread its own value.
    template <typename T>
    T from_rank(T var, uint64_t rank) const {
        static_assert(is_one_of<T, int32_t, uint32_t, int64_t, uint64_t, float, half, half2, bfloat16_t, bfloat16x2_t>,
                      "a group shuffles only 32-bit and 64-bit integers, float, and 16-bit floats and their pairs");
        const uint32_t source = rank < size() ? __builtin_ctz(members_.lanes(rank, 1)) : lane();
        return shuffled("shfl", var, Shuffle::Index, source, kLanes);
    }
};

}  // namespace npuemu::simt

namespace cooperative_groups {

class coalesced_group : public npuemu::simt::LaneGroup {
public:
    using LaneGroup::LaneGroup;
    unsigned long long meta_group_rank() const { return members_.meta_rank; }
    unsigned long long meta_group_size() const { return members_.meta_size; }
};

template <unsigned int Size, typename ParentT = void>
class thread_block_tile : public npuemu::simt::LaneGroup {
    static_assert(Size && Size <= npuemu::simt::kLanes && !(Size & (Size - 1)),
                  "a tile has 1, 2, 4, 8, 16 or 32 threads");

public:
    using LaneGroup::LaneGroup;
    template <typename Other, typename Own = ParentT, typename = std::enable_if_t<std::is_void_v<Own>>>
    thread_block_tile(const thread_block_tile<Size, Other>& tile) : LaneGroup(tile.members_) {}

    static constexpr unsigned long long size() { return Size; }
    static constexpr unsigned long long num_threads() { return Size; }
    static unsigned long long thread_rank() { return npuemu::simt::lane() % Size; }
    unsigned int meta_group_rank() const { return members_.meta_rank; }
    unsigned int meta_group_size() const { return members_.meta_size; }

    template <typename T>
    T shfl_xor(T var, unsigned int lane_mask) const {
        return from_rank(var, thread_rank() ^ lane_mask);
    }
};

inline thread_block this_thread_block() { return {}; }

inline coalesced_group coalesced_threads() {
    return coalesced_group({group_type::coalesced_group_type, npuemu::simt::ballot("coalesced_threads", true)});
}

template <unsigned int Size, typename ParentT>
thread_block_tile<Size, ParentT> tiled_partition(const ParentT& g) {
    if constexpr (!std::is_same_v<ParentT, thread_block>)
        static_assert(Size < ParentT::size(), "a tile must be smaller than its parent");
    return thread_block_tile<Size, ParentT>(g.members_.tile(Size));
}

inline thread_group tiled_partition(const thread_group& parent, unsigned int tilesz) {
    return thread_group(parent.members_.tile(tilesz));
}

inline coalesced_group tiled_partition(const coalesced_group& parent, unsigned int tilesz) {
    return coalesced_group(parent.members_.tile(tilesz));
}

inline coalesced_group binary_partition(const npuemu::simt::LaneGroup& g, bool pred) {
    return coalesced_group(g.members_.agreeing_on(pred));
}

}  // namespace cooperative_groups
