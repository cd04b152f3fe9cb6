// Votes, shuffles and reductions among the active lanes of a warp.
#pragma once

#include "npuemu/simt/typed.h"

inline int32_t asc_all(int32_t predicate) { return npuemu::simt::ballot("asc_all", !predicate) == 0; }
inline int32_t asc_any(int32_t predicate) { return npuemu::simt::ballot("asc_any", predicate) != 0; }
inline uint32_t asc_ballot(int32_t predicate) { return npuemu::simt::ballot("asc_ballot", predicate); }
inline uint32_t asc_activemask() { return npuemu::simt::ballot("asc_activemask", true); }

NPUEMU_SHUFFLES(int32_t)
NPUEMU_SHUFFLES(uint32_t)
NPUEMU_SHUFFLES(int64_t)
NPUEMU_SHUFFLES(uint64_t)
NPUEMU_SHUFFLES(float)

NPUEMU_REDUCTIONS(int32_t)
NPUEMU_REDUCTIONS(uint32_t)
NPUEMU_REDUCTIONS(float)
