// Cooperative groups. Reductions and scans combine their values in the order that CUDA's do.
#pragma once

#include "cuda_fp16.h"

namespace cooperative_groups {
namespace details {

inline unsigned rank_in_block() { return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z); }
inline unsigned block_threads() { return blockDim.x * blockDim.y * blockDim.z; }
inline unsigned tile_mask(unsigned size) {
    return size >= 32 ? ~0u : ((1u << size) - 1) << (cuda_oracle::lane & -size);
}

}  // namespace details

// Any group within a block: the whole block if it has no mask.
class thread_group {
public:
    explicit thread_group(unsigned mask) : mask_(mask) {}
    unsigned long long size() const { return mask_ ? __popc(mask_) : details::block_threads(); }
    unsigned long long num_threads() const { return size(); }
    unsigned long long thread_rank() const {
        return mask_ ? __popc(mask_ & ((1u << cuda_oracle::lane) - 1)) : details::rank_in_block();
    }
    void sync() const { mask_ ? __syncwarp(mask_) : __syncthreads(); }
    unsigned lanes() const { return mask_; }

protected:
    unsigned mask_;
};

struct thread_block : thread_group {
    thread_block() : thread_group(0) {}
    static void sync() { __syncthreads(); }
    static unsigned size() { return details::block_threads(); }
    static unsigned num_threads() { return size(); }
    static unsigned thread_rank() { return details::rank_in_block(); }
    static dim3 group_index() { return blockIdx; }
    static dim3 thread_index() { return threadIdx; }
    static dim3 group_dim() { return blockDim; }
    static dim3 dim_threads() { return blockDim; }
};

struct grid_group {
    static bool is_valid() { return true; }
    static void sync() { cuda_oracle::grid_barrier(); }
    static unsigned long long num_blocks() { return 1ull * gridDim.x * gridDim.y * gridDim.z; }
    static unsigned long long block_rank() {
        return blockIdx.x + gridDim.x * (blockIdx.y + 1ull * gridDim.y * blockIdx.z);
    }
    static unsigned long long size() { return num_blocks() * details::block_threads(); }
    static unsigned long long num_threads() { return size(); }
    static unsigned long long thread_rank() {
        return block_rank() * details::block_threads() + details::rank_in_block();
    }
    static dim3 group_dim() { return gridDim; }
    static dim3 dim_blocks() { return gridDim; }
    static dim3 block_index() { return blockIdx; }
};

// Lanes of one warp. Its members are named by their ranks.
class coalesced_group : public thread_group {
public:
    explicit coalesced_group(unsigned mask, unsigned meta_rank = 0, unsigned meta_size = 1)
        : thread_group(mask), meta_rank_(meta_rank), meta_size_(meta_size) {}
    unsigned size() const { return __popc(mask_); }
    unsigned num_threads() const { return size(); }
    unsigned thread_rank() const { return thread_group::thread_rank(); }
    unsigned meta_group_rank() const { return meta_rank_; }
    unsigned meta_group_size() const { return meta_size_; }

    template <class Value>
    Value shfl(Value value, unsigned rank) const {
        return cuda_oracle::shuffle(mask_, value, __fns(mask_, 0, rank % size() + 1));
    }
    template <class Value>
    Value shfl_up(Value value, unsigned delta) const {
        return shfl(value, thread_rank() >= delta ? thread_rank() - delta : thread_rank());
    }
    template <class Value>
    Value shfl_down(Value value, unsigned delta) const {
        return shfl(value, thread_rank() + delta < size() ? thread_rank() + delta : thread_rank());
    }
    int any(int vote) const { return __any_sync(mask_, vote); }
    int all(int vote) const { return __all_sync(mask_, vote); }
    unsigned ballot(int vote) const { return ranks(__ballot_sync(mask_, vote)); }
    template <class Value>
    unsigned match_any(Value value) const {
        return ranks(__match_any_sync(mask_, value));
    }
    template <class Value>
    unsigned match_all(Value value, int& agree) const {
        return ranks(__match_all_sync(mask_, value, &agree));
    }

private:
    unsigned ranks(unsigned lanes) const {
        unsigned packed = 0, rank = 0;
        for (unsigned left = mask_; left; left &= left - 1) packed |= unsigned((lanes & left & -left) != 0) << rank++;
        return packed;
    }
    unsigned meta_rank_, meta_size_;
};

template <unsigned kSize, class Parent = void>
struct thread_block_tile : coalesced_group {
    thread_block_tile(unsigned meta_rank, unsigned meta_size)
        : coalesced_group(details::tile_mask(kSize), meta_rank, meta_size) {
        if (kSize > 32) cuda_oracle::not_modelled("tiles of more than one warp");
    }
    template <class Other>
    thread_block_tile(const thread_block_tile<kSize, Other>& other) : coalesced_group(other) {}
    static constexpr unsigned size() { return kSize; }
    static constexpr unsigned num_threads() { return kSize; }
    static unsigned thread_rank() { return cuda_oracle::lane % kSize; }

