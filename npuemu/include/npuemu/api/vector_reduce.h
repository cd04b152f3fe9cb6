// Sums and extremes of tensors, under their present and their older names.
#pragma once

#include "npuemu/api/vector_types.h"

namespace AscendC {

enum class ReduceType { NONE = -1, SUM, MAX, MIN };
enum class ReduceOrder : uint8_t { ORDER_VALUE_INDEX, ORDER_INDEX_VALUE, ORDER_ONLY_VALUE, ORDER_ONLY_INDEX };

// ---- One result for each pair, block or repeat ----

#define NPUEMU_MASK_FIRST npuemu::vec::LaneMask mask, const int32_t repeatTime
#define NPUEMU_MASK_SECOND const int32_t repeatTime, npuemu::vec::LaneMask mask
#define NPUEMU_REDUCE_STRIDES const int32_t dstRepStride, const int32_t srcBlkStride, const int32_t srcRepStride
#define NPUEMU_REDUCE(Name, fold, span, outputs)                                                     \
    using namespace npuemu::vec;                                                                     \
    reduce_spans(#Name, static_cast<Fold>(fold), Span::span, NPUEMU_SWEEP, lanes(dst), dstRepStride, \
                 lanes(src, srcBlkStride, srcRepStride), static_cast<Outputs>(outputs))

template <ReduceType reduceType, typename T, typename U, bool isSetMask = true>
void ReducePairElem(const LocalTensor<T>& dst, const LocalTensor<U>& src, NPUEMU_MASK_FIRST, NPUEMU_REDUCE_STRIDES) {
    static_assert(reduceType == ReduceType::SUM, "pairs can only be summed");
    NPUEMU_REDUCE(ReducePairElem, reduceType, Pair, Outputs::Value);
}

template <ReduceType reduceType, typename T, typename U, bool isSetMask = true>
void ReduceDataBlock(const LocalTensor<T>& dst, const LocalTensor<U>& src, NPUEMU_MASK_FIRST, NPUEMU_REDUCE_STRIDES) {
    static_assert(reduceType != ReduceType::NONE, "reduceType is SUM, MAX or MIN");
    NPUEMU_REDUCE(ReduceDataBlock, reduceType, Block, Outputs::Value);
}

template <ReduceType reduceType, typename T, typename U, bool isSetMask = true>
void ReduceRepeat(const LocalTensor<T>& dst, const LocalTensor<U>& src, NPUEMU_MASK_FIRST, NPUEMU_REDUCE_STRIDES,
                  ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX) {
    static_assert(reduceType != ReduceType::NONE, "reduceType is SUM, MAX or MIN");
    NPUEMU_REDUCE(ReduceRepeat, reduceType, Repeat, order);
}

#define NPUEMU_OLDER(Name, fold, span)                                                                           \
    template <typename T, bool isSetMask = true>                                                                 \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, NPUEMU_MASK_SECOND, NPUEMU_REDUCE_STRIDES) { \
        NPUEMU_REDUCE(Name, Fold::fold, span, Outputs::Value);                                                   \
    }
NPUEMU_OLDER(PairReduceSum, Sum, Pair)
NPUEMU_OLDER(BlockReduceSum, Sum, Block)
NPUEMU_OLDER(BlockReduceMax, Max, Block)
NPUEMU_OLDER(BlockReduceMin, Min, Block)
#undef NPUEMU_OLDER

#define NPUEMU_OLDER(Name, fold)                                                                              \
    template <typename T, bool isSetMask = true>                                                              \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, NPUEMU_MASK_FIRST, NPUEMU_REDUCE_STRIDES, \
              ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX) {                                           \
        NPUEMU_REDUCE(Name, Fold::fold, Repeat, order);                                                       \
    }
NPUEMU_OLDER(WholeReduceMax, Max)
NPUEMU_OLDER(WholeReduceMin, Min)
#undef NPUEMU_OLDER

// A5 sums 16-bit integers into 32 bits.
#if __NPU_ARCH__ == 3510
#define NPUEMU_SUM(Name)                                         \
    template <typename T, bool isSetMask = true, typename U = T> \
    void Name
#define NPUEMU_SUMS LocalTensor<U>
#else
#define NPUEMU_SUM(Name)                         \
    template <typename T, bool isSetMask = true> \
    void Name
