// Kernels whose threads behave differently on A5. The argument names one, and its output is printed.
#include <cooperative_groups.h>
#include <cuda_runtime.h>

#include <cstdio>
#include <cstring>

namespace cg = cooperative_groups;

constexpr int kThreads = 64, kCount = 45, kOutputs = 128;
#define FULL_WARP 0xffffffffu
#define LEAVE_PAST(index, count) \
    if ((index) >= (count)) return

// ---- Barriers ----

__global__ void reverse(const int* in, int* out, int n) {
    __shared__ int tile[kThreads];
    const int own = threadIdx.x;
    if (own >= n) return;
    const int value = in[own], mirror = n - 1 - own;  // The load would be out of bounds for those that left.
    tile[own] = value;
    __syncthreads();
    out[own] = tile[mirror] + 100 * value;
}

__device__ int block_sum(int value, int count, int scale = 1) {
    __shared__ int parts[kThreads];
    parts[threadIdx.x] = value;
    cg::thread_block block = cg::this_thread_block();
    block.sync();
#pragma unroll
    for (int step = kThreads / 2; step > 0; step /= 2) {
        if (threadIdx.x < step && threadIdx.x + step < count) parts[threadIdx.x] += parts[threadIdx.x + step];
        block.sync();
    }
    const int total = parts[0];
    block.sync();
    return total * scale;
}

__global__ void called(const int* in, int* out, int n) {
    LEAVE_PAST(threadIdx.x, n);
    int total = block_sum(in[threadIdx.x], n) + in[threadIdx.x];
    total = block_sum(total % 2, n, 3) + total;
    out[threadIdx.x] = block_sum(1, n) + total;
}

__global__ void nested(const int* in, int* out, int n) {
    __shared__ int alive;
    const int own = threadIdx.x;
    if (own == 0) alive = 0;
    __syncthreads();
    for (int row = 0; row < 2; ++row)
        for (int column = 0; column < 3; ++column) {
            if (own == 10 * row + column + 1) return;
            ++out[own];
        }
    const int rounds = in[2];
    for (int round = 0; round < rounds; ++round) {
        if (own >= n + round * -8) {
            out[own] += 1000;
            return;
        }
        atomicAdd(&alive, 1);
        __syncthreads();
        if (rounds > 1) {
            out[own] += alive;
            __syncthreads();
        } else {
            out[own] = -1;
        }
    }
}

__global__ void strided(const int* in, int* out, int n) {
    __shared__ int tile[16];
    for (int index = threadIdx.x; index < n; index += blockDim.x) {
        tile[threadIdx.x] = in[index];
        __syncthreads();
        out[index] = tile[0];
        __syncthreads();
    }
}

__global__ void broken_off(const int* in, int* out, int n) {
    __shared__ int first;
    int turns = 0;
    for (int base = 0; base < 1000000; base += blockDim.x) {
        if (base + threadIdx.x >= n) break;
        if (threadIdx.x == 0) first = in[base];
        __syncthreads();
        const int seen = first;
        __syncthreads();
        if (threadIdx.x % 2) continue;
        turns += seen;
    }
    out[threadIdx.x] = turns;
}

__global__ void enclosed(const int* in, int* out, int n) {
    __shared__ int tile[kThreads];
    if (threadIdx.x < n) {
        tile[threadIdx.x] = in[threadIdx.x];
        const int odd = __syncthreads_count(in[threadIdx.x] % 2);
        out[threadIdx.x] = tile[n - 1] + odd;
    } else {
        out[threadIdx.x] = -1;
    }
}

// ---- Warps ----

__global__ void tail_sum(const int* in, int* out, int n) {
    const unsigned mask = __ballot_sync(FULL_WARP, threadIdx.x < n);
    if (threadIdx.x < n) {
        int value = in[threadIdx.x];
        for (int delta = 16; delta > 0; delta /= 2) value += __shfl_down_sync(mask, value, delta);
        if (threadIdx.x % 32 == 0) out[threadIdx.x / 32] = value;
    }
}

__device__ int warp_sum(int value) {
    for (int flipped = 16; flipped > 0; flipped /= 2) value += __shfl_xor_sync(FULL_WARP, value, flipped);
    return value;
}

__global__ void short_block(const int* in, int* out, int) {
    const int sum = warp_sum(in[threadIdx.x]);
    if (threadIdx.x % 32 == 0) out[threadIdx.x / 32] = sum;
}

__global__ void halves(const int* in, int* out, int) {
    const int lane = threadIdx.x, value = in[lane];
    const unsigned mask = lane < 16 ? 0xffffu : 0xffff0000u;
    out[lane] = __reduce_add_sync(mask, value) + 1000 * __popc(__ballot_sync(mask, value % 3 == 0));
    out[32 + lane] = __any_sync(mask, lane == 3) + 2 * __all_sync(mask, lane > 2) + 4 * __reduce_max_sync(mask, value);
    out[64 + lane] = __shfl_sync(mask, value, 17, 16) + 100 * __shfl_up_sync(mask, value, 3, 8);
    out[96 + lane] = __popc(__match_any_sync(mask, value / 5)) + 100 * __reduce_xor_sync(mask, value);
}

