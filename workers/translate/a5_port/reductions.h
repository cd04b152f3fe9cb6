// Reductions over a warp or a block, with CUB's interface. Operands meet in CUB's order, so sums round alike.
// Provides: WarpReduce BlockReduce BlockReduceAlgorithm
// Provides: BLOCK_REDUCE_WARP_REDUCTIONS BLOCK_REDUCE_RAKING BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY
#pragma once

#include "operations.h"
#include "shuffles.h"

namespace A5Port {

__aicore__ inline int RankInBlock() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }

// Shared room for one value from each warp. It has no constructor to run, whatever T has.
template <typename T, int Warps>
struct WarpTotals {
    alignas(T) uint8_t bytes[Warps * sizeof(T)];
    __aicore__ T& operator[](int warp) { return reinterpret_cast<T*>(bytes)[warp]; }
};

template <typename T, int Count, typename Operation>
__aicore__ inline T ReduceItems(const T (&items)[Count], Operation operation) {
    T total = items[0];
    for (int index = 1; index < Count; ++index) total = operation(total, items[index]);
    return total;
}

// The first of each `Lanes` lanes gets the result, over the first `valid` of them.
template <typename T, int Lanes = 32>
class WarpReduce {
    static_assert(Lanes > 0 && Lanes <= 32, "a warp has 32 lanes");

public:
    struct TempStorage {};

    __aicore__ WarpReduce() {}
    __aicore__ explicit WarpReduce(TempStorage&) {}

    template <typename Operation>
    __aicore__ T Reduce(T value, Operation operation, int valid = Lanes) {
        const int lane = laneid(), rank = lane % Lanes;
        for (int distance = 1; distance < Lanes; distance *= 2) {
            // A lane with no partner reads itself, since the lanes past `valid` may not be running.
            const bool has_partner = rank + distance < valid && rank + distance < Lanes;
            const T later = Shfl(value, has_partner ? lane + distance : lane);
            if (has_partner) value = operation(value, later);
        }
        return value;
    }

    __aicore__ T Sum(T value, int valid = Lanes) { return Reduce(value, Plus<T>(), valid); }
    __aicore__ T Max(T value, int valid = Lanes) { return Reduce(value, Greater<T>(), valid); }
    __aicore__ T Min(T value, int valid = Lanes) { return Reduce(value, Lesser<T>(), valid); }
};

// CUB's choices of method. All get the first here.
enum BlockReduceAlgorithm { BLOCK_REDUCE_WARP_REDUCTIONS, BLOCK_REDUCE_RAKING, BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY };

// The first thread gets the result, over the first `valid` threads. A barrier must come before the storage is used
// again.
template <typename T, int X, BlockReduceAlgorithm = BLOCK_REDUCE_WARP_REDUCTIONS, int Y = 1, int Z = 1>
class BlockReduce {
    static constexpr int kThreads = X * Y * Z, kWarps = (kThreads + 31) / 32;

public:
    using TempStorage = WarpTotals<T, kWarps>;

    __aicore__ BlockReduce() : totals_(OwnStorage()) {}
    __aicore__ explicit BlockReduce(TempStorage& storage) : totals_(storage) {}

    template <typename Operation>
    __aicore__ T Reduce(T value, Operation operation, int valid = kThreads) {
        const int rank = RankInBlock(), warp = rank / 32;
        if (valid > kThreads) valid = kThreads;
        value = WarpReduce<T>().Reduce(value, operation, valid - 32 * warp);
        if (rank % 32 == 0) totals_[warp] = value;
        asc_syncthreads();
        if (rank == 0) {
            for (int other = 1; 32 * other < valid; ++other) value = operation(value, totals_[other]);
        }
        return value;
    }

    template <int Count, typename Operation>
    __aicore__ T Reduce(const T (&items)[Count], Operation operation) {
        return Reduce(ReduceItems(items, operation), operation);
    }

    __aicore__ T Sum(T value, int valid = kThreads) { return Reduce(value, Plus<T>(), valid); }

    template <int Count>
    __aicore__ T Sum(const T (&items)[Count]) {
        return Reduce(items, Plus<T>());
    }

private:
    __aicore__ static TempStorage& OwnStorage() {
        __ubuf__ TempStorage storage[1];
        return storage[0];
    }

    TempStorage& totals_;
};

}  // namespace A5Port
