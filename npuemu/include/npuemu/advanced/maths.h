// The advanced API's mathematical functions that both chips have.
// Provides: Acos Acosh Asin Asinh Atan Atanh Cos Cosh Sin Sinh Tan Tanh Erf Erfc Lgamma Digamma Log Log2 Log10 Floor
//   Trunc Frac Sign Fmod Power Xor ClampMax ClampMin AtanConfig CosConfig ErfConfig FmodConfig PowerConfig
//   SinConfig TanhConfig
#pragma once

#include "npuemu/advanced/configs.h"
#include "npuemu/advanced/forms.h"

namespace AscendC {

#define NPUEMU_ALGORITHMS(Name, usual, other, DEFAULT) \
    enum class Name##Algo{usual, other};               \
    struct Name##Config {                              \
        Name##Algo algo = Name##Algo::usual;           \
    };                                                 \
    inline constexpr Name##Config DEFAULT = {};
NPUEMU_ALGORITHMS(Atan, TAYLOR_EXPANSION, POLYNOMIAL_APPROXIMATION, defaultAtanConfig)
NPUEMU_ALGORITHMS(Erf, PADE_APPROXIMATION, SUBSECTION_POLYNOMIAL_APPROXIMATION, defaultErfConfig)
NPUEMU_ALGORITHMS(Power, INTRINSIC, DOUBLE_FLOAT_TECH, defaultPowerConfig)
NPUEMU_ALGORITHMS(Tanh, INTRINSIC, SUBSECTION_COMPENSATION, DEFAULT_TANH_CONFIG)
#undef NPUEMU_ALGORITHMS
inline constexpr SinConfig defaultSinConfig = {};
inline constexpr CosConfig defaultCosConfig = {};

constexpr uint32_t FMOD_ITERATION_NUM_MAX = 11;
enum class FmodAlgo { NORMAL, ITERATION_COMPENSATION };
struct FmodConfig {
    FmodAlgo algo = FmodAlgo::NORMAL;
    uint32_t iterationNum = FMOD_ITERATION_NUM_MAX;
};
inline constexpr FmodConfig DEFAULT_FMOD_CONFIG = {};

// Only A5 lets a kernel choose the algorithm.
#if __NPU_ARCH__ == 3510
#define NPUEMU_CONFIG(Type, usual) , const Type& config = usual
#define NPUEMU_PRECISE (static_cast<int>(config.algo) != 0)
#else
#define NPUEMU_CONFIG(Type, usual)
#define NPUEMU_PRECISE false
#endif
#define NPUEMU_CONFIG_Atan() NPUEMU_CONFIG(AtanConfig, defaultAtanConfig)
#define NPUEMU_CONFIG_Cos() NPUEMU_CONFIG(CosConfig, defaultCosConfig)
#define NPUEMU_CONFIG_Erf() NPUEMU_CONFIG(ErfConfig, defaultErfConfig)
#define NPUEMU_CONFIG_Fmod() NPUEMU_CONFIG(FmodConfig, DEFAULT_FMOD_CONFIG)
#define NPUEMU_CONFIG_Power() NPUEMU_CONFIG(PowerConfig, defaultPowerConfig)
#define NPUEMU_CONFIG_Sin() NPUEMU_CONFIG(SinConfig, defaultSinConfig)
#define NPUEMU_CONFIG_Tanh() NPUEMU_CONFIG(TanhConfig, DEFAULT_TANH_CONFIG)

#define NPUEMU_PLAIN(Name) NPUEMU_FOUR_FORMS(NPUEMU_OF_ONE, src, Name, NPUEMU_NOTHING, false)
#define NPUEMU_WITH_CONFIG(Name) NPUEMU_FOUR_FORMS(NPUEMU_OF_ONE, src, Name, NPUEMU_CONFIG_##Name, NPUEMU_PRECISE)
#define NPUEMU_ONLY_COUNTED(Name) NPUEMU_COUNTED(NPUEMU_OF_ONE, Name, NPUEMU_NOTHING, false)
#define NPUEMU_WITHOUT_BUFFER(Name)                                                             \
    NPUEMU_OF_ONE(NPUEMU_NOTHING, Stack{}, NPUEMU_COUNT, calCount, Name, NPUEMU_NOTHING, false) \
    NPUEMU_OF_ONE(NPUEMU_NOTHING, Stack{}, NPUEMU_NOTHING, src.GetSize(), Name, NPUEMU_NOTHING, false)
NPUEMU_PLAIN(Acos)
NPUEMU_PLAIN(Acosh)
NPUEMU_PLAIN(Asin)
NPUEMU_PLAIN(Asinh)
NPUEMU_PLAIN(Atanh)
NPUEMU_PLAIN(Cosh)
NPUEMU_PLAIN(Erfc)
NPUEMU_PLAIN(Frac)
NPUEMU_PLAIN(Log2)
NPUEMU_PLAIN(Sign)
NPUEMU_PLAIN(Sinh)
NPUEMU_PLAIN(Tan)
NPUEMU_PLAIN(Trunc)
NPUEMU_WITH_CONFIG(Atan)
NPUEMU_WITH_CONFIG(Cos)
NPUEMU_WITH_CONFIG(Erf)
NPUEMU_WITH_CONFIG(Sin)
NPUEMU_WITH_CONFIG(Tanh)
NPUEMU_ONLY_COUNTED(Digamma)
NPUEMU_ONLY_COUNTED(Floor)
NPUEMU_ONLY_COUNTED(Lgamma)
NPUEMU_WITHOUT_BUFFER(Log)
NPUEMU_WITHOUT_BUFFER(Log10)
#undef NPUEMU_PLAIN
#undef NPUEMU_WITH_CONFIG
#undef NPUEMU_ONLY_COUNTED
#undef NPUEMU_WITHOUT_BUFFER

NPUEMU_FOUR_FORMS(NPUEMU_OF_TWO, src0, Xor, NPUEMU_NOTHING, false)
NPUEMU_FOUR_FORMS(NPUEMU_OF_TWO, src0, Fmod, NPUEMU_CONFIG_Fmod, NPUEMU_PRECISE)
NPUEMU_FOUR_FORMS(NPUEMU_OF_TWO, src0, Power, NPUEMU_CONFIG_Power, NPUEMU_PRECISE)

#define NPUEMU_FORM(BUFFER, buffer, COUNT, count, Base, Exponent)                                                    \
    template <typename T, bool isReuseSource = false NPUEMU_CONFIG_Power()>                                          \
    void Power(const LocalTensor<T>& dst, const Base& src0, const Exponent& src1 BUFFER() COUNT()) {                 \
        using namespace npuemu::advanced;                                                                            \
        map_elements("Power", room(buffer), count, lanes(dst), tensor_or_scalar<T>(src0), tensor_or_scalar<T>(src1), \
                     {}, NPUEMU_PRECISE);                                                                            \
    }
NPUEMU_FOUR_FORMS(NPUEMU_FORM, src0, LocalTensor<T>, T)
NPUEMU_FOUR_FORMS(NPUEMU_FORM, src1, T, LocalTensor<T>)
#undef NPUEMU_FORM

#define NPUEMU_FORM(BUFFER, buffer, Name)                                                                              \
    template <typename T, bool isReuseSource = false>                                                                  \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src BUFFER(), const T limit, const uint32_t calCount) { \
        using namespace npuemu::advanced;                                                                              \
        map_elements(#Name, room(buffer), calCount, lanes(dst), lanes(src), scalar(limit));                            \
    }
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, ClampMax)
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, ClampMin)
#undef NPUEMU_FORM

}  // namespace AscendC
