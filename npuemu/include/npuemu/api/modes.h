// Rounding and comparison modes, which the basic and the register API share.
#pragma once

#include "npuemu/dialect.h"

namespace AscendC {

enum class RoundMode : uint8_t {
    CAST_NONE,
    CAST_RINT,
    CAST_FLOOR,
    CAST_CEIL,
    CAST_ROUND,
    CAST_TRUNC,
    CAST_ODD,
#if __NPU_ARCH__ == 3510
    CAST_HYBRID,
#endif
    UNKNOWN = 0xFF
};
enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class SpecialPurposeReg { AR };

}  // namespace AscendC

namespace npuemu {

constexpr Rounding rounding_of(AscendC::RoundMode mode) {
    const bool unstated = mode == AscendC::RoundMode::CAST_NONE || mode == AscendC::RoundMode::UNKNOWN;
    return unstated ? Rounding::Even : static_cast<Rounding>(static_cast<int>(mode) - 1);
}

constexpr Comparison comparison_of(AscendC::CMPMODE mode) { return static_cast<Comparison>(mode); }

// Whether a conversion to `type` saturates. CTRL decides, unless it leaves that to the instruction.
inline bool saturates(DType type, bool instruction_asks) {
    const uint64_t control = settings().control;
    if (type == DType::F32 || type == DType::F64) return false;
#if __NPU_ARCH__ == 3510
    if (!(control & Settings::kGlobalSaturation)) return instruction_asks;
#else
    static_cast<void>(instruction_asks);
#endif
    return !(control & (is_float(type) ? Settings::kKeepInfNan : kWrapConversions));
}

}  // namespace npuemu
