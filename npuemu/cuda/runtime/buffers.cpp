#include "buffers.h"

#include <map>

#include "margins.h"
#include "queue.h"
#include "report.h"

namespace cuda_oracle {

constexpr size_t kDeviceBytes = size_t(64) << 30;

// Nothing here is ever destroyed, since the program's own destructors may still free memory.
struct Memory {
    std::map<const char*, Buffer*> by_address;
    std::vector<Buffer*> numbered, symbols;
    size_t used = 0;
    bool is_shared = false;
};
static Memory& memory() {
    static Memory& only = *new Memory;
    return only;
}

const std::vector<Buffer*>& all_buffers() { return memory().numbered; }
const std::vector<Buffer*>& all_symbols() { return memory().symbols; }
bool host_shares_memory() { return memory().is_shared; }

std::unique_lock<std::recursive_mutex> lock_device() {
    static std::recursive_mutex mutex;
    if (running.in_thread) not_modelled("launches and runtime calls inside a kernel");
    return std::unique_lock(mutex);
}

char* forbidden_address() {
    static char* const address = reserve(2 * kDeviceBytes / 16) + kDeviceBytes / 16;
    return address;
}

Buffer* find_buffer(const void* pointer, bool nearby) {
    const char* address = static_cast<const char*>(pointer);
    const auto after = memory().by_address.upper_bound(address);
    if (after != memory().by_address.begin()) {
        Buffer* buffer = std::prev(after)->second;
        if (size_t(address - buffer->address) <= buffer->size + (nearby && buffer->is_mapped ? kGuardBytes : 0))
            return buffer;
    }
    const bool is_close = nearby && after != memory().by_address.end() && after->second->is_mapped;
    return is_close && size_t(after->first - address) <= kGuardBytes ? after->second : nullptr;
}

std::string describe_address(const char* address) {
    if (const Buffer* buffer = find_buffer(address, true)) {
        return format("is at byte %td of a buffer of %zu bytes%s", address - buffer->address, buffer->size,
                      buffer->is_freed ? " that was freed" : "");
    }
    if (uintptr_t(address) < kGuardBytes) return "goes through a null pointer";
    if (size_t(labs(address - forbidden_address())) < kDeviceBytes / 16)
        return "goes through a pointer to the host's memory";
    return "lies outside every allocation";
}

bool Buffer::holds(const void* start, size_t bytes) const {
    const size_t offset = static_cast<const char*>(start) - address;
    return !is_freed && offset <= size && bytes <= size - offset;
}

void Buffer::announce() {
    if (number >= 0) return;
    number = memory().numbered.size();
    memory().numbered.push_back(this);
    record("buffer", format("\"number\":%d,\"size\":%zu,\"symbol\":%s,\"on_host\":%s", number, size,
                            quoted(symbol ? symbol : "").c_str(), is_on_host() ? "true" : "false"));
}

void Buffer::note_dtype(Dtype dtype) {
    const unsigned bit = 1u << unsigned(dtype);
    if (dtype != Dtype::kUnknown && !(dtypes & bit))
        record("dtype", format("\"buffer\":%d,\"dtype\":\"%s\"", number, dtype_name(dtype)));
    dtypes |= bit;
}

void Buffer::before_kernel() {
    if (!is_changed && !is_exposed) sum = checksum(address, size);
    is_exposed = true;
}

void Buffer::settle() {
    if (is_exposed && !is_changed) is_changed = checksum(address, size) != sum;
    is_exposed = false;
}

void Buffer::check_margins() const {
    if (is_mapped && !has_clean_margins(address, size)) {
        fault("OUT_OF_BOUNDS", format("%s writes just outside a buffer of %zu bytes", running.kernel, size));
    }
}

void Buffer::close() {
    if (is_closed) return;
    settle();
    if (is_changed) record("final", format("\"buffer\":%d,\"offset\":0,\"data\":%d", number, save(address, size)));
    is_closed = true;
}

static Buffer* add_buffer(const void* address, size_t size, cudaMemoryType type) {
    memory().is_shared |= type != cudaMemoryTypeDevice;
    return memory().by_address[(const char*)address] = new Buffer{(char*)address, size, type};
}

cudaError_t allocate(void** address, size_t size, cudaMemoryType type) {
    const auto lock = lock_device();
    if (!address) return failed(cudaErrorInvalidValue);
    *address = nullptr;
    if (size > kDeviceBytes - memory().used) return failed(cudaErrorMemoryAllocation);
    if (size == 0) return cudaSuccess;
    Buffer* buffer = add_buffer(*address = map_guarded(size, 256), size, type);
    buffer->is_mapped = true;

    memory().used += size;
    if (type != cudaMemoryTypeHost) buffer->announce();
    return cudaSuccess;
}

void add_symbol(const void* address, size_t size, const char* name, Dtype dtype, bool is_managed) {
    if (memory().by_address.count((const char*)address)) return;
    Buffer* buffer = add_buffer(address, size, is_managed ? cudaMemoryTypeManaged : cudaMemoryTypeDevice);
    buffer->symbol = name;
    buffer->announce();
    buffer->note_dtype(dtype);
    memory().symbols.push_back(buffer);
}

char* symbol_at(const void* symbol, size_t offset, size_t size) {
    const auto lock = lock_device();
    const Buffer* buffer = find_buffer(symbol);
    if (!buffer || buffer->address != symbol) not_modelled("a symbol that is const, a template or not on the device");
    if (buffer->holds(buffer->address + offset, size)) return buffer->address + offset;
    return failed(cudaErrorInvalidValue), nullptr;
}

void adopt(void* address, size_t size) {
    const auto lock = lock_device();
    const Buffer* known = find_buffer(address);
    if (size > 0 && !(known && known->holds(address, size)))
        add_buffer(address, size, cudaMemoryTypeManaged)->announce();
}

void disown(void* address) { cudaHostUnregister(address); }

}  // namespace cuda_oracle

using namespace cuda_oracle;

cudaError_t cudaFree(void* address) {
    const auto lock = lock_device();
    if (!address) return cudaSuccess;
    Buffer* buffer = find_buffer(address);
    if (!buffer || buffer->address != address || !buffer->is_mapped || buffer->is_freed)
        return failed(cudaErrorInvalidValue);
    buffer->is_freed = true;
    memory().used -= buffer->size;
    submit([buffer] { buffer->close(), unmap_guarded(buffer->address, buffer->size); });
    return cudaSuccess;
}

cudaError_t cudaHostRegister(void* address, size_t size, unsigned) {
    const auto lock = lock_device();
    add_buffer(address, size, cudaMemoryTypeHost);
    return cudaSuccess;
}

cudaError_t cudaHostUnregister(void* address) {
    const auto lock = lock_device();
    Buffer* buffer = find_buffer(address);
    if (!buffer || buffer->address != address || buffer->is_mapped) return cudaErrorInvalidValue;
    buffer->close();
    memory().by_address.erase(buffer->address);
    return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* address) {
    const auto lock = lock_device();
    const Buffer* buffer = find_buffer(address);
    void* pointer = const_cast<void*>(address);
    *attributes = {buffer ? buffer->type : cudaMemoryTypeUnregistered, 0, buffer ? pointer : nullptr,
                   !buffer || buffer->is_on_host() ? pointer : nullptr};
    return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t* available, size_t* total) {
    *available = kDeviceBytes - memory().used;
    *total = kDeviceBytes;
    return cudaSuccess;
}
