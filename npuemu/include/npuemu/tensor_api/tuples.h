// Shapes, strides and coordinates are trees of numbers. These are the walks over them.
#pragma once

#include "npuemu/api/basic.h"

namespace npuemu::trees {

using AscendC::Std::get, AscendC::Std::Int, AscendC::Std::is_tuple_v, AscendC::Std::tuple, AscendC::Std::tuple_size_v;

template <typename T>
constexpr size_t kLeaves = 1;
template <typename... T>
constexpr size_t kLeaves<tuple<T...>> = (0 + ... + kLeaves<T>);

template <typename T>
constexpr bool kIsFixed = false;
template <size_t Value>
constexpr bool kIsFixed<Int<Value>> = true;

// Arithmetic that keeps a number in its type while both operands are.
#define NPUEMU_FIXED(name, ...)                                   \
    template <typename A, typename B>                             \
    constexpr auto name(A first, B second) {                      \
        if constexpr (kIsFixed<A> && kIsFixed<B>) {               \
            return Int<name(A::value, B::value)>{};               \
        } else {                                                  \
            const decltype(first + second) a = first, b = second; \
            return __VA_ARGS__;                                   \
        }                                                         \
    }
NPUEMU_FIXED(sum, a + b)
NPUEMU_FIXED(difference, a - b)
NPUEMU_FIXED(product, a* b)
NPUEMU_FIXED(quotient, a / b)
NPUEMU_FIXED(remainder, a % b)
NPUEMU_FIXED(covering, (a + b - 1) / b)
NPUEMU_FIXED(least, a < b ? a : b)
NPUEMU_FIXED(greatest, a < b ? b : a)
#undef NPUEMU_FIXED

template <typename... T>
constexpr tuple<T...> node(const T&... branches) {
    return {branches...};
}

// The branch at a path of indices.
template <size_t... Path, typename Tree, typename = std::enable_if_t<sizeof...(Path) == 0>>
constexpr Tree& at(Tree& tree) {
    return tree;
}
template <size_t First, size_t... Rest, typename Tree>
constexpr auto& at(Tree& tree) {
    if constexpr (is_tuple_v<Tree>) {
        return at<Rest...>(get<First>(tree));
    } else {
        static_assert(First == 0, "a number has only the index 0");
        return at<Rest...>(tree);
    }
}

// With no index the tree, with one that branch, and with more a tree of those branches.
template <size_t... Index, typename Tree>
constexpr decltype(auto) picked(Tree& tree) {
    if constexpr (sizeof...(Index) <= 1) {
        return at<Index...>(tree);
    } else {
        return node(get<Index>(tree)...);
    }
}

template <typename Tree>
constexpr auto as_tree(const Tree& tree) {
    if constexpr (is_tuple_v<Tree>) {
        return tree;
    } else {
        return node(tree);
    }
}

template <typename Visit, size_t... Index>
constexpr auto with_indices(Visit visit, std::index_sequence<Index...>) {
    return visit(Int<Index>{}...);
}

// Calls `visit` once, with the index of every branch.
template <typename Tree, typename Visit>
constexpr auto over(Visit visit) {
    return with_indices(visit, std::make_index_sequence<tuple_size_v<Tree>>());
}

// A tree of the same form as both, with `leaf(a, b)` at each leaf.
template <typename Leaf, typename A, typename B>
constexpr auto zipped(Leaf leaf, const A& a, const B& b) {
    if constexpr (is_tuple_v<A>) {
        static_assert(is_tuple_v<B> && tuple_size_v<A> == tuple_size_v<B>, "the two tuples differ in their nesting");
        return over<A>([&](auto... index) { return node(zipped(leaf, get<index>(a), get<index>(b))...); });
    } else {
        return leaf(a, b);
    }
}

template <size_t From = 0, typename Join, typename Tree>
constexpr auto folded(Join join, const Tree& tree) {
    if constexpr (!is_tuple_v<Tree>) {
        return tree;
    } else if constexpr (From + 1 == tuple_size_v<Tree>) {
        return folded(join, get<From>(tree));
    } else {
        return join(folded(join, get<From>(tree)), folded<From + 1>(join, tree));
    }
}

inline constexpr auto kSum = [](auto a, auto b) { return sum(a, b); };
inline constexpr auto kDifference = [](auto a, auto b) { return difference(a, b); };
inline constexpr auto kProduct = [](auto a, auto b) { return product(a, b); };
inline constexpr auto kLeast = [](auto a, auto b) { return least(a, b); };
inline constexpr auto kGreatest = [](auto a, auto b) { return greatest(a, b); };

template <typename Shape>
constexpr auto volume(const Shape& shape) {
    return folded(kProduct, shape);
}

// One more than the distance from the lowest offset to the highest.
template <typename Shape, typename Stride>
constexpr auto reach(const Shape& shape, const Stride& stride) {
    const auto span = [](auto extent, auto step) {
        if constexpr (std::is_signed_v<decltype(step)>) step = step < 0 ? -step : step;
        return product(difference(extent, Int<1>{}), step);
    };
    return sum(folded(kSum, zipped(span, shape, stride)), Int<1>{});
}

// A number in place of a branch counts through that branch, with its first leaf running fastest.
template <size_t From = 0, typename Coord, typename Shape, typename Stride>
constexpr auto offset_at(const Coord& coord, const Shape& shape, const Stride& stride) {
    if constexpr (is_tuple_v<Coord>) {
        static_assert(is_tuple_v<Shape> && tuple_size_v<Coord> == tuple_size_v<Shape>,
                      "the coordinate does not have the rank of the shape");
        return folded(kSum, over<Coord>([&](auto... index) {
                          return node(offset_at(get<index>(coord), get<index>(shape), get<index>(stride))...);
                      }));
    } else if constexpr (!is_tuple_v<Shape>) {
        return product(coord, stride);
    } else if constexpr (From + 1 == tuple_size_v<Shape>) {
        return offset_at(coord, get<From>(shape), get<From>(stride));
    } else {
        const auto extent = volume(get<From>(shape));
        return sum(offset_at(remainder(coord, extent), get<From>(shape), get<From>(stride)),
                   offset_at<From + 1>(quotient(coord, extent), shape, stride));
    }
}

// The volume of the branches from `First` up to `End`.
template <size_t First, size_t End, typename Shape>
constexpr auto volume_between(const Shape& shape) {
    if constexpr (First >= End) {
        return Int<1>{};
    } else {
        return product(volume(get<First>(shape)), volume_between<First + 1, End>(shape));
    }
}

// A flat shape is dense row by row. A pair of nested ones is dense level by level, with rows running fastest.
template <typename Shape>
constexpr auto dense_stride(const Shape& shape) {
    if constexpr (kLeaves<Shape> == tuple_size_v<Shape>) {
        return over<Shape>(
            [&](auto... index) { return node(volume_between<index + 1, tuple_size_v<Shape>>(shape)...); });
    } else {
        static_assert(tuple_size_v<Shape> == 2, "a nested shape without a stride is a pair of rows and columns");
        const auto& rows = get<0>(shape);
        const auto& columns = get<1>(shape);
        return over<decltype(rows)>([&](auto... level) {
            return node(node(product(volume_between<0, level>(rows), volume_between<0, level>(columns))...),
                        node(product(volume_between<0, level + 1>(rows), volume_between<0, level>(columns))...));
        });
    }
}

}  // namespace npuemu::trees

namespace AscendC::Std {

struct ignore_t {};

}  // namespace AscendC::Std
