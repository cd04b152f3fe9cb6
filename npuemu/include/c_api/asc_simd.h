// The C API: `asc_*` calls on plain pointers and registers.
#pragma once

// The calls rest on the basic API, which is precompiled as a whole.
#include "kernel_operator.h"
#include "npuemu/c_api/cube_loads.h"
#include "npuemu/c_api/cube_results.h"
#include "npuemu/c_api/scalar.h"
#include "npuemu/c_api/sync.h"
#include "npuemu/c_api/system.h"
#include "npuemu/c_api/vector_copies.h"
#include "npuemu/c_api/vector_layout.h"
#if __NPU_ARCH__ == 3510
#include "npuemu/c_api/register_casts.h"
#include "npuemu/c_api/register_loads.h"
#include "npuemu/c_api/register_math.h"
#include "npuemu/c_api/register_stores.h"
#else
#include "npuemu/c_api/vector_casts.h"
#include "npuemu/c_api/vector_math.h"
#endif

using namespace npuemu::c_api::calls;
