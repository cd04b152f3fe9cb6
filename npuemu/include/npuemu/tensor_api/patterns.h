// The standard layouts of a matrix, which MakeFrameLayout builds and a copy chooses its instruction by.
#pragma once

#include "npuemu/tensor_api/layout.h"
#include "npuemu/tensor_api/matrices.h"

namespace npuemu::trees {

using c_api::Pattern;

// `Nested` says whether each side is a pair of an inner and an outer extent. `C0` is the default width of a fractal.
template <Pattern Kind, bool Nested, size_t C0>
struct PatternTag {
    static constexpr Pattern kKind = Kind;
    static constexpr bool kNested = Nested;
    static constexpr size_t kC0 = C0;
};

}  // namespace npuemu::trees

namespace AscendC::Te {

constexpr size_t FRACTAL_FIXED = npuemu::kFractalRows, MX_SCALE_K0 = 2;
constexpr uint32_t BLOCK_CUBE = npuemu::kFractalRows;

template <typename T = Std::ignore_t>
constexpr size_t C0_SIZE = npuemu::kBlockBytes << npuemu::is_one_of<T, fp4x2_e2m1_t, fp4x2_e1m2_t>;
template <typename T>
constexpr size_t C0_ELEMENT = C0_SIZE<T> / sizeof(T);

#define NPUEMU_PATTERN(Name, Kind, ...) \
    struct Name##LayoutPtn : npuemu::trees::PatternTag<npuemu::c_api::Pattern::Kind, __VA_ARGS__> {};
NPUEMU_PATTERN(ND, ND, false, 1)
NPUEMU_PATTERN(DN, DN, false, 1)
NPUEMU_PATTERN(NDExt, ND, true, 1)
NPUEMU_PATTERN(DNExt, DN, true, 1)
NPUEMU_PATTERN(NZ, NZ, true, 16)
NPUEMU_PATTERN(ZN, ZN, true, 16)
NPUEMU_PATTERN(ZZ, ZZ, true, 16)
NPUEMU_PATTERN(NN, NN, true, 2)
NPUEMU_PATTERN(ScaleAND, ScaleAND, true, 2)
NPUEMU_PATTERN(ScaleADN, ScaleADN, true, 2)
NPUEMU_PATTERN(ScaleBND, ScaleBND, true, 2)
NPUEMU_PATTERN(ScaleBDN, ScaleBDN, true, 2)
#undef NPUEMU_PATTERN

template <typename T, typename C0>
struct LayoutTrait {
    static constexpr auto C0_ELEMENT = C0{};
};

template <typename T = uint16_t, typename C0 = Int<Te::C0_ELEMENT<T>>>
struct LayoutTraitDefault : LayoutTrait<T, C0> {};
struct LayoutTraitScale : LayoutTrait<fp8_e8m0_t, _2> {};
struct LayoutTraitFP4 : LayoutTraitDefault<fp4x2_e2m1_t> {};

}  // namespace AscendC::Te

