// The platform queries of the vendor's operator libraries.
#pragma once

#include "exe_graph/runtime/tiling_context.h"
#include "tiling/platform/platform_ascendc.h"

namespace Ops::Base {

uint32_t GetAivCoreNum(const gert::ExtendedKernelContext* context);
uint32_t GetAicCoreNum(const gert::ExtendedKernelContext* context);
uint32_t GetUbSize(const gert::ExtendedKernelContext* context);
uint32_t GetUbBlockSize(const gert::ExtendedKernelContext* context);
uint32_t GetVRegSize(const gert::ExtendedKernelContext* context);

}  // namespace Ops::Base
