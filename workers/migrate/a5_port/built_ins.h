// A3's built-ins on pointers into UB, as calls of the AscendC API. Each uses the mask that the kernel has set.
#ifndef A5_PORT_BUILT_INS_H
#define A5_PORT_BUILT_INS_H
#if defined(__NPU_ARCH__) && __NPU_ARCH__ == 3510

#include "kernel_operator.h"
#include "subnormals.h"

namespace A5Port {

// The tensor that begins at a pointer.
template <typename T>
__aicore__ inline AscendC::LocalTensor<T> InUb(__ubuf__ T* address) {
    const AscendC::LocalTensor<T> whole(AscendC::TPosition::VECCALC, 0, ASC_UB_SIZE / sizeof(T));
    return whole[address - (__ubuf__ T*)whole.GetPhyAddr()];
}

__aicore__ inline AscendC::GlobalTensor<uint8_t> InGm(__gm__ void* address) {
    AscendC::GlobalTensor<uint8_t> tensor;
    tensor.SetGlobalBuffer((__gm__ uint8_t*)address);
    return tensor;
}

#define A5_PORT_BINARY(name, Call)                                                                           \
    template <typename T>                                                                                    \
    __aicore__ inline void name(__ubuf__ T* dst, __ubuf__ T* src0, __ubuf__ T* src1, uint8_t repeats,        \
                                uint8_t dstBlock, uint8_t src0Block, uint8_t src1Block, uint8_t dstRepeat,   \
                                uint8_t src0Repeat, uint8_t src1Repeat) {                                    \
        Call<T, false>(                                                                                      \
            InUb(dst), InUb(src0), InUb(src1), AscendC::MASK_PLACEHOLDER, repeats,                           \
            AscendC::BinaryRepeatParams(dstBlock, src0Block, src1Block, dstRepeat, src0Repeat, src1Repeat)); \
    }
A5_PORT_BINARY(vadd, AscendC::Add)
A5_PORT_BINARY(vsub, AscendC::Sub)
A5_PORT_BINARY(vmul, AscendC::Mul)
A5_PORT_BINARY(vdiv, A5Port::Div)
A5_PORT_BINARY(vmax, AscendC::Max)
A5_PORT_BINARY(vmin, AscendC::Min)
#undef A5_PORT_BINARY

#define A5_PORT_STRIDES uint8_t repeats, uint16_t dstBlock, uint16_t srcBlock, uint8_t dstRepeat, uint8_t srcRepeat
#define A5_PORT_SWEEP \
    AscendC::MASK_PLACEHOLDER, repeats, AscendC::UnaryRepeatParams(dstBlock, srcBlock, dstRepeat, srcRepeat)

#define A5_PORT_UNARY(name, Call)                                                    \
    template <typename T>                                                            \
    __aicore__ inline void name(__ubuf__ T* dst, __ubuf__ T* src, A5_PORT_STRIDES) { \
        Call<T, false>(InUb(dst), InUb(src), A5_PORT_SWEEP);                         \
    }
A5_PORT_UNARY(vexp, A5Port::Exp)
A5_PORT_UNARY(vln, A5Port::Ln)
A5_PORT_UNARY(vsqrt, A5Port::Sqrt)
A5_PORT_UNARY(vrsqrt, A5Port::Rsqrt)
A5_PORT_UNARY(vrec, A5Port::Reciprocal)
A5_PORT_UNARY(vabs, AscendC::Abs)
A5_PORT_UNARY(vrelu, AscendC::Relu)
#undef A5_PORT_UNARY

#define A5_PORT_SCALAR(name, Call)                                                             \
    template <typename T, typename U>                                                          \
    __aicore__ inline void name(__ubuf__ T* dst, __ubuf__ T* src, U scalar, A5_PORT_STRIDES) { \
        Call<T, false>(InUb(dst), InUb(src), static_cast<T>(scalar), A5_PORT_SWEEP);           \
    }
A5_PORT_SCALAR(vadds, AscendC::Adds)
A5_PORT_SCALAR(vmuls, AscendC::Muls)
A5_PORT_SCALAR(vmaxs, AscendC::Maxs)
A5_PORT_SCALAR(vmins, AscendC::Mins)
#undef A5_PORT_SCALAR

#define A5_PORT_CAST(name, mode)                                                                   \
    template <typename T, typename U>                                                              \
    __aicore__ inline void name(__ubuf__ T* dst, __ubuf__ U* src, A5_PORT_STRIDES) {               \
        AscendC::Cast<T, U, false>(InUb(dst), InUb(src), AscendC::RoundMode::mode, A5_PORT_SWEEP); \
    }
A5_PORT_CAST(vconv_f162f32, CAST_NONE)
A5_PORT_CAST(vconv_bf162f32, CAST_NONE)
A5_PORT_CAST(vconv_f322f16, CAST_NONE)
A5_PORT_CAST(vconv_f322f16r, CAST_RINT)
A5_PORT_CAST(vconv_f322bf16r, CAST_RINT)
#undef A5_PORT_CAST
#undef A5_PORT_SWEEP
#undef A5_PORT_STRIDES

template <typename T, typename U>
__aicore__ inline void vector_dup(__ubuf__ T* dst, U value, uint8_t repeats, uint16_t dstBlock, uint16_t,
                                  uint8_t dstRepeat, uint8_t) {
    AscendC::Duplicate<T, false>(InUb(dst), static_cast<T>(value), AscendC::MASK_PLACEHOLDER, repeats, dstBlock,
                                 dstRepeat);
}

#define A5_PORT_COPY(name, DstSpace, SrcSpace, to, from)                                                           \
    __aicore__ inline void name(DstSpace void* dst, SrcSpace void* src, uint8_t, uint16_t bursts, uint16_t blocks, \
                                uint16_t srcGap, uint16_t dstGap) {                                                \
        AscendC::DataCopy(to((DstSpace uint8_t*)dst), from((SrcSpace uint8_t*)src),                                \
                          AscendC::DataCopyParams(bursts, blocks, srcGap, dstGap));                                \
    }
A5_PORT_COPY(copy_gm_to_ubuf, __ubuf__, __gm__, InUb, InGm)
A5_PORT_COPY(copy_ubuf_to_gm, __gm__, __ubuf__, InGm, InUb)
A5_PORT_COPY(copy_ubuf_to_ubuf, __ubuf__, __ubuf__, InUb, InUb)
#undef A5_PORT_COPY

}  // namespace A5Port

#endif
#endif
