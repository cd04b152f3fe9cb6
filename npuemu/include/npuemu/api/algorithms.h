// How A5 is asked to compute its special functions: to what error, and with or without subnormals.
#pragma once

#if __NPU_ARCH__ == 3510
namespace AscendC {

#define NPUEMU_ALGORITHMS(Name, NAME, ...)         \
    enum class Name##Algo{INTRINSIC, __VA_ARGS__}; \
    struct Name##Config {                          \
        Name##Algo algo = Name##Algo::INTRINSIC;   \
    };                                             \
    inline constexpr Name##Config DEFAULT_##NAME##_CONFIG = {};
NPUEMU_ALGORITHMS(Exp, EXP, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE)
NPUEMU_ALGORITHMS(Ln, LN, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE)
NPUEMU_ALGORITHMS(Reciprocal, RECIPROCAL, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE)
NPUEMU_ALGORITHMS(Sqrt, SQRT, FAST_INVERSE, PRECISION_1ULP_FTZ_TRUE, PRECISION_0ULP_FTZ_FALSE, PRECISION_1ULP_FTZ_FALSE)
NPUEMU_ALGORITHMS(Rsqrt, RSQRT, FAST_INVERSE, PRECISION_1ULP_FTZ_TRUE, PRECISION_0ULP_FTZ_FALSE,
                  PRECISION_1ULP_FTZ_FALSE)
NPUEMU_ALGORITHMS(Div, DIV, DIFF_COMPENSATION, PRECISION_1ULP_FTZ_TRUE, PRECISION_0ULP_FTZ_TRUE,
                  PRECISION_0ULP_FTZ_FALSE, PRECISION_1ULP_FTZ_FALSE)
#undef NPUEMU_ALGORITHMS

}  // namespace AscendC
#endif
