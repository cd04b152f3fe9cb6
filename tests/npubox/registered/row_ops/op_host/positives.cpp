#include "register/op_def_registry.h"

static ge::graphStatus Tile(gert::TilingContext* context) {
    *context->GetTilingData<int64_t>() = context->GetInputTensor(0)->GetShapeSize();
    return context->SetBlockDim(1);
}

namespace ops {

class Positives : public OpDef {
public:
    explicit Positives(const char* name) : OpDef(name) {
        this->Input("x").DataType({ge::DT_INT32}).Format({ge::FORMAT_ND});
        this->Output("y").DataType({ge::DT_INT32}).Format({ge::FORMAT_ND}).OutputShapeDependOnCompute();
        this->AICore().SetTiling(Tile).AddConfig("ascend910b");
    }
};

OP_ADD(Positives);

}  // namespace ops
