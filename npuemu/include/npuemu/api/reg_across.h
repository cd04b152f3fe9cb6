// Reductions, and the calls that move values from lane to lane.
#pragma once

#include "npuemu/api/reg_math.h"
#include "npuemu/api/vector_reduce.h"

namespace npuemu {

constexpr Op folding_of(AscendC::ReduceType type) {
    return type == AscendC::ReduceType::SUM ? Op::Add : type == AscendC::ReduceType::MAX ? Op::Max : Op::Min;
}

// Sums of 16-bit integers are 32 bits wide.
template <Op Operation, uint32_t Group, typename T, typename U, AscendC::Reg::MaskMergeMode Mode, typename S,
          typename V>
void fold_tensor(S& dst, const V& src, const Mask& mask) {
    using namespace lane_types;
    constexpr DType kFrom = lane_type<Lane<U, V>, k16 | k32 | kFloats | (Group == kVectorBytes ? k64 : 0)>();
    constexpr DType kTo = Operation != Op::Add  ? kFrom
                          : kFrom == DType::I16 ? DType::I32
                          : kFrom == DType::U16 ? DType::U32
                                                : kFrom;
    static_assert(kTo == dtype_of<Lane<T, S>>() && S::REG_NUM == V::REG_NUM, "the result has the wrong type");
    static_assert(Mode == AscendC::Reg::MaskMergeMode::ZEROING, "a reduction zeroes the other lanes");
    if constexpr (V::REG_NUM == 1) {
        fold(Operation, kTo, kFrom, Group, mask, dst.reg[0], src.reg[0]);
    } else {
        Halves values(src);
        for (int high : {0, 1})
            fold(Operation, kTo, kFrom, Group, half_of(mask, high), values.half[high], values.half[high]);
        const Predicate first = first_lanes(8, 1);
        lanewise(Operation, kTo, {&first, false}, values.half[0], values.half[0], &values.half[1]);
        broadcast(values.half[1], 1, 0);
        values.put_in(dst);
    }
}

}  // namespace npuemu

