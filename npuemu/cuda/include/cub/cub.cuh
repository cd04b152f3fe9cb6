// CUB's reductions and scans over a warp or a block. Reductions combine values in the order of its default algorithms.
#pragma once

#include <cuda_bf16.h>

#define CUB_VERSION 200301

namespace cub {

#define CUDA_ORACLE_CUB_FUNCTOR(name, result)                                              \
    struct name {                                                                          \
        template <class Left, class Right>                                                 \
        std::common_type_t<Left, Right> operator()(const Left& a, const Right& b) const { \
            return result;                                                                 \
        }                                                                                  \
    };

template <class Key, class Value>
struct KeyValuePair {
    Key key;
    Value value;
    KeyValuePair() = default;
    KeyValuePair(const Key& key, const Value& value) : key(key), value(value) {}
};

CUDA_ORACLE_CUB_FUNCTOR(Sum, a + b)
CUDA_ORACLE_CUB_FUNCTOR(Max, b > a ? b : a)
CUDA_ORACLE_CUB_FUNCTOR(Min, b < a ? b : a)
CUDA_ORACLE_CUB_FUNCTOR(ArgMax, b.value > a.value || (a.value == b.value && b.key < a.key) ? b : a)
CUDA_ORACLE_CUB_FUNCTOR(ArgMin, b.value < a.value || (a.value == b.value && b.key < a.key) ? b : a)

enum BlockReduceAlgorithm { BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY, BLOCK_REDUCE_RAKING, BLOCK_REDUCE_WARP_REDUCTIONS };
enum BlockScanAlgorithm { BLOCK_SCAN_RAKING, BLOCK_SCAN_RAKING_MEMOIZE, BLOCK_SCAN_WARP_SCANS };

namespace detail {

inline int thread_rank() { return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z); }

// A logical warp whose size is not a power of two is the start of a real one.
template <int kLanes>
struct Lanes {
    static constexpr bool kIsTiled = (kLanes & (kLanes - 1)) == 0;
    static int rank() { return kIsTiled ? cuda_oracle::lane % kLanes : cuda_oracle::lane; }
    template <class Value>
    static Value from(Value value, int other) {
        const unsigned first = cuda_oracle::lane - rank();
        return cuda_oracle::shuffle(unsigned((1ull << kLanes) - 1) << first, value, first + other);
    }
};

template <class Value, int kCount>
struct Slots {
    alignas(Value) char bytes[kCount * sizeof(Value)];
    Value& operator[](int index) { return reinterpret_cast<Value*>(bytes)[index]; }
};

template <class Value, int kItems, class Combine>
Value fold(Value (&items)[kItems], Combine combine) {
    Value total = items[0];
    for (int at = 1; at < kItems; ++at) total = combine(total, items[at]);
    return total;
}

}  // namespace detail

template <class Value, int kLanes = 32>
struct WarpReduce {
    struct TempStorage {};
    WarpReduce(TempStorage&) {}
    WarpReduce() = default;

    template <class Combine>
    Value Reduce(Value value, Combine combine, int valid = kLanes) {
        using Lanes = detail::Lanes<kLanes>;
        for (int delta = 1; delta < kLanes; delta *= 2) {
            const Value later = Lanes::from(value, Lanes::rank() + delta);
            if (Lanes::rank() + delta < min(valid, kLanes)) value = combine(value, later);
        }
        return value;
    }
    Value Sum(Value value, int valid = kLanes) { return Reduce(value, cub::Sum(), valid); }
    Value Max(Value value, int valid = kLanes) { return Reduce(value, cub::Max(), valid); }
    Value Min(Value value, int valid = kLanes) { return Reduce(value, cub::Min(), valid); }
};

template <class Value, int kX, BlockReduceAlgorithm = BLOCK_REDUCE_WARP_REDUCTIONS, int kY = 1, int kZ = 1>
class BlockReduce {
    static constexpr int kThreads = kX * kY * kZ;

public:
    using TempStorage = detail::Slots<Value, (kThreads + 31) / 32>;
    BlockReduce(TempStorage& totals) : totals_(totals) {}
    BlockReduce() : totals_(own_storage()) {}

    template <class Combine>
    Value Reduce(Value value, Combine combine, int valid = kThreads) {
        const int rank = detail::thread_rank();
        valid = min(valid, kThreads);
        value = WarpReduce<Value, (kThreads < 32 ? kThreads : 32)>().Reduce(value, combine, valid - rank / 32 * 32);
        if (rank % 32 == 0) totals_[rank / 32] = value;
        __syncthreads();
        for (int warp = 1; rank == 0 && warp * 32 < valid; ++warp) value = combine(value, totals_[warp]);
        return value;
    }
    template <int kItems, class Combine>
    Value Reduce(Value (&items)[kItems], Combine combine) {
        return Reduce(detail::fold(items, combine), combine);
    }
    Value Sum(Value value, int valid = kThreads) { return Reduce(value, cub::Sum(), valid); }
    template <int kItems>
    Value Sum(Value (&items)[kItems]) {
        return Reduce(items, cub::Sum());
    }

private:
    static TempStorage& own_storage() {
        static cuda_oracle::Shared place(sizeof(TempStorage), false);
        return place.use(), *reinterpret_cast<TempStorage*>(place.address);
    }
    TempStorage& totals_;
};

