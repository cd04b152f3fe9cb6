// What the vendor's compiler knows without any #include. The driver puts this before every .asc file.
//
// __global__, __mix__, __cube__, __vector__, __simt_vf__, __launch_bounds__, __maxnreg__ and <<<>>> are not macros:
// npuemu/dialect.py rewrites them.
// Every standard header that the API headers need is included here, since those are precompiled with this file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <initializer_list>
#include <limits>
#include <type_traits>
#include <utility>

#include "npuemu/api/data_format.h"
#include "npuemu/arguments.h"
#include "npuemu/capacities.h"
#include "npuemu/machine.h"
#include "npuemu/numbers.h"
#include "npuemu/registers.h"
#include "npuemu/simt/machine.h"
#include "npuemu/twins.h"
#if __NPU_ARCH__ == 3510
#include "npuemu/simt/short_vectors.h"
#endif

#define __CCE__ 1
#if __NPU_ARCH__ == 3510
#define __CCE_AICORE__ 310
#define __DAV_C310__ 1
#else
#define __CCE_AICORE__ 220
#endif

#define __aicore__
#define __host__
#define __simd_vf__
#define __simd_callee__
#define __simt_callee__
#define __callee__
#define __host_aicore__
#define __no_simd_vf_fusion__
#define __inout_pipe__(...)
#define __in_pipe__(...)
#define __out_pipe__(...)
#define __forceinline__ inline
#define __BLOCK_LOCAL__ [[block_local]]
#define __schedmode__(mode)
#define __inline__ inline

// The machine tells memories apart by address. npuemu/storage.py places variables by these marks, then removes them.
#define __gm__
#define __ubuf__ __npuemu_in_UB__
#define __cbuf__ __npuemu_in_L1__
#define __ca__ __npuemu_in_L0A__
#define __cb__ __npuemu_in_L0B__
#define __cc__ __npuemu_in_L0C__
#define __biasbuf__ __npuemu_in_Bias__
#define __fbuf__ __npuemu_in_Fixpipe__
#define __ssbuf__
#define __local_mem__

// A3 keeps the last bytes of two memories for itself.
constexpr uint64_t ASC_UB_SIZE = NPUEMU_UB_BYTES - (__NPU_ARCH__ == 2201 ? 256 : 0);
constexpr uint64_t ASC_L1_SIZE = NPUEMU_L1_BYTES - (__NPU_ARCH__ == 2201 ? 256 : 0);
constexpr uint64_t ASC_L0A_SIZE = NPUEMU_L0A_BYTES, ASC_L0B_SIZE = NPUEMU_L0B_BYTES, ASC_L0C_SIZE = NPUEMU_L0C_BYTES;
constexpr uint64_t ASC_BT_SIZE = NPUEMU_BIAS_BYTES;

enum pipe_t { PIPE_S, PIPE_V, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_FIX, PIPE_ALL };
enum event_t { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 };

namespace npuemu {

constexpr Pipe pipe_of(pipe_t pipe) { return static_cast<Pipe>(pipe); }

}  // namespace npuemu
