#include "margins.h"

#include <sys/mman.h>
#include <unistd.h>

#include <map>

#include "buffers.h"
#include "report.h"

namespace cuda_oracle {

// For an exact build, which reports each access. Each page that has a margin hashes to a slot that is not empty.
constexpr uintptr_t kSlotBytes = 4096, kSlots = 1 << 14;
static struct Extent {
    const char *first, *end;
} slots[kSlots];

static std::map<const char*, size_t>& sizes() {
    static auto& only = *new std::map<const char*, size_t>;
    return only;
}

static size_t round_up(size_t size, size_t step) { return (size + step - 1) / step * step; }
static char* page_start(const char* address) { return (char*)(uintptr_t(address) & -uintptr_t(getpagesize())); }
static char* page_end(const char* address) { return (char*)round_up(uintptr_t(address), getpagesize()); }
static Extent& slot_of(const char* address) { return slots[uintptr_t(address) / kSlotBytes % kSlots]; }

static void watch_margins(const char* address, size_t size) {
    const char* end = address + size;
    sizes()[address] = size;
    for (const char* at = page_start(address); at < address; at += kSlotBytes) slot_of(at) = {address, end};
    for (const char* at = page_end(end) - 1; at >= end; at -= kSlotBytes) slot_of(at) = {address, end};
}

static void look_closely(const char* first, size_t bytes) {
    auto found = sizes().lower_bound(page_end(first + 1));
    if (!running.in_thread || found == sizes().begin()) return;
    const auto [address, size] = *--found;
    if (first >= page_end(address + size) || (first >= address && first + bytes <= address + size)) return;
    const char* wrong = first < address || first > address + size ? first : address + size;
    if (find_buffer(address)) fault("OUT_OF_BOUNDS", "an access " + describe_address(wrong));
    fault("OUT_OF_BOUNDS", format("an access is at byte %td of %zu bytes of shared memory", wrong - address, size));
}

static CUDA_ORACLE_INLINE void check_access(const char* first, size_t bytes) {
    const Extent& extent = slot_of(first).end ? slot_of(first) : slot_of(first + bytes - 1);
    if (extent.end && bytes && (first < extent.first || first + bytes > extent.end)) look_closely(first, bytes);
}

char* reserve(size_t size) {
    void* mapped = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED) gap("this machine cannot map the original's memory");
    return static_cast<char*>(mapped);
}

char* map_guarded(size_t size, size_t alignment) {
    const size_t pages = round_up(size, getpagesize());
    char* start = reserve(pages + 2 * kGuardBytes) + kGuardBytes;
    if (mprotect(start, pages, PROT_READ | PROT_WRITE)) gap("this machine cannot map the original's memory");
    char* address = start + pages - round_up(size, alignment);
    watch_margins(address, size);
    return address;
}

void unmap_guarded(char* address, size_t size) {
    char* start = page_start(address);
    mmap(start, page_end(address + size) - start, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED,
         -1, 0);
    sizes().erase(address);
}

void resize_guarded(char* address, size_t room, size_t size) {
    const size_t pages = round_up(size, getpagesize());
    if (pages != round_up(sizes()[address], getpagesize())) {
        mprotect(address, pages, PROT_READ | PROT_WRITE);
        mprotect(address + pages, room - pages, PROT_NONE);
    }
    memset(address, 0, pages);
    watch_margins(address, size);
}

void fill_guarded(char* address, int value, size_t size) {
    // Benchmarks clear large buffers that nothing reads. Giving their pages back costs next to nothing.
    if (value != 0 || size < 4 << 20) return void(memset(address, value, size));
    char *first = page_end(address), *end = page_start(address + size);
    memset(address, 0, first - address);
    if (madvise(first, end - first, MADV_DONTNEED)) end = first;
    memset(end, 0, address + size - end);
}

bool has_clean_margins(const char* address, size_t size) {
    const auto is_zero = [](const char* first, const char* end) {
        return first == end || (*first == 0 && memcmp(first, first + 1, end - first - 1) == 0);
    };
    return is_zero(page_start(address), address) && is_zero(address + size, page_end(address + size));
}

}  // namespace cuda_oracle

// What the compiler's address sanitizer calls in an exact build.
#define CUDA_ORACLE_ACCESSES(kind, size, bytes, ...)                                    \
    extern "C" void __asan_##kind##size##_noabort(const char* address, ##__VA_ARGS__) { \
        cuda_oracle::check_access(address, bytes);                                      \
    }
#define CUDA_ORACLE_SIZES(kind)        \
    CUDA_ORACLE_ACCESSES(kind, 1, 1)   \
    CUDA_ORACLE_ACCESSES(kind, 2, 2)   \
    CUDA_ORACLE_ACCESSES(kind, 4, 4)   \
    CUDA_ORACLE_ACCESSES(kind, 8, 8)   \
    CUDA_ORACLE_ACCESSES(kind, 16, 16) \
    CUDA_ORACLE_ACCESSES(kind, N, bytes, size_t bytes)
CUDA_ORACLE_SIZES(load)
CUDA_ORACLE_SIZES(store)

extern "C" {
void __asan_handle_no_return() {}
void __asan_before_dynamic_init(const char*) {}
void __asan_after_dynamic_init() {}
void* __asan_memset(void* to, int value, size_t size) {
    cuda_oracle::check_access(static_cast<char*>(to), size);
    return memset(to, value, size);
}
void* __asan_memmove(void* to, const void* from, size_t size) {
    cuda_oracle::check_access(static_cast<const char*>(from), size);
    cuda_oracle::check_access(static_cast<char*>(to), size);
    return memmove(to, from, size);
}
void* __asan_memcpy(void* to, const void* from, size_t size) { return __asan_memmove(to, from, size); }
}