template <class Value, int kLanes = 32>
struct WarpScan {
    using Lanes = detail::Lanes<kLanes>;
    struct TempStorage {};
    WarpScan(TempStorage&) {}
    WarpScan() = default;

    template <class Combine>
    void InclusiveScan(Value value, Value& result, Combine combine) {
        for (int delta = 1; delta < kLanes; delta *= 2) {
            const Value earlier = Lanes::from(value, Lanes::rank() - delta);
            if (Lanes::rank() >= delta) value = combine(earlier, value);
        }
        result = value;
    }
    template <class Combine>
    void InclusiveScan(Value value, Value& result, Combine combine, Value& total) {
        InclusiveScan(value, result, combine);
        total = Broadcast(result, kLanes - 1);
    }
    template <class Combine>
    void ExclusiveScan(Value value, Value& result, Value first, Combine combine, Value& total) {
        InclusiveScan(value, value, combine, total);
        value = Lanes::from(value, Lanes::rank() - 1);
        result = Lanes::rank() ? Value(combine(first, value)) : first;
    }
    template <class Combine>
    void ExclusiveScan(Value value, Value& result, Value first, Combine combine) {
        Value total;
        ExclusiveScan(value, result, first, combine, total);
    }
    template <class... Total>
    void InclusiveSum(Value value, Value& result, Total&... total) {
        InclusiveScan(value, result, Sum(), total...);
    }
    template <class... Total>
    void ExclusiveSum(Value value, Value& result, Total&... total) {
        ExclusiveScan(value, result, Value{}, Sum(), total...);
    }
    Value Broadcast(Value value, unsigned rank) { return Lanes::from(value, rank); }
};

// Scans each warp, and then adds the warps before it. CUB's raking scans group a float's additions differently.
// The last argument may be a variable for the total, or a function that turns the total into a prefix for the block.
template <class Value, int kX, BlockScanAlgorithm = BLOCK_SCAN_RAKING, int kY = 1, int kZ = 1>
class BlockScan {
    static constexpr int kThreads = kX * kY * kZ, kWarps = (kThreads + 31) / 32;

public:
    using TempStorage = detail::Slots<Value, kWarps + 1>;
    BlockScan(TempStorage& totals) : totals_(totals) {}

    template <int kItems, class Combine, class... Last>
    void InclusiveScan(Value (&items)[kItems], Value (&results)[kItems], Combine combine, Last&... last) {
        scan(items, results, true, nullptr, combine, last...);
    }
    template <int kItems, class Combine, class... Last, class = decltype(std::declval<Combine>()(Value(), Value()))>
    void ExclusiveScan(Value (&items)[kItems], Value (&results)[kItems], Value first, Combine combine, Last&... last) {
        scan(items, results, false, &first, combine, last...);
    }
    template <class Combine, class... Last>
    void InclusiveScan(Value value, Value& result, Combine combine, Last&... last) {
        scan(alone(value), alone(result), true, nullptr, combine, last...);
    }
    template <class Combine, class... Last>
    void ExclusiveScan(Value value, Value& result, Value first, Combine combine, Last&... last) {
        scan(alone(value), alone(result), false, &first, combine, last...);
    }
    template <class Items, class Results, class... Last>
    void InclusiveSum(Items&& items, Results& results, Last&... last) {
        InclusiveScan(items, results, Sum(), last...);
    }
    template <class Items, class Results, class... Last>
    void ExclusiveSum(Items&& items, Results& results, Last&... last) {
        ExclusiveScan(items, results, Value{}, Sum(), last...);
    }

private:
    static auto& alone(Value& value) { return reinterpret_cast<Value(&)[1]>(value); }
    void finish(Value total, Value& wanted, Value&, bool&) { wanted = total; }
    template <class Callback>
    void finish(Value total, Callback& callback, Value& prefix, bool& has_prefix) {
        if (detail::thread_rank() < 32) total = callback(total);
        if (detail::thread_rank() == 0) totals_[kWarps] = total;
        __syncthreads();
        prefix = totals_[kWarps], has_prefix = true;
    }

    template <int kItems, class Combine, class... Last>
    void scan(Value (&items)[kItems], Value (&results)[kItems], bool is_inclusive, const Value* first, Combine combine, Last&... last) {
        const int rank = detail::thread_rank();
        Value own = detail::fold(items, combine), prefix = first ? *first : Value{};
        WarpScan<Value>().InclusiveScan(own, own, combine);
        if (rank % 32 == 31 || rank == kThreads - 1) totals_[rank / 32] = own;
        const Value in_warp = detail::Lanes<32>::from(own, rank % 32 - 1);
        __syncthreads();
        Value total = totals_[0], before_warp = total;
        for (int warp = 1; warp < kWarps; ++warp) {
            if (warp == rank / 32) before_warp = total;
            total = combine(total, totals_[warp]);
        }
        bool has_prefix = first;
        (finish(total, last, prefix, has_prefix), ...);
        const auto add = [&](const Value& value) { prefix = std::exchange(has_prefix, true) ? Value(combine(prefix, value)) : value; };
        if (rank >= 32) add(before_warp);
        if (rank % 32) add(in_warp);
        for (int at = 0; at < kItems; ++at) {
            const Value before = prefix;
            add(items[at]);
            results[at] = is_inclusive ? prefix : before;
        }
    }
    TempStorage& totals_;
};

}  // namespace cub