namespace AscendC {

template <SpecialPurposeReg spr>
int64_t GetSpr() {
    return npuemu::special_registers<npuemu::SqueezedBytes>().total;
}

template <SpecialPurposeReg spr>
void ClearSpr() {
    npuemu::special_registers<npuemu::SqueezedBytes>() = {};
}

namespace Reg {

using AscendC::ClearSpr;
using AscendC::GetSpr;
using ReduceType = AscendC::ReduceType;

enum class PairReduce { SUM };
enum class GatherMaskMode { NO_STORE_REG, STORE_REG };
enum class StoreMode { NOSTORED, STORED };
enum class HistogramsBinType { BIN0, BIN1, BIN2, BIN3, BIN4, BIN5, BIN6, BIN7 };
enum class HistogramsType { FREQUENCY, ACCUMULATE };

template <ReduceType type = ReduceType::SUM, typename T = DefaultType, typename U = DefaultType,
          MaskMergeMode mode = MaskMergeMode::ZEROING, typename S, typename V>
void Reduce(S& dst, const V& src, const MaskReg& mask) {
    npuemu::fold_tensor<npuemu::folding_of(type), npuemu::kVectorBytes, T, U, mode>(dst, src, mask);
}

template <ReduceType type = ReduceType::SUM, typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING,
          typename U>
void ReduceDataBlock(U& dst, const U& src, const MaskReg& mask) {
    npuemu::fold_tensor<npuemu::folding_of(type), npuemu::kBlockBytes, T, T, mode>(dst, src, mask);
}

template <ReduceType type = ReduceType::SUM, typename T = DefaultType, typename U = DefaultType,
          MaskMergeMode mode = MaskMergeMode::ZEROING, typename S, typename V>
void ReduceDataBlock(S& dst, const V& src, const MaskReg& mask) {
    npuemu::fold_tensor<npuemu::folding_of(type), npuemu::kBlockBytes, T, U, mode>(dst, src, mask);
}

template <PairReduce type = PairReduce::SUM, typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING,
          typename U>
void PairReduceElem(U& dst, const U& src, const MaskReg& mask) {
    using namespace npuemu;
    fold_tensor<Op::Add, 2 * size_of(lane_type<Lane<T, U>, lane_types::kFloats>()), T, T, mode>(dst, src, mask);
}

template <typename T = DefaultType, typename U = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, typename S,
          typename V>
void ReduceSum(S& dst, const V& src, const MaskReg& mask) {
    Reduce<ReduceType::SUM, T, U, mode>(dst, src, mask);
}

#define NPUEMU_REG_OLDER(Name, ...)                                                              \
    template <typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, typename U> \
    void Name(U& dst, const U& src, const MaskReg& mask) {                                       \
        __VA_ARGS__(dst, src, mask);                                                             \
    }
NPUEMU_REG_OLDER(ReduceMax, Reduce<ReduceType::MAX, T, T, mode>)
NPUEMU_REG_OLDER(ReduceMin, Reduce<ReduceType::MIN, T, T, mode>)
NPUEMU_REG_OLDER(ReduceSumWithDataBlock, ReduceDataBlock<ReduceType::SUM, T, mode>)
NPUEMU_REG_OLDER(ReduceMaxWithDataBlock, ReduceDataBlock<ReduceType::MAX, T, mode>)
NPUEMU_REG_OLDER(ReduceMinWithDataBlock, ReduceDataBlock<ReduceType::MIN, T, mode>)
NPUEMU_REG_OLDER(PairReduceSum, PairReduceElem<PairReduce::SUM, T, mode>)
#undef NPUEMU_REG_OLDER

#define NPUEMU_REG_SQUEEZES(Squeeze, Unsqueeze)                                                                       \
    template <typename T = DefaultType, GatherMaskMode store = GatherMaskMode::NO_STORE_REG, typename U>              \
    void Squeeze(U& dst, U& src, MaskReg& mask) {                                                                     \
        using namespace npuemu;                                                                                       \
        constexpr DType kType = lane_type<Lane<T, U>, lane_types::kReals & ~(lane_types::k64 | lane_types::kBf16)>(); \
        squeeze(size_of(kType), mask, dst.reg[0], src.reg[0], store == GatherMaskMode::STORE_REG);                    \
    }                                                                                                                 \
    template <typename T = DefaultType, typename U>                                                                   \
    void Unsqueeze(U& dst, MaskReg& mask) {                                                                           \
        using namespace npuemu;                                                                                       \
        count_active(size_of(lane_type<Lane<T, U>, lane_types::kIntegers & ~lane_types::k64>()), mask, dst.reg[0]);   \
    }
NPUEMU_REG_SQUEEZES(Squeeze, Unsqueeze)
NPUEMU_REG_SQUEEZES(GatherMask, PrefixSum)
#undef NPUEMU_REG_SQUEEZES

template <typename T = DefaultType, typename U = DefaultType, typename S, typename V>
void Gather(S& dst, S& src, V& index) {
    using namespace npuemu;
    static_assert(std::is_unsigned_v<Lane<U, V>> && sizeof(Lane<U, V>) == sizeof(Lane<T, S>) && sizeof(Lane<T, S>) <= 4,
                  "the indices are unsigned, and as wide as the values, which have at most 32 bits");
    permute(sizeof(Lane<T, S>), dst.reg[0], src.reg[0], index.reg[0]);
}

#define NPUEMU_REG_WEAVE(Name, weave)                                                              \
    template <typename T = DefaultType, typename U>                                                \
    void Name(U& dst0, U& dst1, U& src0, U& src1) {                                                \
        constexpr uint32_t kWidth = sizeof(npuemu::Lane<T, U>) / U::REG_NUM;                       \
        static_assert(kWidth <= 4, "64-bit elements interleave only with RegTraitNumTwo");         \
        for (int part = 0; part < U::REG_NUM; ++part) {                                            \
            npuemu::weave(kWidth, dst0.reg[part], dst1.reg[part], src0.reg[part], src1.reg[part]); \
        }                                                                                          \
    }
NPUEMU_REG_WEAVE(Interleave, interleave)
NPUEMU_REG_WEAVE(DeInterleave, deinterleave)
#undef NPUEMU_REG_WEAVE

// The low half of each lane, packed into one half of `dst`.
template <typename T = DefaultType, typename U = DefaultType, HighLowPart part = HighLowPart::LOWEST, typename S,
          typename V>
NPUEMU_INLINE void Pack(S& dst, V& src) {
    using namespace npuemu;
    constexpr uint32_t kWidth = sizeof(Lane<T, S>), kHalf = kVectorBytes / 2;
    static_assert(std::is_unsigned_v<Lane<T, S>> && std::is_integral_v<Lane<U, V>> && sizeof(Lane<U, V>) == 2 * kWidth,
                  "Pack takes integers, and gives unsigned ones of half their width");
    static_assert(V::REG_NUM == 1 || part == HighLowPart::LOWEST, "RegTraitNumTwo has only a LOWEST part");
    static constexpr Shuffle kPattern{kWidth, kHalf / kWidth, part == HighLowPart::LOWEST ? 0 : kHalf, kWidth,
                                      0,      2 * kWidth};
    if constexpr (V::REG_NUM == 2) dst.reg[0] = src.reg[0];
    if constexpr (V::REG_NUM == 1) shuffle(kPattern, dst.reg[0], src.reg[0]);
}

template <typename T = DefaultType, typename U = DefaultType, HighLowPart part = HighLowPart::LOWEST, typename S,
          typename V>
void UnPack(S& dst, V& src) {
    using namespace npuemu;
    constexpr DType kFrom = lane_type<Lane<U, V>, lane_types::kIntegers>();
    static_assert(std::is_integral_v<Lane<T, S>> && sizeof(Lane<T, S>) == 2 * size_of(kFrom) &&
                      std::is_signed_v<Lane<T, S>> == std::is_signed_v<Lane<U, V>>,
                  "UnPack doubles the width of integers, and keeps their sign");
    static_assert(S::REG_NUM == 1 || part == HighLowPart::LOWEST, "RegTraitNumTwo has only a LOWEST part");
    if constexpr (S::REG_NUM == 1) {
        extend(kFrom, dst.reg[0], src.reg[0], part == HighLowPart::HIGHEST);
    } else {
        Halves values;
        for (int high : {0, 1}) extend(kFrom, values.half[high], src.reg[0], high);
        values.put_in(dst);
    }
}

template <typename T = DefaultType, typename U = DefaultType, HistogramsBinType mode, HistogramsType type, typename S,
          typename V>
void Histograms(V& dst, S& src, MaskReg& mask) {
    using namespace npuemu;
    static_assert(is_one_of<Lane<T, S>, uint8_t> && is_one_of<Lane<U, V>, uint16_t> && mode <= HistogramsBinType::BIN1,
                  "Histograms counts uint8_t values in uint16_t lanes, with BIN0 or BIN1");
    count_values(128 * static_cast<int>(mode), type == HistogramsType::ACCUMULATE, mask, dst.reg[0], src.reg[0]);
}

}  // namespace Reg
}  // namespace AscendC
