// Hands all that its contexts show to the kernel, which writes it out. `deed` picks a fault.
#include "log/log.h"
#include "register/op_def_registry.h"
#include "register/tilingdata_base.h"

namespace optiling {

BEGIN_TILING_DATA_DEF(Extents)
TILING_DATA_FIELD_DEF(uint8_t, rank);
TILING_DATA_FIELD_DEF_ARR(int32_t, 3, each);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(ExtentsOp, Extents)

BEGIN_TILING_DATA_DEF(ProbeTiling)
TILING_DATA_FIELD_DEF(uint16_t, cores);
TILING_DATA_FIELD_DEF_STRUCT(Extents, extents);
TILING_DATA_FIELD_DEF(bool, flag);
TILING_DATA_FIELD_DEF(int64_t, count);
TILING_DATA_FIELD_DEF(float, ratio);
TILING_DATA_FIELD_DEF(int32_t, lastAxis);
TILING_DATA_FIELD_DEF(int32_t, limit);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(Probe, ProbeTiling)

BEGIN_TILING_DATA_DEF(ShortTiling)
TILING_DATA_FIELD_DEF(int32_t, only);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(Probe_2, ShortTiling)

struct Chip {
    uint32_t cores;
};

static ge::graphStatus Parse(gert::TilingParseContext* context) {
    context->GetCompiledInfo<Chip>()->cores =
        platform_ascendc::PlatformAscendC(context->GetPlatformInfo()).GetCoreNumAiv();
    return ge::GRAPH_SUCCESS;
}

static ge::graphStatus Tile(gert::TilingContext* context) {
    const gert::RuntimeAttrs* attrs = context->GetAttrs();
    const std::string deed = attrs->GetStr(0);
    OP_CHECK_IF(deed == "refuse", OP_LOGE(context, "%d is too few", 3), return ge::GRAPH_FAILED);
    gert::TilingData* raw = context->GetRawTilingData();
    const size_t reserved = platform_ascendc::PlatformAscendC(context->GetPlatformInfo()).GetLibApiWorkSpaceSize();
    context->GetWorkspaceSizes(1)[0] =
        (deed == "no system part" ? 0 : reserved) + (deed == "short workspace" ? 32 : 64);
    context->SetBlockDim(deed == "no blocks" ? 0 : 1);
    if (deed == "second key") {
        ShortTiling tiling;
        tiling.set_only(77);
        tiling.SaveToBuffer(raw->GetData(), raw->GetCapacity());
        raw->SetDataSize(tiling.GetDataSize());
        return context->SetTilingKey(2);
    }
    context->SetTilingKey(deed == "stray key" ? 9 : 1);

    const gert::Shape& shape = context->GetInputShape(0)->GetStorageShape();
    ProbeTiling tiling;
    tiling.set_cores(context->GetCompileInfo<Chip>()->cores);
    tiling.extents.set_rank(shape.GetDimNum());
    for (size_t at = 0; at < shape.GetDimNum(); ++at) tiling.extents.get_each()[at] = shape[at];
    tiling.set_count(*attrs->GetAttrPointer<int64_t>(1));
    tiling.set_ratio(*attrs->GetFloat(2));
    tiling.set_flag(*attrs->GetBool(3));
    tiling.set_lastAxis(attrs->GetListInt(4)->GetData()[attrs->GetListInt(4)->GetSize() - 1]);
    const gert::Tensor* limit = context->GetOptionalInputTensor(2);
    tiling.set_limit(limit ? limit->GetData<int64_t>()[0] : -1);
    if (deed == "peek") tiling.set_limit(*context->GetInputTensor(0)->GetData<int16_t>());
    tiling.SaveToBuffer(raw->GetData(), raw->GetCapacity());
    if (deed != "no size") raw->SetDataSize(tiling.GetDataSize());
    return ge::GRAPH_SUCCESS;
}

IMPL_OP_OPTILING(Probe).Tiling(Tile).TilingParse<Chip>(Parse);

}  // namespace optiling

namespace ops {

static ge::graphStatus InferShape(gert::InferShapeContext* context) {
    const std::string deed = context->GetAttrs()->GetStr(0);
    *context->GetOutputShape(0) = deed == "other shape" ? gert::Shape{2, 8} : gert::Shape{deed == "empty" ? 0 : 12};
    return ge::GRAPH_SUCCESS;
}

static ge::graphStatus InferDataType(gert::InferDataTypeContext* context) {
    return context->SetOutputDataType(0, ge::DT_DOUBLE);
}

class Probe : public OpDef {
public:
    explicit Probe(const char* name) : OpDef(name) {
        this->Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT16, ge::DT_INT32}).FormatList({ge::FORMAT_ND});
        this->Input("bias").ParamType(OPTIONAL).DataType({ge::DT_FLOAT16, ge::DT_INT32}).FormatList({ge::FORMAT_ND});
        this->Input("limit")
            .ParamType(OPTIONAL)
            .DataTypeList({ge::DT_INT64})
            .FormatList({ge::FORMAT_ND})
            .ValueDepend(OPTIONAL);
        this->Output("seen").ParamType(REQUIRED).DataTypeList({ge::DT_DOUBLE}).FormatList({ge::FORMAT_ND});
        this->Attr("deed").String();
        this->Attr("count").AttrType(OPTIONAL).Int(sizeof(int32_t));
        this->Attr("ratio").AttrType(OPTIONAL).Float(0.5f);
        this->Attr("flag").AttrType(OPTIONAL).Bool(true);
        this->Attr("axes").AttrType(OPTIONAL).ListInt({0, -1});
        this->SetInferShape(InferShape).SetInferDataType(InferDataType);
        this->AICore().AddConfig("ascend950");
    }
};

OP_ADD(Probe);

}  // namespace ops
