// y = sigmoid(x * transpose(w)), for A2 and A3. x is [m, k] and w is [n, k].
#include <algorithm>

#include "linear_sigmoid_tiling.h"
#include "register/op_def_registry.h"
#include "tiling/platform/platform_ascendc.h"

namespace optiling {

constexpr int64_t CUBE_CORES = 20;  // The fewest that an A2 or an A3 has.
constexpr int64_t TILE_ROWS = 32, LONGEST_SIDE = 128;

static bool IsSide(int64_t length) { return length > 0 && length % 16 == 0 && length <= LONGEST_SIDE; }

static ge::graphStatus Tile(gert::TilingContext* context) {
    const gert::Shape& x = context->GetInputShape(0)->GetStorageShape();
    const gert::Shape& w = context->GetInputShape(1)->GetStorageShape();
    if (x.GetDimNum() != 2 || w.GetDimNum() != 2 || x.GetDim(1) != w.GetDim(1)) return ge::GRAPH_FAILED;
    const int64_t m = x.GetDim(0), k = x.GetDim(1), n = w.GetDim(0);
    if (m == 0 || m % TILE_ROWS != 0 || !IsSide(k) || !IsSide(n)) return ge::GRAPH_FAILED;

    LinearSigmoidTiling plan;
    plan.set_tiles(m / TILE_ROWS);
    plan.set_k(k);
    plan.set_n(n);
    plan.SaveToBuffer(context->GetRawTilingData()->GetData(), context->GetRawTilingData()->GetCapacity());
    context->GetRawTilingData()->SetDataSize(plan.GetDataSize());
    context->SetBlockDim(std::min(CUBE_CORES, m / TILE_ROWS));
    // The products go from the cube to the vector cores through the workspace.
    const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    context->GetWorkspaceSizes(1)[0] = platform.GetLibApiWorkSpaceSize() + m * n * sizeof(float);
    return ge::GRAPH_SUCCESS;
}

}  // namespace optiling

namespace ops {

static ge::graphStatus InferShape(gert::InferShapeContext* context) {
    *context->GetOutputShape(0) = {context->GetInputShape(0)->GetDim(0), context->GetInputShape(1)->GetDim(0)};
    return ge::GRAPH_SUCCESS;
}

class LinearSigmoid : public OpDef {
public:
    explicit LinearSigmoid(const char* name) : OpDef(name) {
        this->Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT16}).Format({ge::FORMAT_ND});
        this->Input("w").ParamType(REQUIRED).DataType({ge::DT_FLOAT16}).Format({ge::FORMAT_ND});
        this->Output("y").ParamType(REQUIRED).DataType({ge::DT_FLOAT16}).Format({ge::FORMAT_ND});
        this->SetInferShape(InferShape);
        this->AICore().SetTiling(optiling::Tile);
        this->AICore().AddConfig("ascend910b");
        this->AICore().AddConfig("ascend910_93");
    }
};

OP_ADD(LinearSigmoid);

}  // namespace ops
