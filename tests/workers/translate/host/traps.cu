// Launches that CUDA allows and A5 does not. The first argument names the case, which checks its own results.
#include <cooperative_groups.h>
#include <cuda_runtime.h>
#include <stdio.h>
#include <string.h>

namespace cg = cooperative_groups;

#define EXPECT(test) \
    if (!(test)) return printf("line %d: %s\n", __LINE__, #test), 1
#define BLOCK_ID ((blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x)

static int host[70000];

static int wrong(const int* out, int count, int factor) {
    cudaMemcpy(host, out, count * sizeof(int), cudaMemcpyDeviceToHost);
    for (int i = 0; i < count; ++i) EXPECT(host[i] == i * factor);
    return 0;
}

__device__ int block_id() { return BLOCK_ID; }

__global__ void number_blocks(int* out, int factor) {
    const auto block = cg::this_thread_block();
    const auto own = [&] { return block_id(); };
    out[own()] = block.group_index().x == blockIdx.x ? BLOCK_ID * factor : 0;
}

struct Place {
    int x;
    __device__ Place() : x(blockIdx.x) {}
};
__device__ int grid_width() { return gridDim.x; }

template <int (*width)()>
__global__ void number_from_afar(int* out) {
    out[Place().x] = Place().x * (width() / 66000);
}

__global__ void __maxnreg__(64) number_threads(int* out) { out[threadIdx.x] = threadIdx.x; }

constexpr int TILE = 56 * 1024;

template <typename T>
struct Tile {
    __device__ operator T*() {
        extern __shared__ unsigned char bytes[];
        return reinterpret_cast<T*>(bytes);
    }
};

__global__ void through_tile(int* out) {
    __shared__ int first[32];
    int* tile = Tile<int>();
    first[threadIdx.x] = blockIdx.x * 32;
    tile[TILE - 1 - threadIdx.x] = first[threadIdx.x] + 31 - threadIdx.x;
    __syncthreads();
    out[blockIdx.x * 32 + threadIdx.x] = tile[TILE - 32 + threadIdx.x];
}

#define LAUNCH(kernel, grid, ...) kernel<<<grid, 1>>>(__VA_ARGS__)

int main(int, char** argv) {
    const auto is = [&](const char* name) { return !strcmp(argv[1], name); };
    int *out, factor = 2;
    cudaMalloc(&out, sizeof(host));
    if (is("wide")) {
        number_blocks<<<66000, 1>>>(out, factor++);
        EXPECT(factor == 3);
        return wrong(out, 66000, 2);
    }
    if (is("deep")) {
        LAUNCH(number_blocks, dim3(100, 110, 6), out, ++factor);
        return wrong(out, 66000, 3);
    }
    if (is("afar")) {
        number_from_afar<grid_width><<<66000, 1>>>(out);
        return wrong(out, 66000, 1);
    }
    if (is("empty")) {
        number_blocks<<<factor - 2, 1>>>(out, 1);
        EXPECT(cudaPeekAtLastError() == cudaErrorInvalidConfiguration);
        EXPECT(cudaGetLastError() == cudaErrorInvalidConfiguration && cudaGetLastError() == cudaSuccess);
        number_blocks<<<1, 1025>>>(out, 1);
        EXPECT(cudaGetLastError() == cudaErrorInvalidConfiguration);
        return 0;
    }
    if (is("registers")) {
        number_threads<<<1, 1024>>>(out);
        return wrong(out, 1024, 1);
    }
    if (is("shared")) {
        through_tile<<<3, 32, TILE * sizeof(int)>>>(out);
        return wrong(out, 96, 1);
    }
    return 2;
}
