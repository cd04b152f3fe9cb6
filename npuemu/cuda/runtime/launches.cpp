// Checks a launch, finds the buffers that it can reach, runs it, and records it.
#include <cxxabi.h>

#include <algorithm>
#include <map>
#include <memory>

#include "buffers.h"
#include "grid.h"
#include "queue.h"
#include "report.h"
#include "shared.h"

namespace cuda_oracle {

constexpr size_t kDefaultSharedBytes = 48 << 10;
constexpr int kMostCaptured = 24;

struct KernelState {
    int id;
    size_t most_dynamic = kDefaultSharedBytes, static_shared = 0;
};

struct Launch {
    const Kernel* kernel;
    // Each argument starts in a slot of its own, which is aligned enough for any type.
    struct alignas(64) Slot {
        char bytes[64];
    };
    std::vector<Slot> slots;
    std::vector<void*> arguments;
    std::vector<Buffer*> buffers;
    const char* file;
    int line, number;
    dim3 grid, block;
    size_t shared;
    std::string described;  // All but its number, as fields.
};

static thread_local const Kernel** asked = nullptr;
static thread_local Launch* called = nullptr;

static std::string demangled(const std::type_info& type) {
    char* name = abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr);
    const std::string text = quoted(name ? name : "");
    free(name);
    return text;
}

static KernelState& state_of(const Kernel& kernel) {
    static auto& states = *new std::map<const Kernel*, KernelState>;
    const auto [entry, is_new] = states.emplace(&kernel, KernelState{int(states.size())});
    if (is_new) {
        std::string list;
        for (size_t at = 0; at < kernel.count; ++at) {
            const Parameter& parameter = kernel.parameters[at];
            list +=
                format("%s[%s,\"%s\"]", at ? "," : "", demangled(*parameter.type).c_str(), dtype_name(parameter.dtype));
        }
        record("kernel", format("\"id\":%d,\"name\":\"%s\",\"tag\":%s,\"parameters\":[%s]", entry->second.id,
                                kernel.name, demangled(kernel.tag).c_str(), list.c_str()));
    }
    return entry->second;
}

void note_call(const Kernel& kernel, void* const* arguments) {
    if (asked) {
        *asked = &kernel;
        return;
    }
    delete std::exchange(called, new Launch{});
    called->kernel = &kernel;
    const auto slots = [&](size_t at) { return (kernel.parameters[at].size + 63) / 64; };
    for (size_t at = 0; at < kernel.count; ++at) called->slots.resize(called->slots.size() + slots(at));
    for (size_t at = 0, slot = 0; at < kernel.count; slot += slots(at++)) {
        called->arguments.push_back(memcpy(&called->slots[slot], arguments[at], kernel.parameters[at].size));
    }
}

// A kernel's function only passes on the addresses of its arguments, so it can be called without them to name itself.
static const Kernel& kernel_at(const void* function) {
    const Kernel* kernel = nullptr;
    asked = &kernel;
    volatile char room[4096];  // Where it may look for the arguments that are passed on the stack.
    room[0] = 0;
    reinterpret_cast<void (*)()>(const_cast<void*>(function))();
    asked = nullptr;
    if (!kernel || room[0]) not_modelled("a function that is not a kernel here");
    return *kernel;
}

static void reach(Launch& launch, Buffer* buffer) {
    buffer->announce();
    if (!std::count(launch.buffers.begin(), launch.buffers.end(), buffer)) launch.buffers.push_back(buffer);
}

static std::string describe_argument(Launch& launch, const Parameter& parameter, char* bytes) {
    std::string hex, pointers, sample(parameter.size, 0);
    for (size_t at = 0; at < parameter.size; ++at)
        hex += {"0123456789abcdef"[bytes[at] >> 4 & 15], "0123456789abcdef"[bytes[at] & 15]};
    if (parameter.sample) parameter.sample(sample.data());
    for (size_t at = 0; at + 8 <= parameter.size; at += 8) {
        char*& address = *reinterpret_cast<char**>(bytes + at);
        const uintptr_t marked = *reinterpret_cast<uintptr_t*>(&sample[at]) - kSampleMark;
        const bool is_member = marked <= uintptr_t(Dtype::kFloat64);
        if (Buffer* buffer = find_buffer(address, parameter.points_to_data || is_member)) {
            reach(launch, buffer);
            buffer->note_dtype(parameter.points_to_data ? parameter.dtype
                               : is_member              ? Dtype(marked)
                                                        : Dtype::kUnknown);
            pointers +=
                format("%s[%zu,%d,%td]", pointers.empty() ? "" : ",", at, buffer->number, address - buffer->address);
        } else if (parameter.points_to_data && address) {
            address = forbidden_address();  // A GPU cannot read the host's memory.
        }
    }
    return "[\"" + hex + "\",[" + pointers + "]]";
}

