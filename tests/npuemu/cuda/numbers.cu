// Types, conversions and arithmetic whose results CUDA defines to the bit. With `host`, it needs no GPU.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstring>

#include "rows.cuh"

#define LAYOUT(Type) printf(" %zu %zu", sizeof(Type), alignof(Type));
#define LAYOUTS(name) LAYOUT(name##1) LAYOUT(name##2) LAYOUT(name##3) LAYOUT(name##4)

constexpr int kSamples = 4096;

// Every exponent, with fractions on, just above and just below the ties of both types.
__host__ __device__ float sample(unsigned at) {
    const unsigned tails[] = {0, 0x1000, 0x3000, 0x1001, 0x8000, 0x18000, 0x7fefff, 0x7fffff};
    const unsigned bits = at / 8 << 23 | tails[at % 8];
    float value;
    memcpy(&value, &bits, 4);
    return value;
}

template <class Narrow>
__host__ __device__ long long bits_of(Narrow value) {
    unsigned short bits;
    memcpy(&bits, &value, 2);
    return bits;
}

template <class Convert>
void host_row(const char* name, Convert convert) {
    printf("%s", name);
    for (int at = 0; at < kSamples; ++at) printf(" %lld", bits_of(convert(sample(at))));
    printf("\n");
}
#define HOST_ROW(name, result) host_row(name, [](float x) { return result; })

__global__ void to_integers(long long* out) {
    const float values[] = {2.5f, -2.5f, 3.5f, 3e9f, -3e9f, sample(2047)};
    const float x = values[threadIdx.x];
    out += 5 * threadIdx.x;
    out[0] = __float2int_rn(x), out[1] = __float2int_rz(x), out[2] = __float2int_ru(x), out[3] = __float2int_rd(x);
    out[4] = __float2uint_rn(x);
}

__global__ void rounding(long long* out) {
    const float one = 1 + threadIdx.x, tiny = 1e-10f;
    out[0] = __float_as_int(__fadd_ru(one, tiny)) - __float_as_int(one);
    out[1] = __float_as_int(__fsub_rz(one, tiny)) - __float_as_int(one);
    out[2] = __int2float_rd(16777219), out[3] = __int2float_rn(16777219);
    out[4] = max(-1, 1u), out[5] = min(sample(2047), 3.0f), out[6] = __byte_perm(0x03020100, 0x07060504, 0x4170);
    out[7] = __brev(6), out[8] = __clz(0), out[9] = __mulhi(-3 << 20, 1 << 20);
}

__global__ void narrow_arithmetic(long long* out) {
    const half one = 1.0f + threadIdx.x;
    out[0] = __half2int_rn(half(2048.0f) + one + one);
    // The product is a tie, which only the small addend breaks.
    const nv_bfloat16 factor = 17.0f, small = 1e-30f;
    out[1] = __bfloat162float(__hfma(factor, factor, small)), out[2] = __bfloat162float(factor * factor);
    const half2 pair = __hfma2(__floats2half2_rn(2, 3), __float2half2_rn(5), __halves2half2(one, -one));
    out[3] = __low2float(pair), out[4] = __high2float(pair), out[5] = __hbgt2(pair, __float2half2_rn(12));
}

__global__ void __launch_bounds__(64) bounded(long long*) {}
__global__ void roomy(long long*) {}

int main(int count, char**) {
    printf("layouts");
    LAYOUTS(char)
    LAYOUTS(ushort)
    LAYOUTS(int) LAYOUTS(float) LAYOUTS(longlong) LAYOUTS(double) LAYOUT(dim3) LAYOUT(half) LAYOUT(half2)
        LAYOUT(nv_bfloat16) LAYOUT(nv_bfloat162) printf("\n");
    HOST_ROW("half", __float2half(x));
    HOST_ROW("half_of_double", __double2half(x * (1 + 1e-12)));
    HOST_ROW("half_down", __float2half_rd(x));
    HOST_ROW("half_up", __float2half_ru(x));
    HOST_ROW("half_inwards", __float2half_rz(x));
    HOST_ROW("half_times_three", __hmul(half(x), half(3)));
    HOST_ROW("half_to_short", __half2short_rz(x));
    HOST_ROW("bfloat16", __float2bfloat16(x));
    HOST_ROW("bfloat16_of_double", __double2bfloat16(x * (1 + 1e-12)));
    HOST_ROW("bfloat16_down", __float2bfloat16_rd(x));
    HOST_ROW("bfloat16_up", __float2bfloat16_ru(x));
    HOST_ROW("bfloat16_inwards", __float2bfloat16_rz(x));
    HOST_ROW("bfloat16_plus_one", __float2bfloat16(x) + nv_bfloat16(1));
    if (count > 1) return 0;
    ROW(to_integers, 30, 1, 6);
    ROW(rounding, 10, 1, 1);
    ROW(narrow_arithmetic, 6, 1, 1);

    printf("refused");
    const auto say = [] { printf(" %d", cudaGetLastError() != cudaSuccess); };
    roomy<<<0, 32>>>(nullptr), say();
    roomy<<<dim3(1, 65536), 32>>>(nullptr), say();
    roomy<<<70000, 1>>>(nullptr), say();
    roomy<<<1, 1025>>>(nullptr), say();
    bounded<<<1, 65>>>(nullptr), say();
    roomy<<<1, 32, 50000>>>(nullptr), say();
    cudaFuncSetAttribute(roomy, cudaFuncAttributeMaxDynamicSharedMemorySize, 50000), say();
    roomy<<<1, 32, 50000>>>(nullptr), say();
    cudaFuncSetAttribute(roomy, cudaFuncAttributeMaxDynamicSharedMemorySize, 228 << 10), say();
    printf("\n");
}
