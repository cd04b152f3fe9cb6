// Scalar arithmetic, and scalar updates of global memory.
#pragma once

#include "npuemu/c_api/table.h"

namespace npuemu::c_api::calls {

inline int64_t asc_clz(uint64_t value) { return AscendC::CountLeadingZero(value); }
inline int64_t asc_ffs(uint64_t value) { return AscendC::GetSFFValue<1>(value); }
inline int64_t asc_ffz(uint64_t value) { return AscendC::GetSFFValue<0>(value); }
inline int64_t asc_popc(uint64_t value) { return AscendC::GetBitCount<1>(value); }
inline int64_t asc_zero_bits_cnt(uint64_t value) { return AscendC::GetBitCount<0>(value); }
inline int64_t asc_sflbits(int64_t value) { return AscendC::CountBitsCntSameAsSignBit(value); }
inline uint64_t asc_set_nthbit(uint64_t bits, int64_t idx) { return bits | 1ULL << (idx & 63); }
inline uint64_t asc_clear_nthbit(uint64_t bits, int64_t idx) { return bits & ~(1ULL << (idx & 63)); }

#if __NPU_ARCH__ == 3510
#define NPUEMU_C_ROUNDED(name, rounding) \
    inline int32_t name(float value) { return simt::converted<int32_t>(value, Rounding::rounding); }
NPUEMU_C_ROUNDED(asc_float2int32_rn, Even)
NPUEMU_C_ROUNDED(asc_float2int32_rna, Away)
NPUEMU_C_ROUNDED(asc_float2int32_rd, Down)
NPUEMU_C_ROUNDED(asc_float2int32_ru, Up)
#undef NPUEMU_C_ROUNDED

NPUEMU_C_CALL(NPUEMU_OF(kIntegers | k64), Any, asc_store_dev, (T * addr, Like<T> value),
              write_shared(addr, bits_of(value), sizeof(T)))

// SIMT has calls of these names too. One machine operation serves both, and sees whether a thread is running.
#define NPUEMU_C_UPDATE(name, update, types)                             \
    template <typename T, When<is_in<T, types>> = true>                  \
    NPUEMU_IN_PLACE T name(T* address, Like<T> val) {                    \
        return simt::updated(#name, simt::Update::update, address, val); \
    }
NPUEMU_C_UPDATE(asc_atomic_add, Add, k32 | k64 | of<float>)
NPUEMU_C_UPDATE(asc_atomic_sub, Subtract, k32 | k64 | of<float>)
NPUEMU_C_UPDATE(asc_atomic_exch, Exchange, k32 | k64 | of<float>)
NPUEMU_C_UPDATE(asc_atomic_max, Max, k32 | k64 | of<float>)
NPUEMU_C_UPDATE(asc_atomic_min, Min, k32 | k64 | of<float>)
NPUEMU_C_UPDATE(asc_atomic_and, And, k32 | k64)
NPUEMU_C_UPDATE(asc_atomic_or, Or, k32 | k64)
NPUEMU_C_UPDATE(asc_atomic_xor, Xor, k32 | k64)
NPUEMU_C_UPDATE(asc_atomic_inc, Increment, of<uint32_t> | of<uint64_t>)
NPUEMU_C_UPDATE(asc_atomic_dec, Decrement, of<uint32_t> | of<uint64_t>)
#undef NPUEMU_C_UPDATE

template <typename T, When<is_in<T, k32 | k64 | of<float>>> = true>
NPUEMU_IN_PLACE T asc_atomic_cas(T* address, Like<T> compare, Like<T> val) {
    return simt::updated("asc_atomic_cas", simt::Update::Swap, address, val, compare);
}
#endif

}  // namespace npuemu::c_api::calls
