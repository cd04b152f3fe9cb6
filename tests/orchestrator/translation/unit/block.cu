// Attention, and a projection of its result that sums in fp16. The program checks the projection.
#include <cuda_fp16.h>

#include <cmath>
#include <cstdio>
#include <vector>

constexpr int HEAD = 32;

__global__ void attention(const half* q, const half* k, const half* v, half* out, int length) {
    const int token = blockIdx.x * blockDim.x + threadIdx.x, first = blockIdx.y * length;
    if (token >= length) return;
    float most = -INFINITY, total = 0, sums[HEAD] = {};
    for (int key = 0; key <= token; ++key) {
        float score = 0;
        for (int d = 0; d < HEAD; ++d) {
            score += __half2float(q[(first + token) * HEAD + d]) * __half2float(k[(first + key) * HEAD + d]);
        }
        score *= rsqrtf(HEAD);
        const float next = fmaxf(most, score), fade = expf(most - next), weight = expf(score - next);
        for (int d = 0; d < HEAD; ++d) sums[d] = sums[d] * fade + weight * __half2float(v[(first + key) * HEAD + d]);
        total = total * fade + weight;
        most = next;
    }
    for (int d = 0; d < HEAD; ++d) out[(first + token) * HEAD + d] = __float2half(sums[d] / total);
}

template <typename T>
__global__ void matmul(const T* a, const T* b, float* c, int m, int n, int k, bool negates) {
    const int row = blockIdx.y * blockDim.y + threadIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= m || column >= n) return;
    T sum = __float2half(0.0f);
    for (int at = 0; at < k; ++at) sum = __hfma(a[row * k + at], b[at * n + column], sum);
    c[row * n + column] = negates ? -__half2float(sum) : __half2float(sum);
}

half* drawn(std::vector<half>& host) {
    for (half& each : host) each = __float2half(rand() * 2.0f / RAND_MAX - 1);
    half* device;
    cudaMalloc(&device, host.size() * sizeof(half));
    cudaMemcpy(device, host.data(), host.size() * sizeof(half), cudaMemcpyHostToDevice);
    return device;
}

int main() {
    const int heads = 2, length = 24, rows = heads * length, width = 40;
    std::vector<half> tokens(rows * HEAD), weights(HEAD * width);
    half *q = drawn(tokens), *k = drawn(tokens), *v = drawn(tokens), *mixed = drawn(tokens), *w = drawn(weights);
    std::vector<float> result(rows * width);
    float* out;
    cudaMalloc(&out, result.size() * sizeof(float));
    attention<<<dim3((length + 15) / 16, heads), 16>>>(q, k, v, mixed, length);
    cudaMemcpy(tokens.data(), mixed, tokens.size() * sizeof(half), cudaMemcpyDeviceToHost);
    for (const bool negates : {false, true}) {
        matmul<<<dim3((width + 15) / 16, (rows + 15) / 16), dim3(16, 16)>>>(mixed, w, out, rows, width, HEAD, negates);
        cudaMemcpy(result.data(), out, result.size() * sizeof(float), cudaMemcpyDeviceToHost);
        for (int at = 0; at < rows * width; ++at) {
            float sum = 0;
            for (int d = 0; d < HEAD; ++d) {
                sum += __half2float(tokens[at / width * HEAD + d]) * __half2float(weights[d * width + at % width]);
            }
            if (!(std::fabs(result[at] - (negates ? -sum : sum)) < 0.02f)) return 1;
        }
    }
    std::puts("passed");
}
