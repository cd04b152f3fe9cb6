#include "shared.h"

#include <vector>

#include "margins.h"
#include "report.h"

namespace cuda_oracle {

constexpr size_t kDynamicRoom = 256 << 10;

static size_t dynamic_size = 0;
static std::vector<Shared*>& in_use() {
    static auto& only = *new std::vector<Shared*>;
    return only;
}

void* dynamic_shared() {
    static char* const address = map_guarded(kDynamicRoom, 1);
    return address;
}

Shared::Shared(size_t size, bool is_global) : address(map_guarded(size, 128)), size(size), is_global(is_global) {
    if (is_global) enlist();
}

void Shared::enlist() {
    is_used = true;
    memset(address, 0, size);
    in_use().push_back(this);
}

void open_shared(size_t dynamic_bytes) {
    resize_guarded(static_cast<char*>(dynamic_shared()), kDynamicRoom, dynamic_size = dynamic_bytes);
}

size_t close_shared() {
    if (!has_clean_margins(static_cast<char*>(dynamic_shared()), dynamic_size)) {
        fault("OUT_OF_BOUNDS",
              format("%s writes beyond its %zu bytes of dynamic shared memory", running.kernel, dynamic_size));
    }
    size_t bytes = 0;
    for (Shared* variable : std::exchange(in_use(), {})) {
        if (!has_clean_margins(variable->address, variable->size)) {
            fault("OUT_OF_BOUNDS",
                  format("%s writes just outside a shared variable of %zu bytes", running.kernel, variable->size));
        }
        if ((variable->is_used = variable->is_global)) {
            in_use().push_back(variable);
        } else {
            bytes += variable->size;
        }
    }
    return bytes;
}

bool uses_shared() { return dynamic_size > 0 || !in_use().empty(); }

std::string save_shared() {
    std::string saved(static_cast<char*>(dynamic_shared()), dynamic_size);
    for (const Shared* variable : in_use()) saved.append(variable->address, variable->size);
    return saved;
}

void restore_shared(const std::string& saved) {
    size_t at = 0;
    const auto restore = [&](void* address, size_t size) {
        at + size <= saved.size() ? memcpy(address, saved.data() + at, size) : memset(address, 0, size);
        at += size;
    };
    restore(dynamic_shared(), dynamic_size);
    for (const Shared* variable : in_use()) restore(variable->address, variable->size);
}

}  // namespace cuda_oracle
