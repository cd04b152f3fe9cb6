// A5's registers as the C API names them, and the calls that make masks and addresses.
#pragma once

#include "npuemu/builtins/control.h"
#include "npuemu/c_api/table.h"

using vector_int8_t = vector_s8;
using vector_uint8_t = vector_u8;
using vector_int16_t = vector_s16;
using vector_uint16_t = vector_u16;
using vector_int32_t = vector_s32;
using vector_uint32_t = vector_u32;
using vector_int64_t = vector_s64;
using vector_uint64_t = vector_u64;
using vector_half = vector_f16;
using vector_bfloat16_t = vector_bf16;
using vector_float = vector_f32;
using vector_hifloat8_t = vector_hif8;
using vector_fp8_e4m3fn_t = vector_f8e4m3;
using vector_fp8_e5m2_t = vector_f8e5m2;
using vector_fp8_e8m0_t = vector_f8e8m0;
using vector_int4x2_t = vector_s4x2;
using vector_fp4x2_e2m1_t = vector_f4e2m1x2;
using vector_fp4x2_e1m2_t = vector_f4e1m2x2;
using vector_load_unalign = vector_align;
using vector_store_unalign = vector_align;
using addr_reg = vector_address;
using iter_reg = vector_address;

// `head` is as in table.h. These calls are hot, so only the machine opens a Call, when it has something to say.
#define NPUEMU_C_INLINE(head, name, parameters, ...)          \
    NPUEMU_LIST head NPUEMU_INLINE void name parameters {     \
        [[maybe_unused]] constexpr const char* kCall = #name; \
        __VA_ARGS__;                                          \
    }

namespace npuemu::c_api {

// Sources are taken by reference, although the vendor's are by value: a register is known by its address.
template <typename T>
using Vec = AscendC::Reg::RegTensor<T>;

constexpr Types kBytes = k8 | kFp8 | kHiF8 | kE8M0, kPacked = kFp4 | of<int4x2_t>;
constexpr Types kUpTo16 = kBytes | kPacked | k16 | of<half, bfloat16_t>, kUpTo32 = kUpTo16 | k32 | of<float>;

// What the elements of a register are in memory.
template <typename T>
using Stored = std::conditional_t<std::is_same_v<T, int4x2_t>, int4b_t, T>;

// Only loads and stores are kept from a cube core, since the rest touch no memory.
template <typename T>
NPUEMU_INLINE void* in_ub(T* pointer, int64_t bytes = 0) {
    const auto address = reinterpret_cast<uint64_t>(pointer) + bytes;
    return address >> 32 ? reinterpret_cast<void*>(address) : on_chip(Space::UB, address);
}

// The turn of each loop around a call, the outermost first. npuemu/loop_turns.py passes them.
struct Turns {
    std::initializer_list<uint32_t> each;
};

// The strides belong to the innermost loops, and count elements.
inline addr_reg address_after(const char* call, int64_t width, Turns turns, std::initializer_list<uint32_t> strides) {
    addr_reg address;
    int64_t loop = static_cast<int64_t>(turns.each.size()) - static_cast<int64_t>(strides.size());
    for (uint32_t stride : strides) {
        address.step_ = static_cast<int32_t>(stride) * width;
        if (loop < 0 && stride != 0) {
            const Call scope(call);
            not_modelled("a stride with no `for` loop of its own in the same function");
        }
        if (loop >= 0) address.offset_ += turns.each.begin()[loop] * address.step_;
        ++loop;
    }
    return address;
}

inline vector_bool patterned_mask(uint32_t width, npuemu_mask_pattern pattern) {
    const uint32_t all = kVectorBytes / width;
    const uint32_t lanes[] = {all, 1, 2, 3, 4, 8, 16, 32, 64, 128, all, all, all / 2, all / 4, 0, 0};
    vector_bool mask;
    make_mask(mask, width, lanes[pattern], pattern == PAT_M3 ? 3 : pattern == PAT_M4 ? 4 : 1);
    return mask;
}

namespace calls {

#define NPUEMU_C_ADDRESS(name, T)                                                                   \
    template <typename... Strides, When<sizeof...(Strides) >= 1 && sizeof...(Strides) <= 4> = true> \
    addr_reg name(Turns turns, Strides... strides) {                                                \
        return address_after(#name, sizeof(T), turns, {static_cast<uint32_t>(strides)...});         \
    }                                                                                               \
    template <typename... Strides>                                                                  \
    addr_reg name(uint32_t stride, Strides... more) {                                               \
        return name(Turns{}, stride, more...);                                                      \
    }
#define NPUEMU_C_BY_WIDTH(bits)                                                                                 \
    NPUEMU_C_ADDRESS(asc_update_addr_reg_b##bits, uint##bits##_t)                                               \
    NPUEMU_C_ADDRESS(asc_create_iter_reg_b##bits, uint##bits##_t)                                               \
    inline vector_bool asc_create_mask_b##bits(npuemu_mask_pattern pattern) {                                   \
        return patterned_mask(bits / 8, pattern);                                                               \
    }                                                                                                           \
    inline vector_bool asc_update_mask_b##bits(uint32_t& value) {                                               \
        return AscendC::Reg::UpdateMask<uint##bits##_t>(value);                                                 \
    }                                                                                                           \
    inline void asc_intlv_b##bits(vector_bool& dst0, vector_bool& dst1, vector_bool src0, vector_bool src1) {   \
        interleave_masks(bits / 8, dst0, dst1, src0, src1);                                                     \
    }                                                                                                           \
    inline void asc_deintlv_b##bits(vector_bool& dst0, vector_bool& dst1, vector_bool src0, vector_bool src1) { \
        deinterleave_masks(bits / 8, dst0, dst1, src0, src1);                                                   \
    }
NPUEMU_C_BY_WIDTH(8)
NPUEMU_C_BY_WIDTH(16)
NPUEMU_C_BY_WIDTH(32)
#undef NPUEMU_C_BY_WIDTH
#undef NPUEMU_C_ADDRESS

inline vector_bool asc_get_mask_spr_b16() { return AscendC::Reg::MoveMask<uint16_t>(); }
inline vector_bool asc_get_mask_spr_b32() { return AscendC::Reg::MoveMask<uint32_t>(); }

NPUEMU_C_CALL(NPUEMU_PLAIN, Vector, asc_mem_bar, (MEM_TYPE order), built_in::mem_bar(order))

}  // namespace calls
}  // namespace npuemu::c_api
