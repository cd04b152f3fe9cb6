// DataCopy, DataCopyPad, and the registers that change them.
#pragma once

#include "npuemu/api/copy_params.h"
#include "npuemu/api/global_memory.h"
#include "npuemu/api/lane_copy.h"
#include "npuemu/api/tensor.h"
#include "npuemu/transfers.h"

namespace npuemu {

template <typename T>
constexpr int64_t kWidthOf = sizeof(AscendC::PrimT<T>);

// As much of an element's type as a copy needs: only the bias table tells types apart.
template <typename T, typename Element = AscendC::PrimT<T>>
constexpr DType kCopiedType = is_one_of<Element, bfloat16_t> ? DType::BF16
                              : is_one_of<Element, half>     ? DType::F16
                              : sizeof(Element) == 4         ? DType::U32
                                                             : DType::U8;

// The vendor's headers count an int4b_t as a byte here, and A5's count an fp4 as half of one.
template <typename T>
constexpr int64_t copied_bytes(uint32_t count) {
    return kIsFp4<AscendC::PrimT<T>> ? count / 2 : count * kWidthOf<T>;
}

template <typename Params>
Bursts bursts_of(const Params& shape) {
    return {shape.blockCount, shape.blockLen, shape.srcStride, shape.dstStride};
}

template <typename Params>
Padding padding_of(const Params& pad) {
    return {pad.isPad, pad.leftPadding, pad.rightPadding, bits_of(pad.paddingValue)};
}

inline ToFractals fractals_of(const AscendC::Nd2NzParams& shape, bool small_c0 = false) {
    return {shape.ndNum,
            shape.nValue,
            shape.dValue,
            static_cast<int64_t>(shape.srcNdMatrixStride),
            static_cast<int64_t>(shape.srcDValue),
            shape.dstNzC0Stride,
            shape.dstNzNStride,
            shape.dstNzMatrixStride,
            false,
            small_c0};
}

// With its SSBuffer off, a 1:1 kernel sends UB to L1 through Matmul's workspace.
inline void refuse_relayed_copy([[maybe_unused]] const Operand& dst, [[maybe_unused]] const Operand& src) {
#if __MIX_CORE_AIC_RATION__ == 1 && !ENABLE_CV_COMM_VIA_SSBUF
    if (src.space() == Space::UB && dst.space() == Space::L1) {
        not_modelled("UB to L1 in a 1:1 kernel without -DENABLE_CV_COMM_VIA_SSBUF=true");
    }
#endif
}

template <typename Dst, typename Src>
void copy_sliced(const Dst& dst, const Src& src, const AscendC::SliceInfo* to, const AscendC::SliceInfo* from,
                 uint32_t dims) {
    Call call("DataCopy");
    if (dims < 1 || dims > kMostSliceDims) fatal(Rule::OutOfBounds, "dimValue is %u, and must be from 1 to 8", dims);
    Slice slices[2][kMostSliceDims];
    for (int side = 0; side < 2; ++side) {
        const AscendC::ShapeInfo shape = side ? src.GetShapeInfo() : dst.GetShapeInfo();
        for (uint32_t dim = 0; dim < dims; ++dim) {
            const AscendC::SliceInfo& slice = (side ? from : to)[dim];
            slices[side][dim] = {slice.startIndex, slice.endIndex, slice.stride, slice.burstLen,
                                 from[0].shapeValue ? slice.shapeValue : shape.shape[dim]};
        }
    }
    copy_slices(dst.operand_, src.operand_, sizeof(typename Dst::PrimType), slices[0], slices[1], dims);
}

template <typename T>
void set_atomic_type() {
    static_assert(is_one_of<T, float, half, bfloat16_t, int8_t, int16_t, int32_t>, "DMA atomics do not take this type");
    special_registers<DmaAtomic>().type = dtype_of<T>();
}

}  // namespace npuemu

