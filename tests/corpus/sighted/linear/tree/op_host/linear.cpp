#include "linear_tiling.h"
#include "register/op_def_registry.h"

namespace optiling {

static ge::graphStatus Tile(gert::TilingContext* context) {
    using namespace matmul_tiling;
    const gert::Shape &x = context->GetInputShape(0)->GetStorageShape(),
                      &w = context->GetInputShape(1)->GetStorageShape();
    if (x.GetDimNum() != 2 || w.GetDimNum() != 2 || x.GetDim(1) != w.GetDim(0)) return ge::GRAPH_FAILED;
    const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    MultiCoreMatmulTiling planner(platform);
    planner.SetDim(4);
    planner.SetAType(TPosition::GM, CubeFormat::ND, matmul_tiling::DataType::DT_FLOAT16);
    planner.SetBType(TPosition::GM, CubeFormat::ND, matmul_tiling::DataType::DT_FLOAT16);
    planner.SetCType(TPosition::GM, CubeFormat::ND, matmul_tiling::DataType::DT_FLOAT16);
    planner.SetShape(x.GetDim(0), w.GetDim(1), x.GetDim(1));
    planner.SetOrgShape(x.GetDim(0), w.GetDim(1), x.GetDim(1));
    LinearTiling plan;
    if (planner.GetTiling(plan.cube) != 0) return ge::GRAPH_FAILED;
    plan.SaveToBuffer(context->GetRawTilingData()->GetData(), context->GetRawTilingData()->GetCapacity());
    context->GetRawTilingData()->SetDataSize(plan.GetDataSize());
    context->SetBlockDim((plan.cube.get_usedCoreNum() + 1) / 2);
    context->GetWorkspaceSizes(1)[0] = platform.GetLibApiWorkSpaceSize();
    return ge::GRAPH_SUCCESS;
}

}  // namespace optiling

namespace ops {

static ge::graphStatus InferShape(gert::InferShapeContext* context) {
    *context->GetOutputShape(0) = {context->GetInputShape(0)->GetDim(0), context->GetInputShape(1)->GetDim(1)};
    return ge::GRAPH_SUCCESS;
}

class Linear : public OpDef {
public:
    explicit Linear(const char* name) : OpDef(name) {
        this->Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT16}).Format({ge::FORMAT_ND});
        this->Input("w").ParamType(REQUIRED).DataType({ge::DT_FLOAT16}).Format({ge::FORMAT_ND});
        this->Output("y").ParamType(REQUIRED).DataType({ge::DT_FLOAT16}).Format({ge::FORMAT_ND});
        this->SetInferShape(InferShape);
        this->AICore().SetTiling(optiling::Tile).AddConfig("ascend950").AddConfig("ascend910_93");
    }
};

OP_ADD(Linear);

}  // namespace ops
