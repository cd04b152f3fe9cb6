// Copy and Mmad, and the atoms that say what each does.
#pragma once

#include "npuemu/tensor_api/tensors.h"

namespace AscendC::Te {

enum class RoundMode : uint8_t { DEFAULT, HYBRID };
enum DualDstMode : uint8_t { DUAL_DST_DISABLE, DUAL_DST_SPLIT_M, DUAL_DST_SPLIT_N };
enum class MmadType : uint8_t { NORMAL, MX };

struct FixpipeParams {
    constexpr FixpipeParams() {}
    constexpr FixpipeParams(uint8_t unit, bool subBlock = false) : unitFlag(unit), subBlockId(subBlock) {}

    uint8_t unitFlag = 0;
    bool subBlockId = false;
};

struct CopyL0C2GMTrait {
    RoundMode roundMode = RoundMode::DEFAULT;
    bool enableRelu = false, enableChannelSplit = false;

    constexpr CopyL0C2GMTrait() {}
    constexpr CopyL0C2GMTrait(RoundMode mode, bool relu, bool split)
        : roundMode(mode), enableRelu(relu), enableChannelSplit(split) {}
};

struct CopyL0C2L1Trait : CopyL0C2GMTrait {
    using CopyL0C2GMTrait::CopyL0C2GMTrait;
};

struct CopyL0C2UBTrait : CopyL0C2GMTrait {
    DualDstMode dualDstCtl = DUAL_DST_DISABLE;

    constexpr CopyL0C2UBTrait() {}
    constexpr CopyL0C2UBTrait(RoundMode mode, bool relu, bool split, DualDstMode dual)
        : CopyL0C2GMTrait(mode, relu, split), dualDstCtl(dual) {}
};

struct MmadTrait {
    constexpr MmadTrait() {}
    constexpr MmadTrait(int32_t offset, bool alignK, bool fromBias, bool noGemv, MmadType type)
        : fmOffset(offset), kDirectionAlign(alignK), cmatrixSource(fromBias), disableGemv(noGemv), mmadType(type) {}

    int32_t fmOffset = 0;  // This and the next are kept for older code, and do nothing.
    bool kDirectionAlign = false, cmatrixSource = false, disableGemv = true;
    MmadType mmadType = MmadType::NORMAL;
};

struct MmadParams {
    constexpr MmadParams() {}
    constexpr MmadParams(uint16_t mIn, uint16_t nIn, uint16_t kIn, uint8_t unit, bool fromZero)
        : m(mIn), n(nIn), k(kIn), unitFlag(unit), cmatrixInitVal(fromZero) {}

    uint16_t m = 0, n = 0, k = 0;
    uint8_t unitFlag = 0;
    bool cmatrixInitVal = false;
};

}  // namespace AscendC::Te