// Adds the buffers whose addresses stand in those of no known dtype.
static void follow_pointers(Launch& launch) {
    for (size_t next = 0; next < launch.buffers.size(); ++next) {
        Buffer& buffer = *launch.buffers[next];
        if (buffer.dtypes > 1 || buffer.is_closed) continue;
        for (size_t at = -uintptr_t(buffer.address) % 8; at + 8 <= buffer.size; at += 8) {
            const char* word = *reinterpret_cast<char**>(buffer.address + at);
            Buffer* found = uintptr_t(word) >> 48 || uintptr_t(word) < 1 << 20 ? nullptr : find_buffer(word);
            if (!found) continue;
            reach(launch, found);
            if (!std::exchange(buffer.holds_pointers, true)) record("indirect", format("\"buffer\":%d", buffer.number));
        }
    }
    const auto is_closed = [](const Buffer* buffer) { return buffer->is_closed; };
    launch.buffers.erase(std::remove_if(launch.buffers.begin(), launch.buffers.end(), is_closed), launch.buffers.end());
}

static void take_results(const Launch& launch) {
    const std::string prefix = format(" %d-", launch.number);
    for (const char* at = plan().results.c_str(); (at = strstr(at, prefix.c_str())); ++at) {
        const size_t number = atoi(at + prefix.size());
        Buffer* buffer = number < all_buffers().size() ? all_buffers()[number] : nullptr;
        FILE* file = fopen(format("%s/result-%d-%zu", plan().folder.c_str(), launch.number, number).c_str(), "rb");
        if (buffer && !buffer->is_closed) buffer->before_kernel();
        if (!buffer || buffer->is_closed || !file || fread(buffer->address, 1, buffer->size, file) != buffer->size ||
            fgetc(file) != EOF) {
            gap(format("the result given for buffer %zu of launch %d does not fit it", number, launch.number));
        }
        fclose(file);
    }
}

// Leaves out an exact repeat that would find its buffers as they were when it last changed nothing.
static void run_unless_idle(const Launch& launch) {
    struct Past {
        bool is_slow, is_idle;
        uint64_t sum;
    };
    static auto& history = *new std::map<uint64_t, Past>;
    Past& past = history[checksum(launch.described.data(), launch.described.size())];
    size_t bytes = 0;
    for (const Buffer* buffer : launch.buffers) bytes += buffer->size;
    const auto sum = [&] {
        uint64_t all = 0;
        for (const Buffer* buffer : launch.buffers) all = all * 0x100000001b3 + checksum(buffer->address, buffer->size);
        return all;
    };
    const uint64_t before = past.is_slow ? sum() : 0;
    if (past.is_slow && past.is_idle && past.sum == before) return;
    const clock_t start = clock();
    open_shared(launch.shared);
    run_grid(*launch.kernel, launch.arguments.data(), launch.grid, launch.block, launch.shared);
    state_of(*launch.kernel).static_shared = close_shared();
    // It is worth looking only if the launch takes longer than a few passes over its buffers.
    const bool is_slow = !kernels_print() && size_t(clock() - start) * (1000000000 / CLOCKS_PER_SEC) > bytes;
    past = {is_slow, past.is_slow && sum() == before, before};
}

static void execute(Launch& launch) {
    static auto& captured = *new std::map<std::string, int>;
    const Kernel& kernel = *launch.kernel;
    const bool is_wanted = !plan().dry && plan().capture.find(format(" %s ", kernel.name)) != std::string::npos;
    const bool is_captured = is_wanted && ++captured[kernel.name] <= kMostCaptured;
    if (!plan().dry) follow_pointers(launch);
    std::vector<int> files;
    std::string before, after;
    for (size_t at = 0; is_captured && at < launch.buffers.size(); ++at) {
        files.push_back(save(launch.buffers[at]->address, launch.buffers[at]->size));
        before += format("%s[%d,%d]", at ? "," : "", launch.buffers[at]->number, files.back());
    }
    record("launch", format("\"number\":%d,\"before\":[%s],", launch.number, before.c_str()) + launch.described);
    if (plan().dry) return;

    running = {kernel.name, launch.file, launch.line};
    for (Buffer* buffer : launch.buffers) buffer->before_kernel();
    run_unless_idle(launch);
    take_results(launch);
    const size_t static_shared = state_of(kernel).static_shared;
    for (size_t at = 0; at < launch.buffers.size(); ++at) {
        Buffer& buffer = *launch.buffers[at];
        buffer.check_margins();
        if (buffer.is_on_host()) buffer.settle();
        if (const int file = is_captured ? save(buffer.address, buffer.size) : 0; is_captured && file != files[at]) {
            after += format("%s[%d,%d]", after.empty() ? "" : ",", buffer.number, file);
        }
    }
    if (static_shared + launch.shared > kMostSharedBytes) {
        fault("CAPACITY", format("%s needs %zu bytes of shared memory, which no GPU has", kernel.name,
                                 static_shared + launch.shared));
    }
    running = {};
    record("ended",
           format("\"number\":%d,\"static_shared\":%zu,\"after\":[%s]", launch.number, static_shared, after.c_str()));
}

