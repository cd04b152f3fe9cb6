// What kernels size their vector calls with.
#pragma once

#include "npuemu/dialect.h"

namespace AscendC {

constexpr int32_t DEFAULT_BLK_NUM = npuemu::kVectorBlocks, DEFAULT_BLK_STRIDE = 1, MAX_REPEAT_TIMES = 255;
constexpr uint8_t DEFAULT_REPEAT_STRIDE = npuemu::kVectorBlocks, HALF_DEFAULT_REPEAT_STRIDE = 4;
constexpr uint8_t B8_BYTE_SIZE = 1, B16_BYTE_SIZE = 2, B32_BYTE_SIZE = 4, B64_BYTE_SIZE = 8, ONE_BYTE_BIT_SIZE = 8;
constexpr uint8_t B16_DATA_NUM_PER_BLOCK = 16, B32_DATA_NUM_PER_BLOCK = 8;
constexpr int32_t ONE_REPEAT_BYTE_SIZE = npuemu::kVectorBytes, B16_DATA_NUM_PER_REPEAT = 128,
                  B32_DATA_NUM_PER_REPEAT = 64;
constexpr uint32_t ONE_BLK_HALF_NUM = 16, ONE_BLK_FLOAT_NUM = 8, ONE_REPEAT_HALF_SIZE = 128, ONE_REPEAT_FLOAT_SIZE = 64;
constexpr uint64_t FULL_MASK = ~0ULL;

template <bool Condition, typename Then, typename Else>
struct Conditional : std::conditional<Condition, Then, Else> {};

}  // namespace AscendC
