// Loads and stores at any address. The part of a block that one access leaves over waits in a register for the next.
#pragma once

#include "npuemu/api/reg_types.h"

namespace AscendC::Reg {

struct UnalignReg : npuemu::Straddle {};
using UnalignRegForLoad = UnalignReg;
using UnalignRegForStore = UnalignReg;

}  // namespace AscendC::Reg

namespace npuemu {

template <typename T, typename U>
void load_elements(const char* call, U& dst, Straddle* straddle, T* src, int64_t advance) {
    if constexpr (U::REG_NUM == 1) {
        load_unaligned(call, sole<T>(dst), straddle, src, advance);
    } else {
        const int64_t first = advance < kVectorBytes ? advance : kVectorBytes;
        load_unaligned(call, dst.reg[0], straddle, src, first);
        load_unaligned(call, dst.reg[1], straddle, bytes_after(src, first), advance - first);
        deinterleave(sizeof(Lane<T, U>) / 2, dst.reg[0], dst.reg[1], dst.reg[0], dst.reg[1]);
    }
}

template <typename T, typename U>
void store_elements(const char* call, T* dst, U& src, Straddle* straddle, int64_t bytes) {
    if constexpr (U::REG_NUM == 1) {
        store_unaligned(call, dst, sole<T>(src), &src, straddle, bytes);
    } else {
        const Halves values(src);
        const int64_t first = bytes < kVectorBytes ? bytes : kVectorBytes;
        store_unaligned(call, dst, values.half[0], &src, straddle, first);
        store_unaligned(call, bytes_after(dst, first), values.half[1], &src, straddle, bytes - first);
    }
}

// Stores what the last Squeeze kept, after what the earlier ones did.
inline void store_squeezed(const char* call, void* dst, const Register& src, Straddle& straddle, bool advances) {
    SqueezedBytes& squeezed = special_registers<SqueezedBytes>();
    const int64_t offset = squeezed.total - squeezed.unstored;
    store_unaligned(call, bytes_after(dst, offset), src, &src, &straddle, squeezed.unstored);
    squeezed = {advances ? squeezed.total : offset, 0};
}

}  // namespace npuemu

