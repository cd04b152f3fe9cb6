// TopK, and A5's sort of plain values.
// Provides: TopK TopKInfo TopKMode TopKConfig Sort SortConfig SortType
#pragma once

#include "npuemu/advanced/configs.h"
#include "npuemu/advanced/forms.h"
#include "npuemu/advanced/operations.h"
#include "npuemu/advanced/tiling_data.h"

namespace AscendC {

struct TopKInfo {
    int32_t outter = 1, inner, n;
};

inline constexpr SortConfig DEFAULT_SORT_CONFIG = {};

#if __NPU_ARCH__ == 3510
inline constexpr TopKConfig defaultTopKConfig = {};
#define NPUEMU_TOP_CONFIG , const TopKConfig& config = defaultTopKConfig
#define NPUEMU_TOP_CHOICE config
#else
#define NPUEMU_TOP_CONFIG
#define NPUEMU_TOP_CHOICE \
    TopKConfig {}
#endif

#define NPUEMU_FORM(BUFFER, buffer, ...)                                                                           \
    template <typename T, bool isInitIndex = false, bool isHasfinish = false, bool isReuseSrc = false,             \
              TopKMode topkMode = TopKMode::TOPK_NORMAL NPUEMU_TOP_CONFIG>                                         \
    void TopK(const LocalTensor<T>& values, const LocalTensor<int32_t>& indices, const LocalTensor<T>& src,        \
              const LocalTensor<int32_t>& srcIndices, const LocalTensor<bool>& finished BUFFER(), const int32_t k, \
              const TopkTiling&, const TopKInfo& shape, const bool isLargest = true) {                             \
        using namespace npuemu::advanced;                                                                          \
        constexpr TopKConfig choice = NPUEMU_TOP_CHOICE;                                                           \
        const bool largest = choice.order == TopKOrder::UNSET ? isLargest : choice.order == TopKOrder::LARGEST;    \
        top_k(room(buffer, isReuseSrc),                                                                            \
              {lanes(values), lanes(indices), lanes(src), isInitIndex ? lanes(srcIndices) : Vector{}, largest,     \
               choice.algo == TopKAlgo::RADIX_SELECT},                                                             \
              {shape.outter, shape.inner, shape.n}, k, topkMode == TopKMode::TOPK_NSMALL,                          \
              isHasfinish ? lanes(finished) : Vector{});                                                           \
    }
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, )
#undef NPUEMU_FORM
#undef NPUEMU_TOP_CHOICE
#undef NPUEMU_TOP_CONFIG

#if __NPU_ARCH__ == 3510
#define NPUEMU_SORT(buffer, indices, srcIndices)                                                              \
    using namespace npuemu::advanced;                                                                         \
    npuemu::advanced::sort(                                                                                   \
        room(buffer, isReuseSource),                                                                          \
        {lanes(dst), indices, lanes(src), srcIndices, config.isDescend, config.type == SortType::RADIX_SORT}, \
        calCount)
#define NPUEMU_FORM(BUFFER, buffer, ...)                                                                          \
    template <typename T, bool isReuseSource = false, const SortConfig& config = DEFAULT_SORT_CONFIG>             \
    void Sort(LocalTensor<T>& dst, const LocalTensor<T>& src BUFFER(), const uint32_t calCount) {                 \
        NPUEMU_SORT(buffer, Vector{}, Vector{});                                                                  \
    }                                                                                                             \
    template <typename T, bool isReuseSource = false, const SortConfig& config = DEFAULT_SORT_CONFIG>             \
    void Sort(LocalTensor<T>& dst, LocalTensor<uint32_t>& dstIndex, const LocalTensor<T>& src BUFFER(),           \
              const uint32_t calCount) {                                                                          \
        NPUEMU_SORT(buffer, lanes(dstIndex), Vector{});                                                           \
    }                                                                                                             \
    template <typename T, typename U, bool isReuseSource = false, const SortConfig& config = DEFAULT_SORT_CONFIG> \
    void Sort(const LocalTensor<T>& dst, const LocalTensor<U>& dstIndex, const LocalTensor<T>& src,               \
              const LocalTensor<U>& srcIndex BUFFER(), const uint32_t calCount) {                                 \
        NPUEMU_SORT(buffer, lanes(dstIndex), lanes(srcIndex));                                                    \
    }
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, )
#undef NPUEMU_FORM
#undef NPUEMU_SORT
#endif

}  // namespace AscendC
