// A case as its program sees it. The program runs in the case's folder; harness.py is the other side.
//
// A tensor's argument is "-" (absent) or "ROLE DTYPE BYTES EXTENT...", where ROLE is in, out or inout. Its data is read
// from NAME.in. An output goes to NAME.out, with NAME.shape if the operator chose its dtype or shape, and an input that
// the call changed leaves NAME.changed. Where the file `rehearse` exists, the operator is first called on NAME.first.
//
// For timing, PORT_TIMED is "CALLS BYTES": the operator is called that often on NAME.in, each time after L2 has been
// filled from other buffers of that size. cann/msprof.py is the other side. A tensor that has no NAME.in is
// filled by repeating NAME.pattern. Where the file `dry` exists, such a tensor and the outputs are left untouched.
#pragma once

#include <acl/acl.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#if __has_include(<npuemu/watch.h>)
#include <npuemu/watch.h>
#else
#define PORT_HAS_L2
inline void npuemu_watch(const char*, void*, bool, bool) {}
inline void npuemu_begin_operator() {}
inline void npuemu_end_operator() {}
inline void npuemu_report_output(const char*, const void*, size_t) {}
#endif

namespace port_case {

constexpr int kRefused = 1, kBoxFailed = 69, kDeviceFailed = 71;

inline void require(bool holds, const std::string& what) {
    if (holds) return;
    std::fprintf(stderr, "the runner could not %s\n", what.c_str());
    std::_Exit(kBoxFailed);
}

inline void explain(aclError error) {
    const char* said = aclGetRecentErrMsg();
    std::fprintf(stderr, "%s\nport: runtime error %d\n", said ? said : "", error);
}

inline void require_acl(aclError error, const std::string& what) {
    if (error != ACL_SUCCESS) explain(error);
    require(error == ACL_SUCCESS, what);
}

inline std::vector<int64_t> integers(const char* text) {
    std::vector<int64_t> values;
    for (char* end = nullptr;; text = end) {
        const int64_t value = std::strtoll(text, &end, 10);
        if (end == text) return values;
        values.push_back(value);
    }
}

// Unless the run is timed, `wanted_calls` is 0.
struct Timing {
    int64_t wanted_calls = 0, calls = 0, flushes = 0;
    size_t bytes = 0;
    void* buffers[3] = {};
    aclrtStream stream = nullptr;
};

inline Timing& timing() {
    static Timing state;
    return state;
}

inline void prepare_timing(aclrtStream stream) {
    const char* asked = std::getenv("PORT_TIMED");
    if (!asked) return;
    const std::vector<int64_t> fields = integers(asked);
    require(fields.size() == 2 && fields[0] > 0 && fields[1] > 0, "understand PORT_TIMED");
    timing().wanted_calls = fields[0];
    timing().bytes = fields[1];
    timing().stream = stream;
}

// The copy pushes the case's data out. The prefetch pushes the copy's own writes out, so that the kernel pays for none.
// Neither is a kernel, so the profiler's table of kernels holds only the operator's.
inline void flush_l2() {
#ifdef PORT_HAS_L2
    Timing& state = timing();
    for (void*& buffer : state.buffers)
        if (!buffer) require_acl(aclrtMalloc(&buffer, state.bytes, ACL_MEM_MALLOC_HUGE_FIRST), "allocate for timing");
    require_acl(aclrtMemcpyAsync(state.buffers[1], state.bytes, state.buffers[0], state.bytes,
                                 ACL_MEMCPY_DEVICE_TO_DEVICE, state.stream),
                "flush L2");
    require_acl(aclrtCmoAsync(state.buffers[2], state.bytes, ACL_RT_CMO_TYPE_PREFETCH, state.stream), "flush L2");
    require_acl(aclrtSynchronizeStream(state.stream), "flush L2");
    ++state.flushes;
#endif
}

inline aclrtStream open_device() {
    aclrtStream stream = nullptr;
    require_acl(aclInit(nullptr), "start the runtime");
    require_acl(aclrtSetDevice(0), "open the device");
    require_acl(aclrtCreateStream(&stream), "make a stream");
    prepare_timing(stream);
    return stream;
}

// The operator's work on `stream` lies between these two. A card tells of a kernel's fault only when it is waited for.
inline void begin_call() {
    if (timing().wanted_calls) flush_l2();
    if (std::getenv("PORT_JOB")) std::fprintf(stderr, "port: calling the operator\n");
    npuemu_begin_operator();
}

inline void end_call(aclrtStream stream) {
    const aclError error = aclrtSynchronizeStream(stream);
    npuemu_end_operator();
    ++timing().calls;
    if (error == ACL_SUCCESS && std::getenv("PORT_JOB")) std::fprintf(stderr, "port: the operator has returned\n");
    if (error == ACL_SUCCESS) return;
    explain(error);
    std::_Exit(kDeviceFailed);
}

inline void close_device(aclrtStream stream) {
    aclrtDestroyStream(stream);
    aclrtResetDevice(0);  // This frees what the process holds. It is not a reset of the card.
    aclFinalize();
    // The profiler does not pass the program's status on.
    if (std::FILE* file = timing().wanted_calls ? std::fopen("timed", "w") : nullptr) {
        std::fprintf(file, "%lld %lld\n", static_cast<long long>(timing().calls),
                     static_cast<long long>(timing().flushes));
        std::fclose(file);
    }
}

inline bool exists(const std::string& name) {
    std::FILE* file = std::fopen(name.c_str(), "rb");
    return file && std::fclose(file) == 0;
}

// For each call of the operator, whether it is the rehearsal.
inline std::vector<bool> rounds() {
    if (timing().wanted_calls) return std::vector<bool>(timing().wanted_calls, false);
    if (!exists("rehearse")) return {false};
    return {true, false};
}

inline bool read_file(const std::string& name, std::vector<char>& bytes) {
    std::FILE* file = std::fopen(name.c_str(), "rb");
    if (!file) return false;
    const bool whole = std::fread(bytes.data(), 1, bytes.size(), file) == bytes.size();
    std::fclose(file);
    return whole;
}

inline bool repeat_file(const std::string& name, std::vector<char>& bytes) {
    std::FILE* file = std::fopen(name.c_str(), "rb");
    if (!file) return false;
    size_t filled = std::fread(bytes.data(), 1, bytes.size(), file);
    std::fclose(file);
    for (; filled && filled < bytes.size(); filled *= 2)
        std::copy_n(bytes.begin(), std::min(filled, bytes.size() - filled), bytes.begin() + filled);
    return filled;
}

// Nothing reads the results of a run that is only timed, and they may take gigabytes.
inline bool wants_results() { return !timing().wanted_calls && !exists("dry"); }

inline void write_file(const std::string& name, const void* data, size_t bytes) {
    std::FILE* file = std::fopen(name.c_str(), "wb");
    require(file && std::fwrite(data, 1, bytes, file) == bytes && std::fclose(file) == 0, "write " + name);
}

inline std::vector<char> download(const std::string& name, const void* data, size_t bytes) {
    std::vector<char> host(bytes);
    if (bytes) require_acl(aclrtMemcpy(host.data(), bytes, data, bytes, ACL_MEMCPY_DEVICE_TO_HOST), "download " + name);
    return host;
}

inline void save_output(const std::string& name, const void* data, size_t bytes) {
    if (!wants_results()) return;
    npuemu_report_output(name.c_str(), data, bytes);
    write_file(name + ".out", download(name, data, bytes).data(), bytes);
}

inline void save_shape(const std::string& name, aclDataType dtype, size_t bytes, const std::vector<int64_t>& shape) {
    std::string text = std::to_string(dtype) + " " + std::to_string(bytes);
    for (int64_t extent : shape) text += " " + std::to_string(extent);
    write_file(name + ".shape", text.data(), text.size());
}

// A tensor that the caller allocates. It keeps its address from the rehearsal to the real call.
class Tensor {
public:
    Tensor(const char* name, const std::string& description) : name(name), present(description != "-") {
        if (!present) return;
        const std::string role = description.substr(0, description.find(' '));
        is_input = role != "out";
        is_output = role != "in";
        const std::vector<int64_t> fields = integers(description.c_str() + role.size());
        require(fields.size() >= 2, "understand the description of " + this->name);
        dtype = static_cast<aclDataType>(fields[0]);
        bytes = fields[1];
        shape.assign(fields.begin() + 2, fields.end());
        if (bytes) require_acl(aclrtMalloc(&data, bytes, ACL_MEM_MALLOC_HUGE_FIRST), "allocate " + this->name);
    }

