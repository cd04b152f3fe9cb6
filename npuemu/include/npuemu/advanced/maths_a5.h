// The elementwise calls that only A5 has: logic, tests of a number's class, choices and a few more functions.
// Provides: BitwiseAnd BitwiseNot BitwiseOr BitwiseXor LogicalAnd LogicalAnds LogicalNot LogicalOr LogicalOrs
//   LogicalXor IsFinite IsInf IsNan Where Fma Hypot Rint SinCos
//   BitwiseAndConfig BitwiseNotConfig BitwiseOrConfig BitwiseXorConfig LogicalAndConfig LogicalAndsConfig
//   LogicalNotConfig LogicalOrConfig LogicalOrsConfig LogicalXorConfig IsInfConfig IsNanConfig FmaConfig
//   RintConfig SinCosConfig
#pragma once

#include "npuemu/advanced/forms.h"
#include "npuemu/advanced/operations.h"

namespace AscendC {

#define NPUEMU_REUSE_CONFIG(Name, NAME) \
    struct Name##Config {               \
        bool isReuseSource;             \
    };                                  \
    inline constexpr Name##Config DEFAULT_##NAME##_CONFIG = {false};
NPUEMU_REUSE_CONFIG(BitwiseAnd, BITWISE_AND)
NPUEMU_REUSE_CONFIG(BitwiseNot, BITWISE_NOT)
NPUEMU_REUSE_CONFIG(BitwiseOr, BITWISE_OR)
NPUEMU_REUSE_CONFIG(BitwiseXor, BITWISE_XOR)
NPUEMU_REUSE_CONFIG(LogicalAnd, LOGICAL_AND)
NPUEMU_REUSE_CONFIG(LogicalNot, LOGICAL_NOT)
NPUEMU_REUSE_CONFIG(LogicalOr, LOGICAL_OR)
NPUEMU_REUSE_CONFIG(LogicalXor, LOGICAL_XOR)
NPUEMU_REUSE_CONFIG(IsInf, IS_INF)
NPUEMU_REUSE_CONFIG(IsNan, IS_NAN)
NPUEMU_REUSE_CONFIG(Fma, FMA)
NPUEMU_REUSE_CONFIG(Rint, RINT)
NPUEMU_REUSE_CONFIG(SinCos, SINCOS)
#undef NPUEMU_REUSE_CONFIG

struct LogicalAndsConfig {
    bool isReuseSource;
    int8_t scalarTensorIndex;
};
struct LogicalOrsConfig {
    bool isReuseSource;
    int8_t scalarTensorIndex;
};
inline constexpr LogicalAndsConfig DEFAULT_LOGICAL_ANDS_CONFIG = {false, 1};
inline constexpr LogicalOrsConfig DEFAULT_LOGICAL_ORS_CONFIG = {false, 1};

#if __NPU_ARCH__ == 3510
#define NPUEMU_CONFIGURED(Name, NAME) const Name##Config& config = DEFAULT_##NAME##_CONFIG