// Only A5's calls take this second template argument.
#if __NPU_ARCH__ == 3510
#define NPUEMU_ON_A5(...) , __VA_ARGS__
#define NPUEMU_IF_A5(condition) (condition)
#else
#define NPUEMU_ON_A5(...)
#define NPUEMU_IF_A5(condition) false
#endif

namespace AscendC {

// ---- Whole blocks ----

// On these paths the enhanced parameters change nothing.
#define NPUEMU_DATA_COPY(Dst, Src)                                                                                    \
    template <typename T>                                                                                             \
    void DataCopy(const Dst<T>& dst, const Src<T>& src, const uint32_t count) {                                       \
        npuemu::Call call("DataCopy");                                                                                \
        npuemu::refuse_relayed_copy(dst.operand_, src.operand_);                                                      \
        npuemu::copy_bytes(dst.operand_, src.operand_, npuemu::copied_bytes<T>(count), npuemu::kCopiedType<T>);       \
    }                                                                                                                 \
    template <typename T>                                                                                             \
    void DataCopy(const Dst<T>& dst, const Src<T>& src, const DataCopyParams& shape) {                                \
        npuemu::Call call("DataCopy");                                                                                \
        npuemu::refuse_relayed_copy(dst.operand_, src.operand_);                                                      \
        npuemu::copy_blocks(dst.operand_, src.operand_, npuemu::bursts_of(shape), npuemu::kCopiedType<T>);            \
    }                                                                                                                 \
    template <typename T>                                                                                             \
    void DataCopy(const Dst<T>& dst, const Src<T>& src, const DataCopyParams& shape, const DataCopyEnhancedParams&) { \
        DataCopy(dst, src, shape);                                                                                    \
    }
NPUEMU_DATA_COPY(LocalTensor, GlobalTensor)
NPUEMU_DATA_COPY(GlobalTensor, LocalTensor)
NPUEMU_DATA_COPY(LocalTensor, LocalTensor)
#undef NPUEMU_DATA_COPY

template <typename T, typename U>
void DataCopy(const LocalTensor<T>& dst, const LocalTensor<U>& src, const DataCopyParams& shape) {
    using namespace npuemu;
    Call call("DataCopy");
    constexpr bool kNarrow = is_one_of<PrimT<U>, half> || NPUEMU_IF_A5((is_one_of<PrimT<U>, bfloat16_t>));
    constexpr bool kWiden = kNarrow && is_one_of<PrimT<T>, float>;
    if (!kWiden && !is_one_of<PrimT<T>, PrimT<U>>) {
        return fault(Rule::UnsupportedOnTarget, "it cannot convert between these types, and the card drops the copy");
    }
    copy_to_bias(dst.operand_, src.operand_, bursts_of(shape), kCopiedType<U>, kWiden);
}

template <typename T, typename U>
void DataCopy(const LocalTensor<T>&, const LocalTensor<U>&, const DataCopyParams&, const DataCopyEnhancedParams&) {
    static_assert(npuemu::is_one_of<PrimT<U>, float, int32_t, half>, "there is no conversion from this type");
    npuemu::Call call("DataCopy");
    npuemu::fault(npuemu::Rule::UnsupportedOnTarget,
                  "this chip drops a copy between L0C and UB that has DataCopyEnhancedParams. Use Fixpipe");
}

template <typename T, uint8_t subBlockId = 0>
void DataCopyL1ToUB(const LocalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyParams& shape) {
    static_assert(subBlockId < 2, "a block has two vector cores");
    npuemu::Call call("DataCopyL1ToUB");
    npuemu::copy_l1_to_ub(dst.operand_, src.operand_, npuemu::bursts_of(shape), subBlockId);
}

template <typename T, uint8_t subBlockId = 0>
void DataCopyL1ToUB(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t count) {
    npuemu::Call call("DataCopyL1ToUB");
    const int64_t bytes = count * npuemu::kWidthOf<T>;
    npuemu::require_multiple("the count in bytes", bytes, npuemu::kBlockBytes);
    DataCopyL1ToUB<T, subBlockId>(dst, src, DataCopyParams(1, bytes / npuemu::kBlockBytes, 0, 0));
}

// ---- Changes of layout ----

template <typename T NPUEMU_ON_A5(bool enableSmallC0 = false)>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const Nd2NzParams& shape) {
    npuemu::Call call("DataCopy");
    npuemu::copy_to_nz(dst.operand_, src.operand_, npuemu::kWidthOf<T>,
                       npuemu::fractals_of(shape, NPUEMU_IF_A5(enableSmallC0)));
}

