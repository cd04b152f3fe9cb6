// Prints the first number of each row of the output. The arguments are the library's `offset` and `tiles`.
#include "catlass/sums.hpp"

#include "../../../host.h"
#include "opdev/bfloat16.h"
#include "opdev/fp16_t.h"
#include "runtime/rt_ffts.h"

int main(int argc, char** argv) {
    using Sums = Catlass::Sums<half>;
    op::fp16_t numbers[3 * Catlass::COUNT];
    for (op::fp16_t& number : numbers) number = op::bfloat16(257.0f) / 128;
    Device in(sizeof(numbers) / 3), out(sizeof(numbers));
    aclrtMemcpy(in, sizeof(numbers) / 3, numbers, sizeof(numbers) / 3, ACL_MEMCPY_HOST_TO_DEVICE);
    for (op::fp16_t& number : numbers) number = number * number + 1;
    aclrtMemcpy(out, sizeof(numbers), numbers, sizeof(numbers), ACL_MEMCPY_HOST_TO_DEVICE);

    uint64_t address = 0;
    uint32_t length, offset = argument(argc, argv, 1), tiles = argument(argc, argv, 2);
    if (rtGetC2cCtrlAddr(&address, &length) != RT_ERROR_NONE || address == 0) return 1;
    Catlass::Adapter<Sums><<<1, nullptr, nullptr>>>({in, out, offset, tiles});
    aclrtMemcpy(numbers, sizeof(numbers), out, sizeof(numbers), ACL_MEMCPY_DEVICE_TO_HOST);
    for (int row = 0; row < 3; ++row) std::printf("%g ", static_cast<float>(numbers[row * Catlass::COUNT]));
}