namespace npuemu::trees {

template <typename Shape, typename Stride>
c_api::Side side_of(const Shape& shape, const Stride& stride) {
    if constexpr (kLeaves<Shape> == 1) {
        return {1, static_cast<int64_t>(at<0>(shape)), static_cast<int64_t>(at<0>(stride))};
    } else {
        return {static_cast<int64_t>(get<0>(shape)), static_cast<int64_t>(get<1>(shape)),
                static_cast<int64_t>(get<1>(stride))};
    }
}

template <typename Engine, typename Layout>
c_api::Matrices matrices_of(const Te::BaseTensor<Engine, Layout>& tensor) {
    using Tag = Te::GetLayoutPattern<Layout>;
    c_api::Matrices erased{tensor.Data().Get(),
                           Engine::iterator::kSpace,
                           dtype_of<typename Engine::valueType>(),
                           Pattern::Unknown,
                           {},
                           {}};
    erased.l2_hint = tensor.Engine().GetCacheMode();
    if constexpr (!std::is_same_v<Tag, ignore_t>) {
        const auto take = [&](const auto& shape, const auto& stride) {
            erased.pattern = Tag::kKind;
            erased.rows = side_of(get<0>(shape), get<0>(stride));
            erased.columns = side_of(get<1>(shape), get<1>(stride));
        };
        if constexpr (Layout::depth % 2 == 0) {
            take(tensor.Shape(), tensor.Stride());
        } else {
            take(get<1>(tensor.Shape()), get<1>(tensor.Stride()));
            erased.count = get<0>(tensor.Shape());
            erased.stride = get<0>(tensor.Stride());
            erased.is_batch = true;
        }
    }
    return erased;
}

template <typename Trait>
struct DefaultTrait {
    using TraitType = Trait;
    static constexpr const Trait value{};
};

// The trait that was given, or else the operation's own.
template <typename Operation, typename... Given>
struct ChosenTrait : Operation::Default {};
template <typename Operation, typename Given, typename... Unused>
struct ChosenTrait<Operation, Given, Unused...> : Given {};

template <c_api::Path Route, typename Trait, typename Dst, typename Src, typename... Quant>
void copy_tensors(const Trait& trait, Te::FixpipeParams params, const Dst& dst, const Src& src, const Quant&... quant) {
    const Call call("Te::Copy");
    c_api::Stages stages;
    [[maybe_unused]] uint64_t factor;
    [[maybe_unused]] c_api::Matrices factors;
    if constexpr (Route >= c_api::Path::L0C2GM) {
        stages = {trait.roundMode == Te::RoundMode::HYBRID,
                  trait.enableRelu,
                  trait.enableChannelSplit,
                  0,
                  params.unitFlag,
                  params.subBlockId};
        if constexpr (Route == c_api::Path::L0C2UB) stages.halving = trait.dualDstCtl;
        if constexpr ((std::is_convertible_v<Quant, uint64_t> && ...)) {
            ((stages.factor = &(factor = quant)), ...);
        } else {
            ((stages.factors = &(factors = matrices_of(quant))), ...);
        }
    } else {
        static_assert(sizeof...(Quant) == 0, "only a copy out of L0C takes factors");
    }
    c_api::copy_matrices(Route, matrices_of(dst), matrices_of(src), stages);
}

// An operation with no route is the kernel's own, and has a static Copy.
template <typename Operation, typename = void>
constexpr bool kHasRoute = false;
template <typename Operation>
constexpr bool kHasRoute<Operation, std::void_t<decltype(Operation::kRoute)>> = true;

}  // namespace npuemu::trees

namespace AscendC::Te {

#define NPUEMU_OPERATION(Route)                                                            \
    struct Copy##Route##TraitDefault : npuemu::trees::DefaultTrait<Copy##Route##Trait> {}; \
    struct Copy##Route {                                                                   \
        using Default = Copy##Route##TraitDefault;                                         \
        static constexpr npuemu::c_api::Path kRoute = npuemu::c_api::Path::Route;          \
    };
#define NPUEMU_PLAIN_OPERATION(Route) \
    struct Copy##Route##Trait {};     \
    NPUEMU_OPERATION(Route)
NPUEMU_PLAIN_OPERATION(GM2L1)
NPUEMU_PLAIN_OPERATION(GM2UB)
NPUEMU_PLAIN_OPERATION(UB2GM)
NPUEMU_PLAIN_OPERATION(UB2UB)
NPUEMU_PLAIN_OPERATION(UB2L1)
NPUEMU_PLAIN_OPERATION(L12UB)
NPUEMU_PLAIN_OPERATION(L12L0A)
NPUEMU_PLAIN_OPERATION(L12L0B)
NPUEMU_PLAIN_OPERATION(L12L0ScaleA)
NPUEMU_PLAIN_OPERATION(L12L0ScaleB)
NPUEMU_PLAIN_OPERATION(L12BT)
NPUEMU_PLAIN_OPERATION(L12FB)
NPUEMU_OPERATION(L0C2GM)
NPUEMU_OPERATION(L0C2UB)
NPUEMU_OPERATION(L0C2L1)
#undef NPUEMU_PLAIN_OPERATION
#undef NPUEMU_OPERATION

