// Aligned loads and stores between UB and registers, and those by index.
#pragma once

#include "npuemu/api/reg_types.h"

namespace AscendC::Reg {

// clang-format off
enum class LoadDist {
    DIST_NORM, DIST_BRC_B8, DIST_BRC_B16, DIST_BRC_B32, DIST_US_B8 = 6, DIST_US_B16, DIST_DS_B8, DIST_DS_B16, DIST_BDINTLV,
    DIST_DINTLV_B8, DIST_DINTLV_B16, DIST_UNPACK_B8, DIST_UNPACK_B16, DIST_BLK, DIST_E2B_B16, DIST_E2B_B32,
    DIST_UNPACK_B32, DIST_DINTLV_B32, DIST_UNPACK4_B8, DIST_SPLT4CHN_B8, DIST_SPLT2CHN_B8, DIST_SPLT2CHN_B16
};
enum class StoreDist {
    DIST_NORM_B8, DIST_NORM_B16, DIST_NORM_B32, DIST_FIRST_ELEMENT_B8, DIST_FIRST_ELEMENT_B16, DIST_FIRST_ELEMENT_B32,
    DIST_PACK_B16, DIST_PACK_B32, DIST_INTLV_B8, DIST_INTLV_B16, DIST_PACK_B64, DIST_INTLV_B32, DIST_PACK4_B32,
    DIST_MRG4CHN_B8, DIST_MRG2CHN_B8, DIST_MRG2CHN_B16, DIST_NORM
};
// clang-format on
enum class MaskDist { DIST_NORM, DIST_US, DIST_DS, DIST_PACK = DIST_US };
enum class DataCopyMode { DATA_BLOCK_COPY };

}  // namespace AscendC::Reg