template <typename T>
void DataCopy(const LocalTensor<T>& dst, const LocalTensor<T>& src, const Nd2NzParams& shape) {
    npuemu::Call call("DataCopy");
    npuemu::refuse_relayed_copy(dst.operand_, src.operand_);
    npuemu::copy_to_nz(dst.operand_, src.operand_, npuemu::kWidthOf<T>, npuemu::fractals_of(shape));
}

template <typename T>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const Nz2NdParamsFull& shape) {
    npuemu::Call call("DataCopy");
    npuemu::copy_from_nz(dst.operand_, src.operand_, npuemu::kWidthOf<T>,
                         {shape.ndNum, shape.nValue, shape.dValue, shape.srcNdMatrixStride, shape.srcNStride,
                          shape.dstDStride, shape.dstNdMatrixStride});
}

template <typename T>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const SliceInfo dstSliceInfo[],
              const SliceInfo srcSliceInfo[], const uint32_t dimValue = 1) {
    npuemu::copy_sliced(dst, src, dstSliceInfo, srcSliceInfo, dimValue);
}

template <typename T>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const SliceInfo dstSliceInfo[],
              const SliceInfo srcSliceInfo[], const uint32_t dimValue = 1) {
    npuemu::copy_sliced(dst, src, dstSliceInfo, srcSliceInfo, dimValue);
}

#if __NPU_ARCH__ == 3510
template <typename T, bool enableSmallC0 = false>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const Dn2NzParams& shape) {
    npuemu::Call call("DataCopy");
    npuemu::copy_to_nz(dst.operand_, src.operand_, npuemu::kWidthOf<T>,
                       {shape.dnNum, shape.nValue, shape.dValue, static_cast<int64_t>(shape.srcDnMatrixStride),
                        static_cast<int64_t>(shape.srcDValue), shape.dstNzC0Stride, shape.dstNzNStride,
                        shape.dstNzMatrixStride, true, enableSmallC0});
}

template <typename T, uint8_t dim, const NdDmaConfig& config = kDefaultNdDmaConfig>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const MultiCopyParams<T, dim>& params) {
    npuemu::Call call("DataCopy");
    const MultiCopyLoopInfo<dim>& loops = params.loopInfo;
    npuemu::PaddedAxis axes[npuemu::kMostDmaDims];
    for (int index = 0; index < dim; ++index) {
        axes[index] = {loops.loopSize[index], loops.loopDstStride[index],
                       static_cast<int64_t>(loops.loopSrcStride[index]),
                       config.loopLpSize == config.unsetPad ? loops.loopLpSize[index] : config.loopLpSize,
                       config.loopRpSize == config.unsetPad ? loops.loopRpSize[index] : config.loopRpSize};
    }
    npuemu::copy_dimensions(dst.operand_, src.operand_, sizeof(T), axes, config.isNearestValueMode,
                            npuemu::bits_of(params.constantValue));
}

// NDDMA's cache is not modelled, so every such copy sees global memory as it is.
inline void NdDmaDci() {}

