// A5 has no managed memory. The host holds such a buffer, and lends a copy to each launch that is given its address.
// Provides: MallocManaged FreeManaged Reachable MEM_ATTACH_GLOBAL
#pragma once

#include <string.h>

#include <map>
#include <mutex>
#include <type_traits>
#include <vector>

#include "allocation.h"
#include "transfers.h"

namespace A5Port {

constexpr unsigned MEM_ATTACH_GLOBAL = 1;

struct Managed {
    char* host;
    char* device;
    size_t bytes;
};

inline std::mutex managedMutex;
inline std::map<uintptr_t, Managed> managedBuffers;

// The buffer that holds an address, or ends at it. If there is none, its `host` is null.
inline Managed ManagedAt(uintptr_t address) {
    const std::lock_guard<std::mutex> lock(managedMutex);
    auto after = managedBuffers.upper_bound(address);
    if (after == managedBuffers.begin()) return {};
    --after;
    return address - after->first <= after->second.bytes ? after->second : Managed{};
}

template <typename T>
aclError MallocManaged(T** pointer, size_t bytes, unsigned /*flags*/ = MEM_ATTACH_GLOBAL) {
    Managed buffer{nullptr, nullptr, bytes};
    if (bytes == 0) return Note(ERROR_INVALID_VALUE);
    if (const aclError status = MallocHost(&buffer.host, bytes)) return status;
    if (const aclError status = Malloc(&buffer.device, bytes)) return FreeHost(buffer.host), status;
    memset(buffer.host, 0, bytes);
    *pointer = static_cast<T*>(static_cast<void*>(buffer.host));
    const std::lock_guard<std::mutex> lock(managedMutex);
    managedBuffers[reinterpret_cast<uintptr_t>(buffer.host)] = buffer;
    return ACL_SUCCESS;
}

// Frees device memory too.
inline aclError FreeManaged(void* address) {
    const Managed buffer = ManagedAt(reinterpret_cast<uintptr_t>(address));
    if (!address || buffer.host != address) return Free(address);
    if (const aclError status = Free(buffer.device)) return status;
    const std::lock_guard<std::mutex> lock(managedMutex);
    managedBuffers.erase(reinterpret_cast<uintptr_t>(address));
    return FreeHost(address);
}

class Loan {
public:
    Loan() = default;
    Loan(const Loan&) = delete;
    ~Loan() {
        for (const Managed& each : lent_) Memcpy(each.host, each.device, each.bytes, ACL_MEMCPY_DEVICE_TO_HOST);
    }

    uintptr_t Lend(uintptr_t address) {
        const Managed buffer = ManagedAt(address);
        if (!buffer.host) return address;
        Memcpy(buffer.device, buffer.host, buffer.bytes, ACL_MEMCPY_HOST_TO_DEVICE);
        lent_.push_back(buffer);
        return address - reinterpret_cast<uintptr_t>(buffer.host) + reinterpret_cast<uintptr_t>(buffer.device);
    }

private:
    std::vector<Managed> lent_;
};

// A launch's argument, with device addresses for those of managed memory. The loan ends with the launch's statement.
template <typename T>
T Reachable(T argument, Loan&& loan = Loan()) {
    if constexpr (std::is_pointer_v<T> || std::is_class_v<T>) {
        auto* bytes = reinterpret_cast<char*>(&argument);
        for (size_t at = 0; at + sizeof(uintptr_t) <= sizeof(T); at += sizeof(uintptr_t)) {
            uintptr_t word = 0;
            memcpy(&word, bytes + at, sizeof(word));
            word = loan.Lend(word);
            memcpy(bytes + at, &word, sizeof(word));
        }
    }
    return argument;
}

}  // namespace A5Port
