// Arithmetic, logic and shifts on tensors. runtime/api/vector_lanewise.cpp has the element types of each.
#pragma once

#include "npuemu/api/algorithms.h"
#include "npuemu/api/vector_types.h"

// For a call whose last template parameter, on A5 alone, says what becomes of subnormals.
#if __NPU_ARCH__ == 3510
#define NPUEMU_CONFIG(Name, NAME) , const Name##Config& config = DEFAULT_##NAME##_CONFIG
#define NPUEMU_KEEPS npuemu::vec::keeps_subnormals(config.algo)
#else
#define NPUEMU_CONFIG(Name, NAME)
#define NPUEMU_KEEPS true
#endif

#define NPUEMU_MAP(Name, recipe, ...) \
    using namespace npuemu::vec;      \
    map_lanes(#Name, Recipe::recipe, __VA_ARGS__)

namespace npuemu::vec {

template <typename Algo>
constexpr bool keeps_subnormals(Algo algo) {
#if __NPU_ARCH__ == 3510
    if constexpr (is_one_of<Algo, AscendC::SqrtAlgo, AscendC::RsqrtAlgo>) {
        if (algo == Algo::FAST_INVERSE) return true;
    }
    if constexpr (is_one_of<Algo, AscendC::SqrtAlgo, AscendC::RsqrtAlgo, AscendC::DivAlgo>) {
        if (algo == Algo::PRECISION_0ULP_FTZ_FALSE) return true;
    }
#endif
    return algo == Algo::PRECISION_1ULP_FTZ_FALSE;
}

}  // namespace npuemu::vec

namespace AscendC {

// ---- One source ----

#define NPUEMU_UNARY(Name, keeps, ...)                                                                   \
    template <typename T __VA_ARGS__>                                                                    \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const int32_t& count) {              \
        NPUEMU_MAP(Name, Name, first_elements(count), lanes(dst), lanes(src), {}, keeps);                \
    }                                                                                                    \
    template <typename T, bool isSetMask = true __VA_ARGS__>                                             \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, NPUEMU_REPEATS(UnaryRepeatParams)) { \
        NPUEMU_MAP(Name, Name, NPUEMU_SWEEP, NPUEMU_STRIDED(dst), NPUEMU_STRIDED(src), {}, keeps);       \
    }
NPUEMU_UNARY(Abs, false, )
NPUEMU_UNARY(Relu, false, )
NPUEMU_UNARY(Not, false, )
NPUEMU_UNARY(Exp, NPUEMU_KEEPS, NPUEMU_CONFIG(Exp, EXP))
NPUEMU_UNARY(Ln, NPUEMU_KEEPS, NPUEMU_CONFIG(Ln, LN))
NPUEMU_UNARY(Sqrt, NPUEMU_KEEPS, NPUEMU_CONFIG(Sqrt, SQRT))
NPUEMU_UNARY(Rsqrt, NPUEMU_KEEPS, NPUEMU_CONFIG(Rsqrt, RSQRT))
NPUEMU_UNARY(Reciprocal, NPUEMU_KEEPS, NPUEMU_CONFIG(Reciprocal, RECIPROCAL))
#undef NPUEMU_UNARY

// ---- Two sources ----

#define NPUEMU_BY_COUNT(Name, recipe, Source, keeps, ...)                                                  \
    template <typename T __VA_ARGS__>                                                                      \
    void Name(const LocalTensor<T>& dst, const LocalTensor<Source>& src0, const LocalTensor<Source>& src1, \
              const int32_t& count) {                                                                      \
        NPUEMU_MAP(Name, recipe, first_elements(count), lanes(dst), lanes(src0), lanes(src1), keeps);      \
    }
#define NPUEMU_BY_REPEATS(Name, recipe, Source, keeps, ...)                                                     \
    template <typename T, __VA_ARGS__>                                                                          \
    void Name(const LocalTensor<T>& dst, const LocalTensor<Source>& src0, const LocalTensor<Source>& src1,      \
              NPUEMU_REPEATS(BinaryRepeatParams)) {                                                             \
        NPUEMU_MAP(Name, recipe, NPUEMU_SWEEP, NPUEMU_STRIDED(dst), NPUEMU_STRIDED(src0), NPUEMU_STRIDED(src1), \
                   keeps);                                                                                      \
    }
#define NPUEMU_BINARY(Name, recipe) \
    NPUEMU_BY_COUNT(Name, recipe, T, false, ) NPUEMU_BY_REPEATS(Name, recipe, T, false, bool isSetMask = true)
