// Small programs, chosen by name. A comment at the end of a line marks it for the tests.
#include <cublasLt.h>
#include <cublas_v2.h>
#include <mma.h>
#include <thrust/device_vector.h>

#include <cassert>
#include <cstdio>
#include <cstring>

using namespace nvcuda;

namespace shapes {
__constant__ float scale[2];
}
namespace {
struct Span {
    int count;
    float* data;
};
struct Point {
    float2 at;
    float weights[2];
};
}  // namespace

__device__ float twice(float x) { return 2 * x; }

template <class T, float (*kMap)(float), bool kUnused = true>
__global__ void __launch_bounds__(64) mapped(const T* __restrict__ from, Span to, Point*, int = 7) {
    __shared__ float staged[4], spare;
    spare = staged[threadIdx.x] = kMap(from[threadIdx.x]);
    to.data[threadIdx.x] = staged[threadIdx.x] * shapes::scale[1];
}

__global__ void add_one(float* x) { x[threadIdx.x] += 1; }
__global__ void order(float* x) { x[0] = blockIdx.x * 100 + threadIdx.x; }
__global__ void indirect(float** rows) { rows[0][0] = 5; }
__global__ void fused(float* x) { x[0] = x[0] * x[0] - x[1], x[2] = __fmul_rn(x[2], x[2]) - x[1]; }

// A race, which a GPU wins: the first warp would have to get past a shuffle before the second has made one load.
__global__ void abreast(float* x) {
    __shared__ float slot;
    if (threadIdx.x == 0) slot = 1;
    __syncthreads();
    const float seen = __shfl_xor_sync(0xffffffff, slot, 1);
    slot = 2;
    x[threadIdx.x / 32] = seen;
}

__global__ void read_at(float* x, int at) {
    x[0] = x[at];  // read
}
__global__ void write_at(float* x, int at) { x[at] = 1; }
__global__ void shared_at(float* x, int at) {
    __shared__ float tile[5];
    tile[at] = 1;  // shared
    __syncthreads();
    x[0] = tile[0];
}
__global__ void stuck(float* x) {
    if (threadIdx.x < 16) x[0] = __shfl_sync(0xffffffff, x[1], 0);  // stuck
    __syncthreads();
}
__global__ void endless(volatile float* x) {
    for (;;) x[1];  // endless
}
__global__ void trapping(float* x) {
    if (x[0] == 0) __trap();  // trap
}
__global__ void asserting(float* x) {
    assert(x[0] != 0);  // assert
}
__global__ void assembly(unsigned* x) {
    asm volatile("mov.u32 %0, %%laneid;" : "=r"(*x));  // assembly
}
__global__ void tensor_cores() {
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums;  // wmma
    wmma::fill_fragment(sums, 0.0f);
}
__device__ void clear(wmma::fragment<wmma::accumulator, 16, 16, 16, float>& sums) { wmma::fill_fragment(sums, 0.0f); }
void with_thrust() {
    thrust::device_vector<float> values(4);  // thrust
}

void show(const float* x, int count) {
    float values[8];
    cudaMemcpy(values, x, count * sizeof(float), cudaMemcpyDeviceToHost);
    for (int at = 0; at < count; ++at) printf("%g ", values[at]);
}

void traced(float* x) {
    const half inputs[5] = {0.0f, 1.0f, 2.0f, 3.0f, 4.0f};
    const float scale[2] = {0, 10};
    half* from;
    Point* points;
    cudaMalloc(&from, sizeof(inputs));
    cudaMalloc(&points, sizeof(Point));
    cudaMemcpy(from, inputs, sizeof(inputs), cudaMemcpyHostToDevice);
    cudaMemcpyToSymbol(shapes::scale, scale, sizeof(scale));
    // clang-format off
    mapped<half, twice> << <1, 4, 16>> > (from + 1, {4, x}, points);  // launch
    // clang-format on
    add_one<<<1, 2>>>(x);
    show(x + 1, 3);
    add_one<<<1, 1>>>(x);
}

