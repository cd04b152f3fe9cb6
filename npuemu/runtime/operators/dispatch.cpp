// The launch of a registered operator's kernel, with just the memory that its tiling function asked for.
#include "acl/acl.h"
#include "machine/memory.h"
#include "machine/report.h"
#include "npuemu/watch.h"
#include "operators/state.h"

namespace npuemu {
namespace {

uint8_t* system_workspace = nullptr;

}  // namespace

uint8_t* preset_workspace() { return system_workspace; }

namespace op {
namespace {

constexpr size_t kShapeWords = 9;  // For a shape that a kernel gives: the rank, and up to eight extents.

// Device memory that lasts for one launch.
class Buffers {
public:
    ~Buffers() {
        for (void* each : all_) aclrtFree(each);
    }

    uint8_t* blank(const char* name, size_t bytes, Site site) {
        void* data = nullptr;
        if (aclrtMalloc(&data, std::max<size_t>(bytes, 1), ACL_MEM_MALLOC_HUGE_FIRST) != ACL_SUCCESS) {
            report(Rule::Capacity, Severity::Error, site,
                   format("no card has the %zu bytes that `%s` needs", bytes, name));
            stop();
        }
        npuemu_watch(name, data, false, true);
        allocation_near(data)->site = site;
        return static_cast<uint8_t*>(all_.emplace_back(data));
    }

