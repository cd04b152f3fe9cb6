#pragma once
#define __CUDA_BF16_H__

#include "cuda_fp16.h"

#define ORACLE_ONE __nv_bfloat16
#define ORACLE_ONE_RAW __nv_bfloat16_raw
#define ORACLE_TWO __nv_bfloat162
#define ORACLE_TWO_RAW __nv_bfloat162_raw
#define ORACLE_NAMED(before, after) before##bfloat16##after
#define CUDA_ORACLE_FRACTION 7
#define CUDA_ORACLE_DTYPE kBfloat16
#ifndef __CUDA_NO_BFLOAT16_OPERATORS__
#define ORACLE_ONE_COMPUTES 1
#endif
#ifndef __CUDA_NO_BFLOAT162_OPERATORS__
#define ORACLE_TWO_COMPUTES 1
#endif
#include "oracle/narrow.h"

inline __nv_bfloat162 __bfloat162bfloat162(__nv_bfloat16 a) { return {a, a}; }
using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;

#define CUDART_ZERO_BF16 __ushort_as_bfloat16(0)
#define CUDART_ONE_BF16 __ushort_as_bfloat16(0x3f80)
#define CUDART_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7f7f)
#define CUDART_INF_BF16 __ushort_as_bfloat16(0x7f80)
#define CUDART_NAN_BF16 __ushort_as_bfloat16(0x7fff)
