// Stores from A5's registers into UB.
#pragma once

#include "npuemu/c_api/register_loads.h"

namespace npuemu::c_api {

inline void store_mask_unaligned(const char* call, void* dst, const Mask& mask, Straddle& kept, uint32_t width) {
    Register bits;
    bits_from_mask(bits, mask, width);
    store_unaligned(call, dst, bits, &mask, &kept, kBlockBytes / width);
}

// The reference asks that `end` be where the stores before it ended.
inline void flush_at(const char* call, const void* end, Straddle& kept) {
    const Call scope(call);
    if (kept.waiting > 0 && end != kept.end) {
        fault(Rule::OutOfBounds, "dst + offset is %ld bytes from the end of the last store, and must be at it",
              static_cast<const uint8_t*>(end) - kept.end);
    }
    flush_unaligned(call, kept);
}

namespace calls {

// clang-format off
#define NPUEMU_C_MASKED (, const vector_bool& mask)
#define NPUEMU_C_STORES(name, older, types, stepped_types, after, ...)                                            \
    NPUEMU_C_ADDRESSED(NPUEMU_OF(types), name##older, dst, kWidth<T>, (Stored<T>* dst, const Vec<T>& src), after, __VA_ARGS__) \
    NPUEMU_C_STEPPED(NPUEMU_OF(stepped_types), name##_postupdate##older, dst, kWidth<T>, (T*& dst, const Vec<T>& src), \
                     after, __VA_ARGS__)
#define NPUEMU_C_PACKED(name, older, types, kept) \
    NPUEMU_C_STORES(name, older, types, types, NPUEMU_C_MASKED, store_packed(kCall, address, *src.reg, sizeof(T), kept, mask))
NPUEMU_C_STORES(asc_storealign, , kUpTo32, kReals, NPUEMU_C_MASKED, store_lanes(kCall, address, *src.reg, sizeof(T), mask))
NPUEMU_C_STORES(asc_storealign_1st, , kUpTo32, kReals, (), store_first(kCall, address, *src.reg, sizeof(T)))
NPUEMU_C_PACKED(asc_storealign_pack, , (kReals & ~k8) | k64, sizeof(T) / 2)
NPUEMU_C_PACKED(asc_storealign_pack_quarter, , k32 | of<float>, 1)
NPUEMU_C_PACKED(asc_storealign_pack, _v2, k32 | of<float>, 1)
NPUEMU_C_ADDRESSED(NPUEMU_OF(kUpTo32 & ~of<float>), asc_storealign_intlv, dst, kWidth<T>,
                   (Stored<T>* dst, const Vec<T>& src0, const Vec<T>& src1), (),
                   store_alternate(kCall, address, *src0.reg, *src1.reg, sizeof(T), nullptr))
#undef NPUEMU_C_PACKED
#undef NPUEMU_C_STORES
#undef NPUEMU_C_MASKED

// Both strides count blocks. The vendor's second form takes its pointer by value, so the update is lost.
#define NPUEMU_C_BLOCK_STORE(name, offset)                                                                        \
    NPUEMU_C_ACCESS(NPUEMU_OF(kReals | kBytes), name,                                                             \
                    (T* dst, const Vec<T>& src, uint16_t block_stride, [[maybe_unused]] uint16_t repeat_stride,   \
                     const vector_bool& mask),                                                                    \
                    in_ub(dst, offset), store_lanes(kCall, address, *src.reg, sizeof(T), mask, block_stride_of(block_stride)))
NPUEMU_C_BLOCK_STORE(asc_storealign, 32 * block_stride_of(repeat_stride))
NPUEMU_C_BLOCK_STORE(asc_storealign_postupdate, 0)
#undef NPUEMU_C_BLOCK_STORE

// A mask's offset counts bytes.
#define NPUEMU_C_WORDS NPUEMU_OF(of<uint8_t, uint16_t, uint32_t>)
#define NPUEMU_C_MASK_STORES(name, bytes)                                                                   \
    NPUEMU_C_ADDRESSED(NPUEMU_C_WORDS, name, dst, 1, (T* dst, const vector_bool& src), (),                  \
                       store_mask(kCall, address, src, bytes))                                              \
    NPUEMU_C_STEPPED(NPUEMU_C_WORDS, name##_postupdate, dst, 1, (T*& dst, const vector_bool& src), (),      \
                     store_mask(kCall, address, src, bytes))
NPUEMU_C_MASK_STORES(asc_storealign, 32)
NPUEMU_C_MASK_STORES(asc_storealign_pack, 16)
#undef NPUEMU_C_MASK_STORES

// ---- At any address ----

NPUEMU_C_CALL(NPUEMU_C_ANY, Vector, asc_store, (Stored<T>* dst, const Vec<T>& src, uint32_t count = kVectorBytes / sizeof(T)),
              require_range("count", count, 1, kVectorBytes / sizeof(T));
              if (count <= kVectorBytes / sizeof(T))
                  store_unaligned(kCall, in_ub(dst), *src.reg, &src, nullptr, count * kWidth<T>))
NPUEMU_C_ACCESS(NPUEMU_C_ANY, asc_storeunalign, (Stored<T>* dst, vector_align& kept, const Vec<T>& src, uint32_t count),
                in_ub(dst), store_unaligned(kCall, address, *src.reg, &src, &kept, count * kWidth<T>))
NPUEMU_C_ACCESS(NPUEMU_C_ANY, asc_storeunalign_postupdate,
                (Stored<T>*& dst, vector_align& kept, const Vec<T>& src, uint32_t count), in_ub(dst),
                dst += count; store_unaligned(kCall, address, *src.reg, &src, &kept, count * kWidth<T>))
NPUEMU_C_ACCESS(NPUEMU_C_ANY, asc_storeunalign_postupdate,
                (Stored<T>* dst, vector_align& kept, const Vec<T>& src, addr_reg& count), in_ub(dst, count.offset_),
                store_unaligned(kCall, address, *src.reg, &src, &kept, count.step_))
NPUEMU_C_ACCESS(NPUEMU_C_ANY, asc_storeunalign_postupdate, (Stored<T>* dst, vector_align& kept, const Vec<T>& src),
                in_ub(dst), store_squeezed(kCall, address, *src.reg, kept, true))
NPUEMU_C_ACCESS(NPUEMU_C_WORDS, asc_storeunalign_postupdate, (T*& dst, vector_align& kept, const vector_bool& src), in_ub(dst),
                dst = bytes_after(dst, kBlockBytes / sizeof(T)); store_mask_unaligned(kCall, address, src, kept, sizeof(T)))
NPUEMU_C_ACCESS(NPUEMU_C_ANY_STORED, asc_storeunalign_post, (T* dst, vector_align& kept, int32_t offset),
                in_ub(dst, offset * kWidth<T>), flush_at(kCall, address, kept))
NPUEMU_C_INLINE(NPUEMU_C_ANY_STORED, asc_storeunalign_post, (T*, vector_align& kept, addr_reg = {}), flush_unaligned(kCall, kept))
NPUEMU_C_INLINE(NPUEMU_C_ANY_STORED, asc_storeunalign_post_postupdate, (T*& dst, vector_align& kept, int32_t offset),
                dst += offset; flush_unaligned(kCall, kept))
#undef NPUEMU_C_WORDS
#undef NPUEMU_C_ANY_STORED
#undef NPUEMU_C_ANY

// ---- By index. The older form has the register first. ----

#define NPUEMU_C_SCATTER(...)                                                                                     \
    NPUEMU_C_ACCESS(NPUEMU_OF(kReals), asc_scatter, (__VA_ARGS__, const Vec<Index<T>>& index, const vector_bool& mask), \
                    in_ub(dst), scatter(kCall, address, *src.reg, &src, *index.reg, kIndexing<T>, mask))
NPUEMU_C_SCATTER(T* dst, const Vec<T>& src)
NPUEMU_C_SCATTER(Vec<T>& src, T* dst)
#undef NPUEMU_C_SCATTER
// clang-format on

}  // namespace calls
}  // namespace npuemu::c_api
