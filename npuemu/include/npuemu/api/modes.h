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
enum class ReduceType { NONE = -1, SUM, MAX, MIN };
enum class SpecialPurposeReg { AR };

#if __NPU_ARCH__ == 3510
#define NPUEMU_ALGORITHMS(Name, DEFAULT, ...)      \
    enum class Name##Algo{INTRINSIC, __VA_ARGS__}; \
    struct Name##Config {                          \
        Name##Algo algo = Name##Algo::INTRINSIC;   \
    };                                             \
    constexpr Name##Config DEFAULT = {};
#define NPUEMU_ONE_ULP PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE
#define NPUEMU_ROOTS FAST_INVERSE, PRECISION_1ULP_FTZ_TRUE, PRECISION_0ULP_FTZ_FALSE, PRECISION_1ULP_FTZ_FALSE
NPUEMU_ALGORITHMS(Exp, DEFAULT_EXP_CONFIG, NPUEMU_ONE_ULP)
NPUEMU_ALGORITHMS(Ln, DEFAULT_LN_CONFIG, NPUEMU_ONE_ULP)
NPUEMU_ALGORITHMS(Log, DEFAULT_Log_CONFIG, NPUEMU_ONE_ULP)
NPUEMU_ALGORITHMS(Log2, DEFAULT_Log2_CONFIG, NPUEMU_ONE_ULP)
NPUEMU_ALGORITHMS(Log10, DEFAULT_Log10_CONFIG, NPUEMU_ONE_ULP)
NPUEMU_ALGORITHMS(Reciprocal, DEFAULT_RECIPROCAL_CONFIG, NPUEMU_ONE_ULP)
NPUEMU_ALGORITHMS(Sqrt, DEFAULT_SQRT_CONFIG, NPUEMU_ROOTS)
NPUEMU_ALGORITHMS(Rsqrt, DEFAULT_RSQRT_CONFIG, NPUEMU_ROOTS)
NPUEMU_ALGORITHMS(Div, DEFAULT_DIV_CONFIG, DIFF_COMPENSATION, PRECISION_1ULP_FTZ_TRUE, PRECISION_0ULP_FTZ_TRUE,
                  PRECISION_0ULP_FTZ_FALSE, PRECISION_1ULP_FTZ_FALSE)
#undef NPUEMU_ROOTS
#undef NPUEMU_ONE_ULP
#undef NPUEMU_ALGORITHMS
#endif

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
