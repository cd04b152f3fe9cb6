#include <algorithm>

#include "../op_kernel/row_rms_tiling.h"
#include "register/op_def_registry.h"

namespace optiling {
constexpr int64_t kMaxCols = 4096;
constexpr int64_t kMaxBlocks = 8;

static ge::graphStatus TilingFunc(gert::TilingContext* context) {
    const gert::Shape& shape = context->GetInputShape(0)->GetStorageShape();
    const int64_t total = shape.GetShapeSize();
    if (shape.GetDimNum() == 0 || total <= 0 || total > INT32_MAX) {
        return ge::GRAPH_FAILED;
    }
    const int64_t cols = shape.GetDim(shape.GetDimNum() - 1);
    if (cols > kMaxCols || context->GetInputShape(1)->GetStorageShape().GetShapeSize() != cols) {
        return ge::GRAPH_FAILED;
    }
    const int64_t rows = total / cols;
    const int64_t blocks = std::min(rows, kMaxBlocks);
    RowRmsTiling* tiling = context->GetTilingData<RowRmsTiling>();
    tiling->rows = rows;
    tiling->cols = cols;
    tiling->padded = (cols + 15) / 16 * 16;
    tiling->rowsPerBlock = (rows + blocks - 1) / blocks;
    tiling->inverseCols = 1.0f / cols;
    tiling->epsilon = *context->GetAttrs()->GetAttrPointer<float>(0);
    context->SetBlockDim(blocks);
    context->GetWorkspaceSizes(1)[0] = 0;
    return ge::GRAPH_SUCCESS;
}
}  // namespace optiling

namespace ge {
static graphStatus InferShape(gert::InferShapeContext* context) {
    *context->GetOutputShape(0) = *context->GetInputShape(0);
    return GRAPH_SUCCESS;
}

static graphStatus InferDataType(gert::InferDataTypeContext* context) {
    context->SetOutputDataType(0, context->GetInputDataType(0));
    return GRAPH_SUCCESS;
}
}  // namespace ge

namespace ops {
class RowRms : public OpDef {
public:
    explicit RowRms(const char* name) : OpDef(name) {
        this->Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT16}).Format({ge::FORMAT_ND});
        this->Input("gamma").ParamType(REQUIRED).DataType({ge::DT_FLOAT16}).Format({ge::FORMAT_ND});
        this->Output("y").ParamType(REQUIRED).DataType({ge::DT_FLOAT16}).Format({ge::FORMAT_ND});
        this->Attr("epsilon").AttrType(OPTIONAL).Float(1e-6f);
        this->SetInferShape(ge::InferShape).SetInferDataType(ge::InferDataType);
        this->AICore().SetTiling(optiling::TilingFunc).AddConfig("ascend950");
    }
};

OP_ADD(RowRms);
}  // namespace ops
