#include "../op_kernel/sum_keys.h"
#include "register/op_def_registry.h"

static ge::graphStatus Tile(gert::TilingContext* context) {
    const uint32_t count = context->GetIrInputInstanceInfo(0)->GetInstanceNum(),
                   factor = *context->GetAttrs()->GetInt(0);
    if (factor == 1) {
        *context->GetTilingData<SumTiling>() = {count};
    } else {
        *context->GetTilingData<ScaledSumTiling>() = {count, factor};
    }
    const int64_t width = context->GetDynamicInputShape(0, count - 1)->GetStorageShape().GetDim(0);
    ASCENDC_TPL_SEL_PARAM(context, context->GetDynamicInputDesc(0, 0)->GetDataType(), width, factor != 1);
    context->SetNeedAtomic(true);
    return context->SetBlockDim(1);
}

namespace ops {

class SumList : public OpDef {
public:
    explicit SumList(const char* name) : OpDef(name) {
        Input("rows").ParamType(DYNAMIC).DataType({ge::DT_FLOAT, ge::DT_INT32}).FormatList({ge::FORMAT_ND});
        Input("calls").DataTypeList({ge::DT_INT32}).FormatList({ge::FORMAT_ND});
        Output("total").Follow("rows").InitValue(
            {ScalarVar(ScalarType::FLOAT32, 0.5), ScalarVar(ScalarType::INT32, 7)});
        Output("calls").Follow("calls");
        Attr("factor").AttrType(OPTIONAL).Int(1);
        OpAICoreConfig config;
        AICore().SetTiling(Tile).AddConfig("ascend910_93", config);
        AICore().AddConfig("ascend950", config.ExtendCfgInfo("opFile.value", "sum_list_apt"));
    }
};

OP_ADD(SumList);

}  // namespace ops