void products(float* x) {
    const float values[8] = {1, 2, 3, 4, 5, 6}, one = 1, zero = 0;
    float* out;
    cudaMalloc(&out, 4 * sizeof(float));
    cudaMemcpy(x, values, sizeof(values), cudaMemcpyHostToDevice);
    cublasHandle_t handle;
    cublasCreate(&handle);
    cublasSgemm(handle, CUBLAS_OP_T, CUBLAS_OP_N, 2, 2, 2, &one, x, 2, x + 2, 2, &zero, out, 2);  // gemm
    show(out, 4);
    cublasSgemv(handle, CUBLAS_OP_N, 2, 3, &one, x, 2, x, 1, &one, out, 2);
    cublasSaxpy(handle, 2, &one, x, 1, out, 1);
    show(out, 4);

    cublasLtMatmulDesc_t product;
    cublasLtMatrixLayout_t square;
    const cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_BIAS;
    cublasLtMatmulDescCreate(&product, CUBLAS_COMPUTE_32F, CUDA_R_32F);
    cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof(epilogue));
    cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &x, sizeof(x));
    cublasLtMatrixLayoutCreate(&square, CUDA_R_32F, 2, 2, 2);
    cublasLtMatmul((cublasLtHandle_t)handle, product, &one, x, square, x, square, &zero, out, square, out, square,
                   nullptr, nullptr, 0, 0);
    show(out, 4);
}

int main(int, char** words) {
    const auto is = [&](const char* name) { return !strcmp(words[1], name); };
    const int number = words[2] ? atoi(words[2]) : 0;
    float *x, on_host[4] = {1 + 0x1p-12f, 1, 1 + 0x1p-12f};
    cudaMalloc(&x, 8 * sizeof(float));
    if (is("traced")) traced(x);
    if (is("products")) products(x);
    if (is("order")) order<<<3, 40>>>(x), show(x, 1);
    if (is("abreast")) abreast<<<1, 64>>>(x), show(x, 2);
    if (is("benchmark")) {
        add_one<<<1, 1>>>(x), show(x, 1);
        for (int turn = 0; turn < number; ++turn) add_one<<<1, 1>>>(x), cudaDeviceSynchronize();
        cudaFree(x);
    }
    if (is("queued")) {
        add_one<<<1, 1>>>(x), show(x, 1);
        for (int turn = 0; turn < 50; ++turn) {
            on_host[0] = turn;
            cudaMemcpy(x + 1, on_host, sizeof(float), cudaMemcpyHostToDevice);
            on_host[0] = -1;
            add_one<<<1, 2>>>(x);
        }
        show(x, 2);
    }
    if (is("managed")) {
        float *managed, **rows;
        add_one<<<1, 1>>>(x), show(x, 1);
        cudaMallocManaged(&managed, sizeof(float));
        cudaMalloc(&rows, sizeof(managed));
        cudaMemcpy(rows, &managed, sizeof(managed), cudaMemcpyHostToDevice);
        indirect<<<1, 1>>>(rows);
        cudaDeviceSynchronize();
        printf("%g", *managed);
    }
    if (is("fused")) {
        cudaMemcpy(x, on_host, sizeof(on_host), cudaMemcpyHostToDevice);
        fused<<<1, 1>>>(x);
        cudaMemcpy(on_host, x, sizeof(on_host), cudaMemcpyDeviceToHost);
        printf("%g %g", on_host[0] * 0x1p24f, on_host[2] * 0x1p24f);
    }
    if (is("read")) read_at<<<1, 1>>>(x, number);
    if (is("write")) write_at<<<1, 1>>>(x, number);  // write
    if (is("shared")) shared_at<<<1, 1>>>(x, number);
    if (is("freed")) cudaFree(x), read_at<<<1, 1>>>(x, 0);
    if (is("host")) read_at<<<1, 1>>>(on_host, 1);
    if (is("stuck")) stuck<<<1, 32>>>(x);
    if (is("endless")) endless<<<1, 1>>>(x);
    if (is("trap")) trapping<<<1, 1>>>(x);
    if (is("assert")) asserting<<<1, 1>>>(x);
    if (is("assembly")) assembly<<<1, 1>>>((unsigned*)x);
    if (is("wmma")) tensor_cores<<<1, 32>>>();
    if (is("thrust")) with_thrust();
}
