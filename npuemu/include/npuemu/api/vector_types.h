// What the basic vector calls share: strides, the mask, and the way from a tensor to an operand.
#pragma once

#include "npuemu/api/modes.h"
#include "npuemu/api/tensor.h"
#include "npuemu/api/vector_sizes.h"
#include "npuemu/vector_unit.h"

namespace AscendC {

enum class MaskMode : uint8_t { NORMAL, COUNTER };

constexpr uint64_t MASK_PLACEHOLDER = 0, MASK_PLACEHOLDER_LIST[2] = {};

struct UnaryRepeatParams {
    UnaryRepeatParams() {}
    UnaryRepeatParams(uint16_t dstBlock, uint16_t srcBlock, uint8_t dstRepeat, uint8_t srcRepeat, bool upper = false)
        : dstBlkStride(dstBlock),
          srcBlkStride(srcBlock),
          dstRepStride(dstRepeat),
          srcRepStride(srcRepeat),
          halfBlock(upper) {}

    uint32_t blockNumber = 8;
    uint16_t dstBlkStride = 1, srcBlkStride = 1;
    uint8_t dstRepStride = 8, srcRepStride = 8;
    bool repeatStrideMode = false, strideSizeMode = false, halfBlock = false;
};

struct BinaryRepeatParams {
    BinaryRepeatParams() {}
    BinaryRepeatParams(uint8_t dstBlock, uint8_t src0Block, uint8_t src1Block, uint8_t dstRepeat, uint8_t src0Repeat,
                       uint8_t src1Repeat)
        : dstBlkStride(dstBlock),
          src0BlkStride(src0Block),
          src1BlkStride(src1Block),
          dstRepStride(dstRepeat),
          src0RepStride(src0Repeat),
          src1RepStride(src1Repeat) {}

    uint32_t blockNumber = 8;
    uint8_t dstBlkStride = 1, src0BlkStride = 1, src1BlkStride = 1;
    uint8_t dstRepStride = 8, src0RepStride = 8, src1RepStride = 8;
    bool repeatStrideMode = false, strideSizeMode = false;
};

// Which of two tensors stands for a scalar.
struct BinaryConfig {
    int8_t scalarTensorIndex = 1;
};
inline constexpr BinaryConfig DEFAULT_BINARY_CONFIG = {1};
struct BinaryDefaultType {};

inline void SetMaskCount() { npuemu::vec::set_mask_mode("SetMaskCount", true); }
inline void SetMaskNorm() { npuemu::vec::set_mask_mode("SetMaskNorm", false); }
inline void ResetMask() { npuemu::vec::set_vector_mask("ResetMask", ~0ULL, ~0ULL); }

template <typename T, MaskMode mode = MaskMode::NORMAL>
void SetVectorMask(const uint64_t maskHigh, const uint64_t maskLow) {
    npuemu::vec::set_vector_mask("SetVectorMask", maskHigh, maskLow);
}

template <typename T, MaskMode mode = MaskMode::NORMAL>
void SetVectorMask(int32_t len) {
    if constexpr (mode == MaskMode::COUNTER) return SetVectorMask<T, mode>(0, len);
    npuemu::vec::set_vector_mask("SetVectorMask", len);
}

struct AscendCUtils {
    template <typename T, bool isSetMask = true>
    static void SetMask(const uint64_t& maskHigh, const uint64_t& maskLow) {
        if (isSetMask) SetVectorMask<T>(maskHigh, maskLow);
    }
    template <typename T, bool isSetMask = true>
    static void SetMask(int32_t len) {
        if (isSetMask) SetVectorMask<T>(len);
    }
    template <typename T>
    static void SetMaskCount() {
        AscendC::SetMaskCount();
    }
    template <typename T>
    static void SetMaskNorm() {
        AscendC::SetMaskNorm();
    }
    template <bool isSetMask = true>
    static void ResetMask() {
        if (isSetMask) AscendC::ResetMask();
    }
    static void SetOverflow(uint64_t ctrlValue) {
        uint64_t& control = npuemu::settings().control;
        control = ctrlValue == 1 ? control | npuemu::Settings::kKeepInfNan : control & ~npuemu::Settings::kKeepInfNan;
    }
};

}  // namespace AscendC

namespace npuemu::vec {

template <typename T>
using ElementOf = typename AscendC::LocalTensor<T>::PrimType;

template <typename T>
constexpr bool is_tensor = false;
template <typename T>
constexpr bool is_tensor<AscendC::LocalTensor<T>> = true;

// Selects the overload that takes a plain scalar for a tensor with a TensorTrait.
template <typename T, typename Scalar>
using IfElement = std::enable_if_t<std::is_same_v<ElementOf<T>, Scalar>, bool>;

template <typename T>
Vector lanes(const AscendC::LocalTensor<T>& tensor, int64_t block_stride = 1, int64_t repeat_stride = Vector::kDense) {
    return {Vector::Kind::Tensor, dtype_of<ElementOf<T>>(), tensor.operand_, block_stride, repeat_stride};
}

template <typename T>
Vector scalar(const T& value) {
    return {Vector::Kind::Scalar, dtype_of<T>(), {}, 1, 0, bits_of(value)};
}

template <typename T>
Vector element(const AscendC::LocalTensor<T>& tensor) {
    return {Vector::Kind::Element, dtype_of<ElementOf<T>>(), tensor.operand_};
}

// Source `Side` of a call that takes its scalar on either side, as a value or as the first element of a tensor.
template <int Side, int ScalarSide, typename Own, typename Other>
Vector either(const Own& own, const Other&, int64_t block_stride = 1, int64_t repeat_stride = Vector::kDense) {
    static_assert(is_tensor<Own> || is_tensor<Other>, "one source must be a tensor");
    static_assert(ScalarSide == 0 || ScalarSide == 1, "scalarTensorIndex is 0 or 1");
    if constexpr (!is_tensor<Own>) {
        return scalar(static_cast<typename Other::PrimType>(own));
    } else if constexpr (is_tensor<Other> && Side == ScalarSide) {
        return element(own);
    } else {
        return lanes(own, block_stride, repeat_stride);
    }
}

}  // namespace npuemu::vec

// The ends of a call's parameter list in the form with repeats, and the operands that they describe.
#define NPUEMU_REPEATS(Params) npuemu::vec::LaneMask mask, const uint8_t repeatTime, const Params &repeatParams
#define NPUEMU_SWEEP {mask, repeatTime, isSetMask}
#define NPUEMU_STRIDES(name) repeatParams.name##BlkStride, repeatParams.name##RepStride
#define NPUEMU_STRIDED(name) npuemu::vec::lanes(name, NPUEMU_STRIDES(name))
