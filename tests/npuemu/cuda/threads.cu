// How threads meet. Only what CUDA defines is printed, so that a GPU prints the same.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include <cub/cub.cuh>

#include "rows.cuh"

namespace cg = cooperative_groups;

__global__ void indices(long long* out) {
    const int block = blockIdx.x + gridDim.x * blockIdx.y;
    out[block * 12 + threadIdx.x + 2 * threadIdx.y + 6 * threadIdx.z] =
        blockIdx.y * 10000 + blockIdx.x * 1000 + threadIdx.z * 100 + threadIdx.y * 10 + threadIdx.x;
}

__global__ void early_return(long long* out) {
    __shared__ int values[40];
    if (threadIdx.x >= 40) return;
    values[threadIdx.x] = threadIdx.x + 100 * blockIdx.x;
    __syncthreads();
    out[blockIdx.x * 40 + threadIdx.x] = values[39 - threadIdx.x];
}

__global__ void block_votes(long long* out) {
    const int count = __syncthreads_count(threadIdx.x % 3 == 0), all = __syncthreads_and(threadIdx.x < 69),
              any = __syncthreads_or(threadIdx.x == 69);
    if (threadIdx.x == 5) out[0] = count, out[1] = all != 0, out[2] = any != 0;
}

__global__ void shuffles(long long* out) {
    const int lane = threadIdx.x;
    out[lane] = __shfl_sync(kAll, lane, 11, 8);
    out[32 + lane] = __shfl_up_sync(kAll, (long long)lane << 32, 3, 16) >> 32;
    out[64 + lane] = __shfl_down_sync(kAll, double(lane), 3, 16);
    out[96 + lane] = __shfl_xor_sync(kAll, float(lane), 8, 8);
}

// The two halves of a warp meet apart, and unequally often. Then all meet, from different lines.
__global__ void divergence(long long* out) {
    int value = threadIdx.x;
    if (threadIdx.x % 2) {
        for (int bit = 2; bit < 32; bit *= 2) value += __shfl_xor_sync(0xaaaaaaaa, value, bit);
        value += __shfl_sync(kAll, value, 0);
    } else {
        value = __reduce_max_sync(0x55555555, value - 20);
        value -= __shfl_sync(kAll, value, 1);
    }
    out[threadIdx.x] = value;
}

__global__ void warp_votes(long long* out) {
    if (threadIdx.x >= 20) return;
    const unsigned mask = 0xfffff, ballot = __ballot_sync(mask, threadIdx.x % 2),
                   peers = __match_any_sync(mask, threadIdx.x / 4);
    const int all = __all_sync(mask, threadIdx.x < 20), any = __any_sync(mask, threadIdx.x == 25);
    if (threadIdx.x == 5) out[0] = ballot, out[1] = peers, out[2] = all, out[3] = any;
}

__global__ void active(long long* out) {
    if (threadIdx.x % 4 == 1) out[threadIdx.x] = __activemask();
}

__device__ void last_warp(volatile int* sums, int at) {
    sums[at] += sums[at + 32];
    sums[at] += sums[at + 16];
    int sum = sums[at];
    sums[at] = sum = sum + sums[at + 8];
    if (at < 4) sums[at] += sums[at + 4];
    if (at < 2) sums[at] += sums[at + 2];
    if (at < 1) sums[at] += sums[at + 1];
}

template <class T>
__global__ void lockstep(long long* out) {
    extern __shared__ __align__(sizeof(T)) unsigned char bytes[];
    T* sums = reinterpret_cast<T*>(bytes);
    sums[threadIdx.x] = threadIdx.x * threadIdx.x;
    __syncthreads();
    if (threadIdx.x < 32) last_warp(sums, threadIdx.x);
    if (threadIdx.x == 0) *out = sums[0];
}

__device__ int lock, guarded;
__device__ unsigned finished, counter;
__device__ volatile int flag;

__global__ void locking(long long* out) {
    while (atomicCAS(&lock, 0, 1) != 0) continue;
    volatile int* total = &guarded;
    *total = *total + 1;
    *(volatile long long*)out = *total;
    __threadfence();
    atomicExch(&lock, 0);
}

// The first block waits for the last, and keeps its shared memory meanwhile.
__global__ void waiting(long long* out) {
    __shared__ int own;
    if (threadIdx.x == 0) own = blockIdx.x + 10;
    if (threadIdx.x == 0 && blockIdx.x == 2) flag = 7;
    __syncthreads();
    while (__any_sync(kAll, flag == 0)) continue;
    out[blockIdx.x] = own * flag;
}

