#include <algorithm>

#include "../op_kernel/gated_rows_tiling.h"
#include "register/op_def_registry.h"
#include "tiling/platform/platform_ascendc.h"

namespace optiling {

constexpr uint32_t MOST_CORES = 4, TILE_ROWS = 4, LONGEST_ROW = 4096;

static ge::graphStatus Tile(gert::TilingContext* context) {
    const gert::Shape& shape = context->GetInputShape(0)->GetStorageShape();
    const int64_t gates = context->GetInputShape(1)->GetStorageShape().GetShapeSize();
    if (shape.GetDimNum() != 2 || shape.GetShapeSize() == 0 || shape.GetDim(1) != gates) return ge::GRAPH_FAILED;
    if (shape.GetDim(1) > LONGEST_ROW) return ge::GRAPH_FAILED;
    const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    const uint32_t cores = std::min(MOST_CORES, platform.GetCoreNumAiv());
    GatedRowsTiling* plan = context->GetTilingData<GatedRowsTiling>();
    plan->rows = shape.GetDim(0);
    plan->columns = shape.GetDim(1);
    plan->pitch = (plan->columns + 7) / 8 * 8;
    plan->rowsPerCore = (plan->rows + cores - 1) / cores;
    plan->rowsPerTile = std::min(TILE_ROWS, plan->rowsPerCore);
    context->SetBlockDim((plan->rows + plan->rowsPerCore - 1) / plan->rowsPerCore);
    context->SetTilingKey(1);
    context->GetWorkspaceSizes(1)[0] = 0;
    return ge::GRAPH_SUCCESS;
}

}  // namespace optiling

namespace ops {

static ge::graphStatus InferShape(gert::InferShapeContext* context) {
    *context->GetOutputShape(0) = *context->GetInputShape(0);
    return ge::GRAPH_SUCCESS;
}

class GatedRows : public OpDef {
public:
    explicit GatedRows(const char* name) : OpDef(name) {
        this->Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        this->Input("gate").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        this->Output("y").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        this->SetInferShape(InferShape);
        this->AICore().SetTiling(optiling::Tile).AddConfig("ascend950");
    }
};

OP_ADD(GatedRows);

}  // namespace ops