#define NPUEMU_FORM(Op, OP)                                                                             \
    template <NPUEMU_CONFIGURED(Bitwise##Op, BITWISE_##OP), typename T>                                 \
    void Bitwise##Op(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, \
                     const uint32_t count) {                                                            \
        using namespace npuemu::advanced;                                                               \
        map_elements("Bitwise" #Op, {}, count, lanes(dst), lanes(src0), lanes(src1));                   \
    }                                                                                                   \
    template <NPUEMU_CONFIGURED(Logical##Op, LOGICAL_##OP), typename T, typename U>                     \
    void Logical##Op(const LocalTensor<T>& dst, const LocalTensor<U>& src0, const LocalTensor<U>& src1, \
                     const uint32_t count) {                                                            \
        using namespace npuemu::advanced;                                                               \
        static_assert(std::is_same_v<T, bool>, "dst must hold bool");                                   \
        map_elements("Logical" #Op, {}, count, lanes(dst), lanes(src0), lanes(src1));                   \
    }
NPUEMU_FORM(And, AND)
NPUEMU_FORM(Or, OR)
NPUEMU_FORM(Xor, XOR)
#undef NPUEMU_FORM

#define NPUEMU_FORM(Name, NAME)                                                                                       \
    template <NPUEMU_CONFIGURED(Name, NAME), typename T, typename U, typename S>                                      \
    void Name(const LocalTensor<T>& dst, const U& src0, const S& src1, const uint32_t count) {                        \
        using namespace npuemu::vec;                                                                                  \
        static_assert(std::is_same_v<T, bool>, "dst must hold bool");                                                 \
        npuemu::advanced::map_elements(#Name, {}, count, lanes(dst), either<0, config.scalarTensorIndex>(src0, src1), \
                                       either<1, config.scalarTensorIndex>(src1, src0));                              \
    }
NPUEMU_FORM(LogicalAnds, LOGICAL_ANDS)
NPUEMU_FORM(LogicalOrs, LOGICAL_ORS)
#undef NPUEMU_FORM

template <NPUEMU_CONFIGURED(BitwiseNot, BITWISE_NOT), typename T>
void BitwiseNot(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t count) {
    using namespace npuemu::advanced;
    map_elements("BitwiseNot", {}, count, lanes(dst), lanes(src));
}

template <NPUEMU_CONFIGURED(LogicalNot, LOGICAL_NOT), typename T, typename U>
void LogicalNot(const LocalTensor<T>& dst, const LocalTensor<U>& src, const uint32_t count) {
    using namespace npuemu::advanced;
    static_assert(std::is_same_v<T, bool>, "dst must hold bool");
    map_elements("LogicalNot", {}, count, lanes(dst), lanes(src));
}

template <typename T, typename U>
void IsFinite(const LocalTensor<U>& dst, const LocalTensor<T>& src, uint32_t calCount) {
    using namespace npuemu::advanced;
    static_assert(npuemu::is_one_of<U, bool, T>, "dst must hold bool, or the type of src");
    map_elements("IsFinite", {}, calCount, lanes(dst), lanes(src));
}

#define NPUEMU_FORM(BUFFER, buffer, Name, NAME)                                                      \
    template <NPUEMU_CONFIGURED(Name, NAME), typename T, typename U>                                 \
    void Name(const LocalTensor<T>& dst, const LocalTensor<U>& src BUFFER(), const uint32_t count) { \
        using namespace npuemu::advanced;                                                            \
        static_assert(npuemu::is_one_of<T, bool, U>, "dst must hold bool, or the type of src");      \
        map_elements(#Name, room(buffer), count, lanes(dst), lanes(src));                            \
    }
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, IsInf, IS_INF)
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, IsNan, IS_NAN)
#undef NPUEMU_FORM

#define NPUEMU_FORM(BUFFER, buffer, ...)                                                                    \
    template <NPUEMU_CONFIGURED(Rint, RINT), typename T>                                                    \
    void Rint(const LocalTensor<T>& dst, const LocalTensor<T>& src BUFFER(), const uint32_t count) {        \
        using namespace npuemu::advanced;                                                                   \
        map_elements("Rint", room(buffer), count, lanes(dst), lanes(src));                                  \
    }                                                                                                       \
    template <NPUEMU_CONFIGURED(Fma, FMA), typename T>                                                      \
    void Fma(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,             \
             const LocalTensor<T>& src2 BUFFER(), const uint32_t count) {                                   \
        using namespace npuemu::advanced;                                                                   \
        map_elements("Fma", room(buffer), count, lanes(dst), lanes(src0), lanes(src1), lanes(src2));        \
    }                                                                                                       \
    template <NPUEMU_CONFIGURED(SinCos, SINCOS), typename T>                                                \
    void SinCos(const LocalTensor<T>& dst0, const LocalTensor<T>& dst1, const LocalTensor<T>& src BUFFER(), \
                const uint32_t count) {                                                                     \
        using namespace npuemu::advanced;                                                                   \
        sine_and_cosine(room(buffer), count, lanes(dst0), lanes(dst1), lanes(src));                         \
    }
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, )
#undef NPUEMU_FORM

NPUEMU_FOUR_FORMS(NPUEMU_OF_TWO, src0, Hypot, NPUEMU_NOTHING, false)

template <typename T, typename U, typename S, typename V>
void Where(const LocalTensor<T>& dst, const U& src0, const S& src1, const LocalTensor<V>& condition,
           const uint32_t count) {
    using namespace npuemu::advanced;
    static_assert(std::is_same_v<V, bool>, "condition must hold bool");
    where(count, lanes(dst), tensor_or_scalar<T>(src0), tensor_or_scalar<T>(src1), lanes(condition));
}
#undef NPUEMU_CONFIGURED
#endif

}  // namespace AscendC
