#include "machine/site.h"

#include <execinfo.h>
#include <link.h>

#include <cstring>
#include <vector>

#include "machine/streams.h"

namespace npuemu {
namespace {

// An open-addressed table, since every memory access of a kernel asks for its site.
auto& traces = *new std::vector<Trace>(1);
auto& slots = *new std::vector<Site>(1024, kNoSite);

Site& slot_for(const Trace& trace) {
    uint64_t hash = 0;
    for (uintptr_t address : trace.returns) hash = (hash << 9 | hash >> 55) + address;
    for (size_t probe = hash * 0x9E3779B97F4A7C15ULL >> 40;; ++probe) {
        Site& slot = slots[probe & (slots.size() - 1)];
        if (slot == kNoSite || std::memcmp(&traces[slot], &trace, sizeof(Trace)) == 0) return slot;
    }
}

// Kernels are built with frame pointers. On x86-64 and AArch64 a frame holds the next frame, then a return address.
void walk_frames(const char* call, void* innermost, Trace& trace) {
    trace.call = call;
    auto* frame = static_cast<uintptr_t*>(innermost);
    for (uintptr_t& address : trace.returns) {
        const bool on_stack = current_fiber->holds(frame);
        address = on_stack ? frame[1] : 0;
        if (on_stack) frame = reinterpret_cast<uintptr_t*>(frame[0]);
    }
}

bool is_library_code(uintptr_t address) {
    const char* path = module_holding(address).path;
    if (!path) return true;
    for (const char* library :
         {"libnpuemu.so", "libnpuemu_", "libc.so", "libstdc++.so", "libgcc_s.so", "libpthread.so"}) {
        if (std::strstr(path, library)) return true;
    }
    return false;
}

}  // namespace

Site intern(const Trace& trace) {
    Site& slot = slot_for(trace);
    if (slot != kNoSite) return slot;
    const Site site = slot = traces.size();
    traces.push_back(trace);
    if (2 * traces.size() > slots.size()) {
        slots.assign(2 * slots.size(), kNoSite);
        for (Site each = 1; each < traces.size(); ++each) slot_for(traces[each]) = each;
    }
    return site;
}

const Trace& trace_of(Site site) { return traces[site]; }

Site unwound_site() {
    Trace trace;
    void* frames[64];
    const int count = backtrace(frames, 64);
    size_t kept = 0;
    for (int frame = 0; frame < count && kept < trace.returns.size(); ++frame) {
        const auto address = reinterpret_cast<uintptr_t>(frames[frame]);
        if (!is_library_code(address)) trace.returns[kept++] = address;
    }
    return intern(trace);
}

Site current_site() {
    Core* core = current_core;
    if (!core || core->call_depth == 0) return unwound_site();
    if (core->site == kNoSite) core->site = intern(core->trace);
    return core->site;
}

Site site_of_caller(const char* call) {
    Trace trace;
    walk_frames(call, __builtin_frame_address(0), trace);
    return intern(trace);
}

Call::Call(const char* name) {
    Core& core = running_core();
    end_streams();
    ++core.call_serial;
    if (core.call_depth++ > 0) return;
    core.site = kNoSite;
    walk_frames(name, __builtin_frame_address(0), core.trace);
}

Call::~Call() { --current_core->call_depth; }

Module module_holding(uintptr_t address) {
    struct Search {
        uintptr_t address;
        Module found;
    } search{address, {}};
    dl_iterate_phdr(
        [](dl_phdr_info* info, size_t, void* data) {
            auto& wanted = *static_cast<Search*>(data);
            for (int index = 0; index < info->dlpi_phnum; ++index) {
                const auto& segment = info->dlpi_phdr[index];
                if (segment.p_type == PT_LOAD && wanted.address - info->dlpi_addr - segment.p_vaddr < segment.p_memsz) {
                    wanted.found = {info->dlpi_name, info->dlpi_addr};
                    return 1;
                }
            }
            return 0;
        },
        &search);
    return search.found;
}

}  // namespace npuemu