#define NPUEMU_SUMS LocalTensor<T>
#endif

NPUEMU_SUM(WholeReduceSum)(const NPUEMU_SUMS& dst, const LocalTensor<T>& src, NPUEMU_MASK_FIRST,
                           NPUEMU_REDUCE_STRIDES) {
    NPUEMU_REDUCE(WholeReduceSum, Fold::Sum, Repeat, Outputs::Value);
}

NPUEMU_SUM(RepeatReduceSum)(const NPUEMU_SUMS& dst, const LocalTensor<T>& src, const int32_t repeatTime,
                            const int32_t mask, const int32_t /* dstBlkStride */, const int32_t srcBlkStride,
                            const int32_t dstRepStride, const int32_t srcRepStride) {
    NPUEMU_REDUCE(RepeatReduceSum, Fold::Sum, Repeat, Outputs::Value);
}
#undef NPUEMU_SUMS
#undef NPUEMU_SUM

// ---- One result in all ----

#define NPUEMU_TENSORS const LocalTensor<T>&dst, const LocalTensor<T>&src, const LocalTensor<T>&sharedTmpBuffer
#define NPUEMU_REDUCE_ALL(fold, sweep, stride, calIndex) \
    using namespace npuemu::vec;                         \
    reduce_all("Reduce" #fold, Fold::fold, sweep, lanes(dst), lanes(src, 1, stride), lanes(sharedTmpBuffer), calIndex)

template <typename T, bool isSetMask = true>
void ReduceSum(NPUEMU_TENSORS, const int32_t count) {
    NPUEMU_REDUCE_ALL(Sum, first_elements(count, isSetMask), npuemu::kVectorBlocks, false);
}

template <typename T>
void ReduceSum(NPUEMU_TENSORS, NPUEMU_MASK_FIRST, const int32_t srcRepStride) {
    NPUEMU_REDUCE_ALL(Sum, (Sweep{mask, repeatTime}), srcRepStride, false);
}

#define NPUEMU_EXTREME(fold)                                                                                  \
    template <typename T>                                                                                     \
    void Reduce##fold(NPUEMU_TENSORS, const int32_t count, bool calIndex = false) {                           \
        NPUEMU_REDUCE_ALL(fold, first_elements(count), npuemu::kVectorBlocks, calIndex);                      \
    }                                                                                                         \
    template <typename T>                                                                                     \
    void Reduce##fold(NPUEMU_TENSORS, NPUEMU_MASK_FIRST, const int32_t srcRepStride, bool calIndex = false) { \
        NPUEMU_REDUCE_ALL(fold, (Sweep{mask, repeatTime}), srcRepStride, calIndex);                           \
    }
NPUEMU_EXTREME(Max)
NPUEMU_EXTREME(Min)
#undef NPUEMU_EXTREME

// ---- What a reduction leaves in special registers ----

#define NPUEMU_LAST(Sum, Extreme)                                                                          \
    template <typename T>                                                                                  \
    T Sum() {                                                                                              \
        return npuemu::from_bits<T>(npuemu::vec::last_reduction(#Sum, true, npuemu::dtype_of<T>()).value); \
    }                                                                                                      \
    template <typename T>                                                                                  \
    void Extreme(T& maxMinValue, T& maxMinIndex) {                                                         \
        const auto last = npuemu::vec::last_reduction(#Extreme, false, npuemu::dtype_of<T>());             \
        maxMinValue = npuemu::from_bits<T>(last.value);                                                    \
        maxMinIndex = npuemu::from_bits<T>(last.index);                                                    \
    }                                                                                                      \
    template <typename T>                                                                                  \
    void Extreme(T& maxMinValue) {                                                                         \
        T index;                                                                                           \
        Extreme(maxMinValue, index);                                                                       \
    }
NPUEMU_LAST(GetReduceRepeatSumSpr, GetReduceRepeatMaxMinSpr)
NPUEMU_LAST(GetAccVal, GetReduceMaxMinCount)
#undef NPUEMU_LAST

#undef NPUEMU_REDUCE_ALL
#undef NPUEMU_TENSORS
#undef NPUEMU_REDUCE
#undef NPUEMU_REDUCE_STRIDES
#undef NPUEMU_MASK_SECOND
#undef NPUEMU_MASK_FIRST

}  // namespace AscendC
