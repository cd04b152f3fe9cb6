// What a tensor's type argument says: the element, its width, and how the tensor's shape is described.
#pragma once

#include "npuemu/api/data_format.h"
#include "npuemu/api/modes.h"
#include "npuemu/buffers.h"
#include "npuemu/dialect.h"

#ifndef K_MAX_SHAPE_DIM
#define K_MAX_SHAPE_DIM 8
#endif

namespace npuemu {

template <typename T, typename = void>
struct Primitive {
    using Type = T;
};
template <typename Trait>
struct Primitive<Trait, std::void_t<typename Trait::LiteType>> {
    using Type = typename Trait::LiteType;
};

template <typename T>
constexpr bool kIsFp4 = is_one_of<T, NibblePair<DType::E2M1>, NibblePair<DType::E1M2>>;

// A tensor of an fp4 pair counts single values.
template <typename T>
constexpr int64_t kElementBits = kIsFp4<T> || is_one_of<T, Int4> ? 4 : 8 * sizeof(T);

template <typename T>
constexpr int64_t element_bytes(int64_t count) {
    constexpr int64_t bits = kElementBits<typename Primitive<T>::Type>;
    return bits < 8 ? count / 2 : static_cast<uint64_t>(count) * (bits / 8);
}

template <typename T>
T load_element(Operand tensor, int64_t index) {
    tensor.data += element_bytes<T>(index);
    const uint64_t bits = load_scalar(tensor, sizeof(T));
    return from_bits<T>(kElementBits<T> < 8 ? bits >> index % 2 * 4 & 0xF : bits);
}

// Writes half of a byte, and keeps the other.
void store_nibble(const Operand& dst, uint8_t bits, bool high);

template <typename T>
void store_element(Operand tensor, int64_t index, T value) {
    tensor.data += element_bytes<T>(index);
    if constexpr (kElementBits<T> < 8) return store_nibble(tensor, bits_of(value), index % 2);
    store_scalar(tensor, bits_of(value), sizeof(T));
}

template <typename Compute>
struct TensorExpression {
    Compute compute;
};

template <typename Compute>
TensorExpression<Compute> tensor_expression(Compute compute) {
    return {compute};
}

}  // namespace npuemu

namespace AscendC {

template <typename T>
using PrimT = typename npuemu::Primitive<T>::Type;

constexpr uint32_t DivCeil(uint32_t a, uint32_t b) { return (a + b - 1) / b; }
constexpr uint32_t Ceil(uint32_t a, uint32_t b) { return DivCeil(a, b); }
constexpr uint32_t AlignUp(uint32_t a, uint32_t b) { return DivCeil(a, b) * b; }

constexpr int32_t K_MAX_DIM = 8;

struct ShapeInfo {
    ShapeInfo() {}
    ShapeInfo(uint8_t dims, const uint32_t sizes[], uint8_t originalDims, const uint32_t originalSizes[],
              DataFormat format)
        : shapeDim(dims), originalShapeDim(originalDims), dataFormat(format) {
        npuemu::Call call("ShapeInfo");
        npuemu::require_range("the number of dimensions", dims > originalDims ? dims : originalDims, 0, K_MAX_DIM);
        for (int dim = 0; dim < dims && dim < K_MAX_DIM; ++dim) shape[dim] = sizes[dim];
        for (int dim = 0; dim < originalDims && dim < K_MAX_DIM; ++dim) originalShape[dim] = originalSizes[dim];
    }
    ShapeInfo(uint8_t dims, const uint32_t sizes[], DataFormat format = DataFormat::ND)
        : ShapeInfo(dims, sizes, dims, sizes, format) {}

    uint32_t shape[K_MAX_DIM] = {}, originalShape[K_MAX_DIM] = {};
    uint8_t shapeDim = 0, originalShapeDim = 0;
    DataFormat dataFormat = DataFormat::ND;
};

inline uint64_t GetShapeSize(const ShapeInfo& shapeInfo) {
    uint64_t size = 1;
    for (int dim = 0; dim < shapeInfo.shapeDim; ++dim) size *= shapeInfo.shape[dim];
    return size;
}

}  // namespace AscendC

namespace npuemu {

// A tensor of plain elements may be given a ShapeInfo. One of a TensorTrait has that trait's layout instead.
template <typename T, typename = void>
class Described {
public:
    void SetShapeInfo(const AscendC::ShapeInfo& shapeInfo) {
        shape_ = remember_shape(&shapeInfo, offsetof(AscendC::ShapeInfo, dataFormat) + 1);
    }
    AscendC::ShapeInfo GetShapeInfo() const {
        AscendC::ShapeInfo shape;
        recall_shape(shape_, &shape);
        return shape;
    }

    uint32_t shape_ = 0;
};

template <typename Trait>
class Described<Trait, std::void_t<typename Trait::LiteType>> {
public:
    Trait& GetTensorTrait() { return trait_; }
    const Trait& GetTensorTrait() const { return trait_; }
    void SetTensorTrait(const Trait& trait) { trait_ = trait; }
    auto GetLayout() const { return trait_.GetLayout(); }
    auto GetShape() const { return trait_.GetShape(); }
    auto GetStride() const { return trait_.GetStride(); }

private:
    Trait trait_ = {};
};

}  // namespace npuemu