    uint8_t* holding(const char* name, const void* content, size_t bytes, Site site = kNoSite) {
        uint8_t* data = blank(name, bytes, site);
        aclrtMemcpy(data, bytes, content, bytes, ACL_MEMCPY_HOST_TO_DEVICE);
        return data;
    }

private:
    std::vector<void*> all_;
};

// In the layout that ListTensorDesc reads. Every record has room for the highest rank.
std::vector<uint64_t> list_of(const std::vector<Value>& tensors) {
    size_t rank = 0;
    for (const Value& tensor : tensors) rank = std::max(rank, tensor.shape.size());
    std::vector<uint64_t> words = {0};
    for (uint64_t index = 0; index < tensors.size(); ++index) {
        const size_t record = words.size();
        words.push_back(rank | (index ? index : tensors.size()) << 32);
        words.insert(words.end(), tensors[index].shape.begin(), tensors[index].shape.end());
        words.resize(record + 1 + std::max<size_t>(rank, 1), 1);
    }
    words[0] = 8 * words.size();
    for (const Value& tensor : tensors) words.push_back(reinterpret_cast<uint64_t>(tensor.data));
    return words;
}

void initialise(const Output& output, const ops::ScalarVar& value) {
    using ops::ScalarType;
    const ScalarType type = value.scalar_type;
    const size_t width = type == ScalarType::FLOAT32   ? 4
                         : type == ScalarType::FLOAT16 ? 2
                                                       : 8 >> static_cast<int>(type) / 2;
    const uint64_t bits =
        type == ScalarType::FLOAT16 ? aclFloatToFloat16(value.scalar_num.value_f32) : value.scalar_num.value_u64;
    std::vector<uint8_t> content(output.bytes);
    for (size_t at = 0; at < content.size(); ++at) content[at] = bits >> at % width * 8;
    aclrtMemcpy(output.value.data, output.bytes, content.data(), output.bytes, ACL_MEMCPY_HOST_TO_DEVICE);
}

// A set bit 31 marks extents of 64 bits. Otherwise the kernel may have written the record as 32-bit words.
void take_shape(Output& output, const uint64_t* record, Site site) {
    uint32_t halves[2 * kShapeWords];
    std::memcpy(halves, record, sizeof(halves));
    const bool is_wide = halves[0] >> 31 || halves[1] == 0;
    const uint32_t rank = halves[0] & 0x7fffffff;
    double bytes = ge::GetSizeByDataType(static_cast<ge::DataType>(output.value.dtype));
    output.value.shape.clear();
    for (uint32_t at = 1; at <= rank && rank < kShapeWords; ++at)
        bytes *= static_cast<uint64_t>(output.value.shape.emplace_back(is_wide ? record[at] : halves[at]));
    if (rank >= kShapeWords || bytes > output.bytes) {
        report(Rule::OutOfBounds, Severity::Error, site,
               format("the kernel gives `%s` a shape that does not fit in its %zu bytes", output.name.c_str(),
                      output.bytes));
        stop();
    }
    output.bytes = bytes;
}

void check_tiling(const Node& node, Site function) {
    if (node.blocks == 0) {
        report(Rule::OutOfBounds, Severity::Error, node.blocks_site ? node.blocks_site : function,
               node.blocks_site ? "the tiling function asks for 0 blocks, and a launch needs at least 1"
                                : "this tiling function returns without calling SetBlockDim");
        stop();
    }
    if (node.tiling.GetDataSize() > node.tiling.GetCapacity()) {
        report(Rule::OutOfBounds, Severity::Error, function,
               format("this tiling function sets a data size of %zu bytes, beyond the buffer's capacity",
                      node.tiling.GetDataSize()));
        stop();
    }
}

}  // namespace

void read_tiling(void* copy, const void* tiling, size_t bytes) {
    Call call("GET_TILING_DATA");
    const Allocation* owner = in_arena(tiling) ? allocation_near(tiling) : nullptr;
    const auto* from = static_cast<const uint8_t*>(tiling);
    if (owner && bytes > 0 && (from + bytes > owner->data + owner->bytes || owner->bytes == 1)) {
        fatal(Rule::OutOfBounds, "the kernel's struct ends at byte %zu, and the tiling function gave %zu bytes of data",
              from - owner->data + bytes, owner->bytes / 8 * 8);
    }
    for (size_t at = 0, width = 0; at < bytes; at += width) {
        width = bytes - at >= 8 && reinterpret_cast<uintptr_t>(from + at) % 8 == 0 ? 8 : 1;
        const uint64_t bits = load_scalar(at_address(from + at, 1), width);
        std::memcpy(static_cast<uint8_t*>(copy) + at, &bits, width);
    }
}

void Invocation::launch(Launcher launcher, bool has_branch_for_key) {
    const Node& node = state_->node;
    const Site function = state_->signature.registration.tiling_site;
    check_tiling(node, function);
    if (!has_branch_for_key) {
        report(Rule::UnsupportedOnTarget, Severity::Warning, node.key_site ? node.key_site : function,
               format("the tiling key is %lu, and no TILING_KEY_IS names it. CANN builds a kernel only for the keys "
                      "that are named",
                      node.key));
    }

    Buffers buffers;
    std::vector<uint8_t*> arguments;
    std::vector<Output*> shaped;
    for (const Slot& slot : state_->signature.slots) {
        Output* output = state_->output_of(slot);
        const bool is_input = state_->signature.input(slot.parameter.name);
        const std::vector<Value> tensors = output     ? std::vector{output->value}
                                           : is_input ? slot.tensors
                                                      : std::vector<Value>{};
        if (output && slot.initial) initialise(*output, *slot.initial);
        if (slot.parameter.kernel_gives_shape) shaped.push_back(output);
        arguments.push_back(tensors.empty() ? nullptr : static_cast<uint8_t*>(tensors[0].data));
        if (slot.parameter.option == ops::DYNAMIC && !tensors.empty()) {
            const std::vector<uint64_t> list = list_of(tensors);
            arguments.back() =
                buffers.holding(("the list " + slot.parameter.name).c_str(), list.data(), 8 * list.size());
        }
    }
    std::vector<uint64_t> shapes(round_up(kShapeWords * shaped.size(), 4));
    uint8_t* const given_shapes =
        shaped.empty() ? nullptr : buffers.holding("shapes", shapes.data(), 8 * shapes.size());
    if (given_shapes) arguments.push_back(given_shapes);

    // The kernel is given what follows the system's part. The vendor's guide lets an operator that uses no high-level
    // API leave that part out, so a smaller workspace is taken to be all the kernel's.
    const size_t reserved = platform_ascendc::PlatformAscendC(nullptr).GetLibApiWorkSpaceSize();
    const size_t asked = node.workspace_count ? node.workspaces[0] : 0;
    uint8_t* const workspace = buffers.blank("workspace", asked, node.workspace_site ? node.workspace_site : function);
    arguments.push_back(asked < reserved ? workspace : workspace + reserved);
    system_workspace = arguments.back() - reserved;
    arguments.push_back(
        buffers.holding("tiling", node.tiling.GetData(), round_up(node.tiling.GetDataSize(), 8), function));

    npuemu_begin_operator();
    launcher(node.blocks, node.local_memory, arguments.data());
    npuemu_end_operator();
    system_workspace = nullptr;

    if (asked < reserved && allocation_near(workspace)->kernel_bytes > 0) {
        report(Rule::OutOfBounds, Severity::Warning, node.workspace_site ? node.workspace_site : function,
               format("the kernel writes to a workspace of %zu bytes, but CANN starts the kernel's part %zu bytes in. "
                      "Add GetLibApiWorkSpaceSize() to the size",
                      asked, reserved));
    }
    aclrtMemcpy(shapes.data(), 8 * shapes.size(), given_shapes, 8 * shapes.size(), ACL_MEMCPY_DEVICE_TO_HOST);
    for (size_t at = 0; at < shaped.size(); ++at) {
        if (shaped[at]) take_shape(*shaped[at], &shapes[kShapeWords * at], state_->signature.registration.site);
    }
}

}  // namespace op
}  // namespace npuemu
