// The built-ins that multiply, and that take results out of L0C.
//
// Provides: mad mad_s4 mad_mx copy_matrix_cc_to_gm copy_matrix_cc_to_cbuf set_nd_para set_quant_pre set_fpc
//   set_loop3_para
#pragma once

#include "npuemu/builtins/operands.h"

// `option` is kDirectionAlign on A3, and disableGemv on A5.
#define NPUEMU_PRODUCT \
    uint16_t m, uint16_t k, uint16_t n, uint8_t unit_flag, bool option, bool from_bias, bool from_zero

namespace npuemu::raw {

// Without `bias`, the high half of the result's address is the offset in the bias table.
inline void multiply(const char* name, ProductMode::Kind kind, DType c_type, DType a_type, DType b_type, void* c,
                     const void* a, const void* b, const uint64_t* bias, NPUEMU_PRODUCT) {
    Call call(name);
    constexpr bool kIsA5 = __NPU_ARCH__ == 3510;
    const auto word = reinterpret_cast<uintptr_t>(c);
    const bool is_packed = space_of(c) == Space::Host;
    const uint64_t in_table = bias ? *bias : is_packed ? word >> 32 : 0;
    const Operand result = at_address(address_in(Space::L0C, is_packed ? static_cast<uint32_t>(word) : word));
    issue_product({result, in(Space::L0A, a), in(Space::L0B, b), a_type, b_type, m, n, k, !from_zero},
                  {kind, c_type, from_bias, at_address(address_in(Space::Bias, in_table)), !(kIsA5 && option),
                   !kIsA5 && option, unit_flag});
}

}  // namespace npuemu::raw

namespace npuemu::built_in {

#define NPUEMU_MAD(name, kind, a_type, b_type)                                                                  \
    template <typename C, typename A, typename B>                                                               \
    void name(C* c, A* a, B* b, NPUEMU_PRODUCT) {                                                               \
        raw::multiply(#name, ProductMode::Kind::kind, dtype_of<C>(), a_type, b_type, c, a, b, nullptr, m, k, n, \
                      unit_flag, option, from_bias, from_zero);                                                 \
    }                                                                                                           \
    template <typename C, typename A, typename B>                                                               \
    void name(C* c, A* a, B* b, uint64_t bias, NPUEMU_PRODUCT) {                                                \
        raw::multiply(#name, ProductMode::Kind::kind, dtype_of<C>(), a_type, b_type, c, a, b, &bias, m, k, n,   \
                      unit_flag, option, from_bias, from_zero);                                                 \
    }
NPUEMU_MAD(mad, Dense, dtype_of<A>(), dtype_of<B>())
#if __NPU_ARCH__ == 3510
NPUEMU_MAD(mad_mx, Scaled, dtype_of<A>(), dtype_of<B>())
#else
NPUEMU_MAD(mad_s4, Dense, DType::I4, DType::I4)
#endif
#undef NPUEMU_MAD

inline void set_quant_pre(uint64_t factor) { AscendC::SetFixpipePreQuantFlag(factor); }

// From bit 8 on lies the factors' address, in units of 128 bytes. Bit 63 clears the unit flags.
inline void set_fpc(uint64_t config) {
    Call call("set_fpc");
    const Operand factors = at_address(raw::address_in(Space::Fixpipe, raw::field(config, 8, 55) * 128));
    set_factors(factors.space() == Space::Fixpipe ? factors : Operand{});
    if (config >> 63) clear_unit_flags();
}

#if __NPU_ARCH__ == 2201
inline void set_nd_para(uint64_t config) {
    AscendC::SetFixpipeNz2ndFlag(raw::field(config, 0, 16), raw::field(config, 16, 16), raw::field(config, 32, 16));
}

#define NPUEMU_RESULTS(name, place)                                                                           \
    template <typename To, typename From>                                                                     \
    void name(To* dst, From* src, uint8_t, uint16_t n, uint16_t m, uint32_t dst_pitch, uint16_t src_pitch,    \
              uint8_t unit_flag, QuantMode_t quantisation, uint8_t relu, bool split, bool to_rows) {          \
        Call call(#name);                                                                                     \
        AscendC::DataCopyCO12DstParams shape(n, m, dst_pitch, src_pitch, quantisation, relu, split, to_rows); \
        shape.unitFlag = unit_flag;                                                                           \
        copy_results(raw::place(dst), raw::in(Space::L0C, src), dtype_of<To>(), dtype_of<From>(), shape);     \
    }
#else
inline void set_loop3_para(uint64_t config) {
    AscendC::SetFixpipeNz2ndFlag(raw::field(config, 0, 16), raw::field(config, 16, 16), config >> 32);
}

// `dst_pitch` counts elements. The parameters after `to_rows` are for later stages, and for NZ2DN.
#define NPUEMU_RESULTS(name, place)                                                                                   \
    template <typename To, typename From, typename... Later>                                                          \
    std::enable_if_t<sizeof...(Later) == 11> name(To* dst, From* src, uint8_t, uint16_t n, uint16_t m,                \
                                                  uint32_t dst_pitch, uint16_t src_pitch, uint8_t hint, uint8_t clip, \
                                                  uint8_t unit_flag, uint64_t quantisation, uint8_t relu, bool split, \
                                                  bool to_rows, Later... later) {                                     \
        Call call(#name);                                                                                             \
        if (clip || relu > 1 || (static_cast<uint64_t>(later) || ...))                                                \
            not_modelled("more than quantisation, a plain ReLU and NZ2ND");                                           \
        if (quantisation > VQF322F32_PRE) not_modelled("a quantisation mode that is given by number");                \
        copy_results(raw::place(dst).with_hint(hint), raw::in(Space::L0C, src),                                       \
                     {dtype_of<To>(), dtype_of<From>(), to_rows ? ResultLayout::Rows : ResultLayout::Fractals, m, n,  \
                      src_pitch, dst_pitch, static_cast<QuantMode_t>(quantisation), relu != 0, split, unit_flag});    \
    }
#endif
NPUEMU_RESULTS(copy_matrix_cc_to_gm, in_gm)
NPUEMU_RESULTS(copy_matrix_cc_to_cbuf, in_l1)
#undef NPUEMU_RESULTS

}  // namespace npuemu::built_in

#undef NPUEMU_PRODUCT
