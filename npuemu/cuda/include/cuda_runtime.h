// What every CUDA source sees without asking. The keywords stay as they are, for lowering.py to find.
#pragma once

#include <limits.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <new>
#include <type_traits>
#include <typeinfo>
#include <utility>

#define __host__ __host__
#define __device__ __device__
#define __global__ __global__
#define __shared__ __shared__
#define __constant__ __constant__
#define __managed__ __managed__
#define __forceinline__ __forceinline__
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__(bytes) __align__(bytes)
#define __builtin_assume(fact) ((void)0)
#define CUDARTAPI
#define CUDART_CB
#define __CUDA_RUNTIME_H__
#define __CUDA_RUNTIME_API_H__
#define __DRIVER_TYPES_H__
#define CUDA_ORACLE_INLINE inline __attribute__((always_inline))

#include "oracle/atomics.h"
#include "oracle/device.h"
#include "oracle/host_calls.h"
#include "oracle/integers.h"
#include "oracle/kernel.h"
#include "oracle/maths.h"
#include "oracle/threads.h"
#include "oracle/vectors.h"
