// Layouts, coordinates and TensorTrait. A shape and its stride are tuples that nest alike.
#pragma once

#include "npuemu/api/position.h"
#include "npuemu/api/tuple.h"

namespace npuemu {

// Calls `visit(extent, stride)` for each innermost dimension, the fastest first.
template <size_t Index = 0, typename Shape, typename Stride, typename Visit>
constexpr void for_each_dimension(const Shape& shape, const Stride& stride, Visit visit) {
    using namespace AscendC::Std;
    if constexpr (!is_tuple_v<Shape>) {
        visit(shape, stride);
    } else if constexpr (Index < tuple_size_v<Shape>) {
        for_each_dimension(get<Index>(shape), get<Index>(stride), visit);
        for_each_dimension<Index + 1>(shape, stride, visit);
    }
}

// The elements that a layout spans: the most that any one dimension does.
template <typename Shape, typename Stride>
constexpr uint32_t span_of(const Shape& shape, const Stride& stride) {
    uint64_t most = 0;
    for_each_dimension(shape, stride, [&](uint64_t extent, uint64_t step) {
        if (extent * step > most) most = extent * step;
    });
    return most;
}

template <size_t Index = 0, typename Coord, typename Shape, typename Stride>
constexpr int64_t index_at(const Coord& coord, const Shape& shape, const Stride& stride) {
    using namespace AscendC::Std;
    if constexpr (!is_tuple_v<Coord>) {
        // A plain number counts through the dimensions, and the last takes whatever is left.
        int64_t index = 0, rest = coord, last_extent = 0, last_step = 0;
        for_each_dimension(shape, stride, [&](int64_t extent, int64_t step) {
            index += rest % extent * step;
            rest /= extent;
            last_extent = extent;
            last_step = step;
        });
        return index + rest * last_extent * last_step;
    } else if constexpr (Index < tuple_size_v<Coord>) {
        static_assert(tuple_size_v<Coord> == tuple_size_v<Shape>, "the coordinate and the shape differ in rank");
        return index_at(get<Index>(coord), get<Index>(shape), get<Index>(stride)) +
               index_at<Index + 1>(coord, shape, stride);
    } else {
        return 0;
    }
}

}  // namespace npuemu

namespace AscendC {

#define NPUEMU_TUPLE_OF(Name)                               \
    template <typename... Ts>                               \
    using Name = Std::tuple<Ts...>;                         \
    template <typename... Ts>                               \
    constexpr Name<Ts...> Make##Name(const Ts&... values) { \
        return {values...};                                 \
    }
NPUEMU_TUPLE_OF(Shape)
NPUEMU_TUPLE_OF(Stride)
NPUEMU_TUPLE_OF(Coord)
#undef NPUEMU_TUPLE_OF

template <typename T, typename U>
class Layout {
    static_assert(Std::is_tuple_v<T> && Std::is_tuple_v<U>, "a shape and a stride are tuples");

public:
    // Zero unless the extents are constants.
    static constexpr size_t size = npuemu::span_of(T{}, U{});

    constexpr Layout(const T& shape = {}, const U& stride = {}) : shape_(shape), stride_(stride) {}

    constexpr Layout layout() const { return *this; }
    constexpr uint32_t GetSize() const { return npuemu::span_of(shape_, stride_); }
    template <size_t... I>
    constexpr auto GetShape() const {
        return picked<I...>(shape_);
    }
    template <size_t... I>
    constexpr auto GetStride() const {
        return picked<I...>(stride_);
    }
    template <typename S>
    constexpr auto operator()(const S& coord) const {
        return npuemu::index_at(coord, shape_, stride_);
    }

private:
    template <size_t... I, typename Tuple>
    static constexpr auto picked(const Tuple& all) {
        if constexpr (sizeof...(I) == 0) {
            return all;
        } else {
            return Std::make_tuple(Std::get<I>(all)...);
        }
    }

    T shape_;
    U stride_;
};

template <typename T, typename U>
constexpr Layout<T, U> MakeLayout(const T& shape, const U& stride) {
    return {shape, stride};
}

template <typename T, typename U, typename S>
constexpr auto Crd2Idx(const T& coord, const U& shape, const S& stride) {
    return npuemu::index_at(coord, shape, stride);
}
template <typename T, typename U, typename S>
constexpr auto Crd2Idx(const T& coord, const Layout<U, S>& layout) {
    return layout(coord);
}

template <typename T>
struct is_layout : std::false_type {};
template <typename T, typename U>
struct is_layout<Layout<T, U>> : std::true_type {};
template <typename T>
constexpr bool is_layout_v = is_layout<T>::value;

template <typename T, TPosition pos = TPosition::GM, typename LayoutType = Layout<Shape<>, Stride<>>>
class TensorTrait {
public:
    using LiteType = T;
    using LiteLayoutType = LayoutType;
    static constexpr TPosition tPos = pos;

    TensorTrait(const LayoutType& layout = {}) : layout_(layout) {}

    LayoutType& GetLayout() { return layout_; }
    const LayoutType& GetLayout() const { return layout_; }
    void SetLayout(const LayoutType& layout) { layout_ = layout; }
    auto GetShape() const { return layout_.GetShape(); }
    auto GetStride() const { return layout_.GetStride(); }

private:
    LayoutType layout_;
};

template <typename T, TPosition pos, typename LayoutType>
TensorTrait<T, pos, LayoutType> MakeTensorTrait(const LayoutType& layout) {
    return {layout};
}

template <typename T>
struct is_tensorTrait : std::false_type {};
template <typename T, TPosition pos, typename LayoutType>
struct is_tensorTrait<TensorTrait<T, pos, LayoutType>> : std::true_type {};
template <typename T>
constexpr bool is_tensorTrait_v = is_tensorTrait<T>::value;

}  // namespace AscendC
