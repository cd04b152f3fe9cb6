#include "operators/host_copies.h"

#include <sys/mman.h>
#include <csignal>

#include "acl/acl.h"
#include "host/crash.h"
#include "machine/memory.h"
#include "machine/report.h"

namespace npuemu::op {
namespace {

constexpr size_t kMostLengths = 4096, kMostNumbers = 64;

struct Guarded {
    uint8_t *copy, *original;
    size_t bytes;
};

auto& guarded = *new std::vector<Guarded>;
struct sigaction on_crash;

void on_fault(int signal, siginfo_t* info, void* context) {
    for (const auto& [copy, original, bytes] : guarded) {
        if (static_cast<size_t>(static_cast<uint8_t*>(info->si_addr) - copy) >= bytes) continue;
        mprotect(copy, bytes, PROT_READ | PROT_WRITE);
        Record("transfer")
            .text("direction", "read")
            .text("call", "GetData")
            .text("tensor", allocation_near(original)->name)
            .number("size", bytes)
            .site("site", interrupted_site(context));
        return;
    }
    std::signal(signal, SIG_DFL);
    on_crash.sa_sigaction(signal, info, context);
}

}  // namespace

void* copy_to_host(const Value& tensor, size_t count, size_t bytes) {
    auto* copy = static_cast<uint8_t*>(map_lazily(bytes + 1));
    aclrtMemcpy(copy, bytes, tensor.data, bytes, ACL_MEMCPY_DEVICE_TO_HOST);
    const bool holds_lengths = tensor.dtype == ACL_INT32 || tensor.dtype == ACL_INT64 || tensor.dtype == ACL_UINT32 ||
                               tensor.dtype == ACL_UINT64;
    if (count <= (holds_lengths ? kMostLengths : kMostNumbers)) return copy;
    if (guarded.empty()) {
        struct sigaction action = {};
        action.sa_sigaction = on_fault;
        action.sa_flags = SA_SIGINFO | SA_ONSTACK;
        sigaction(SIGSEGV, &action, &on_crash);
    }
    guarded.push_back({copy, static_cast<uint8_t*>(tensor.data), bytes});
    mprotect(copy, bytes, PROT_NONE);
    return copy;
}

}  // namespace npuemu::op
