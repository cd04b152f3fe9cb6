// Each kernel works something out with CUDA's names, and the host checks it with plain C++. argv[1] picks one.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <math_constants.h>

#include <cstdio>
#include <cub/cub.cuh>
#include <cuda/std/limits>

namespace cg = cooperative_groups;

#define FULL 0xffffffffu
#define TAU (2 * M_PI)
#define EXPECT(...) \
    if (!(__VA_ARGS__)) atomicMin(failed_line, __LINE__)

struct __align__(8) Pair {
    float value;
    short index;
};

__host__ __device__ float2 operator+(float2 a, float2 b) { return make_float2(a.x + b.x, a.y + b.y); }
__device__ __forceinline__ float3 make_float3(float all) { return make_float3(all, all, all); }
__device__ float3 max(float3 a, float3 b) { return make_float3(max(a.x, b.x), max(a.y, b.y), max(a.z, b.z)); }

__device__ void atomicMax(float* address, float value) { atomicMax(reinterpret_cast<int*>(address), __float_as_int(value)); }

template <typename T>
__device__ T from_next_lane(T value) {
    return __shfl_down_sync(FULL, value, 1);
}

__global__ void shuffles(int* failed_line, char*) {
    const int lane = threadIdx.x % 32, next = min(lane + 1, 31);
    EXPECT(from_next_lane((1LL << 40) * lane + 7) == (1LL << 40) * next + 7);
    EXPECT(from_next_lane(static_cast<short>(-lane)) == -next);
    EXPECT(__half2float(from_next_lane(__int2half_rn(lane))) == next);
    EXPECT(__shfl_xor_sync(FULL, lane, 1, 8) == (lane ^ 1) && __shfl_up_sync(FULL, 1ULL * lane, 2, 4) == lane - (lane & 2));
    EXPECT(__popc(__ballot_sync(FULL, lane < 5)) == 5 && __any_sync(FULL, lane == 3) && !__all_sync(FULL, lane));
    EXPECT(__reduce_add_sync(FULL, lane) == 496 && __ffs(8u) == 4 && __popcll(~0LL) == 64 && __popc(-1) == 32);
    for (int round = 1; round < 4; ++round) {
        const int count = __syncthreads_count(threadIdx.x % round == 0), all = __syncthreads_and(threadIdx.x >= round - 1);
        const int any = __syncthreads_or(threadIdx.x == 62 + round);
        EXPECT(count == (63 + round) / round && !!all == (round == 1) && !!any == (round == 1));
    }
}

__global__ void atomics(int* failed_line, char* zeros) {
    auto* total = reinterpret_cast<unsigned long long*>(zeros);
    half* tickets = reinterpret_cast<half*>(zeros + 8);
    unsigned short* owner = reinterpret_cast<unsigned short*>(zeros + 12);
    float* largest = reinterpret_cast<float*>(zeros + 16);
    static __shared__ int drawn, winners;
    if (threadIdx.x == 0) drawn = winners = 0;
    __syncthreads();
    atomicAdd(total, 1ULL << 33);
    atomicMax(largest, 0.5f * threadIdx.x);
    const half ticket = atomicAdd(&tickets[threadIdx.x % 2], __float2half(1));
    atomicAdd(&drawn, __half2int_rn(ticket));
    if (atomicCAS(&owner[1], static_cast<unsigned short>(0), static_cast<unsigned short>(threadIdx.x + 1)) == 0) atomicAdd(&winners, 1);
    __syncthreads();
    EXPECT(__ldcg(total) == 64ULL << 33 && __ldcg(largest) == 31.5f && drawn == 2 * 496 && winners == 1 && __ldcg(owner) == 0);
}

