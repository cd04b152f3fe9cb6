// Prefix sums over a warp or a block, with CUB's interface.
// Provides: WarpScan BlockScan BlockScanAlgorithm BLOCK_SCAN_RAKING BLOCK_SCAN_RAKING_MEMOIZE BLOCK_SCAN_WARP_SCANS
#pragma once

#include "reductions.h"

namespace A5Port {

template <typename T, int Lanes = 32>
class WarpScan {
    static_assert(Lanes > 0 && Lanes <= 32, "a warp has 32 lanes");

public:
    struct TempStorage {};

    __aicore__ WarpScan() {}
    __aicore__ explicit WarpScan(TempStorage&) {}

    __aicore__ T Broadcast(T value, int rank) { return Shfl(value, laneid() - laneid() % Lanes + rank); }

    __aicore__ void InclusiveSum(T value, T& sum) {
        for (int distance = 1; distance < Lanes; distance *= 2) {
            const T earlier = ShflUp(value, distance);
            if (laneid() % Lanes >= distance) value = earlier + value;
        }
        sum = value;
    }

    __aicore__ void InclusiveSum(T value, T& sum, T& total) {
        InclusiveSum(value, sum);
        total = Broadcast(sum, Lanes - 1);
    }

    __aicore__ void ExclusiveSum(T value, T& sum) {
        InclusiveSum(value, value);
        sum = Earlier(value);
    }

    __aicore__ void ExclusiveSum(T value, T& sum, T& total) {
        InclusiveSum(value, value, total);
        sum = Earlier(value);
    }

    // The previous lane's value, and zero for the first.
    __aicore__ T Earlier(T value) {
        const T earlier = ShflUp(value, 1);
        return laneid() % Lanes == 0 ? T{} : earlier;
    }
};

// CUB's choices of method. All get the last here.
enum BlockScanAlgorithm { BLOCK_SCAN_RAKING, BLOCK_SCAN_RAKING_MEMOIZE, BLOCK_SCAN_WARP_SCANS };

// Each call takes a value or an array of them, and may also give the block's total.
// A barrier must come before the storage is used again.
template <typename T, int X, BlockScanAlgorithm = BLOCK_SCAN_RAKING, int Y = 1, int Z = 1>
class BlockScan {
    static constexpr int kThreads = X * Y * Z, kWarps = (kThreads + 31) / 32;

public:
    using TempStorage = WarpTotals<T, kWarps>;

    __aicore__ explicit BlockScan(TempStorage& storage) : totals_(storage) {}

    __aicore__ void ExclusiveSum(T value, T& sum, T& total) {
        const int rank = RankInBlock();
        WarpScan<T> warp;
        warp.InclusiveSum(value, value);
        if (rank % 32 == 31 || rank == kThreads - 1) totals_[rank / 32] = value;
        sum = warp.Earlier(value);
        asc_syncthreads();
        total = T{};
        for (int other = 0; other < kWarps; ++other) {
            if (other == rank / 32) sum = total + sum;
            total = total + totals_[other];
        }
    }

    __aicore__ void InclusiveSum(T value, T& sum, T& total) {
        ExclusiveSum(value, sum, total);
        sum = sum + value;
    }

    template <int Count>
    __aicore__ void ExclusiveSum(const T (&items)[Count], T (&sums)[Count], T& total) {
        T running;
        ExclusiveSum(ReduceItems(items, Plus<T>()), running, total);
        for (int index = 0; index < Count; ++index) {
            const T item = items[index];
            sums[index] = running;
            running = running + item;
        }
    }

    template <int Count>
    __aicore__ void InclusiveSum(const T (&items)[Count], T (&sums)[Count], T& total) {
        T running;
        ExclusiveSum(ReduceItems(items, Plus<T>()), running, total);
        for (int index = 0; index < Count; ++index) sums[index] = running = running + items[index];
    }

    template <typename Items, typename Sums>
    __aicore__ void ExclusiveSum(const Items& items, Sums& sums) {
        T total;
        ExclusiveSum(items, sums, total);
    }

    template <typename Items, typename Sums>
    __aicore__ void InclusiveSum(const Items& items, Sums& sums) {
        T total;
        InclusiveSum(items, sums, total);
    }

private:
    TempStorage& totals_;
};

}  // namespace A5Port