namespace npuemu::trees {

namespace Te = AscendC::Te;
using AscendC::Std::ignore_t;

// A trait may be given as nothing, as a number, as a type with C0_ELEMENT, or as an element type.
template <typename Tag, typename Given, typename = void>
struct TraitOf {
    using type = std::conditional_t<
        std::is_same_v<Given, ignore_t>, Te::LayoutTrait<ignore_t, Int<Tag::kC0>>,
        std::conditional_t<kIsFixed<Given>, Te::LayoutTrait<ignore_t, Given>, Te::LayoutTraitDefault<Given>>>;
};
template <typename Tag, typename Given>
struct TraitOf<Tag, Given, std::void_t<decltype(Given::C0_ELEMENT)>> {
    using type = Given;
};

template <typename Pair>
constexpr auto swapped(const Pair& pair) {
    return node(get<1>(pair), get<0>(pair));
}

// The shape and the stride of one matrix.
template <Pattern Kind, bool Nested, typename C0, typename Rows, typename Columns>
constexpr auto frame(C0 c0, Rows rows, Columns columns) {
    constexpr Int<0> zero;
    constexpr Int<1> one;
    constexpr Int<kFractalRows> height;
    if constexpr (static_cast<int>(Kind) % 2) {
        const auto other = frame<static_cast<Pattern>(static_cast<int>(Kind) - 1), Nested>(c0, columns, rows);
        return node(swapped(get<0>(other)), swapped(get<1>(other)));
    } else if constexpr (!Nested) {
        return node(node(rows, columns), node(columns, one));
    } else if constexpr (Kind == Pattern::ND || Kind == Pattern::ScaleAND) {
        return node(node(node(one, rows), node(one, columns)), node(node(zero, columns), node(zero, one)));
    } else if constexpr (Kind == Pattern::ScaleADN) {
        return node(node(node(one, rows), node(c0, quotient(columns, c0))),
                    node(node(zero, c0), node(one, product(c0, rows))));
    } else {
        const auto down = covering(rows, height);
        const auto across = covering(columns, c0);
        const auto fractal = product(c0, height);
        const auto shape = node(node(height, down), node(c0, across));
        if constexpr (Kind == Pattern::NZ) {
            return node(shape, node(node(c0, fractal), node(one, product(fractal, down))));
        } else {
            return node(shape, node(node(c0, product(fractal, across)), node(one, fractal)));
        }
    }
}

// ---- The pattern of a layout that names none, as far as the numbers in its type tell it ----

template <typename Shape, typename Stride>
constexpr auto infer_pattern() {
    const auto is = [](auto leaf, size_t value) {
        if constexpr (kIsFixed<decltype(leaf)>) return leaf.value == value;
        return static_cast<void>(value), false;
    };
    constexpr Shape shape{};
    constexpr Stride stride{};
    constexpr size_t kDepth = tuple_size_v<Shape> == 2 ? kLeaves<Shape> : 0;
    if constexpr (kDepth == 2) {
        return std::conditional_t<is(at<1>(stride), 1), Te::NDLayoutPtn,
                                  std::conditional_t<is(at<0>(stride), 1), Te::DNLayoutPtn, ignore_t>>{};
    } else if constexpr (kDepth == 3 || kDepth == 5) {
        using Inner = std::decay_t<decltype(at<1>(shape))>;
        if constexpr (kLeaves<Inner> + 1 != kDepth) {
            return ignore_t{};
        } else {
            return infer_pattern<Inner, std::decay_t<decltype(at<1>(stride))>>();
        }
    } else if constexpr (kDepth != 4 || kLeaves<std::decay_t<decltype(at<0>(shape))>> != 2) {
        return ignore_t{};
    } else if constexpr (is(at<0, 0>(shape), 1) && is(at<1, 0>(shape), 1)) {
        return std::conditional_t<is(at<1, 1>(stride), 1), Te::NDExtLayoutPtn,
                                  std::conditional_t<is(at<0, 1>(stride), 1), Te::DNExtLayoutPtn, ignore_t>>{};
    } else if constexpr (is(at<0, 0>(shape), 1) && is(at<1, 0>(shape), 2)) {
        return Te::ScaleADNLayoutPtn{};
    } else if constexpr (is(at<0, 0>(shape), 2) && is(at<1, 0>(shape), 1)) {
        return Te::ScaleBNDLayoutPtn{};
    } else if constexpr (is(at<0, 0>(shape), kFractalRows) && is(at<1, 0>(stride), 1)) {
        constexpr size_t kFractal = kFractalRows * at<1, 0>(shape);
        return std::conditional_t<is(at<0, 1>(stride), kFractal) && !is(at<1, 0>(shape), 2), Te::NZLayoutPtn,
                                  std::conditional_t<is(at<1, 1>(stride), kFractal), Te::ZZLayoutPtn, ignore_t>>{};
    } else if constexpr (is(at<1, 0>(shape), kFractalRows) && is(at<0, 0>(stride), 1)) {
        return std::conditional_t<is(at<0, 0>(shape), 2), Te::NNLayoutPtn, Te::ZNLayoutPtn>{};
    } else {
        return ignore_t{};
    }
}

}  // namespace npuemu::trees

namespace AscendC::Te {

template <typename T>
struct GetPattern {
    using type = Std::ignore_t;
};
template <typename T, typename U>
struct GetPattern<Layout<T, U>> {
    using type = decltype(npuemu::trees::infer_pattern<T, U>());
};
template <typename T, typename U, typename LayoutPattern, typename TraitType>
struct GetPattern<Layout<T, U, Std::tuple<LayoutPattern, TraitType>>> {
    using type = LayoutPattern;
};

template <typename T>
using GetLayoutPattern = typename GetPattern<Std::remove_cvref_t<T>>::type;

template <typename LayoutPattern, typename TraitType = Std::ignore_t, typename Rows, typename Columns>
constexpr auto MakeFrameLayout(const Rows& rows, const Columns& columns) {
    using namespace npuemu::trees;
    using Trait = typename TraitOf<LayoutPattern, TraitType>::type;
    constexpr Int<Trait::C0_ELEMENT> c0;
    static_assert(LayoutPattern::kC0 != 2 || std::is_same_v<LayoutPattern, ScaleBDNLayoutPtn> || c0 == 2,
                  "the layouts of MX scales have a C0 of 2");
    const auto parts = frame<LayoutPattern::kKind, LayoutPattern::kNested>(c0, rows, columns);
    return MakePatternLayout<LayoutPattern, Trait>(get<0>(parts), get<1>(parts));
}

template <typename LayoutPattern, typename TraitType = Std::ignore_t, typename Count, typename Rows, typename Columns>
constexpr auto MakeFrameLayout(const Count& count, const Rows& rows, const Columns& columns) {
    using namespace npuemu::trees;
    const auto one = MakeFrameLayout<LayoutPattern, TraitType>(rows, columns);
    return MakePatternLayout<LayoutPattern, typename TraitOf<LayoutPattern, TraitType>::type>(
        node(count, one.Shape()), node(one.Capacity(), one.Stride()));
}

template <typename LayoutPattern, size_t C0Element, typename... Extents>
constexpr auto MakeFrameLayout(const Extents&... extents) {
    return MakeFrameLayout<LayoutPattern, Int<C0Element>>(extents...);
}

template <typename LayoutPattern, typename TraitType = LayoutTraitDefault<>>
struct FrameLayoutFormat {
    template <typename... Extents>
    constexpr auto operator()(const Extents&... extents) const {
        return MakeFrameLayout<LayoutPattern, TraitType>(extents...);
    }
};

}  // namespace AscendC::Te
