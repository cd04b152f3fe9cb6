// The vector calls on memory that move values without computing: sorts, transposes, gathers and broadcasts.
#pragma once

#include "npuemu/c_api/vector_forms.h"

namespace npuemu::c_api {

constexpr int kAddressesInRegister = vec::kListedBlocks / 2;

struct AddressRegisters {
    Operand blocks[VA7 + 1][kAddressesInRegister];
};

template <typename T>
void set_addresses(ub_addr8_t addr, T** src_array) {
    for (int block = 0; block < kAddressesInRegister; ++block)
        special_registers<AddressRegisters>().blocks[addr][block] = in(Space::UB, "src_array", src_array[block]);
}

// A list is a register and the next one.
inline vec::BlockList listed_blocks(const char* parameter, ub_addr8_t first, int64_t stride, bool upper_half = false) {
    require_multiple(parameter, first, 2);
    vec::BlockList list{{}, stride, upper_half};
    for (int block = 0; block < vec::kListedBlocks; ++block) {
        const int holder = (first & ~1) + block / kAddressesInRegister;
        list.blocks[block] = special_registers<AddressRegisters>().blocks[holder][block % kAddressesInRegister];
        if (!list.blocks[block].data) fatal(Rule::Uninitialized, "it reads VA%d. Call asc_set_va_reg first", holder);
    }
    return list;
}

template <typename T>
void merge_lists(T* dst, T** src, vec::Merge merge) {
    for (int list = 0; list < vec::kMergedLists; ++list) {
        if (merge.valid_bits >> list & 1) merge.lists[list] = lanes_at("src", src[list]);
    }
    vec::merge_records(NPUEMU_C_LANES(dst), merge);
}

namespace calls {

// clang-format off
NPUEMU_C_SYNCED(NPUEMU_OF(kFloats), Vector, asc_bitsort, (T* dst, T* src0, uint32_t* src1, int32_t repeat),
                vec::sort_records(kCall, NPUEMU_C_LANES(dst), NPUEMU_C_LANES(src0), NPUEMU_C_LANES(src1), repeat))
NPUEMU_C_SYNCED(NPUEMU_OF(kFloats), Vector, asc_mrgsort4,
                (T* dst, T** src, uint8_t repeat, uint16_t length0, uint16_t length1, uint16_t length2, uint16_t length3,
                 bool stops_early, uint8_t valid_bit),
                merge_lists(dst, src, {{}, {length0, length1, length2, length3}, valid_bit, repeat, stops_early}))
NPUEMU_C_SYNCED(NPUEMU_OF(k16), Vector, asc_transpose, (T* dst, T* src),
                vec::transpose_square(NPUEMU_C_LANES(dst), NPUEMU_C_LANES(src)))
NPUEMU_C_CALL(NPUEMU_OF(kIntegers | kFloats), Vector, asc_set_va_reg, (ub_addr8_t addr, T** src_array),
              set_addresses(addr, src_array))

#define NPUEMU_C_LISTS ub_addr8_t dst, ub_addr8_t src, uint8_t repeat, uint16_t dst_stride, uint16_t src_stride
#define NPUEMU_C_TRANSPOSE(name, type)                                                       \
    NPUEMU_C_SYNCED(NPUEMU_PLAIN, Vector, name, (NPUEMU_C_LISTS),                            \
                    vec::transpose_blocks(DType::type, listed_blocks("dst", dst, dst_stride), \
                                          listed_blocks("src", src, src_stride), repeat))
NPUEMU_C_TRANSPOSE(asc_transto5hd_b16, U16)
NPUEMU_C_TRANSPOSE(asc_transto5hd_b32, U32)
NPUEMU_C_SYNCED(NPUEMU_PLAIN, Vector, asc_transto5hd_b8, (NPUEMU_C_LISTS, bool dst_high_half, bool src_high_half),
                vec::transpose_blocks(DType::U8, listed_blocks("dst", dst, dst_stride, dst_high_half),
                                      listed_blocks("src", src, src_stride, src_high_half), repeat))
#undef NPUEMU_C_TRANSPOSE
#undef NPUEMU_C_LISTS

#if __NPU_ARCH__ != 3510
NPUEMU_C_CALL(NPUEMU_PLAIN, Vector, asc_get_vms4_sr, (uint16_t* sorted_num),
              for (int list = 0; list < vec::kMergedLists; ++list) sorted_num[list] = vec::records_merged(list))
NPUEMU_C_SWEPT(NPUEMU_OF(k16 | k32), asc_copy, (T* dst, T* src), NPUEMU_C_STRIDES_OF_TWO,
               vec::copy_lanes(under_mask(repeat), NPUEMU_C_SPELLED(dst), NPUEMU_C_SPELLED(src)))
NPUEMU_C_SYNCED(NPUEMU_OF(of<uint16_t, uint32_t>), Vector, asc_brcb,
                (T* dst, T* src, uint16_t dst_block, uint16_t dst_repeat, uint8_t repeat),
                vec::spread_to_blocks(NPUEMU_C_STRIDED(dst), NPUEMU_C_LANES(src), repeat))
NPUEMU_C_SWEPT(NPUEMU_OF(kReals & ~k8), asc_gather, (T* dst, T* src, uint32_t* src_offset),
               (uint16_t dst_repeat, uint8_t repeat),
               vec::gather_lanes(under_mask(repeat), lanes_at("dst", dst, 1, dst_repeat), NPUEMU_C_LANES(src),
                                 NPUEMU_C_LANES(src_offset), 0))
NPUEMU_C_SYNCED(NPUEMU_OF(of<uint16_t, uint32_t>), Vector, asc_gather_datablock,
                (T* dst, T* src, uint32_t* src_offset, uint16_t dst_repeat, uint8_t dst_block, uint8_t repeat),
                vec::gather_blocks(NPUEMU_C_STRIDED(dst), NPUEMU_C_LANES(src), NPUEMU_C_LANES(src_offset), repeat))

// Keeps the lanes whose bit is set, in `src1` or in a fixed pattern.
NPUEMU_C_SYNCED(NPUEMU_OF(of<uint16_t, uint32_t>), Vector, asc_reduce, (T* dst, T* src0, T* src1, uint32_t count),
                const Counting counting(kCall, count);
                vec::pack_lanes(NPUEMU_C_LANES(dst), NPUEMU_C_LANES(src0), NPUEMU_C_LANES(src1), count, 1))
NPUEMU_C_CALL(NPUEMU_OF(of<uint16_t, uint32_t>), Vector, asc_reduce,
              (T* dst, T* src0, T* src1, uint16_t repeat, uint8_t src0_block, uint8_t pattern_mode, uint16_t src0_repeat,
               uint8_t src1_repeat),
              if (control_register() & kCountingMask) not_modelled("repeats in counter mode");
              vec::pack_lanes(NPUEMU_C_LANES(dst), NPUEMU_C_STRIDED(src0),
                              pattern_mode ? vec::scalar(pattern_mode) : lanes_at("src1", src1, 1, src1_repeat), -1, repeat))
inline int64_t asc_get_rsvd_count() { return vec::lanes_packed(); }
NPUEMU_C_CALL(NPUEMU_OF(of<uint16_t, uint32_t>), Vector, asc_squeeze,
              (T*, T*, T*, uint8_t, uint8_t, uint8_t, uint8_t, uint8_t, uint8_t, uint8_t), not_modelled("the form on memory"))
#endif
// clang-format on

}  // namespace calls
}  // namespace npuemu::c_api
