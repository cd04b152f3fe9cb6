#pragma once

#include "ascendc/host_api/tiling/template_argument.h"

struct SumTiling {
    uint32_t count;
};

struct ScaledSumTiling {
    uint32_t count, factor;
};

// clang-format off
ASCENDC_TPL_ARGS_DECL(SumList,
    ASCENDC_TPL_DATATYPE_DECL(T, C_DT_FLOAT, C_DT_INT32, ASCENDC_TPL_INPUT(0)),
    ASCENDC_TPL_UINT_DECL(WIDTH, ASCENDC_TPL_4_BW, ASCENDC_TPL_UI_MIX, 1, 1, 3, 16, 8),
    ASCENDC_TPL_BOOL_DECL(SCALED, 0, 1),
);
ASCENDC_TPL_SEL(
    ASCENDC_TPL_ARGS_SEL(
        ASCENDC_TPL_DATATYPE_SEL(T, C_DT_FLOAT, C_DT_INT32),
        ASCENDC_TPL_UINT_SEL(WIDTH, ASCENDC_TPL_UI_LIST, 8),
        ASCENDC_TPL_BOOL_SEL(SCALED, 0, 1),
        ASCENDC_TPL_KERNEL_TYPE_SEL(ASCENDC_TPL_AIV_ONLY),
    ),
);
// clang-format on