__global__ void halves(int* failed_line, char*) {
    const __half2 pair(__float2half(1.5f), __float2half(-2.0f));
    const float2 floats = __half22float2(__hfma2(pair, __float2half2_rn(2.0f), pair)) + make_float2(1, 1);
    EXPECT(floats.x == 5.5f && floats.y == -5.0f && __hbeq2(__float22half2_rn(make_float2(1.5f, -2.0f)), pair));
    EXPECT(__half_as_ushort(__hadd_sat(pair.x, pair.x)) == 0x3C00 && __hisinf(__hneg(CUDART_INF_FP16)) == -1);
    EXPECT(__half2short_rz(__float2half(60000.0f)) == 32767 && __bfloat16_as_short(__short2bfloat16_rn(-2)) == -16384);
    EXPECT(__nv_fp8_e4m3(1000.0f).__x == 0x7E && float(__nv_fp8_e4m3(0.3f)) == 0.3125f && __nv_fp8_e5m2(-1.0f).__x == 0xBC);
}

__global__ void arithmetic(int* failed_line, char*) {
    const unsigned int lane = threadIdx.x;
    const float x = 0.25f, nan = CUDART_NAN_F;
    int half = 3;
    EXPECT(min(lane, 5) == (lane < 5 ? lane : 5) && max(x, nan) == x && abs(-x) == x && abs(-half) == 3);
    EXPECT(sqrt(x) == 0.5 && rsqrt(x) == 2 && fabsf(x * TAU - CUDART_PIO2_F) < 1e-6 && __fmul_rn(x, 8) == 2);
    const long long prime = 1e9 + 7;
    EXPECT(prime == 1000000007 && cuda::std::numeric_limits<float>::lowest() < -3e38f && __dp4a(-1, 0x01020304, 0) == -10);
    const auto twice = [&](float value) { return 2 * value * half; };
    EXPECT(twice(x) == 1.5f && max(make_float3(1), make_float3(0, 2, 0)).y == 2 && __funnelshift_l(1u << 31, 1, 1) == 3);
#if defined(__CUDACC__) && __CUDA_ARCH__ < 800 || CUDART_VERSION < 11000
    EXPECT(false);
#endif
}

__global__ void memory(int* failed_line, char* zeros) {
    __shared__ union {
        int words[64];
        Pair pairs[32];
    } room;
    __shared__ int4* chosen;
    extern __shared__ __align__(16) volatile int spare[];
    const int thread = threadIdx.x, other = 63 - thread;
    if (thread == 0) chosen = reinterpret_cast<int4*>(zeros);
    room.words[thread] = thread;
    spare[thread] = -thread;
    __syncthreads();
    __stcs(chosen + thread, make_int4(room.words[other], spare[other], 0, 0));
    __syncthreads();
    const int4* const written = chosen;
    const int4 loaded = __ldcg(written + other);
    int words[4];
    memcpy(words, &loaded, sizeof(loaded));
    EXPECT(words[0] == thread && words[1] == -thread && __ldg(zeros + 16 * other) == thread);
}

// 2^24 swallows a single 1, so each sum shows the order in which its operands met.
__device__ float addend(int rank) { return rank == 0 ? 16777216.0f : rank == 1 || rank == 3 ? 1.0f : 0.0f; }

__global__ void groups(int* failed_line, char*) {
    cg::thread_block block = cg::this_thread_block();
    cg::thread_block_tile<16> tile = cg::tiled_partition<16>(block);
    const int rank = tile.thread_rank();
    EXPECT(cg::reduce(tile, addend(rank), cg::plus<float>()) == 16777218.0f);
    const Pair best = cg::reduce(tile, Pair{-fabsf(rank - 5), short(rank)}, [](Pair a, Pair b) { return a.value > b.value ? a : b; });
    EXPECT(best.index == 5 && tile.shfl(-1LL * rank, 2) == -2 && cg::reduce(tile, rank, cg::greater<int>()) == 15);
    EXPECT(cg::inclusive_scan(tile, 2) == 2 * rank + 2 && cg::exclusive_scan(tile, rank) == rank * (rank - 1) / 2);
    cg::sync(block);
    if (threadIdx.x % 32 < 5) EXPECT(cg::reduce(cg::coalesced_threads(), rank, cg::plus<int>()) == 10);
}

