// Vector and mask registers, and the call that starts a vector function.
#pragma once

#include "npuemu/api/modes.h"

template <auto function, typename... Args>
void asc_vf_call(Args&&... args) {
    if (!npuemu::on_cube()) function(args...);
}

namespace AscendC::Reg {

enum class RegLayout { UNKNOWN = -1, ZERO, ONE, TWO, THREE };
enum class SatMode { UNKNOWN = -1, NO_SAT, SAT };
enum class MaskMergeMode { UNKNOWN, MERGING, ZEROING };
enum class HighLowPart { LOWEST, HIGHEST };
enum class IndexOrder { INCREASE_ORDER, DECREASE_ORDER };
enum class MaskPattern { ALL, VL1, VL2, VL3, VL4, VL8, VL16, VL32, VL64, VL128, M3, M4, H, Q, ALLF = 15 };

struct DefaultType {};

struct CastTrait {
    RegLayout layoutMode = RegLayout::UNKNOWN;
    SatMode satMode = SatMode::UNKNOWN;
    MaskMergeMode mrgMode = MaskMergeMode::UNKNOWN;
    RoundMode roundMode = RoundMode::UNKNOWN;
};

template <typename T>
struct RegTensor : npuemu::Register {
    using ActualT = T;
};

struct MaskReg : npuemu::Predicate {};

template <typename T, MaskPattern mode = MaskPattern::ALL>
MaskReg CreateMask() {
    constexpr uint32_t kAll = npuemu::kVectorBytes / sizeof(T);
    constexpr uint32_t kLanes[] = {kAll, 1, 2, 3, 4, 8, 16, 32, 64, 128, kAll, kAll, kAll / 2, kAll / 4, 0, 0};
    constexpr uint32_t kStep = mode == MaskPattern::M3 ? 3 : mode == MaskPattern::M4 ? 4 : 1;
    return {npuemu::first_lanes(sizeof(T), kLanes[static_cast<int>(mode)], kStep)};
}

template <typename T>
MaskReg UpdateMask(uint32_t& scalarValue) {
    constexpr uint32_t kAll = npuemu::kVectorBytes / sizeof(T);
    const uint32_t lanes = scalarValue < kAll ? scalarValue : kAll;
    scalarValue -= lanes;
    return {npuemu::first_lanes(sizeof(T), lanes)};
}

}  // namespace AscendC::Reg

namespace AscendC {
namespace MicroAPI = Reg;
}

namespace npuemu {

// A register's element type. `Stated` is the type that the call names, if it names one.
template <typename Stated, typename Tensor>
struct LaneOf {
    using type = typename Tensor::ActualT;
    static_assert(is_one_of<Stated, AscendC::Reg::DefaultType, type>, "the stated type is not the register's");
};

template <typename Stated, typename Tensor>
using Lane = typename LaneOf<Stated, Tensor>::type;

inline Active active(const Predicate& mask, AscendC::Reg::MaskMergeMode mode) {
    return {&mask, mode == AscendC::Reg::MaskMergeMode::MERGING};
}

}  // namespace npuemu
