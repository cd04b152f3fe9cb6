// A3's vector built-ins that work across lanes: reductions, gathers, transposes and sorts.
//
// Provides: vcadd vcmax vcmin vcgadd vcgmax vcgmin vcpadd Order_t vbrcb vgather vgatherb vtranspose set_va_reg_sb
//   scatter_vnchwconv_b8 scatter_vnchwconv_b16 scatter_vnchwconv_b32 vbitsort vmrgsort4 get_vms4_sr
#pragma once

#include "npuemu/builtins/enums.h"
#include "npuemu/builtins/operands.h"

namespace npuemu::raw {

struct AddressRegisters {
    uint64_t addresses[8 * 8] = {};
};

// A list of sixteen blocks takes two registers.
inline vec::BlockList blocks_from(built_in::ub_addr8_t first, int64_t stride, bool upper_half) {
    if (first % 2) fatal(Rule::OutOfBounds, "a list of blocks starts at an even VA register, and this is VA%d", first);
    vec::BlockList list{{}, stride, upper_half};
    vec::list_addresses(list, core_state<AddressRegisters>().addresses + 8 * first);
    return list;
}

}  // namespace npuemu::raw

namespace npuemu::built_in {

// ---- Transposes and merges, which both chips do in UB ----

inline void set_va_reg_sb(ub_addr8_t which, const uint64_t* addresses) {
    for (int block = 0; block < 8; ++block)
        core_state<raw::AddressRegisters>().addresses[8 * which + block] = addresses[block];
}

#define NPUEMU_TRANSPOSE(name, type, dst_upper, src_upper, ...)                                    \
    NPUEMU_BUILT_IN void name(ub_addr8_t dst, ub_addr8_t src, uint8_t repeat, uint16_t dst_stride, \
                              uint16_t src_stride __VA_ARGS__) {                                   \
        Call call(#name);                                                                          \
        vec::transpose_blocks(DType::type, raw::blocks_from(dst, dst_stride, dst_upper),           \
                              raw::blocks_from(src, src_stride, src_upper), repeat);               \
    }
NPUEMU_TRANSPOSE(scatter_vnchwconv_b8, U8, dst_upper, src_upper, , bool dst_upper, bool src_upper)
NPUEMU_TRANSPOSE(scatter_vnchwconv_b16, U16, false, false, )
NPUEMU_TRANSPOSE(scatter_vnchwconv_b32, U32, false, false, )
#undef NPUEMU_TRANSPOSE

template <typename T>
void vtranspose(T* dst, T* src) {
    Call call("vtranspose");
    vec::transpose_square(raw::lanes(dst), raw::lanes(src));
}

template <typename T>
void vmrgsort4(T* dst, T* const* lists, uint8_t repeat, uint16_t length0, uint16_t length1, uint16_t length2,
               uint16_t length3, bool stops_early, uint8_t valid_bits) {
    Call call("vmrgsort4");
    vec::Merge merge{{}, {length0, length1, length2, length3}, valid_bits, repeat, stops_early};
    for (int list = 0; list < vec::kMergedLists; ++list) merge.lists[list] = raw::lanes(lists[list]);
    vec::merge_records(raw::lanes(dst), merge);
}

template <typename T>
void vmrgsort4(T* dst, T* const* lists, uint64_t lengths, uint64_t config) {
    vmrgsort4(dst, lists, config, lengths, lengths >> 16, lengths >> 32, lengths >> 48, raw::field(config, 12, 1),
              raw::field(config, 8, 4));
}

inline int64_t get_vms4_sr() {
    uint64_t counts = 0;
    for (int list = 0; list < vec::kMergedLists; ++list) counts |= uint64_t{vec::records_merged(list)} << 16 * list;
    return counts;
}

#if __NPU_ARCH__ == 2201
// ---- Reductions ----

enum Order_t { VALUE_INDEX, INDEX_VALUE, ONLY_VALUE, ONLY_INDEX };

#define NPUEMU_REDUCE(name, fold, span, outputs, ...)                                                                 \
    template <typename T>                                                                                             \
    void name(T* dst, T* src, uint8_t repeat, uint16_t dst_stride, uint16_t src_block,                                \
              uint16_t src_repeat __VA_ARGS__) {                                                                      \
        vec::reduce_spans(#name, vec::Fold::fold, vec::Span::span, raw::repeats(repeat), raw::lanes(dst), dst_stride, \
                          raw::lanes(src, src_block, src_repeat), static_cast<vec::Outputs>(outputs));                \
    }

template <typename T>
void vcadd(T* dst, T* src, uint8_t repeat, uint16_t dst_stride, uint16_t src_block, uint16_t src_repeat,
           bool accumulates) {
    Call call("vcadd");
    if (accumulates) not_modelled("mode 1, which sums into a special register");
    vec::reduce_spans("vcadd", vec::Fold::Sum, vec::Span::Repeat, raw::repeats(repeat), raw::lanes(dst), dst_stride,
                      raw::lanes(src, src_block, src_repeat));
}

// ---- Gathers. `base` is an address in UB. ----

template <typename T>
void vbrcb(T* dst, T* src, uint16_t dst_block, uint16_t dst_repeat, uint8_t repeat) {
    Call call("vbrcb");
    vec::spread_to_blocks(raw::lanes(dst, dst_block, dst_repeat), raw::lanes(src), repeat);
}

template <typename T>
void vgather(T* dst, uint32_t* offsets, uint32_t base, uint16_t dst_repeat, uint8_t repeat) {
    Call call("vgather");
    T* src = reinterpret_cast<T*>(raw::address_in(Space::UB, base));
    vec::Vector source = raw::lanes(src);
    source.operand.alignment = sizeof(T);
    vec::gather_lanes(raw::repeats(repeat), raw::lanes(dst, 1, dst_repeat), source, raw::lanes(offsets), 0);
}

template <typename T>
void vgatherb(T* dst, uint32_t* offsets, uint32_t base, uint16_t dst_repeat, uint8_t dst_block, uint8_t repeat) {
    Call call("vgatherb");
    T* src = reinterpret_cast<T*>(raw::address_in(Space::UB, base));
    vec::gather_blocks(raw::lanes(dst, dst_block, dst_repeat), raw::lanes(src), raw::lanes(offsets), repeat);
}

template <typename T>
void vbitsort(T* dst, T* scores, uint32_t* indices, uint8_t repeat) {
    vec::sort_records("vbitsort", raw::lanes(dst), raw::lanes(scores), raw::lanes(indices), repeat);
}
#else
#define NPUEMU_REDUCE(name, ...) NPUEMU_ONLY_ON_REGISTERS(name)
NPUEMU_ONLY_ON_REGISTERS(vcadd)
NPUEMU_ONLY_ON_REGISTERS(vgatherb)
#endif

NPUEMU_REDUCE(vcmax, Max, Repeat, order, , Order_t order)
NPUEMU_REDUCE(vcmin, Min, Repeat, order, , Order_t order)
NPUEMU_REDUCE(vcgadd, Sum, Block, ONLY_VALUE, )
NPUEMU_REDUCE(vcgmax, Max, Block, ONLY_VALUE, )
NPUEMU_REDUCE(vcgmin, Min, Block, ONLY_VALUE, )
NPUEMU_REDUCE(vcpadd, Sum, Pair, ONLY_VALUE, )
#undef NPUEMU_REDUCE

}  // namespace npuemu::built_in