namespace npuemu {

// A width of zero says that the mode does not load one register.
constexpr std::pair<Spacing, uint32_t> spacing_of(AscendC::Reg::LoadDist dist) {
    using Dist = AscendC::Reg::LoadDist;
    switch (dist) {
        case Dist::DIST_BRC_B8: return {Spacing::Everywhere, 1};
        case Dist::DIST_BRC_B16: return {Spacing::Everywhere, 2};
        case Dist::DIST_BRC_B32: return {Spacing::Everywhere, 4};
        case Dist::DIST_BLK: return {Spacing::Everywhere, kBlockBytes};
        case Dist::DIST_E2B_B16: return {Spacing::ToBlocks, 2};
        case Dist::DIST_E2B_B32: return {Spacing::ToBlocks, 4};
        case Dist::DIST_US_B8: return {Spacing::Twice, 1};
        case Dist::DIST_US_B16: return {Spacing::Twice, 2};
        case Dist::DIST_DS_B8: return {Spacing::EveryOther, 1};
        case Dist::DIST_DS_B16: return {Spacing::EveryOther, 2};
        case Dist::DIST_UNPACK_B8: return {Spacing::InTwos, 1};
        case Dist::DIST_UNPACK_B16: return {Spacing::InTwos, 2};
        case Dist::DIST_UNPACK_B32: return {Spacing::InTwos, 4};
        case Dist::DIST_UNPACK4_B8: return {Spacing::InFours, 1};
        default: return {Spacing::Everywhere, 0};
    }
}

// 1, 2 or 4 if `mode` is one of these three, or else zero.
template <typename Mode>
constexpr uint32_t width_among(Mode mode, Mode b8, Mode b16, Mode b32) {
    return mode == b8 ? 1 : mode == b16 ? 2 : mode == b32 ? 4 : 0;
}

template <AscendC::Reg::LoadDist Dist, typename T, typename U>
NPUEMU_INLINE void load_one(const char* call, U& dst, T* src) {
    constexpr auto kSpacing = spacing_of(Dist);
    if constexpr (U::REG_NUM == 2) {
        load_alternate(call, dst.reg[0], dst.reg[1], src, sizeof(Lane<T, U>) / 2);
    } else if constexpr (Dist == AscendC::Reg::LoadDist::DIST_NORM) {
        load_whole(call, sole<T>(dst), src);
    } else {
        static_assert(kSpacing.second != 0, "this LoadDist does not load one register");
        load_spaced(call, sole<T>(dst), src, kSpacing.first, kSpacing.second);
    }
}

template <AscendC::Reg::LoadDist Dist, typename T, typename U>
NPUEMU_INLINE void load_two(const char* call, U& even, U& odd, T* src) {
    using Mode = AscendC::Reg::LoadDist;
    constexpr uint32_t kWidth = width_among(Dist, Mode::DIST_DINTLV_B8, Mode::DIST_DINTLV_B16, Mode::DIST_DINTLV_B32);
    static_assert(kWidth != 0, "this LoadDist does not load two registers");
    load_alternate(call, sole<T>(even), sole<T>(odd), src, kWidth);
}

template <AscendC::Reg::StoreDist Dist, typename T, typename U>
NPUEMU_INLINE void store_one(const char* call, T* dst, U& src, const Mask& mask) {
    using Mode = AscendC::Reg::StoreDist;
    constexpr uint32_t kLane = sizeof(Lane<T, U>);
    constexpr uint32_t kWhole = Dist == Mode::DIST_NORM
                                    ? kLane
                                    : width_among(Dist, Mode::DIST_NORM_B8, Mode::DIST_NORM_B16, Mode::DIST_NORM_B32);
    constexpr uint32_t kFirst =
        width_among(Dist, Mode::DIST_FIRST_ELEMENT_B8, Mode::DIST_FIRST_ELEMENT_B16, Mode::DIST_FIRST_ELEMENT_B32);
    constexpr uint32_t kHalved = width_among(Dist, Mode::DIST_PACK_B16, Mode::DIST_PACK_B32, Mode::DIST_PACK_B64);
    if constexpr (U::REG_NUM == 2) {
        static_assert(kWhole != 0, "RegTraitNumTwo is stored only with DIST_NORM");
        store_alternate(call, dst, src.reg[0], src.reg[1], kLane / 2, &mask);
    } else if constexpr (kWhole != 0) {
        store_lanes(call, dst, src.reg[0], kLane == 8 ? kLane : kWhole, mask);
    } else if constexpr (kFirst != 0) {
        store_first(call, dst, src.reg[0], kFirst);
    } else if constexpr (kHalved != 0) {
        store_packed(call, dst, src.reg[0], 2 * kHalved, kHalved, mask);
    } else {
        static_assert(Dist == Mode::DIST_PACK4_B32, "this StoreDist does not store one register");
        store_packed(call, dst, src.reg[0], 4, 1, mask);
    }
}

// The instruction has a mask, but ignores it.
template <AscendC::Reg::StoreDist Dist, typename T, typename U>
NPUEMU_INLINE void store_two(const char* call, T* dst, U& even, U& odd) {
    using Mode = AscendC::Reg::StoreDist;
    constexpr uint32_t kWidth = width_among(Dist, Mode::DIST_INTLV_B8, Mode::DIST_INTLV_B16, Mode::DIST_INTLV_B32);
    static_assert(kWidth != 0, "this StoreDist does not store two registers");
    store_alternate(call, dst, sole<T>(even), sole<T>(odd), kWidth, nullptr);
}

// The instruction has 16 bits for each of its strides, which count blocks.
constexpr int32_t block_stride_of(uint32_t stride) { return static_cast<int16_t>(stride); }

constexpr uint32_t mask_bytes_of(AscendC::Reg::MaskDist dist) {
    return dist == AscendC::Reg::MaskDist::DIST_NORM ? 32 : dist == AscendC::Reg::MaskDist::DIST_DS ? 64 : 16;
}

// Calls `access(values, indices, indexing, mask)` for each register's worth of elements. Bytes take 16-bit lanes.
template <uint32_t Bytes, typename Tensor, typename Indices, typename Access>
void by_index(Tensor& tensor, const Indices& index, const Mask& mask, Access access) {
    using Index = typename Indices::ActualT;
    constexpr uint32_t kLane = Bytes == 1 ? 2 : Bytes, kIndex = sizeof(Index) / Indices::REG_NUM;
    static_assert(std::is_unsigned_v<Index> && (sizeof(Index) == kLane || (kLane == 8 && sizeof(Index) == 4)),
                  "the indices are unsigned, and as wide as the values: 16 bits for bytes, and 32 will do for 64");
    constexpr Indexing kIndexing{kLane, Bytes, kIndex, Bytes};
    if constexpr (Tensor::REG_NUM == 1) {
        access(tensor.reg[0], index.reg[0], kIndexing, mask);
    } else {
        static_assert(kIndex == 4, "there are too few indices for RegTraitNumTwo");
        Halves values(tensor);
        Register later;
        shuffle({4, 32, 0, 4, kVectorBytes / 2, 4}, later, index.reg[0]);
        access(values.half[0], index.reg[0], kIndexing, half_of(mask, false));
        access(values.half[1], later, kIndexing, half_of(mask, true));
        values.put_in(tensor);
    }
}

}  // namespace npuemu