namespace AscendC::Reg {

#define NPUEMU_REG_UNALIGNED(Load, Store)                                                                             \
    template <typename T>                                                                                             \
    void Load##Pre(UnalignReg& ureg, T* src) {                                                                        \
        npuemu::prime_unaligned(ureg, src);                                                                           \
    }                                                                                                                 \
    template <typename T>                                                                                             \
    void Load##Pre(UnalignReg& ureg, T* src, AddrReg& areg) {                                                         \
        npuemu::prime_unaligned(ureg, npuemu::bytes_after(src, areg.offset_));                                        \
    }                                                                                                                 \
    template <typename T = DefaultType, PostLiteral postMode = PostLiteral::POST_MODE_UPDATE, typename U>             \
    void Load(U& dst, UnalignReg& ureg, T*& src, uint32_t postUpdateStride) {                                         \
        static_assert(postMode == PostLiteral::POST_MODE_UPDATE, "an unaligned load has only POST_MODE_UPDATE");      \
        npuemu::load_elements("Reg::" #Load, dst, &ureg, src, postUpdateStride * sizeof(T));                          \
        src += postUpdateStride;                                                                                      \
    }                                                                                                                 \
    template <typename T = DefaultType, typename U>                                                                   \
    void Load(U& dst, UnalignReg& ureg, T* src) {                                                                     \
        npuemu::load_unaligned("Reg::" #Load, npuemu::sole<T>(dst), &ureg, src, npuemu::kVectorBytes);                \
    }                                                                                                                 \
    template <typename T = DefaultType, typename U>                                                                   \
    void Load(U& dst, UnalignReg& ureg, T*& src, AddrReg& areg, uint32_t) {                                           \
        npuemu::load_unaligned("Reg::" #Load, npuemu::sole<T>(dst), &ureg, npuemu::bytes_after(src, areg.offset_),    \
                               areg.step_);                                                                           \
    }                                                                                                                 \
    template <typename T = DefaultType, PostLiteral postMode = PostLiteral::POST_MODE_UPDATE, typename U>             \
    void Store(T*& dst, U& src, UnalignReg& ureg, uint32_t postUpdateStride) {                                        \
        npuemu::store_elements("Reg::" #Store, dst, src, &ureg, postUpdateStride * sizeof(T));                        \
        if (postMode == PostLiteral::POST_MODE_UPDATE) dst += postUpdateStride;                                       \
    }                                                                                                                 \
    template <typename T = DefaultType, PostLiteral postMode = PostLiteral::POST_MODE_UPDATE, typename U>             \
    void Store(T*& dst, U& src, UnalignReg& ureg, AddrReg& areg) {                                                    \
        npuemu::store_unaligned("Reg::" #Store, npuemu::bytes_after(dst, areg.offset_), npuemu::sole<T>(src), &src,   \
                                &ureg, areg.step_);                                                                   \
    }                                                                                                                 \
    template <typename T = DefaultType, PostLiteral postMode = PostLiteral::POST_MODE_UPDATE, typename U>             \
    void Store(T* dst, U& src, UnalignReg& ureg) {                                                                    \
        npuemu::store_squeezed("Reg::" #Store, dst, npuemu::sole<T>(src), ureg,                                       \
                               postMode == PostLiteral::POST_MODE_UPDATE);                                            \
    }                                                                                                                 \
    template <typename T>                                                                                             \
    void Store(T*& dst, MaskReg& mask, UnalignReg& ureg) {                                                            \
        static_assert(sizeof(T) == 2 || sizeof(T) == 4, "a mask is stored unaligned for 16-bit and 32-bit elements"); \
        npuemu::Register bits;                                                                                        \
        npuemu::bits_from_mask(bits, mask, sizeof(T));                                                                \
        npuemu::store_unaligned("Reg::" #Store, dst, bits, &mask, &ureg, npuemu::kBlockBytes / sizeof(T));            \
        dst = npuemu::bytes_after(dst, npuemu::kBlockBytes / sizeof(T));                                              \
    }                                                                                                                 \
    template <typename T, PostLiteral postMode = PostLiteral::POST_MODE_UPDATE>                                       \
    void Store##Post(T*& dst, UnalignReg& ureg, int32_t postUpdateStride) {                                           \
        npuemu::flush_unaligned("Reg::" #Store "Post", ureg);                                                         \
        if (postMode == PostLiteral::POST_MODE_UPDATE) dst += postUpdateStride;                                       \
    }                                                                                                                 \
    template <typename T>                                                                                             \
    void Store##Post(T*&, UnalignReg& ureg, AddrReg&) {                                                               \
        npuemu::flush_unaligned("Reg::" #Store "Post", ureg);                                                         \
    }                                                                                                                 \
    template <typename T>                                                                                             \
    void Store##Post(T*, UnalignReg& ureg) {                                                                          \
        npuemu::flush_unaligned("Reg::" #Store "Post", ureg);                                                         \
    }
NPUEMU_REG_UNALIGNED(LoadUnAlign, StoreUnAlign)
NPUEMU_REG_UNALIGNED(DataCopyUnAlign, DataCopyUnAlign)
#undef NPUEMU_REG_UNALIGNED

template <typename T = DefaultType, typename U>
void Load(U& dst, T* src) {
    npuemu::load_unaligned("Reg::Load", npuemu::sole<T>(dst), nullptr, src, 0);
}

template <typename T = DefaultType, typename U>
void Store(T* dst, U& src, uint32_t count = npuemu::kVectorBytes / sizeof(T)) {
    npuemu::store_elements("Reg::Store", dst, src, nullptr, count * sizeof(T));
}

}  // namespace AscendC::Reg
