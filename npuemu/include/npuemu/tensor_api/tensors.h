// Pointers, tensors and their slices.
#pragma once

#include "npuemu/c_api/table.h"
#include "npuemu/tensor_api/patterns.h"

namespace AscendC::Te {

enum class CacheMode : uint8_t { CACHE_MODE_NORMAL, CACHE_MODE_DISABLE = 4, CACHE_MODE_LAST, CACHE_MODE_PERSISTENT };

// The vendor's compiler finds a pointer's memory in its type. Here such a pointer is INVALID, and a copy finds its
// memory by its address.
namespace Location {
#define NPUEMU_LOCATION(Name, space)                                  \
    struct Name {                                                     \
        static constexpr npuemu::Space kSpace = npuemu::Space::space; \
    };
NPUEMU_LOCATION(INVALID, Host)
NPUEMU_LOCATION(GM, GM)
NPUEMU_LOCATION(UB, UB)
NPUEMU_LOCATION(L1, L1)
NPUEMU_LOCATION(L0A, L0A)
NPUEMU_LOCATION(L0B, L0B)
NPUEMU_LOCATION(L0C, L0C)
NPUEMU_LOCATION(L0ScaleA, L0A)
NPUEMU_LOCATION(L0ScaleB, L0B)
NPUEMU_LOCATION(BIAS, Bias)
NPUEMU_LOCATION(FIXBUF, Fixpipe)
NPUEMU_LOCATION(SSBUF, Scratch)
#undef NPUEMU_LOCATION
}  // namespace Location

template <typename Hardware, typename Pointer>
struct HardwareMemPtr {
    using iterator = Pointer;
    using elementType = std::remove_pointer_t<Pointer>;
    using valueType = std::remove_cv_t<elementType>;
    using reference = elementType&;
    static constexpr npuemu::Space kSpace = Hardware::kSpace;

    constexpr HardwareMemPtr(Pointer pointer = {}) : pointer_(pointer) {}

    constexpr Pointer Get() const { return pointer_; }
    constexpr reference operator*() const { return *pointer_; }
    constexpr reference operator[](int64_t index) const { return *(*this + index); }

    // An offset counts values, of which fp4 has two in an element.
    constexpr HardwareMemPtr operator+(int64_t offset) const {
        return pointer_ + (offset >> npuemu::is_one_of<valueType, fp4x2_e2m1_t, fp4x2_e1m2_t>);
    }

#define NPUEMU_COMPARE(op) \
    constexpr bool operator op(const HardwareMemPtr& other) const { return pointer_ op other.pointer_; }
    // clang-format off
    NPUEMU_COMPARE(==) NPUEMU_COMPARE(!=) NPUEMU_COMPARE(<) NPUEMU_COMPARE(<=) NPUEMU_COMPARE(>) NPUEMU_COMPARE(>=)
#undef NPUEMU_COMPARE

private:
    Pointer pointer_;
    // clang-format on
};

// Outside UB an offset stays a number, as on a card, until a copy uses it.
template <typename Hardware, typename DataType, typename Addr,
          npuemu::c_api::When<std::is_convertible_v<Addr, uint64_t>> = true>
HardwareMemPtr<Hardware, DataType*> MakeMemPtr(Addr addr) {
    const uint64_t number = addr;
    if (!std::is_same_v<Hardware, Location::UB>) return reinterpret_cast<DataType*>(number);
    return reinterpret_cast<DataType*>(npuemu::c_api::on_chip(npuemu::Space::UB, number));
}

template <typename Hardware = Location::INVALID, typename T>
constexpr HardwareMemPtr<Hardware, T*> MakeMemPtr(T* pointer) {
    return pointer;
}

template <typename Hardware = void, typename Former, typename Pointer>
constexpr auto MakeMemPtr(HardwareMemPtr<Former, Pointer> iterator) {
    return HardwareMemPtr<std::conditional_t<std::is_void_v<Hardware>, Former, Hardware>, Pointer>(iterator.Get());
}

template <typename Iterator>
struct ViewEngine {
    using iterator = Iterator;
    using reference = typename Iterator::reference;
    using elementType = typename Iterator::elementType;
    using valueType = typename Iterator::valueType;

    constexpr ViewEngine(Iterator storage = {}, CacheMode mode = CacheMode::CACHE_MODE_NORMAL)
        : storage_(storage), mode_(mode) {}

    constexpr Iterator& Begin() { return storage_; }
    constexpr const Iterator& Begin() const { return storage_; }
    constexpr uint8_t GetCacheMode() const { return static_cast<uint8_t>(mode_); }
    constexpr void SetCacheMode(CacheMode mode) { mode_ = mode; }
    constexpr ViewEngine operator+(int64_t offset) const { return {storage_ + offset, mode_}; }

private:
    Iterator storage_;
    CacheMode mode_;
};

}  // namespace AscendC::Te

namespace AscendC {

template <typename EngineType, typename LayoutType>
struct TensorAttribute {};

}  // namespace AscendC

