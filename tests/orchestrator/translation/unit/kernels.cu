// Products, attention and near misses of both. Most data is all ones, which tells nothing.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>
#include <vector>

#define CELL(rows, columns)                                    \
    const int row = blockIdx.y * blockDim.y + threadIdx.y;     \
    const int column = blockIdx.x * blockDim.x + threadIdx.x;  \
    if (row >= rows || column >= columns) return

template <typename T>
__device__ float dot(const T* a, int across, const T* b, int down, int count) {
    float sum = 0;
    for (int at = 0; at < count; ++at) sum += float(a[at * across]) * float(b[at * down]);
    return sum;
}

// Its sizes are equal in the program, and its parameters' names mislead.
__global__ void misnamed(const half* y, const half* x, half* z, int K, int M, int N) {
    CELL(K, M);
    z[row * M + column] = dot(x + row * N, 1, y + column, M, N);
}

template <int TILE>
__global__ void tiled(const __nv_bfloat16* a, const __nv_bfloat16* b, float* c, int side) {
    __shared__ float left[TILE][TILE], right[TILE][TILE];
    const int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
    float sum = 0;
    for (int first = 0; first < side; first += TILE) {
        left[y][x] = a[row * side + first + x];
        right[y][x] = b[(first + y) * side + column];
        __syncthreads();
        sum += dot(left[y], 1, &right[0][x], TILE, TILE);
        __syncthreads();
    }
    c[row * side + column] = sum;
}

__global__ void linear(const half* x, const half* weight, const half* bias, half* y, int rows, int in, int out, int relu) {
    CELL(rows, out);
    const int batch = blockIdx.z;
    const float sum = dot(x + (batch * rows + row) * in, 1, weight + (batch * out + column) * in, 1, in) + float(bias[column]);
    y[(batch * rows + row) * out + column] = relu ? fmaxf(sum, 0) : sum;
}

__global__ void gemv(const half* matrix, const half* vector, half* out, int rows, int columns) {
    const int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < rows) out[row] = dot(matrix + row * columns, 1, vector, 1, columns);
}

__global__ void whole(const int8_t* a, const int8_t* b, int* c, int m, int n, int k) {
    CELL(m, n);
    int sum = 0;
    for (int at = 0; at < k; ++at) sum += a[at * m + row] * b[at * n + column];
    c[row * n + column] = sum;
}

__global__ void single(const float* a, const float* b, float* c, int m, int n, int k) {
    CELL(m, n);
    c[row * n + column] = dot(a + row * k, 1, b + column, n, k);
}

__global__ void padded(const half* a, const half* b, half* c, int m, int n, int k, int pitch) {
    CELL(m, n);
    c[row * n + column] = dot(a + row * pitch, 1, b + column, n, k);
}

#define SUM dot(a + row * k, 1, b + column, n, k)

__global__ void rectified(const half* a, const half* b, half* c, int m, int n, int k) {
    CELL(m, n);
    c[row * n + column] = fmaxf(SUM, 0);
}

__global__ void clamped(const half* a, const half* b, half* c, int m, int n, int k) {
    CELL(m, n);
    c[row * n + column] = fminf(SUM, 9000.0f);
}

__global__ void accumulating(const half* a, const half* b, half* c, int m, int n, int k) {
    CELL(m, n);
    c[row * n + column] = float(c[row * n + column]) + SUM;
}

__global__ void triangular(const half* a, const half* b, half* c, int m, int n, int k) {
    CELL(m, n);
    if (column <= row) c[row * n + column] = SUM;
}

__global__ void truncated(const half* a, const half* b, half* c, int m, int n, int k) {
    CELL(m, n);
    c[row * n + column] = dot(a + row * k, 1, b + column, n, min(k, 300));
}

constexpr int HEAD = 16;

// One query. Keys are `stride` apart.
__device__ void attend(const half* q, const half* k, const half* v, half* out, int stride, int first, int end,
                       float scale, float cap = 0) {
    float most = -INFINITY, total = 0, sums[HEAD] = {};
    for (int at = first; at < end; ++at) {
        float score = scale * dot(q, 1, k + at * stride, 1, HEAD);
        if (cap) score = cap * tanhf(score / cap);
        const float next = fmaxf(most, score), fade = expf(most - next), weight = expf(score - next);
        for (int d = 0; d < HEAD; ++d) sums[d] = sums[d] * fade + weight * float(v[at * stride + d]);
        total = total * fade + weight;
        most = next;
    }
    for (int d = 0; d < HEAD; ++d) out[d] = sums[d] / total;
}

__global__ void grouped(const half* q, const half* k, const half* v, half* out, int length, int heads, int keyHeads,
                        float scale) {
    const int token = blockIdx.x * blockDim.x + threadIdx.x, head = blockIdx.y, batch = blockIdx.z;
    if (token >= length) return;
    const int own = ((batch * length + token) * heads + head) * HEAD;
    const int keys = (batch * length * keyHeads + head / (heads / keyHeads)) * HEAD;
    attend(q + own, k + keys, v + keys, out + own, keyHeads * HEAD, 0, token + 1, scale);
}