    void load(bool rehearsal) {
        if (bytes == 0 || (exists("dry") && !exists(name + ".in"))) return;
        // A card that waits for the host between timed calls lowers its clock, so only what a call spoils is sent
        // again.
        if (timing().wanted_calls && !host_.empty() && !(is_input && (is_output || may_change))) return;
        // All ones is NaN in every float type, so an output that the kernel leaves alone cannot pass.
        host_.assign(bytes, '\xff');
        const std::string file = name + (rehearsal ? ".first" : ".in");
        require(!is_input || read_file(file, host_) || repeat_file(name + ".pattern", host_), "read " + name);
        require_acl(aclrtMemcpy(data, bytes, host_.data(), bytes, ACL_MEMCPY_HOST_TO_DEVICE), "upload " + name);
        npuemu_watch(name.c_str(), data, is_input, is_output || may_change);
    }

    void collect() const {
        if (is_output) return save_output(name, data, bytes);
        if (present && wants_results() && download(name, data, bytes) != host_) write_file(name + ".changed", "", 0);
    }

    std::string name;
    bool present, is_input = false, is_output = false;
    bool may_change = false;  // An input that the operator declares as writable. Only its final value is judged.
    aclDataType dtype = ACL_FLOAT;
    size_t bytes = 0;
    std::vector<int64_t> shape;
    void* data = nullptr;

private:
    std::vector<char> host_;
};

}  // namespace port_case