namespace npuemu::trees {

template <typename Hardware, typename Pointer, typename Layout>
constexpr auto tensor_of(const Te::ViewEngine<Te::HardwareMemPtr<Hardware, Pointer>>& engine, const Layout& layout) {
    using Attribute = AscendC::TensorAttribute<std::decay_t<decltype(engine)>, Layout>;
    return std::conditional_t<is_one_of<Hardware, Te::Location::GM, Te::Location::INVALID>,
                              AscendC::GlobalTensor<Attribute>, AscendC::LocalTensor<Attribute>>(engine, layout);
}

// What is left of `shape` from `coord` on, up to `wanted`. Two numbers in place of a side's pair count its elements.
template <typename Shape, typename Coord, typename Wanted>
constexpr auto clipped(const Shape& shape, const Coord& coord, const Wanted& wanted) {
    if constexpr (is_tuple_v<Wanted>) {
        static_assert(is_tuple_v<Coord> && tuple_size_v<Wanted> == tuple_size_v<Shape>,
                      "the coordinate and the shape of a slice must have the same nesting");
        return over<Wanted>(
            [&](auto... index) { return node(clipped(get<index>(shape), get<index>(coord), get<index>(wanted))...); });
    } else if constexpr (is_tuple_v<Shape>) {
        static_assert(kLeaves<Shape> == 2, "a slice takes a number only for a pair of an inner and an outer extent");
        return node(get<0>(shape), covering(clipped(volume(shape), coord, wanted), get<0>(shape)));
    } else {
        return least(difference(shape, coord), wanted);
    }
}

// A layout with the pattern and the stride of another.
template <typename Shape, typename T, typename U, typename Info>
constexpr auto reshaped(const Te::Layout<T, U, Info>& layout, const Shape& shape) {
    using Tag = Te::GetLayoutPattern<decltype(layout)>;
    using Kept = std::conditional_t<std::is_same_v<Info, ignore_t>, tuple<Tag, ignore_t>, Info>;
    return Te::Layout<Shape, U, Kept>(shape, layout.Stride());
}

template <typename... T>
constexpr const tuple<T...>& shape_in(const tuple<T...>& shape) {
    return shape;
}
template <typename T, typename U, typename Info>
constexpr const T& shape_in(const Te::Layout<T, U, Info>& layout) {
    return layout.Shape();
}

}  // namespace npuemu::trees

namespace AscendC::Te {

template <typename EngineType, typename LayoutType>
struct BaseTensor {
    using iterator = typename EngineType::iterator;
    using valueType = typename EngineType::valueType;
    using elementType = typename EngineType::elementType;
    using reference = typename EngineType::reference;
    using engineType = EngineType;
    using layoutType = LayoutType;
    static constexpr int rank = LayoutType::rank;

    constexpr BaseTensor() = default;
    constexpr BaseTensor(const EngineType& engine, const LayoutType& layout) : engine_(engine), layout_(layout) {}

    constexpr const BaseTensor& Tensor() const { return *this; }
    constexpr EngineType& Engine() { return engine_; }
    constexpr const EngineType& Engine() const { return engine_; }
    constexpr iterator& Data() { return engine_.Begin(); }
    constexpr const iterator& Data() const { return engine_.Begin(); }
    constexpr const LayoutType& Layout() const { return layout_; }
    constexpr const auto& Shape() const { return layout_.Shape(); }
    constexpr const auto& Stride() const { return layout_.Stride(); }
    constexpr auto Size() const { return layout_.Size(); }
    constexpr auto Capacity() const { return layout_.Capacity(); }

    template <typename C>
    constexpr reference operator[](const C& coord) const {
        return Data()[layout_(coord)];
    }

    template <typename C>
    constexpr auto operator()(const C& coord) const {
        using namespace npuemu::trees;
        return tensor_of(engine_ + layout_(coord), reshaped(layout_, zipped(kDifference, Shape(), coord)));
    }

    template <typename C0, typename C1, typename... More>
    constexpr auto operator()(const C0& c0, const C1& c1, const More&... more) const {
        return (*this)(Te::MakeCoord(c0, c1, more...));
    }

    // `info` is a shape, or a layout whose shape is taken.
    template <typename C, typename Info>
    constexpr auto Slice(const C& coord, const Info& info) const {
        using namespace npuemu::trees;
        return tensor_of(engine_ + layout_(coord), reshaped(layout_, clipped(Shape(), coord, shape_in(info))));
    }

private:
    EngineType engine_;
    LayoutType layout_;
};

template <typename Iterator, typename T, typename U, typename Info>
constexpr auto MakeTensor(const Iterator& iter, const Layout<T, U, Info>& layout) {
    return npuemu::trees::tensor_of(ViewEngine<Iterator>(iter), layout);
}

template <typename Iterator, typename T, typename U>
constexpr auto MakeTensor(const Iterator& iter, const T& shape, const U& stride) {
    return Te::MakeTensor(iter, Te::MakeLayout(shape, stride));
}

template <typename Tensor, typename C, typename Info>
constexpr auto Slice(const Tensor& tensor, const C& coord, const Info& info) {
    return tensor.Slice(coord, info);
}

}  // namespace AscendC::Te

namespace AscendC {

template <typename EngineType, typename LayoutType>
class LocalTensor<TensorAttribute<EngineType, LayoutType>> : public Te::BaseTensor<EngineType, LayoutType> {
public:
    using Te::BaseTensor<EngineType, LayoutType>::BaseTensor;
};

// A tensor whose memory is not in its type is of this class, so that it passes for either kind.
template <typename EngineType, typename LayoutType>
class GlobalTensor<TensorAttribute<EngineType, LayoutType>>
    : public LocalTensor<TensorAttribute<EngineType, LayoutType>> {
public:
    using LocalTensor<TensorAttribute<EngineType, LayoutType>>::LocalTensor;

    constexpr void SetL2CacheHint(Te::CacheMode mode) { this->Engine().SetCacheMode(mode); }
};

}  // namespace AscendC