#define HEADS_FIRST(...)                                                 \
    const int token = blockIdx.x * blockDim.x + threadIdx.x;             \
    const int keys = blockIdx.y * length * HEAD, own = keys + token * HEAD; \
    if (token < length) attend(q + own, k + keys, v + keys, out + own, HEAD, __VA_ARGS__)

__global__ void windowed(const half* q, const half* k, const half* v, half* out, int length) {
    HEADS_FIRST(max(token - 99, 0), token + 1, 0.25f);
}

__global__ void capped(const half* q, const half* k, const half* v, half* out, int length) {
    HEADS_FIRST(0, length, 0.25f, 200.0f);
}

__global__ void rescaled(const half* q, const half* k, const half* v, half* out, int length) {
    HEADS_FIRST(0, length, 0.2525f);
}

__global__ void packed(const half* qkv, half* out, int length, int heads) {
    const int token = threadIdx.x, width = heads * HEAD;
    const half* head = qkv + blockIdx.x * HEAD;
    attend(head + token * 3 * width, head + width, head + 2 * width, out + token * width + blockIdx.x * HEAD, 3 * width, 0,
           token + 1, 0.25f);
}

// It adds to a total in a loop, and its tensors could be square matrices.
__global__ void scaled_sum(const float* a, const float* b, float* c, int count) {
    for (int at = threadIdx.x; at < count; at += blockDim.x) c[at] += a[at] * b[at];
}

template <typename T>
T* filled(int count, float value = 1) {
    const std::vector<T> host(count, T(value));
    T* device;
    cudaMalloc(&device, count * sizeof(T));
    cudaMemcpy(device, host.data(), count * sizeof(T), cudaMemcpyHostToDevice);
    return device;
}

int main() {
    const dim3 block(16, 16), grid(2, 2), wide(3, 2);
    const auto ones = filled<half>;
    const auto zeros = [](int count) { return filled<half>(count, 0); };
    misnamed<<<grid, block>>>(ones(1024, 1), ones(1024, 1), zeros(1024), 32, 32, 32);
    tiled<16><<<grid, block>>>(filled<__nv_bfloat16>(1024), filled<__nv_bfloat16>(1024), filled<float>(1024), 32);
    linear<<<dim3(3, 2, 2), block>>>(ones(1600, 1), ones(3600, 1), ones(45, 1), zeros(1800), 20, 40, 45, 0);
    gemv<<<2, 32>>>(ones(50 * 70, 1), ones(70, 1), zeros(50), 50, 70);
    whole<<<wide, block>>>(filled<int8_t>(20 * 24), filled<int8_t>(24 * 40), filled<int>(800), 20, 40, 24);
    single<<<grid, block>>>(filled<float>(1024), filled<float>(1024), filled<float>(1024), 32, 32, 32);
    padded<<<grid, block>>>(ones(32 * 48, 1), ones(1024, 1), zeros(1024), 32, 32, 32, 48);
    rectified<<<grid, block>>>(ones(1024, 1), ones(1024, 1), zeros(1024), 32, 32, 32);
    clamped<<<grid, block>>>(ones(1024, 1), ones(1024, 1), zeros(1024), 32, 32, 32);
    accumulating<<<grid, block>>>(ones(1024, 1), ones(1024, 1), zeros(1024), 32, 32, 32);
    triangular<<<grid, block>>>(ones(1024, 1), ones(1024, 1), zeros(1024), 32, 32, 32);
    truncated<<<grid, block>>>(ones(1024, 1), ones(1024, 1), zeros(1024), 32, 32, 32);
    grouped<<<dim3(2, 4, 2), 16>>>(ones(3072, 1), ones(1536, 1), ones(1536, 1), zeros(3072), 24, 4, 2, 0.3f);
    windowed<<<dim3(2, 2), 16>>>(ones(1024, 1), ones(1024, 1), ones(1024, 1), zeros(1024), 32);
    capped<<<dim3(2, 2), 16>>>(ones(1024, 1), ones(1024, 1), ones(1024, 1), zeros(1024), 32);
    rescaled<<<dim3(2, 2), 16>>>(ones(1024, 1), ones(1024, 1), ones(1024, 1), zeros(1024), 32);
    scaled_sum<<<1, 32>>>(filled<float>(1024), filled<float>(1024), filled<float>(1024), 1024);
    half* last = zeros(1024);
    packed<<<2, 32>>>(ones(3072, 1), last, 32, 2);
    half seen;
    cudaMemcpy(&seen, last, sizeof(seen), cudaMemcpyDeviceToHost);
}