static cudaError_t check_shape(const Kernel& kernel, dim3 grid, dim3 block, size_t shared) {
    const uint64_t threads = uint64_t(min(block.x, 2048u)) * min(block.y, 2048u) * min(block.z, 2048u);
    const bool is_grid = grid.x - 1 < unsigned(INT_MAX) && grid.y - 1 < 65535 && grid.z - 1 < 65535;
    if (!is_grid || threads == 0 || threads > 1024 || block.z > 64) return cudaErrorInvalidConfiguration;
    return threads > kernel.most_threads || shared > state_of(kernel).most_dynamic ? cudaErrorInvalidValue
                                                                                   : cudaSuccess;
}

static cudaError_t start_called(const char* file, int line, dim3 grid, dim3 block, size_t shared) {
    static int count = 0;
    const auto lock = lock_device();
    if (!called) not_modelled("a launch of something that is not a kernel");
    const std::shared_ptr<Launch> launch(std::exchange(called, nullptr));
    const Kernel& kernel = *launch->kernel;
    if (const cudaError_t error = check_shape(kernel, grid, block, shared)) {
        static int warned = 0;
        running = {kernel.name, file, line};
        if (++warned <= 8) {
            warn("CAPACITY",
                 format("CUDA refuses to launch %s with %u,%u,%u blocks of %u,%u,%u threads and %zu dynamic bytes: %s",
                        kernel.name, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared,
                        cudaGetErrorString(error)));
        }
        running = {};
        return failed(error);
    }
    launch->file = file, launch->line = line, launch->number = count++;
    launch->grid = grid, launch->block = block, launch->shared = shared;
    std::string arguments;
    for (size_t at = 0; at < kernel.count; ++at) {
        arguments += (at ? "," : "") +
                     describe_argument(*launch, kernel.parameters[at], static_cast<char*>(launch->arguments[at]));
    }
    launch->described = format(
        "\"kernel\":%d,\"file\":%s,\"line\":%d,\"grid\":[%u,%u,%u],\"block\":[%u,%u,%u],\"shared\":%zu,\"arguments\":[%"
        "s]",
        state_of(kernel).id, quoted(file).c_str(), line, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared,
        arguments.c_str());
    for (Buffer* symbol : all_symbols()) reach(*launch, symbol);
    // What a buffer of no known dtype points to is not known until the launch runs.
    const auto is_seen = [](const Buffer* buffer) {
        return buffer->is_on_host() || (buffer->dtypes <= 1 && host_shares_memory());
    };
    submit([launch] { execute(*launch); }, {true},
           std::any_of(launch->buffers.begin(), launch->buffers.end(), is_seen));
    return cudaSuccess;
}

void launch(const char* file, int line, dim3 grid, dim3 block, size_t shared, cudaStream_t) {
    start_called(file, line, grid, block, shared);
}

cudaError_t launch_function(const char* file, int line, const void* function, dim3 grid, dim3 block, void** arguments,
                            size_t shared) {
    note_call(kernel_at(function), arguments);
    return start_called(file, line, grid, block, shared);
}

cudaError_t set_attribute(const void* function, cudaFuncAttribute attribute, int value) {
    const auto lock = lock_device();
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaSuccess;
    if (size_t(value) > kMostSharedBytes) return failed(cudaErrorInvalidValue);
    state_of(kernel_at(function)).most_dynamic = value;
    return cudaSuccess;
}

cudaError_t get_attributes(cudaFuncAttributes* attributes, const void* function) {
    const auto lock = lock_device();
    const Kernel& kernel = kernel_at(function);
    *attributes = {0, 0, 0, int(kernel.most_threads), 32, 80, 80, int(state_of(kernel).most_dynamic)};
    return cudaSuccess;
}

}  // namespace cuda_oracle