inline void SetLoopModePara(const LoopModeParams& loops, DataCopyMVType type) {
    npuemu::Call call("SetLoopModePara");
    const auto axis = [](int64_t count, int64_t dst, int64_t src) { return npuemu::Axis{count, dst, src}; };
    npuemu::set_loop_mode(type == DataCopyMVType::OUT_TO_UB,
                          {axis(loops.loop1Size, loops.loop1DstStride, loops.loop1SrcStride),
                           axis(loops.loop2Size, loops.loop2DstStride, loops.loop2SrcStride)});
}

inline void ResetLoopModePara(DataCopyMVType type) { npuemu::set_loop_mode(type == DataCopyMVType::OUT_TO_UB, {}); }
#endif

// ---- Any number of bytes ----

#define NPUEMU_DATA_COPY_PAD(Params, PadParams)                                                           \
    template <typename T NPUEMU_ON_A5(PaddingMode mode = PaddingMode::Normal)>                            \
    void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const Params& shape,          \
                     const PadParams& pad) {                                                              \
        npuemu::Call call("DataCopyPad");                                                                 \
        npuemu::load_padded(dst.operand_, src.operand_, npuemu::kWidthOf<T>, npuemu::bursts_of(shape),    \
                            npuemu::padding_of(pad), NPUEMU_IF_A5(mode == PaddingMode::Compact));         \
    }                                                                                                     \
    template <typename T NPUEMU_ON_A5(PaddingMode mode = PaddingMode::Normal)>                            \
    void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const Params& shape) {        \
        npuemu::Call call("DataCopyPad");                                                                 \
        npuemu::store_unpadded(dst.operand_, src.operand_, npuemu::kWidthOf<T>, npuemu::bursts_of(shape), \
                               NPUEMU_IF_A5(mode == PaddingMode::Compact));                               \
    }                                                                                                     \
    template <typename T>                                                                                 \
    void DataCopyPad(const LocalTensor<T>&, const LocalTensor<T>&, const Params&, const Nd2NzParams&) {   \
        npuemu::Call call("DataCopyPad");                                                                 \
        npuemu::not_modelled("UB to L1, which goes through Matmul's workspace");                          \
    }
NPUEMU_DATA_COPY_PAD(DataCopyParams, DataCopyPadParams)
NPUEMU_DATA_COPY_PAD(DataCopyExtParams, DataCopyPadExtParams<T>)
#undef NPUEMU_DATA_COPY_PAD

template <typename T, typename U, typename = std::enable_if_t<std::is_same_v<PrimT<T>, U> && !std::is_same_v<T, U>>>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const DataCopyExtParams& shape,
                 const DataCopyPadExtParams<U>& pad) {
    npuemu::Call call("DataCopyPad");
    npuemu::load_padded(dst.operand_, src.operand_, sizeof(U), npuemu::bursts_of(shape), npuemu::padding_of(pad),
                        false);
}

template <typename T, TPosition pos = TPosition::MAX>
void SetPadValue(T paddingValue) {
    npuemu::set_pad_value(npuemu::bits_of(paddingValue));
}

// ---- Atomic copies into global memory ----

template <typename T>
void SetAtomicType() {
    npuemu::set_atomic_type<T>();
}

#define NPUEMU_SET_ATOMIC(Op_)                                                          \
    template <typename T>                                                               \
    void SetAtomic##Op_() {                                                             \
        npuemu::set_atomic_type<T>();                                                   \
        npuemu::special_registers<npuemu::DmaAtomic>().op = npuemu::DmaAtomic::Op::Op_; \
    }
NPUEMU_SET_ATOMIC(Add)
NPUEMU_SET_ATOMIC(Max)
NPUEMU_SET_ATOMIC(Min)
#undef NPUEMU_SET_ATOMIC

inline void DisableDmaAtomic() { npuemu::special_registers<npuemu::DmaAtomic>().op = npuemu::DmaAtomic::Op::None; }
inline void SetAtomicNone() { DisableDmaAtomic(); }

}  // namespace AscendC

#undef NPUEMU_ON_A5
#undef NPUEMU_IF_A5
