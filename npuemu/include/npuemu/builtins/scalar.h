// The built-ins on bits, and the conversions of one number.
//
// Provides: clz bcnt0 bcnt1 sff0 sff1 sflbits sbitset0 sbitset1 conv_f322s32r conv_f322s32f conv_f322s32c
//   conv_f322s32a conv_f322f16o
#pragma once

#include "npuemu/api/basic.h"

namespace npuemu::built_in {

inline int64_t clz(uint64_t value) { return AscendC::CountLeadingZero(value); }
inline int64_t bcnt0(uint64_t value) { return AscendC::GetBitCount<0>(value); }
inline int64_t bcnt1(uint64_t value) { return AscendC::GetBitCount<1>(value); }
inline int64_t sff0(uint64_t value) { return AscendC::GetSFFValue<0>(value); }
inline int64_t sff1(uint64_t value) { return AscendC::GetSFFValue<1>(value); }
inline int64_t sflbits(int64_t value) { return AscendC::CountBitsCntSameAsSignBit(value); }
inline uint64_t sbitset0(uint64_t value, int64_t bit) { return value & ~(1ULL << (bit & 63)); }
inline uint64_t sbitset1(uint64_t value, int64_t bit) { return value | 1ULL << (bit & 63); }

#define NPUEMU_CONVERT(name, To, MODE) \
    inline To name(float value) { return AscendC::Cast<float, To, AscendC::RoundMode::MODE>(value); }
NPUEMU_CONVERT(conv_f322s32r, int32_t, CAST_RINT)
NPUEMU_CONVERT(conv_f322s32f, int32_t, CAST_FLOOR)
NPUEMU_CONVERT(conv_f322s32c, int32_t, CAST_CEIL)
NPUEMU_CONVERT(conv_f322s32a, int32_t, CAST_ROUND)
#if __NPU_ARCH__ == 2201
NPUEMU_CONVERT(conv_f322f16o, half, CAST_ODD)
#endif
#undef NPUEMU_CONVERT

}  // namespace npuemu::built_in
