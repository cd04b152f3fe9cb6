// torch_npu's stream, and the commands that are queued on it.
#include "npuemu/torch/npu.h"

aclrtStream c10_npu::NPUStream::stream(bool) const {
    aclrtStream only = nullptr;
    aclrtCreateStream(&only);
    return only;
}

namespace at_npu::native {

OpCommand& OpCommand::Name(const std::string& name) {
    name_ = name;
    return *this;
}

OpCommand& OpCommand::SetCustomHandler(std::function<int()> handler) {
    handler_ = std::move(handler);
    return *this;
}

void OpCommand::Run() {
    if (!handler_) npuemu::aten::lacks(("the ready-made operator " + name_).c_str());
    RunOpApiV2(name_, handler_);
}

void OpCommand::RunOpApi(const std::string& name, std::function<int()> handler, bool) { RunOpApiV2(name, handler); }

void OpCommand::RunOpApiV2(const std::string& name, const std::function<int()>& handler, bool) {
    const int status = handler();
    TORCH_CHECK(status == ACL_SUCCESS, name, " failed with status ", status);
}

}  // namespace at_npu::native

at::Tensor at_npu::native::empty_with_format(c10::IntArrayRef sizes, const c10::TensorOptions& options, int64_t format,
                                             bool) {
    if (format != ACL_FORMAT_ND && format != ACL_FORMAT_NCHW) npuemu::aten::lacks("tensors in a private NPU format");
    return at::empty(sizes, options);
}
