// Layouts, and the functions that make and measure them.
#pragma once

#include "npuemu/tensor_api/tuples.h"

namespace AscendC::Te {

using Std::Int;

#define NPUEMU_INT(value) using _##value = Int<value>;
// clang-format off
NPUEMU_INT(0) NPUEMU_INT(1) NPUEMU_INT(2) NPUEMU_INT(3) NPUEMU_INT(4) NPUEMU_INT(5) NPUEMU_INT(6) NPUEMU_INT(7)
NPUEMU_INT(8) NPUEMU_INT(9) NPUEMU_INT(10) NPUEMU_INT(16) NPUEMU_INT(24) NPUEMU_INT(32) NPUEMU_INT(64) NPUEMU_INT(128)
NPUEMU_INT(256) NPUEMU_INT(512) NPUEMU_INT(1024) NPUEMU_INT(2048) NPUEMU_INT(4096)
#undef NPUEMU_INT

#define NPUEMU_TREE(Name)                           \
    template <typename... T>                        \
    using Name = Std::tuple<T...>;                  \
    template <typename T, typename... More>         \
    constexpr Name<T, More...> Make##Name(const T& first, const More&... more) { return {first, more...}; }
NPUEMU_TREE(Shape) NPUEMU_TREE(Stride) NPUEMU_TREE(Coord) NPUEMU_TREE(Tile)
#undef NPUEMU_TREE

template <typename T, typename Extents, typename Steps>
constexpr auto Crd2Idx(const T& coord, const Extents& shape, const Steps& stride) {
    return npuemu::trees::offset_at(coord, shape, stride);
}
// clang-format on

// `Info` is a tuple of a pattern and a trait, if the layout was made with them.
template <typename T, typename U, typename Info = Std::ignore_t>
struct Layout {
    static_assert(Std::is_tuple_v<T> && Std::is_tuple_v<U> && npuemu::trees::kLeaves<T> == npuemu::trees::kLeaves<U>,
                  "a shape and a stride are tuples with the same nesting");
    static constexpr auto depth = npuemu::trees::kLeaves<T>;
    static constexpr auto rank = Std::tuple_size_v<T>;

    constexpr Layout(const T& shape = {}, const U& stride = {}) : parts_(shape, stride) {}

#define NPUEMU_PARTS(qualifier)                                      \
    constexpr qualifier Layout& layout() qualifier { return *this; } \
    template <size_t... I>                                           \
    constexpr decltype(auto) Shape() qualifier {                     \
        return npuemu::trees::picked<I...>(Std::get<0>(parts_));     \
    }                                                                \
    template <size_t... I>                                           \
    constexpr decltype(auto) Stride() qualifier {                    \
        return npuemu::trees::picked<I...>(Std::get<1>(parts_));     \
    }                                                                \
    template <size_t... I>                                           \
    constexpr auto& Get() qualifier {                                \
        return npuemu::trees::at<I...>(parts_);                      \
    }
    NPUEMU_PARTS()
    NPUEMU_PARTS(const)
#undef NPUEMU_PARTS

    template <typename S>
    constexpr auto operator()(const S& coord) const {
        return Crd2Idx(coord, Shape(), Stride());
    }

    template <size_t... I>
    constexpr auto Rank() const {
        return Int<Std::tuple_size_v<decltype(npuemu::trees::as_tree(npuemu::trees::at<I...>(Shape())))>>{};
    }

    template <size_t... I>
    constexpr auto Size() const {
        return npuemu::trees::volume(Shape<I...>());
    }

    template <size_t... I>
    constexpr auto Capacity() const {
        using namespace npuemu::trees;
        return folded(kGreatest, zipped(kProduct, Shape<I...>(), Stride<I...>()));
    }

private:
    Std::tuple<T, U> parts_;
};

template <typename T, typename U>
constexpr auto MakeLayout(const T& shape, const U& stride) {
    return Layout<T, U>(shape, stride);
}

template <typename T>
constexpr auto MakeLayout(const T& shape) {
    return Te::MakeLayout(shape, npuemu::trees::dense_stride(shape));
}

template <typename LayoutPattern, typename TraitType, typename T, typename U>
constexpr auto MakePatternLayout(const T& shape, const U& stride) {
    return Layout<T, U, Std::tuple<LayoutPattern, TraitType>>(shape, stride);
}

template <size_t... Is, typename... T>
constexpr auto Get(const Std::tuple<T...>& tree) {
    return npuemu::trees::at<Is...>(tree);
}

#define NPUEMU_OF_LAYOUT(Name, ...)                                \
    template <size_t... Is, typename T, typename U, typename Info> \
    constexpr auto Name(const Layout<T, U, Info>& layout) {        \
        using namespace npuemu::trees;                             \
        return __VA_ARGS__;                                        \
    }
NPUEMU_OF_LAYOUT(GetShape, layout.template Shape<Is...>())
NPUEMU_OF_LAYOUT(GetStride, layout.template Stride<Is...>())
NPUEMU_OF_LAYOUT(Rank, layout.template Rank<Is...>())
NPUEMU_OF_LAYOUT(Size, layout.template Size<Is...>())
NPUEMU_OF_LAYOUT(Capacity, layout.template Capacity<Is...>())
NPUEMU_OF_LAYOUT(Get, Te::MakeLayout(as_tree(at<Is...>(layout.Shape())), as_tree(at<Is...>(layout.Stride()))))
NPUEMU_OF_LAYOUT(Select, Te::MakeLayout(node(get<Is>(layout.Shape())...), node(get<Is>(layout.Stride())...)))
NPUEMU_OF_LAYOUT(Coshape, reach(layout.template Shape<Is...>(), layout.template Stride<Is...>()))
NPUEMU_OF_LAYOUT(Cosize, Te::Coshape<Is...>(layout))
#undef NPUEMU_OF_LAYOUT

template <typename C, typename T, typename U, typename Info>
constexpr auto Crd2Idx(const C& coord, const Layout<T, U, Info>& layout) {
    return layout(coord);
}

}  // namespace AscendC::Te