__global__ void last_block(long long* out) {
    out[blockIdx.x + 1] = blockIdx.x + 1;
    __threadfence();
    if (atomicInc(&finished, gridDim.x - 1) != gridDim.x - 1) return;
    for (int at = 1; at <= gridDim.x; ++at) out[0] += __ldcv(out + at);
}

__global__ void atomics(long long* out) {
    __shared__ float sum;
    __shared__ int least, bits;
    if (threadIdx.x == 0) sum = least = bits = 0;
    __syncthreads();
    atomicAdd_block(&sum, 0.5f), atomicMin(&least, 3 - int(threadIdx.x)), atomicXor(&bits, threadIdx.x + 1),
        atomicDec(&counter, 9);
    atomicAdd((unsigned long long*)out, 1ull << 40);
    __syncthreads();
    out[1] = sum, out[2] = least, out[3] = bits, out[4] = counter;
}

__global__ void tiles(long long* out) {
    const cg::thread_block block = cg::this_thread_block();
    const cg::thread_block_tile<8> tile = cg::tiled_partition<8>(block);
    const int rank = block.thread_rank();
    out[rank] = cg::reduce(tile, rank, cg::plus<int>()) + 1000 * tile.meta_group_rank();
    out[64 + rank] = cg::exclusive_scan(tile, rank);
    const cg::coalesced_group thirds = cg::labeled_partition(cg::tiled_partition<32>(block), rank % 3);
    out[128 + rank] = cg::reduce(thirds, rank, cg::greater<int>()) + 1000 * thirds.thread_rank();
}

__global__ void whole_grid(long long* out) {
    __shared__ long long own;
    own = out[blockIdx.x] = blockIdx.x + 1;
    cg::this_grid().sync();
    out[4 + blockIdx.x] = 10 * own + out[(blockIdx.x + 1) % 4];
}

// These sums round differently in each order.
__global__ void float_orders(long long* out) {
    using Reduce = cub::BlockReduce<float, 128>;
    __shared__ typename Reduce::TempStorage storage;
    const float value = float(threadIdx.x * 2654435761u);
    const float by_tile = cg::reduce(cg::tiled_partition<32>(cg::this_thread_block()), value, cg::plus<float>());
    const float by_block = Reduce(storage).Sum(value, 100);
    if (threadIdx.x == 0) out[0] = by_tile, out[1] = by_block;
}

__global__ void block_scan(long long* out) {
    using Scan = cub::BlockScan<int, 64>;
    __shared__ Scan::TempStorage storage;
    int items[2] = {int(threadIdx.x), 1}, total, alone;
    Scan(storage).ExclusiveSum(items, items, total);
    __syncthreads();
    Scan(storage).InclusiveSum(2, alone);
    out[2 * threadIdx.x] = items[0], out[2 * threadIdx.x + 1] = items[1], out[128] = total,
            out[129 + threadIdx.x] = alone;
}

// Only the leader has set what the shuffle takes.
__global__ void leader_only(long long* out) {
    unsigned long long base;
    if (threadIdx.x == 0) base = atomicAdd(reinterpret_cast<unsigned long long*>(out), 32ull);
    base = __shfl_sync(kAll, base, 0);
    out[1 + threadIdx.x] = base + threadIdx.x;
}

int main() {
    ROW(indices, 48, dim3(2, 2), dim3(2, 3, 2));
    ROW(early_return, 80, 2, 128);
    ROW(block_votes, 3, 1, 70);
    ROW(shuffles, 128, 1, 32);
    ROW(divergence, 32, 1, 32);
    ROW(warp_votes, 4, 1, 32);
    ROW(active, 8, 1, 8);
    ROW(lockstep<int>, 1, 1, 64, 64 * sizeof(int));
    ROW(locking, 1, 3, 40);
    ROW(waiting, 3, 3, 64);
    ROW(last_block, 6, 5, 1);
    ROW(atomics, 5, 1, 64);
    ROW(tiles, 192, 1, 64);
    row("whole_grid", 8, [](long long* out) {
        void* arguments[] = {&out};
        cudaLaunchCooperativeKernel((void*)whole_grid, 4, 64, arguments);
    });
    ROW(float_orders, 2, 1, 128);
    ROW(leader_only, 33, 1, 32);
    ROW(block_scan, 193, 1, 64);
}
