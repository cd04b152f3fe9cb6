// Loads from UB into A5's registers.
#pragma once

#include "npuemu/c_api/register_types.h"

// The ways to give an address: a pointer alone, with an offset in units of `unit` bytes, or with an address register.
// `before` and `after` are the parameters on either side of the offset, and the body uses `address`.
#define NPUEMU_C_ACCESS(head, name, parameters, where, ...) \
    NPUEMU_C_INLINE(head, name, parameters, if (on_cube()) return; void* const address = where; __VA_ARGS__)
#define NPUEMU_C_ADDRESSED(head, name, pointer, unit, before, after, ...)                            \
    NPUEMU_C_ACCESS(head, name, (NPUEMU_LIST before NPUEMU_LIST after), in_ub(pointer), __VA_ARGS__) \
    NPUEMU_C_ACCESS(head, name, (NPUEMU_LIST before, int32_t offset NPUEMU_LIST after),              \
                    in_ub(pointer, int64_t{offset} * unit), __VA_ARGS__)                             \
    NPUEMU_C_ACCESS(head, name, (NPUEMU_LIST before, addr_reg offset NPUEMU_LIST after),             \
                    in_ub(pointer, offset.offset_), __VA_ARGS__)

// The pointer moves on by the offset afterwards.
#define NPUEMU_C_STEPPED(head, name, pointer, unit, before, after, ...)                                 \
    NPUEMU_C_ACCESS(head, name, (NPUEMU_LIST before, int32_t offset NPUEMU_LIST after), in_ub(pointer), \
                    pointer = bytes_after(pointer, int64_t{offset} * unit);                             \
                    __VA_ARGS__)

