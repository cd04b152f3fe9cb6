// torch_npu: one device with one stream, on which a command runs as soon as it is given.
#pragma once

#include "acl/acl.h"
#include "npuemu/torch/tensor.h"

namespace c10_npu {

class NPUStream : public c10::Stream {
public:
    aclrtStream stream(bool need_empty = true) const;
    operator aclrtStream() const { return stream(); }
    c10::Stream unwrap() const { return *this; }
    c10::DeviceIndex device_index() const { return 0; }
    c10::Device device() const { return {c10::kPrivateUse1, 0}; }
    void synchronize() const {}
};

inline NPUStream getCurrentNPUStream(c10::DeviceIndex = -1) { return {}; }
inline NPUStream getDefaultNPUStream(c10::DeviceIndex = -1) { return {}; }
inline aclError GetDevice(int32_t* device) { return aclrtGetDevice(device); }
inline aclError SetDevice(c10::DeviceIndex device) { return aclrtSetDevice(device); }
inline void set_device(c10::DeviceIndex) {}
inline c10::DeviceIndex current_device() { return 0; }
inline c10::DeviceIndex device_count() { return 1; }
inline bool npuSynchronizeDevice(bool = true) { return true; }

struct NPUGuard {
    explicit NPUGuard(c10::DeviceIndex) {}
    explicit NPUGuard(c10::Device) {}
    ~NPUGuard() {}
};

struct NPUStreamGuard {
    explicit NPUStreamGuard(c10::Stream) {}
    ~NPUStreamGuard() {}
};

using OptionalNPUGuard = c10::OptionalDeviceGuard;

namespace NPUCachingAllocator {
inline void recordStream(const c10::DataPtr&, NPUStream) {}
}  // namespace NPUCachingAllocator

}  // namespace c10_npu

namespace torch_npu::utils {

inline c10::DeviceType get_npu_device_type() { return c10::kPrivateUse1; }
inline bool is_npu(const at::Tensor& tensor) { return tensor.defined() && tensor.is_privateuseone(); }
inline bool is_npu(const at::Device& device) { return device.is_privateuseone(); }

}  // namespace torch_npu::utils

namespace at_npu::native {

class OpCommand {
public:
    OpCommand& Name(const std::string& name);
    OpCommand& SetCustomHandler(std::function<int()> handler);
    void Run();
    static void RunOpApi(const std::string& name, std::function<int()> handler, bool sync = false);
    static void RunOpApiV2(const std::string& name, const std::function<int()>& handler, bool sync = false);

private:
    std::string name_;
    std::function<int()> handler_;
};

// Every tensor is in the plain ND format.
inline int64_t get_npu_format(const at::Tensor&) { return ACL_FORMAT_ND; }
at::Tensor empty_with_format(c10::IntArrayRef sizes, const c10::TensorOptions& options, int64_t format,
                             bool keep_format = false);

struct OpPreparation {
    static at::Tensor apply_tensor(const at::Tensor& like) { return like.new_empty(like.sizes()); }
    static at::Tensor apply_tensor(const at::Tensor& like, c10::IntArrayRef sizes) { return like.new_empty(sizes); }
    static at::Tensor apply_tensor_without_format(const at::Tensor& like) { return apply_tensor(like); }
    static at::Tensor apply_tensor_without_format(c10::IntArrayRef sizes, const c10::TensorOptions& options) {
        return at::empty(sizes, options);
    }
};

inline at::Tensor allocate_workspace(uint64_t bytes, aclrtStream) {
    return at::empty(static_cast<int64_t>(bytes), c10::TensorOptions(c10::kPrivateUse1).dtype(c10::kByte));
}

}  // namespace at_npu::native

#define NPU_CHECK_ERROR(status, ...) TORCH_CHECK((status) == ACL_SUCCESS)
#define OPS_ERROR(code) ""
#define PTA_ERROR(code) ""