NPUEMU_BINARY(Add, Add)
NPUEMU_BINARY(Sub, Sub)
NPUEMU_BINARY(Mul, Mul)
NPUEMU_BINARY(Max, Max)
NPUEMU_BINARY(Min, Min)
NPUEMU_BINARY(And, And)
NPUEMU_BINARY(Or, Or)
NPUEMU_BINARY(AddRelu, AddRelu)
NPUEMU_BINARY(SubRelu, SubRelu)
NPUEMU_BINARY(FusedMulAdd, FusedMulAdd)
NPUEMU_BINARY(MulAddRelu, MulAddRelu)
NPUEMU_BINARY(FusedMulAddRelu, MulAddRelu)
NPUEMU_BY_COUNT(Div, Div, T, NPUEMU_KEEPS, NPUEMU_CONFIG(Div, DIV))
NPUEMU_BY_REPEATS(Div, Div, T, NPUEMU_KEEPS, bool isSetMask = true NPUEMU_CONFIG(Div, DIV))
NPUEMU_BY_COUNT(MulAddDst, MulAddDst, U, false, , typename U)
NPUEMU_BY_REPEATS(MulAddDst, MulAddDst, U, false, typename U, bool isSetMask = true)

// ---- A source and a scalar ----

// Each comes twice: the second takes a plain scalar for a tensor with a TensorTrait.
#define NPUEMU_TWICE(form, ...)                                                                                        \
    template <typename T, bool isSetMask = true>                                                                       \
    form(T, __VA_ARGS__) template <typename T, typename U, bool isSetMask = true, npuemu::vec::IfElement<T, U> = true> \
    form(U, __VA_ARGS__)
#define NPUEMU_SCALAR_BY_COUNT(S, Name)                                                                           \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const S& scalarValue, const int32_t& count) { \
        NPUEMU_MAP(Name, Name, first_elements(count, isSetMask), lanes(dst), lanes(src), scalar(scalarValue));    \
    }
#define NPUEMU_SCALAR_BY_REPEATS(S, Name, recipe, ...)                                                         \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const S& scalarValue,                      \
              NPUEMU_REPEATS(UnaryRepeatParams) __VA_ARGS__) {                                                 \
        using namespace npuemu::vec;                                                                           \
        map_lanes(#Name, recipe, NPUEMU_SWEEP, NPUEMU_STRIDED(dst), NPUEMU_STRIDED(src), scalar(scalarValue)); \
    }
#define NPUEMU_WITH_SCALAR(Name) \
    NPUEMU_TWICE(NPUEMU_SCALAR_BY_COUNT, Name) NPUEMU_TWICE(NPUEMU_SCALAR_BY_REPEATS, Name, Recipe::Name, )
NPUEMU_WITH_SCALAR(Adds)
NPUEMU_WITH_SCALAR(Muls)
NPUEMU_WITH_SCALAR(Maxs)
NPUEMU_WITH_SCALAR(Mins)
NPUEMU_WITH_SCALAR(LeakyRelu)
NPUEMU_WITH_SCALAR(ShiftLeft)
NPUEMU_TWICE(NPUEMU_SCALAR_BY_COUNT, ShiftRight)
NPUEMU_TWICE(NPUEMU_SCALAR_BY_REPEATS, ShiftRight,
             roundEn&& std::is_signed_v<ElementOf<T>> ? Recipe::ShiftRightRounded : Recipe::ShiftRight, ,
             bool roundEn = false)
#undef NPUEMU_WITH_SCALAR
#undef NPUEMU_SCALAR_BY_REPEATS
#undef NPUEMU_SCALAR_BY_COUNT
#undef NPUEMU_TWICE

template <typename T, typename U>
void Axpy(const LocalTensor<T>& dst, const LocalTensor<U>& src, const U& scalarValue, const int32_t& count) {
    NPUEMU_MAP(Axpy, Axpy, first_elements(count), lanes(dst), lanes(src), scalar(scalarValue));
}

template <typename T, typename U, bool isSetMask = true>
void Axpy(const LocalTensor<T>& dst, const LocalTensor<U>& src, const U& scalarValue,
          NPUEMU_REPEATS(UnaryRepeatParams)) {
    NPUEMU_MAP(Axpy, Axpy, NPUEMU_SWEEP, NPUEMU_STRIDED(dst), NPUEMU_STRIDED(src), scalar(scalarValue));
}

// ---- No source ----

template <typename T>
void Duplicate(const LocalTensor<T>& dst, const T& scalarValue, const int32_t& count) {
    NPUEMU_MAP(Duplicate, Duplicate, first_elements(count), lanes(dst), scalar(scalarValue));
}

template <typename T, bool isSetMask = true>
void Duplicate(const LocalTensor<T>& dst, const T& scalarValue, npuemu::vec::LaneMask mask, const uint8_t repeatTime,
               const uint16_t dstBlockStride, const uint8_t dstRepeatStride) {
    NPUEMU_MAP(Duplicate, Duplicate, NPUEMU_SWEEP, lanes(dst, dstBlockStride, dstRepeatStride), scalar(scalarValue));
}

template <typename T>
void CreateVecIndex(LocalTensor<T> dst, const T& firstValue, uint32_t count) {
    using namespace npuemu::vec;
    count_lanes("CreateVecIndex", first_elements(count), lanes(dst), scalar(firstValue));
}

template <typename T>
void CreateVecIndex(LocalTensor<T> dst, const T& firstValue, npuemu::vec::LaneMask mask, uint8_t repeatTime,
                    uint16_t dstBlkStride, uint8_t dstRepStride) {
    using namespace npuemu::vec;
    count_lanes("CreateVecIndex", {mask, repeatTime}, lanes(dst, dstBlkStride, dstRepStride), scalar(firstValue));
}

// ---- A5's own ----

#if __NPU_ARCH__ == 3510
template <typename T>
void Duplicate(const LocalTensor<T>& dst, const LocalTensor<T>& src, const int32_t& count) {
    NPUEMU_MAP(Duplicate, Duplicate, first_elements(count), lanes(dst), element(src));
}

template <typename T>
void Neg(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t count) {
    NPUEMU_MAP(Neg, Neg, first_elements(count), lanes(dst), lanes(src));
}

template <typename T, typename U>
void Abs(const LocalTensor<T>& dst, const LocalTensor<U>& src, const int32_t& count) {
    NPUEMU_MAP(Abs, Abs, first_elements(count), lanes(dst), lanes(src));
}

NPUEMU_BY_COUNT(Prelu, Prelu, T, false, )
NPUEMU_BY_COUNT(AbsSub, AbsSub, T, false, )
NPUEMU_BY_COUNT(FusedAbsSub, AbsSub, T, false, )
NPUEMU_BY_COUNT(ExpSub, ExpSub, U, false, , typename U)
NPUEMU_BY_COUNT(FusedExpSub, ExpSub, U, false, , typename U)

template <typename T>
void Mull(const LocalTensor<T>& dst0, const LocalTensor<T>& dst1, const LocalTensor<T>& src0,
          const LocalTensor<T>& src1, const uint32_t count) {
    using namespace npuemu::vec;
    multiply_wide("Mull", first_elements(count), lanes(dst0), lanes(dst1), lanes(src0), lanes(src1));
}

#define NPUEMU_SHIFT(Name)                                                                       \
    template <typename T, typename U>                                                            \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<U>& src1, \
              const int32_t& count) {                                                            \
        NPUEMU_MAP(Name, Name, first_elements(count), lanes(dst), lanes(src0), lanes(src1));     \
    }
