// Six calls that take a subnormal number for zero on A5, unless they are given a config. These keep it, as A3 does.
// They run in software, and are slower: where the data has no such numbers, call AscendC's own.
#ifndef A5_PORT_SUBNORMALS_H
#define A5_PORT_SUBNORMALS_H
#if defined(__NPU_ARCH__) && __NPU_ARCH__ == 3510

#include "kernel_operator.h"

namespace A5Port {

#define A5_PORT_UNARY(Name)                                                                                        \
    constexpr AscendC::Name##Config k##Name = {AscendC::Name##Algo::PRECISION_1ULP_FTZ_FALSE};                     \
    template <typename T>                                                                                          \
    __aicore__ inline void Name(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& src,            \
                                int32_t count) {                                                                   \
        AscendC::Name<T, k##Name>(dst, src, count);                                                                \
    }                                                                                                              \
    template <typename T, bool isSetMask = true, typename Mask>                                                    \
    __aicore__ inline void Name(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& src, Mask mask, \
                                uint8_t repeats, const AscendC::UnaryRepeatParams& strides) {                      \
        AscendC::Name<T, isSetMask, k##Name>(dst, src, AsMask(mask), repeats, strides);                            \
    }

__aicore__ inline uint64_t* AsMask(uint64_t* bits) { return bits; }
__aicore__ inline uint64_t AsMask(uint64_t count) { return count; }

A5_PORT_UNARY(Exp)
A5_PORT_UNARY(Ln)
A5_PORT_UNARY(Sqrt)
A5_PORT_UNARY(Rsqrt)
A5_PORT_UNARY(Reciprocal)
#undef A5_PORT_UNARY

constexpr AscendC::DivConfig kDiv = {AscendC::DivAlgo::PRECISION_1ULP_FTZ_FALSE};

template <typename T>
__aicore__ inline void Div(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& src0,
                           const AscendC::LocalTensor<T>& src1, int32_t count) {
    AscendC::Div<T, kDiv>(dst, src0, src1, count);
}

template <typename T, bool isSetMask = true, typename Mask>
__aicore__ inline void Div(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& src0,
                           const AscendC::LocalTensor<T>& src1, Mask mask, uint8_t repeats,
                           const AscendC::BinaryRepeatParams& strides) {
    AscendC::Div<T, isSetMask, kDiv>(dst, src0, src1, AsMask(mask), repeats, strides);
}

}  // namespace A5Port

#endif
#endif
