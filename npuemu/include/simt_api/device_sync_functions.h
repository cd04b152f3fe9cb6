// The barrier and the fences.
#pragma once

#include "simt_api/device_types.h"

NPUEMU_UNMERGED inline void asc_syncthreads() { npuemu::simt::barrier("asc_syncthreads"); }
inline void asc_threadfence() { npuemu::simt::fence("asc_threadfence", true); }
inline void asc_threadfence_block() { npuemu::simt::fence("asc_threadfence_block", false); }
