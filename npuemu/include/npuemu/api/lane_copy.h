// Copy, which moves data within UB on the vector pipe, under the mask.
#pragma once

#include "npuemu/api/vector_types.h"

namespace npuemu::vec {

void copy_lanes(const Sweep& sweep, const Vector& dst, const Vector& src);

// Only the width of an element matters to a copy.
template <typename T>
Vector raw_lanes(const AscendC::LocalTensor<T>& tensor, int64_t block_stride = 1, int64_t repeat_stride = 8) {
    constexpr size_t kWidth = sizeof(AscendC::PrimT<T>);
    constexpr DType kType = kWidth == 1 ? DType::U8 : kWidth == 2 ? DType::U16 : kWidth == 4 ? DType::U32 : DType::U64;
    return {Vector::Kind::Tensor, kType, tensor.operand_, block_stride, repeat_stride};
}

}  // namespace npuemu::vec

namespace AscendC {

struct CopyRepeatParams {
    CopyRepeatParams() {}
    CopyRepeatParams(uint16_t dstBlock, uint16_t srcBlock, uint16_t dstRepeat, uint16_t srcRepeat)
        : dstStride(dstBlock), srcStride(srcBlock), dstRepeatSize(dstRepeat), srcRepeatSize(srcRepeat) {}

    uint16_t dstStride = 0, srcStride = 0, dstRepeatSize = 8, srcRepeatSize = 8;
};

template <typename T, bool isSetMask = true>
void Copy(const LocalTensor<T>& dst, const LocalTensor<T>& src, npuemu::vec::LaneMask mask, const uint8_t repeatTime,
          const CopyRepeatParams& repeatParams) {
    static_assert(sizeof(PrimT<T>) == 2 || sizeof(PrimT<T>) == 4, "Copy with a mask takes 16-bit and 32-bit elements");
    npuemu::vec::copy_lanes({mask, repeatTime, isSetMask},
                            npuemu::vec::raw_lanes(dst, repeatParams.dstStride, repeatParams.dstRepeatSize),
                            npuemu::vec::raw_lanes(src, repeatParams.srcStride, repeatParams.srcRepeatSize));
}

#if __NPU_ARCH__ == 3510
template <typename T, bool isSetMask = true>
void Copy(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t count) {
    npuemu::vec::copy_lanes(npuemu::vec::first_elements(count), npuemu::vec::raw_lanes(dst),
                            npuemu::vec::raw_lanes(src));
}
#endif

}  // namespace AscendC