__global__ void in_step(const int* in, int* out, int) {
    __shared__ int tile[kThreads];
    const int own = threadIdx.x;
    tile[own] = in[own % 32];
    __syncthreads();
    if (own >= 32) return;
    for (int step = 32; step > 4; step /= 2) {
        const int other = tile[own + step];
        __syncwarp();
        tile[own] += other;
        __syncwarp();
    }
    volatile int* lanes = tile;
    for (int step = 4; step > 0; step /= 2) lanes[own] += lanes[own + step];
    if (own == 0) out[0] = lanes[0];
}

__device__ void lock(int* mutex) {
    while (atomicCAS(mutex, 0, 1) != 0) {
    }
}

__global__ void locked(const int* in, int* out, int) {
    lock(out + 1);
    __threadfence();
    out[0] += in[threadIdx.x];
    __threadfence();
    atomicExch(out + 1, 0);
}

// ---- Between blocks ----

__device__ int2 load_pair(const int* address) { return *reinterpret_cast<const int2*>(address); }

__global__ void last_block(const int* in, int* out, int) {
    __shared__ bool is_last;
    int* parts = out + 32;
    if (threadIdx.x == 0) {
        parts[blockIdx.x] += in[blockIdx.x];
        __threadfence();
        const int ticket = atomicAdd(out + 64, 1);
        is_last = ticket == gridDim.x - 1;
    }
    __syncthreads();
    if (is_last && threadIdx.x < 2) {
        const int2 pair = load_pair(parts + 2 * threadIdx.x);
        out[threadIdx.x] = pair.x + pair.y;
    }
}

__global__ void no_fence(const int* in, int* out, int) {
    __shared__ int ticket;
    atomicAdd(out + 32 + blockIdx.x, in[threadIdx.x]);
    __syncthreads();
    if (threadIdx.x == 0) ticket = atomicAdd(out + 64, 1);
    __syncthreads();
    if (ticket == gridDim.x - 1 && threadIdx.x == 0) out[0] = out[32] + out[33] + out[34] + out[35];
}

__global__ void look_back(const int* in, int* out, int) {
    volatile int* ready = out + 64;
    if (threadIdx.x > 0) return;
    int sum = out[blockIdx.x] + in[blockIdx.x];
    if (blockIdx.x > 0) {
        while (ready[blockIdx.x - 1] == 0) {
        }
        sum += out[blockIdx.x - 1];
    }
    out[blockIdx.x] = sum;
    __threadfence();
    ready[blockIdx.x] = 1;
}

__global__ void swapped(const int* in, int* out, int) {
    int old = *out, assumed;
    do {
        assumed = old;
        old = atomicCAS(out, assumed, assumed + in[threadIdx.x]);
    } while (old != assumed);
}

int main(int, char** argv) {
    int host[kOutputs] = {}, *in, *out;
    cudaMalloc(&in, kCount * sizeof(int));
    cudaMalloc(&out, sizeof(host));
    cudaMemcpy(out, host, sizeof(host), cudaMemcpyHostToDevice);
    for (int index = 0; index < kCount; ++index) host[index] = index + 1;
    cudaMemcpy(in, host, kCount * sizeof(int), cudaMemcpyHostToDevice);
    const auto is = [&](const char* name) { return std::strcmp(argv[1], name) == 0; };
    if (is("reverse")) reverse<<<1, kThreads>>>(in, out, kCount);
    if (is("called")) called<<<1, kThreads>>>(in, out, kCount);
    if (is("nested")) nested<<<1, kThreads>>>(in, out, kCount);
    if (is("strided")) strided<<<1, 16>>>(in, out, kCount);
    if (is("broken_off")) broken_off<<<1, 16>>>(in, out, kCount);
    if (is("enclosed")) enclosed<<<1, kThreads>>>(in, out, kCount);
    if (is("tail_sum")) tail_sum<<<1, kThreads>>>(in, out, kCount);
    if (is("short_block")) short_block<<<1, kCount>>>(in, out, kCount);
    if (is("halves")) halves<<<1, 32>>>(in, out, kCount);
    if (is("in_step")) in_step<<<1, kThreads>>>(in, out, kCount);
    if (is("locked")) locked<<<2, 40>>>(in, out, kCount);
    if (is("last_block")) last_block<<<4, 32>>>(in, out, kCount);
    if (is("no_fence")) no_fence<<<4, 32>>>(in, out, kCount);
    if (is("look_back")) look_back<<<4, 32>>>(in, out, kCount);
    if (is("swapped")) swapped<<<3, 32>>>(in, out, kCount);
    cudaMemcpy(host, out, sizeof(host), cudaMemcpyDeviceToHost);
    for (int value : host) std::printf("%d ", value);
}