template <typename CopyOperation, typename... Given>
struct CopyTraits {
    using Operation = CopyOperation;
    using TraitType = typename npuemu::trees::ChosenTrait<Operation, Given...>::TraitType;
    static constexpr const TraitType defaultTrait = npuemu::trees::ChosenTrait<Operation, Given...>::value;
};

template <typename Operation>
struct CopyAtom : CopyAtom<CopyTraits<Operation>> {};

template <typename... Args>
struct CopyAtom<CopyTraits<Args...>> : CopyTraits<Args...> {
    using Operation = typename CopyTraits<Args...>::Operation;
    using TraitType = typename CopyTraits<Args...>::TraitType;

    template <const TraitType& trait = CopyTraits<Args...>::defaultTrait, typename... Operands>
    void Call(const Operands&... operands) const {
        if constexpr (npuemu::trees::kHasRoute<Operation>) {
            npuemu::trees::copy_tensors<Operation::kRoute>(trait, params, operands...);
        } else {
            Operation::template Copy<TraitType, trait>(operands...);
        }
    }

    constexpr CopyAtom with(const FixpipeParams& given = {}) const { return {{}, given}; }

    FixpipeParams params;
};

template <typename Operation, typename... Trait>
constexpr auto MakeCopy(const Operation&, const Trait&...) {
    static_assert(sizeof...(Trait) <= 1, "an atom has one trait");
    return CopyAtom<CopyTraits<Operation, Trait...>>{};
}

template <typename AtomType, typename Dst, typename Src, typename... Quant,
          typename = std::enable_if_t<sizeof...(Quant) <= 1>>
void Copy(const CopyAtom<AtomType>& atomCopy, const Dst& dst, const Src& src, const Quant&... quant) {
    atomCopy.Call(dst, src, quant...);
}

struct MmadTraitDefault : npuemu::trees::DefaultTrait<MmadTrait> {};

struct MmadOperation {
    using Default = MmadTraitDefault;
};

template <typename Operation, typename... Given>
struct MmadTraits {
    using TraitType = MmadTrait;
    static constexpr const MmadTrait defaultTrait = npuemu::trees::ChosenTrait<Operation, Given...>::value;
};

template <typename Operation>
struct MmadAtom : MmadAtom<MmadTraits<Operation>> {};

template <typename... Args>
struct MmadAtom<MmadTraits<Args...>> : MmadTraits<Args...> {
    template <const MmadTrait& trait = MmadTraits<Args...>::defaultTrait, typename C, typename A, typename B,
              typename... Bias>
    void Call(const C& dst, const A& fm, const B& filter, const Bias&... bias) const {
        using namespace npuemu;
        const npuemu::Call call("Te::Mmad");
        const c_api::Matrices given[] = {trees::matrices_of(dst), trees::matrices_of(fm), trees::matrices_of(filter),
                                         trees::matrices_of(bias)...};
        const auto kind = trait.mmadType == MmadType::MX ? ProductMode::Kind::Scaled : ProductMode::Kind::Dense;
        c_api::multiply_matrices(
            given[0], given[1], given[2], sizeof...(Bias) ? given + 3 : nullptr,
            {{}, {}, {}, given[1].type, given[2].type, params.m, params.n, params.k, !params.cmatrixInitVal},
            {kind, given[0].type, trait.cmatrixSource, {}, !trait.disableGemv, false, params.unitFlag});
    }

    constexpr MmadAtom with(const MmadParams& given) const { return {{}, given}; }

    MmadParams params;
};

template <typename Operation, typename... Trait>
constexpr auto MakeMmad(const Operation&, const Trait&...) {
    static_assert(sizeof...(Trait) <= 1, "an atom has one trait");
    return MmadAtom<MmadTraits<Operation, Trait...>>{};
}

template <typename AtomType, typename C, typename A, typename B, typename... Bias,
          typename = std::enable_if_t<sizeof...(Bias) <= 1>>
void Mmad(const MmadAtom<AtomType>& atomMmad, const C& dst, const A& fm, const B& filter, const Bias&... bias) {
    atomMmad.Call(dst, fm, filter, bias...);
}

}  // namespace AscendC::Te
