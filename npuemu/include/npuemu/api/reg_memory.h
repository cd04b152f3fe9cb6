// Loads and stores between UB and registers.
#pragma once

#include "npuemu/api/reg_types.h"

namespace AscendC::Reg {

enum class LoadDist {
    DIST_NORM,
    DIST_BRC_B8,
    DIST_BRC_B16,
    DIST_BRC_B32,
    DIST_BLK,
    DIST_E2B_B16,
    DIST_E2B_B32,
    DIST_DINTLV_B8,
    DIST_DINTLV_B16,
    DIST_DINTLV_B32
};
enum class StoreDist { DIST_NORM_B8, DIST_NORM_B16, DIST_NORM_B32, DIST_PACK_B32, DIST_NORM };
enum class PostLiteral { POST_MODE_NORMAL, POST_MODE_UPDATE };
enum class DataCopyMode { DATA_BLOCK_COPY };

}  // namespace AscendC::Reg

namespace npuemu {

// 1, 2 or 4 for the B8, B16 and B32 members of a family of modes.
template <typename Mode>
constexpr uint32_t width_in_family(Mode mode, Mode b8) {
    return 1U << (static_cast<int>(mode) - static_cast<int>(b8));
}

// Loads `count` values of `width` bytes, and repeats each until together they fill the register.
NPUEMU_INLINE void load_repeated(Register& dst, const void* src, uint32_t width, uint32_t count) {
    Register values;
    load_register("Reg::LoadAlign", values, src, width * count, width * count);
    spread(dst, values, width, count);
}

}  // namespace npuemu

namespace AscendC::Reg {

template <typename T = DefaultType, LoadDist dist = LoadDist::DIST_NORM, typename U>
NPUEMU_INLINE void LoadAlign(U& dst, T* src) {
    using namespace npuemu;
    static_assert(dist < LoadDist::DIST_DINTLV_B8, "this mode loads two registers");
    if constexpr (dist == LoadDist::DIST_NORM) {
        load_register("Reg::LoadAlign", dst, src, kVectorBytes, kBlockBytes);
    } else if constexpr (dist == LoadDist::DIST_BLK) {
        load_repeated(dst, src, kBlockBytes, 1);
    } else if constexpr (dist < LoadDist::DIST_BLK) {
        load_repeated(dst, src, width_in_family(dist, LoadDist::DIST_BRC_B8), 1);
    } else {
        load_repeated(dst, src, dist == LoadDist::DIST_E2B_B16 ? 2 : 4, kVectorBlocks);
    }
}

template <typename T = DefaultType, LoadDist dist, typename U>
NPUEMU_INLINE void LoadAlign(U& even, U& odd, T* src) {
    using namespace npuemu;
    static_assert(dist >= LoadDist::DIST_DINTLV_B8, "this mode loads one register");
    Register low, high;
    load_register("Reg::LoadAlign", low, src, kVectorBytes, kBlockBytes);
    load_register("Reg::LoadAlign", high, src + kVectorBytes / sizeof(T), kVectorBytes, kBlockBytes);
    deinterleave(width_in_family(dist, LoadDist::DIST_DINTLV_B8), even, odd, low, high);
}

template <typename T = DefaultType, StoreDist dist = StoreDist::DIST_NORM, typename U>
NPUEMU_INLINE void StoreAlign(T* dst, U& src, MaskReg& mask) {
    using namespace npuemu;
    if constexpr (dist == StoreDist::DIST_PACK_B32) {
        Register packed;
        shuffle({2, kVectorBytes / 4, 0, 2, 0, 4}, packed, src);
        store_register("Reg::StoreAlign", dst, packed, 2, narrowed(mask, 4, 2));
    } else {
        constexpr uint32_t kWidth =
            dist == StoreDist::DIST_NORM ? sizeof(T) : width_in_family(dist, StoreDist::DIST_NORM_B8);
        store_register("Reg::StoreAlign", dst, src, kWidth, mask);
    }
}

template <typename T = DefaultType, DataCopyMode dataMode, typename U>
NPUEMU_INLINE void StoreAlign(T* dst, U& src, uint32_t dataBlockStride, MaskReg& mask) {
    npuemu::store_register("Reg::StoreAlign", dst, src, sizeof(T), mask, dataBlockStride);
}

template <typename T = DefaultType, DataCopyMode dataMode, PostLiteral postMode, typename U>
NPUEMU_INLINE void StoreAlign(T*& dst, U& src, uint32_t dataBlockStride, uint32_t repeatStride, MaskReg& mask) {
    T* const next = dst + repeatStride * npuemu::kBlockBytes / sizeof(T);
    StoreAlign<T, dataMode>(postMode == PostLiteral::POST_MODE_UPDATE ? dst : next, src, dataBlockStride, mask);
    if (postMode == PostLiteral::POST_MODE_UPDATE) dst = next;
}

}  // namespace AscendC::Reg