namespace AscendC::Reg {

#define NPUEMU_REG_LOADS(Name)                                                                                 \
    template <typename T = DefaultType, LoadDist dist = LoadDist::DIST_NORM, typename U>                       \
    NPUEMU_INLINE void Name(U& dst, T* src) {                                                                  \
        npuemu::load_one<dist>("Reg::" #Name, dst, src);                                                       \
    }                                                                                                          \
    template <typename T = DefaultType, PostLiteral postMode, LoadDist dist = LoadDist::DIST_NORM, typename U> \
    NPUEMU_INLINE void Name(U& dst, T*& src, int32_t postUpdateStride) {                                       \
        Name<T, dist>(dst, npuemu::stepped<postMode>(src, postUpdateStride * sizeof(T)));                      \
    }                                                                                                          \
    template <typename T = DefaultType, LoadDist dist = LoadDist::DIST_NORM, typename U>                       \
    NPUEMU_INLINE void Name(U& dst, T* src, AddrReg offset) {                                                  \
        Name<T, dist>(dst, npuemu::bytes_after(src, offset.offset_));                                          \
    }                                                                                                          \
    template <typename T = DefaultType, LoadDist dist, typename U>                                             \
    NPUEMU_INLINE void Name(U& dst0, U& dst1, T* src) {                                                        \
        npuemu::load_two<dist>("Reg::" #Name, dst0, dst1, src);                                                \
    }                                                                                                          \
    template <typename T = DefaultType, PostLiteral postMode, LoadDist dist, typename U>                       \
    NPUEMU_INLINE void Name(U& dst0, U& dst1, T*& src, int32_t postUpdateStride) {                             \
        Name<T, dist>(dst0, dst1, npuemu::stepped<postMode>(src, postUpdateStride * sizeof(T)));               \
    }                                                                                                          \
    template <typename T = DefaultType, LoadDist dist, typename U>                                             \
    NPUEMU_INLINE void Name(U& dst0, U& dst1, T* src, AddrReg offset) {                                        \
        Name<T, dist>(dst0, dst1, npuemu::bytes_after(src, offset.offset_));                                   \
    }                                                                                                          \
    template <typename T = DefaultType, DataCopyMode dataMode, typename U>                                     \
    NPUEMU_INLINE void Name(U& dst, T* src, uint32_t dataBlockStride, MaskReg& mask) {                         \
        static_assert(sizeof(T) <= 4, "blocks are loaded for elements of at most 32 bits");                    \
        npuemu::load_strided("Reg::" #Name, npuemu::sole<T>(dst), src, sizeof(T), mask,                        \
                             npuemu::block_stride_of(dataBlockStride));                                        \
    }                                                                                                          \
    template <typename T = DefaultType, DataCopyMode dataMode, PostLiteral postMode, typename U>               \
    NPUEMU_INLINE void Name(U& dst, T*& src, uint32_t dataBlockStride, uint32_t repeatStride, MaskReg& mask) { \
        Name<T, dataMode>(dst, npuemu::stepped<postMode>(src, 32 * npuemu::block_stride_of(repeatStride)),     \
                          dataBlockStride, mask);                                                              \
    }                                                                                                          \
    template <typename T, MaskDist dist = MaskDist::DIST_NORM>                                                 \
    void Name(MaskReg& mask, T* src) {                                                                         \
        npuemu::load_mask("Reg::" #Name, mask, src, npuemu::mask_bytes_of(dist));                              \
    }                                                                                                          \
    template <typename T, MaskDist dist = MaskDist::DIST_NORM>                                                 \
    void Name(MaskReg& mask, T* src, AddrReg offset) {                                                         \
        Name<T, dist>(mask, npuemu::bytes_after(src, offset.offset_));                                         \
    }                                                                                                          \
    template <typename T, PostLiteral postMode, MaskDist dist = MaskDist::DIST_NORM>                           \
    void Name(MaskReg& mask, T*& src, int32_t offset) {                                                        \
        Name<T, dist>(mask, npuemu::stepped<postMode>(src, offset));                                           \
    }

#define NPUEMU_REG_STORES(Name)                                                                                  \
    template <typename T = DefaultType, StoreDist dist = StoreDist::DIST_NORM, typename U>                       \
    NPUEMU_INLINE void Name(T* dst, U& src, MaskReg& mask) {                                                     \
        npuemu::store_one<dist>("Reg::" #Name, dst, src, mask);                                                  \
    }                                                                                                            \
    template <typename T = DefaultType, PostLiteral postMode, StoreDist dist = StoreDist::DIST_NORM, typename U> \
    NPUEMU_INLINE void Name(T*& dst, U& src, int32_t postUpdateStride, MaskReg& mask) {                          \
        Name<T, dist>(npuemu::stepped<postMode>(dst, postUpdateStride * sizeof(T)), src, mask);                  \
    }                                                                                                            \
    template <typename T = DefaultType, StoreDist dist = StoreDist::DIST_NORM, typename U>                       \
    NPUEMU_INLINE void Name(T* dst, U& src, AddrReg offset, MaskReg& mask) {                                     \
        Name<T, dist>(npuemu::bytes_after(dst, offset.offset_), src, mask);                                      \
    }                                                                                                            \
    template <typename T = DefaultType, StoreDist dist, typename U>                                              \
    NPUEMU_INLINE void Name(T* dst, U& src0, U& src1, MaskReg&) {                                                \
        npuemu::store_two<dist>("Reg::" #Name, dst, src0, src1);                                                 \
    }                                                                                                            \
    template <typename T = DefaultType, StoreDist dist, typename U>                                              \
    NPUEMU_INLINE void Name(T* dst, U& src0, U& src1, AddrReg offset, MaskReg& mask) {                           \
        Name<T, dist>(npuemu::bytes_after(dst, offset.offset_), src0, src1, mask);                               \
    }                                                                                                            \
    template <typename T = DefaultType, DataCopyMode dataMode, typename U>                                       \
    NPUEMU_INLINE void Name(T* dst, U& src, uint32_t dataBlockStride, MaskReg& mask) {                           \
        static_assert(sizeof(T) <= 4, "blocks are stored for elements of at most 32 bits");                      \
        npuemu::store_lanes("Reg::" #Name, dst, npuemu::sole<T>(src), sizeof(T), mask,                           \
                            npuemu::block_stride_of(dataBlockStride));                                           \
    }                                                                                                            \
    template <typename T = DefaultType, DataCopyMode dataMode, PostLiteral postMode, typename U>                 \
    NPUEMU_INLINE void Name(T*& dst, U& src, uint32_t dataBlockStride, uint32_t repeatStride, MaskReg& mask) {   \
        Name<T, dataMode>(npuemu::stepped<postMode>(dst, 32 * npuemu::block_stride_of(repeatStride)), src,       \
                          dataBlockStride, mask);                                                                \
    }                                                                                                            \
    template <typename T, MaskDist dist = MaskDist::DIST_NORM>                                                   \
    void Name(T* dst, MaskReg& mask) {                                                                           \
        static_assert(dist != MaskDist::DIST_DS, "a mask is stored with DIST_NORM or DIST_PACK");                \
        npuemu::store_mask("Reg::" #Name, dst, mask, npuemu::mask_bytes_of(dist));                               \
    }                                                                                                            \
    template <typename T, MaskDist dist = MaskDist::DIST_NORM>                                                   \
    void Name(T* dst, MaskReg& mask, AddrReg offset) {                                                           \
        Name<T, dist>(npuemu::bytes_after(dst, offset.offset_), mask);                                           \
    }                                                                                                            \
    template <typename T, PostLiteral postMode, MaskDist dist = MaskDist::DIST_NORM>                             \
    void Name(T*& dst, MaskReg& mask, int32_t offset) {                                                          \
        Name<T, dist>(npuemu::stepped<postMode>(dst, offset), mask);                                             \
    }

#define NPUEMU_REG_INDEXED(Prefix)                                                                                   \
    template <typename T0 = DefaultType, typename T1, typename T2 = DefaultType, typename T3, typename T4>           \
    void Prefix##Gather(T3& dst, T1* baseAddr, T4& index, MaskReg& mask) {                                           \
        using namespace npuemu;                                                                                      \
        static_assert(sizeof(Lane<T0, T3>) == (sizeof(T1) == 1 ? 2 : sizeof(T1)) && sizeof(Lane<T2, T4>),            \
                      "the lanes are as wide as the values, or 16 bits for bytes");                                  \
        by_index<sizeof(T1)>(dst, index, mask,                                                                       \
                             [&](Register& values, const Register& at, Indexing how, const Mask& lanes) {            \
                                 gather("Reg::" #Prefix "Gather", values, &dst, baseAddr, at, how, lanes);           \
                             });                                                                                     \
    }                                                                                                                \
    template <typename T = DefaultType, typename U, typename S>                                                      \
    void Prefix##GatherB(U& dst, T* baseAddr, S& index, MaskReg& mask) {                                             \
        using namespace npuemu;                                                                                      \
        gather("Reg::" #Prefix "GatherB", sole<T>(dst), &dst, baseAddr, sole<uint32_t>(index),                       \
               {kBlockBytes, kBlockBytes, 4, 1}, mask);                                                              \
    }                                                                                                                \
    template <typename T = DefaultType, typename U = DefaultType, typename S, typename V>                            \
    void Prefix##Scatter(T* baseAddr, S& src, V& index, MaskReg& mask) {                                             \
        using namespace npuemu;                                                                                      \
        static_assert(sizeof(Lane<U, V>) > 1, "the indices have at least 16 bits");                                  \
        by_index<sizeof(Lane<T, S>)>(src, index, mask,                                                               \
                                     [&](Register& values, const Register& at, Indexing how, const Mask& lanes) {    \
                                         scatter("Reg::" #Prefix "Scatter", baseAddr, values, &src, at, how, lanes); \
                                     });                                                                             \
    }

NPUEMU_REG_LOADS(LoadAlign)
NPUEMU_REG_STORES(StoreAlign)
NPUEMU_REG_INDEXED()

// The older names.
NPUEMU_REG_LOADS(DataCopy)
NPUEMU_REG_STORES(DataCopy)
NPUEMU_REG_INDEXED(DataCopy)
#undef NPUEMU_REG_LOADS
#undef NPUEMU_REG_STORES
#undef NPUEMU_REG_INDEXED

}  // namespace AscendC::Reg
