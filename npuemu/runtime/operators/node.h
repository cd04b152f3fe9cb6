// One call of an operator: all that its contexts show, and all that its host functions decide.
#pragma once

#include "operators/registry.h"

namespace npuemu::op {

struct Instance {
    gert::CompileTimeTensorDesc desc;
    gert::Tensor tensor;
    bool is_present = true;  // An absent output keeps its index.
};

// The inputs or the outputs. Each parameter has a run of instances.
struct Side {
    std::vector<Instance> instances;
    std::vector<gert::AnchorInstanceInfo> runs;

    Instance* at(size_t index);
    Instance* at(size_t ir_index, size_t relative_index);
};

struct Node {
    // The toolkit sizes the buffer for the kernel's largest struct, which is not known before the kernel is built.
    static constexpr size_t kTilingCapacity = 128 << 10, kMostWorkspaces = 16;

    void add(const Attribute& attribute);

    std::string type;
    Side inputs, outputs;
    gert::RuntimeAttrs attrs;
    void* compile_info = nullptr;

    std::vector<uint64_t> tiling_buffer = std::vector<uint64_t>(kTilingCapacity / 8);
    gert::TilingData tiling{tiling_buffer.data(), kTilingCapacity};
    uint64_t key = 0;
    uint32_t blocks = 0, schedule_mode = 0, local_memory = 0;
    bool needs_atomic = false;
    size_t workspaces[kMostWorkspaces] = {}, workspace_count = 0;
    Site key_site = kNoSite, blocks_site = kNoSite, workspace_site = kNoSite;

private:
    std::list<std::string> values_;
    std::list<gert::ContinuousVector> lists_;
};

// The first error that host code logged, which is the nearest to the cause.
std::string& logged_error();

}  // namespace npuemu::op