__global__ void collectives(int* failed_line, char*) {
    using Entry = cub::KeyValuePair<int, float>;
    typedef cub::BlockReduce<float, 64> BlockReduce;
    __shared__ BlockReduce::TempStorage sums, fewer, items;
    __shared__ cub::BlockReduce<Entry, 64>::TempStorage entries;
    __shared__ cub::WarpReduce<int, 8>::TempStorage warps[8];
    __shared__ cub::BlockScan<int, 64>::TempStorage scans;
    const int thread = threadIdx.x;
    float three[3] = {1, 2, 3};
    int counts[2] = {1, 2}, total;
    const float sum = BlockReduce(sums).Sum(addend(thread)), some = BlockReduce(fewer).Sum(1.0f, 37);
    const float all = BlockReduce(items).Sum(three);
    const Entry best = cub::BlockReduce<Entry, 64>(entries).Reduce(Entry(thread, thread / 8 % 6), cub::ArgMax());
    const int eight = cub::WarpReduce<int, 8>(warps[thread / 8]).Sum(thread);
    cub::BlockScan<int, 64>(scans).ExclusiveSum(counts, counts, total);
    EXPECT(thread || (sum == 16777216.0f && some == 37 && all == 384 && best.key == 40));
    EXPECT((thread % 8 || eight == 8 * thread + 28) && counts[1] == 3 * thread + 1 && total == 192);
}

template <typename T>
__global__ void narrow_all(T* rounded, float* widened, const float* values) {
    const int at = blockIdx.x * blockDim.x + threadIdx.x;
    rounded[at] = T(values[at]);
    widened[at] = float(rounded[at]);
}

// The host's conversions against the device's, on ties, subnormals and overflows too.
template <typename T>
int host_conversions() {
    constexpr int kCount = 2048;
    static float values[kCount], widened[kCount];
    static T rounded[kCount];
    for (int at = 0; at < kCount; ++at) values[at] = ldexpf((at % 3 - 1) * (4096 + at % 41), at / 8 % 170 - 155 + at % 2 * 100);
    float *device_values, *device_widened;
    T* device_rounded;
    cudaMalloc(&device_values, sizeof(values));
    cudaMalloc(&device_widened, sizeof(widened));
    cudaMalloc(&device_rounded, sizeof(rounded));
    cudaMemcpy(device_values, values, sizeof(values), cudaMemcpyHostToDevice);
    narrow_all<<<kCount / 64, 64>>>(device_rounded, device_widened, device_values);
    cudaMemcpy(rounded, device_rounded, sizeof(rounded), cudaMemcpyDeviceToHost);
    cudaMemcpy(widened, device_widened, sizeof(widened), cudaMemcpyDeviceToHost);
    for (int at = 0; at < kCount; ++at) {
        const T own = (T)values[at];
        if (memcmp(&own, &rounded[at], sizeof(T)) || static_cast<float>(own) != widened[at]) return __LINE__;
    }
    return 0;
}

int main(int, char** argv) {
    int failed_line = 1 << 20, *device_line;
    char* zeros;
    cudaMalloc(&device_line, sizeof(int));
    cudaMalloc(&zeros, 1024);
    cudaMemset(zeros, 0, 1024);
    cudaMemcpy(device_line, &failed_line, sizeof(int), cudaMemcpyHostToDevice);
    if (!strcmp(argv[1], "host")) return host_conversions<half>() || host_conversions<__nv_bfloat16>();
    if (!strcmp(argv[1], "shuffles")) shuffles<<<1, 64>>>(device_line, zeros);
    if (!strcmp(argv[1], "atomics")) atomics<<<1, 64>>>(device_line, zeros);
    if (!strcmp(argv[1], "halves")) halves<<<1, 64>>>(device_line, zeros);
    if (!strcmp(argv[1], "arithmetic")) arithmetic<<<1, 64>>>(device_line, zeros);
    if (!strcmp(argv[1], "memory")) memory<<<1, 64, 256>>>(device_line, zeros);
    if (!strcmp(argv[1], "groups")) groups<<<1, 64>>>(device_line, zeros);
    if (!strcmp(argv[1], "collectives")) collectives<<<1, 64>>>(device_line, zeros);
    cudaMemcpy(&failed_line, device_line, sizeof(int), cudaMemcpyDeviceToHost);
    if (failed_line != 1 << 20) printf("failed at line %d\n", failed_line);
    return failed_line != 1 << 20;
}