NPUEMU_SHIFT(ShiftLeft)
NPUEMU_SHIFT(ShiftRight)
#undef NPUEMU_SHIFT

#define NPUEMU_EITHER_SIDE(Name)                                                                                   \
    template <typename T = BinaryDefaultType, bool isSetMask = true,                                               \
              const BinaryConfig& config = DEFAULT_BINARY_CONFIG, typename U, typename S, typename V>              \
    void Name(const U& dst, const S& src0, const V& src1, const int32_t& count) {                                  \
        NPUEMU_MAP(Name, Name, first_elements(count), lanes(dst), either<0, config.scalarTensorIndex>(src0, src1), \
                   either<1, config.scalarTensorIndex>(src1, src0));                                               \
    }                                                                                                              \
    template <typename T = BinaryDefaultType, bool isSetMask = true,                                               \
              const BinaryConfig& config = DEFAULT_BINARY_CONFIG, typename U, typename S, typename V>              \
    void Name(const U& dst, const S& src0, const V& src1, NPUEMU_REPEATS(UnaryRepeatParams)) {                     \
        NPUEMU_MAP(Name, Name, NPUEMU_SWEEP, NPUEMU_STRIDED(dst),                                                  \
                   either<0, config.scalarTensorIndex>(src0, src1, NPUEMU_STRIDES(src)),                           \
                   either<1, config.scalarTensorIndex>(src1, src0, NPUEMU_STRIDES(src)));                          \
    }
NPUEMU_EITHER_SIDE(Adds)
NPUEMU_EITHER_SIDE(Subs)
NPUEMU_EITHER_SIDE(Muls)
NPUEMU_EITHER_SIDE(Divs)
NPUEMU_EITHER_SIDE(Maxs)
NPUEMU_EITHER_SIDE(Mins)
NPUEMU_EITHER_SIDE(Ands)
NPUEMU_EITHER_SIDE(Ors)
#undef NPUEMU_EITHER_SIDE
#endif

}  // namespace AscendC

#undef NPUEMU_BINARY
#undef NPUEMU_BY_REPEATS
#undef NPUEMU_BY_COUNT
#undef NPUEMU_MAP
#undef NPUEMU_KEEPS
#undef NPUEMU_CONFIG
