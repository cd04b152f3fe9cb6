// Registers an operator's host functions apart from its definition.
#pragma once

#include "exe_graph/runtime/infer_shape_context.h"
#include "exe_graph/runtime/tiling_context.h"

namespace npuemu::op {
struct Registration;
}

namespace gert {

enum TilingPlacement { TILING_ON_HOST, TILING_ON_AICPU };

class OpImplRegisterV2 {
public:
    using InferShapeKernelFunc = ge::graphStatus (*)(InferShapeContext*);
    using InferShapeRangeKernelFunc = ge::graphStatus (*)(InferShapeRangeContext*);
    using InferDataTypeKernelFunc = ge::graphStatus (*)(InferDataTypeContext*);
    using TilingKernelFunc = ge::graphStatus (*)(TilingContext*);
    using TilingParseFunc = ge::graphStatus (*)(TilingParseContext*);
    using GenSimplifiedKeyKernelFunc = ge::graphStatus (*)(TilingContext*, char*);

    explicit OpImplRegisterV2(const char* op_type);
    OpImplRegisterV2& InferShape(InferShapeKernelFunc function);
    OpImplRegisterV2& InferDataType(InferDataTypeKernelFunc function);
    OpImplRegisterV2& Tiling(TilingKernelFunc function, size_t max_tiling_data_size = 2048);
    OpImplRegisterV2& InputsDataDependency(std::initializer_list<int32_t> inputs);
    OpImplRegisterV2& TilingInputsDataDependency(std::initializer_list<int32_t> inputs,
                                                 std::initializer_list<TilingPlacement> placements = {});
    OpImplRegisterV2& OutputShapeDependOnCompute(std::initializer_list<int32_t> outputs);

    template <typename CompileInfo>
    OpImplRegisterV2& TilingParse(TilingParseFunc function) {
        return parse_with(function, []() -> void* { return new CompileInfo(); });
    }

    // These serve the graph compiler, and change nothing in a single call.
    OpImplRegisterV2& InferShapeRange(InferShapeRangeKernelFunc) { return *this; }
    OpImplRegisterV2& GenSimplifiedKey(GenSimplifiedKeyKernelFunc) { return *this; }

private:
    OpImplRegisterV2& parse_with(TilingParseFunc function, void* (*create)());

    npuemu::op::Registration* registration_;
};

}  // namespace gert

#define NPUEMU_JOIN_NOW(a, b) a##b
#define NPUEMU_JOIN(a, b) NPUEMU_JOIN_NOW(a, b)
#define NPUEMU_IMPLEMENT(name) \
    static ::gert::OpImplRegisterV2 NPUEMU_JOIN(npuemu_implementation_, __COUNTER__) = ::gert::OpImplRegisterV2(name)

#define IMPL_OP(op_type) NPUEMU_IMPLEMENT(#op_type)
#define IMPL_OP_OPTILING(op_type) NPUEMU_IMPLEMENT(#op_type)
#define IMPL_OP_INFERSHAPE(op_type) NPUEMU_IMPLEMENT(#op_type)
#define DEVICE_IMPL_OP_OPTILING(op_type) NPUEMU_IMPLEMENT(#op_type)
