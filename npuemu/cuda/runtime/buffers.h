// The memory that kernels may use.
#pragma once

#include <cuda_runtime.h>

#include <mutex>
#include <string>
#include <vector>

namespace cuda_oracle {

struct Buffer {
    char* address;
    size_t size;
    cudaMemoryType type;
    const char* symbol = nullptr;
    int number = -1;  // Pinned memory gets one only when a kernel is given it.
    unsigned dtypes = 0;
    bool is_mapped = false, is_freed = false, is_closed = false, holds_pointers = false;
    // Whether a kernel has changed it is worked out late: `sum` is from before the launches that might have.
    bool is_changed = false, is_exposed = false;
    uint64_t sum = 0;

    bool is_on_host() const { return type != cudaMemoryTypeDevice; }
    bool holds(const void* start, size_t bytes) const;
    void announce();
    void note_dtype(Dtype dtype);
    void before_kernel();
    // Must come before anything but a kernel writes to it.
    void settle();

    void check_margins() const;
    // Saves it if kernels changed it.
    void close();
};

// Held during each call that touches the device, for programs with several host threads.
std::unique_lock<std::recursive_mutex> lock_device();
cudaError_t failed(cudaError_t error);

// The buffer that holds `address` or ends there. With `nearby`, also one whose guard pages hold it.
Buffer* find_buffer(const void* address, bool nearby = false);
const std::vector<Buffer*>& all_buffers();
const std::vector<Buffer*>& all_symbols();
// Whether there has been any managed or pinned memory.
bool host_shares_memory();
// An address in whose neighbourhood every access faults.
char* forbidden_address();
std::string describe_address(const char* address);

}  // namespace cuda_oracle