    template <class Value>
    Value shfl(Value value, int rank) const {
        return cuda_oracle::shuffle(mask_, value, cuda_oracle::lane_at(rank, kSize));
    }
    template <class Value>
    Value shfl_up(Value value, unsigned delta) const {
        return cuda_oracle::shuffle(mask_, value, cuda_oracle::lane_up(delta, kSize));
    }
    template <class Value>
    Value shfl_down(Value value, unsigned delta) const {
        return cuda_oracle::shuffle(mask_, value, cuda_oracle::lane_down(delta, kSize));
    }
    template <class Value>
    Value shfl_xor(Value value, unsigned bits) const {
        return cuda_oracle::shuffle(mask_, value, cuda_oracle::lane_xor(bits, kSize));
    }
};

inline thread_block this_thread_block() { return {}; }
inline grid_group this_grid() { return {}; }
inline thread_block_tile<1> this_thread() { return {0, 1}; }
inline coalesced_group coalesced_threads(unsigned line = __builtin_LINE()) {
    return coalesced_group(__activemask(line));
}

template <unsigned kSize, class Parent>
thread_block_tile<kSize, Parent> tiled_partition(const Parent& parent) {
    return {unsigned(parent.thread_rank() / kSize), unsigned((parent.size() + kSize - 1) / kSize)};
}
inline coalesced_group tiled_partition(const thread_group& parent, unsigned size) {
    if (size > 32) cuda_oracle::not_modelled("tiles of more than one warp");
    const unsigned index = parent.thread_rank() / size;
    unsigned mask = parent.lanes() ? 0 : details::tile_mask(size);
    for (unsigned left = parent.lanes(), rank = 0; left; left &= left - 1)
        mask |= rank++ / size == index ? left & -left : 0;
    return coalesced_group(mask, index, (parent.size() + size - 1) / size);
}
template <class Label>
coalesced_group labeled_partition(const coalesced_group& parent, Label label) {
    const unsigned mask = cuda_oracle::match(parent.lanes(), label), first = mask & -mask;
    const unsigned leaders = __ballot_sync(parent.lanes(), first >> cuda_oracle::lane & 1);
    return coalesced_group(mask, __popc(leaders & (first - 1)), __popc(leaders));
}
inline coalesced_group binary_partition(const coalesced_group& parent, bool label) {
    const unsigned mask = cuda_oracle::match(parent.lanes(), label);
    return mask == parent.lanes() ? coalesced_group(mask) : coalesced_group(mask, label, 2);
}

template <class Group>
void sync(const Group& group) {
    group.sync();
}
template <class Group>
auto thread_rank(const Group& group) {
    return group.thread_rank();
}
template <class Group>
auto group_size(const Group& group) {
    return group.size();
}

#define CUDA_ORACLE_FUNCTOR(name, result)                           \
    template <class Value>                                          \
    struct name {                                                   \
        Value operator()(Value a, Value b) const { return result; } \
    };
CUDA_ORACLE_FUNCTOR(plus, a + b)
CUDA_ORACLE_FUNCTOR(less, b < a ? b : a)
CUDA_ORACLE_FUNCTOR(greater, a < b ? b : a)
CUDA_ORACLE_FUNCTOR(bit_and, (a & b))
CUDA_ORACLE_FUNCTOR(bit_or, a | b)
CUDA_ORACLE_FUNCTOR(bit_xor, a ^ b)

template <class Group, class Value, class Combine = plus<Value>>
auto inclusive_scan(const Group& group, Value value, Combine combine = {}) -> decltype(combine(value, value)) {
    for (unsigned delta = 1; delta < group.size(); delta *= 2) {
        Value earlier = group.shfl_up(value, delta);
        if (group.thread_rank() >= delta) value = combine(value, earlier);
    }
    return value;
}

template <class Group, class Value, class Combine = plus<Value>>
auto exclusive_scan(const Group& group, Value value, Combine combine = {}) -> decltype(combine(value, value)) {
    const auto earlier = group.shfl_up(inclusive_scan(group, value, combine), 1);
    return group.thread_rank() ? earlier : decltype(earlier){};
}

template <unsigned kSize, class Parent, class Value, class Combine>
auto reduce(const thread_block_tile<kSize, Parent>& tile, Value value, Combine combine)
    -> decltype(combine(value, value)) {
    for (unsigned bit = kSize / 2; bit; bit /= 2) {
        Value other = tile.shfl_xor(value, bit);
        value = combine(value, other);
    }
    return value;
}

template <class Value, class Combine>
auto reduce(const coalesced_group& group, Value value, Combine combine) -> decltype(combine(value, value)) {
    if (group.size() == 32) return reduce(thread_block_tile<32>(0, 1), value, combine);
    return group.shfl(inclusive_scan(group, value, combine), group.size() - 1);
}

}  // namespace cooperative_groups
