#include <algorithm>

#include "register/op_def_registry.h"
#include "row_softmax_tiling.h"

namespace optiling {

constexpr int64_t TILE_ROWS = 4, LONGEST_ROW = 2048;

static ge::graphStatus Tile(gert::TilingContext* context) {
    const gert::Shape& shape = context->GetInputShape(0)->GetStorageShape();
    if (shape.GetDimNum() != 2 || shape.GetShapeSize() == 0 || shape.GetDim(1) > LONGEST_ROW) return ge::GRAPH_FAILED;
    const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    RowSoftmaxTiling plan;
    plan.set_rows(shape.GetDim(0));
    plan.set_columns(shape.GetDim(1));
    plan.set_pitch((shape.GetDim(1) + 7) / 8 * 8);
    plan.set_rowsPerTile(TILE_ROWS);
    const ge::Shape tile({TILE_ROWS, plan.get_pitch()});
    plan.set_scratchBytes(AscendC::GetSoftMaxMinTmpSize(tile, sizeof(float), false));
    AscendC::SoftMaxTilingFunc(tile, sizeof(float), plan.get_scratchBytes(), plan.softmax);
    plan.SaveToBuffer(context->GetRawTilingData()->GetData(), context->GetRawTilingData()->GetCapacity());
    context->GetRawTilingData()->SetDataSize(plan.GetDataSize());
    context->SetBlockDim(std::min<int64_t>(platform.GetCoreNumAiv(), (shape.GetDim(0) + TILE_ROWS - 1) / TILE_ROWS));
    context->GetWorkspaceSizes(1)[0] = 0;
    return ge::GRAPH_SUCCESS;
}

}  // namespace optiling

namespace ops {

static ge::graphStatus InferShape(gert::InferShapeContext* context) {
    *context->GetOutputShape(0) = *context->GetInputShape(0);
    return ge::GRAPH_SUCCESS;
}

class RowSoftmax : public OpDef {
public:
    explicit RowSoftmax(const char* name) : OpDef(name) {
        this->Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        this->Output("y").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        this->SetInferShape(InferShape);
        this->AICore().SetTiling(optiling::Tile).AddConfig("ascend950");
    }
};

OP_ADD(RowSoftmax);

}  // namespace ops
