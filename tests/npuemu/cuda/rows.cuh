// Each case prints one row: its name, and the numbers that its kernel left.
#pragma once

#include <cstdio>
#include <vector>

constexpr unsigned kAll = 0xffffffff;

template <class Launch>
void row(const char* name, int count, Launch launch) {
    long long* out;
    cudaMalloc(&out, count * sizeof(*out));
    cudaMemset(out, 0, count * sizeof(*out));
    launch(out);
    std::vector<long long> values(count);
    cudaMemcpy(values.data(), out, count * sizeof(*out), cudaMemcpyDeviceToHost);
    cudaFree(out);
    printf("%s", name);
    for (long long value : values) printf(" %lld", value);
    printf("\n");
}

#define ROW(kernel, count, ...) row(#kernel, count, [](long long* out) { kernel<<<__VA_ARGS__>>>(out); })