namespace npuemu::c_api {

template <typename T>
constexpr int64_t kWidth = sizeof(T);

// The index that goes with an element. Bytes take 16-bit lanes.
template <typename T>
using Index = std::conditional_t<sizeof(T) == 4, uint32_t, uint16_t>;

template <typename T>
constexpr Indexing kIndexing{sizeof(Index<T>), sizeof(T), sizeof(Index<T>), sizeof(T)};

template <typename T>
using Gathered =
    std::conditional_t<is_one_of<T, int8_t>, int16_t, std::conditional_t<is_one_of<T, uint8_t>, uint16_t, T>>;

namespace calls {

// clang-format off
#define NPUEMU_C_LOADS(name, stepped, types, registers, ...)                                                     \
    NPUEMU_C_ADDRESSED(NPUEMU_OF(types), name, src, kWidth<T>, (NPUEMU_LIST registers, Stored<T>* src), (), __VA_ARGS__) \
    NPUEMU_C_STEPPED(NPUEMU_OF(types), stepped, src, kWidth<T>, (NPUEMU_LIST registers, Stored<T>*& src), (), __VA_ARGS__)
#define NPUEMU_C_SPACED(name, older, types, spacing, width)                                  \
    NPUEMU_C_LOADS(asc_loadalign_##name##older, asc_loadalign_##name##_postupdate##older, types, (Vec<T>& dst), \
                   load_spaced(kCall, *dst.reg, address, Spacing::spacing, width))

NPUEMU_C_LOADS(asc_loadalign, asc_loadalign_postupdate, kUpTo32 | k64, (Vec<T>& dst), load_whole(kCall, *dst.reg, address))
NPUEMU_C_LOADS(asc_loadalign_deintlv, asc_loadalign_deintlv_postupdate, kUpTo32, (Vec<T>& dst0, Vec<T>& dst1),
               load_alternate(kCall, *dst0.reg, *dst1.reg, address, sizeof(T)))
NPUEMU_C_SPACED(brc_elem, , kUpTo32, Everywhere, sizeof(T))
NPUEMU_C_SPACED(brc, , kUpTo32, Everywhere, sizeof(T))
NPUEMU_C_SPACED(brc_datablock, , kUpTo32, Everywhere, kBlockBytes)
NPUEMU_C_SPACED(brc, _v2, kUpTo32, Everywhere, kBlockBytes)
NPUEMU_C_SPACED(brc_elem2datablock, , kReals & ~k8, ToBlocks, sizeof(T))
NPUEMU_C_SPACED(brc, _v3, kReals & ~k8, ToBlocks, sizeof(T))
NPUEMU_C_SPACED(upsample, , kUpTo16, Twice, sizeof(T))
NPUEMU_C_SPACED(downsample, , kUpTo16, EveryOther, sizeof(T))
NPUEMU_C_SPACED(unpack, , kUpTo32, InTwos, sizeof(T))
NPUEMU_C_SPACED(unpack4, , kBytes | kPacked, InFours, 1)
NPUEMU_C_SPACED(unpack, _v2, kBytes | kPacked, InFours, 1)
#undef NPUEMU_C_SPACED
#undef NPUEMU_C_LOADS

// Both strides count blocks. Without the update, the second is an offset.
#define NPUEMU_C_STRIDES uint16_t block_stride, uint16_t repeat_stride, const vector_bool& mask
NPUEMU_C_ACCESS(NPUEMU_OF(kUpTo32 | of<int64_t>), asc_loadalign, (Vec<T>& dst, Stored<T>* src, NPUEMU_C_STRIDES),
                in_ub(src, 32 * block_stride_of(repeat_stride)),
                load_strided(kCall, *dst.reg, address, sizeof(T), mask, block_stride_of(block_stride)))
NPUEMU_C_ACCESS(NPUEMU_OF(kUpTo32 | of<int64_t>), asc_loadalign_postupdate, (Vec<T>& dst, Stored<T>*& src, NPUEMU_C_STRIDES),
                in_ub(src), src = bytes_after(src, 32 * block_stride_of(repeat_stride));
                load_strided(kCall, *dst.reg, address, sizeof(T), mask, block_stride_of(block_stride)))
#undef NPUEMU_C_STRIDES

// A mask's offset counts bytes.
#define NPUEMU_C_MASK_LOADS(name, bytes)                                                                          \
    NPUEMU_C_ADDRESSED(NPUEMU_PLAIN, name, src, 1, (vector_bool& dst, uint32_t* src), (), load_mask(kCall, dst, address, bytes)) \
    NPUEMU_C_STEPPED(NPUEMU_PLAIN, name##_postupdate, src, 1, (vector_bool& dst, uint32_t*& src), (),             \
                     load_mask(kCall, dst, address, bytes))
NPUEMU_C_MASK_LOADS(asc_loadalign, 32)
NPUEMU_C_MASK_LOADS(asc_loadalign_upsample, 16)
NPUEMU_C_MASK_LOADS(asc_loadalign_downsample, 64)
#undef NPUEMU_C_MASK_LOADS

// ---- At any address ----

#define NPUEMU_C_ANY NPUEMU_OF(kUpTo32 | of<int64_t>)
#define NPUEMU_C_ANY_STORED NPUEMU_OF((kUpTo32 & ~of<int4x2_t>) | of<int64_t, int4b_t>)
NPUEMU_C_ACCESS(NPUEMU_C_ANY, asc_load, (Vec<T>& dst, Stored<T>* src), in_ub(src),
                load_unaligned(kCall, *dst.reg, nullptr, address, 0))
NPUEMU_C_ACCESS(NPUEMU_C_ANY_STORED, asc_loadunalign_pre, (vector_align& dst, T* src), in_ub(src),
                prime_unaligned(dst, address))
NPUEMU_C_ACCESS(NPUEMU_C_ANY_STORED, asc_loadunalign_pre, (vector_align& dst, T* src, addr_reg offset),
                in_ub(src, offset.offset_), prime_unaligned(dst, address))
NPUEMU_C_ACCESS(NPUEMU_C_ANY, asc_loadunalign, (Vec<T>& dst, vector_align& kept, Stored<T>* src), in_ub(src),
                load_unaligned(kCall, *dst.reg, &kept, address, kVectorBytes))
NPUEMU_C_ACCESS(NPUEMU_C_ANY, asc_loadunalign_postupdate, (Vec<T>& dst, vector_align& kept, Stored<T>*& src, uint32_t count),
                in_ub(src), src += count; load_unaligned(kCall, *dst.reg, &kept, address, count * kWidth<T>))
NPUEMU_C_CALL(NPUEMU_C_ANY, Vector, asc_loadunalign_postupdate,
              (Vec<T>& dst, vector_align& kept, Stored<T>* src, addr_reg& offset, uint32_t inc),
              if (inc) not_modelled("an inc other than 0");
              load_unaligned(kCall, *dst.reg, &kept, in_ub(src, offset.offset_), offset.step_))

// ---- By index ----

NPUEMU_C_ACCESS(NPUEMU_OF(kReals | kBytes), asc_gather,
                (Vec<Gathered<T>>& dst, T* src, const Vec<Index<T>>& index, const vector_bool& mask), in_ub(src),
                gather(kCall, *dst.reg, &dst, address, *index.reg, kIndexing<T>, mask))
NPUEMU_C_CALL(NPUEMU_OF(k16 | of<half, bfloat16_t>), Vector, asc_gather,
              (Vec<T>&, T*, const Vec<uint32_t>&, const vector_bool&), not_modelled("16-bit values with 32-bit indices"))
NPUEMU_C_ACCESS(NPUEMU_OF(kUpTo32 | k64), asc_gather_datablock,
                (Vec<T>& dst, Stored<T>* src, const Vec<uint32_t>& index, const vector_bool& mask = patterned_mask(1, PAT_ALL)),
                in_ub(src), gather(kCall, *dst.reg, &dst, address, *index.reg, {kBlockBytes, kBlockBytes, 4, 1}, mask))
// clang-format on

}  // namespace calls
}  // namespace npuemu::c_api
