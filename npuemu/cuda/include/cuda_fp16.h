#pragma once
#define __CUDA_FP16_H__

#include "oracle/narrowing.h"

#define ORACLE_ONE __half
#define ORACLE_ONE_RAW __half_raw
#define ORACLE_TWO __half2
#define ORACLE_TWO_RAW __half2_raw
#define ORACLE_NAMED(before, after) before##half##after
#define CUDA_ORACLE_FRACTION 10
#define CUDA_ORACLE_DTYPE kFloat16
#ifndef __CUDA_NO_HALF_OPERATORS__
#define ORACLE_ONE_COMPUTES 1
#endif
#ifndef __CUDA_NO_HALF2_OPERATORS__
#define ORACLE_TWO_COMPUTES 1
#endif
#include "oracle/narrow.h"

inline __half2 __half2half2(__half a) { return {a, a}; }
using half = __half;
using half2 = __half2;
using __nv_half = __half;
using __nv_half2 = __half2;

#define CUDART_ZERO_FP16 __ushort_as_half(0)
#define CUDART_ONE_FP16 __ushort_as_half(0x3c00)
#define CUDART_MAX_NORMAL_FP16 __ushort_as_half(0x7bff)
#define CUDART_INF_FP16 __ushort_as_half(0x7c00)
#define CUDART_NAN_FP16 __ushort_as_half(0x7fff)
