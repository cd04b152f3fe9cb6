// High-level Matmul. Many vector kernels include this header for its namespace and its roundings alone.
#pragma once

#include "kernel_operator.h"
#include "kernel_tiling/kernel_tiling.h"

namespace matmul = AscendC;

namespace AscendC {

// These two take 16 bits, so a kernel that passes more loses the rest, as it does on the card.
inline uint16_t CeilDiv(uint16_t num1, uint16_t num2) { return (num1 + num2 - 1) / num2; }
inline uint16_t CeilAlign(uint16_t num1, uint16_t num2) { return CeilDiv(num1, num2) * num2; }

template <typename T>
T Ceil(T num1, T num2) {
    return (num1 + num2 - 1) / num2;
}

template <typename T>
T CeilAlign(T num1, T num2) {
    return Ceil<T>(num1, num2) * num2;
}

template <typename T>
constexpr T Align(T num1, T num2) {
    return num2 == 0 ? 0 : (num1 + num2 - 1) / num2 * num2;
}

template <typename T>
constexpr T AlignDown(T num1, T num2) {
    return num2 == 0 ? 0 : num1 / num2 * num2;
}

}  // namespace AscendC

#if defined(NPUEMU_WITH_MATMUL_MATMUL) || defined(NPUEMU_WITH_EVERYTHING)
#include "npuemu/matmul/matmul.h"
#endif
