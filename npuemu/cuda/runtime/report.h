// The plan that a run is given, and the records that it leaves for records.py.
#pragma once

#include <cuda_runtime.h>

#include <string>

namespace cuda_oracle {

struct Plan {
    std::string folder, capture, results;
    int multiprocessors = 64, l2_bytes = 0;
    bool reverse = false, dry = false, eager = false;
};
const Plan& plan();

std::string format(const char* pattern, ...) __attribute__((format(printf, 1, 2)));
std::string quoted(const std::string& text);
// `fields` is the rest of a JSON object.
void record(const char* kind, const std::string& fields);
// The calls that led to where it was made.
struct Stack {
    Stack();
    std::string field() const;

    void* addresses[24];
    int count;
};
uint64_t checksum(const char* bytes, size_t size);
// The number of a file with these bytes.
int save(const char* bytes, size_t size);
const char* dtype_name(Dtype dtype);

// The launch that is running, if any. A report gives its line after those of the calls that led to the report.
struct Running {
    const char *kernel = nullptr, *file = nullptr;
    int line = 0;
    bool in_thread = false;
};
extern Running running;

void warn(const char* rule, const std::string& message);
[[noreturn]] void fault(const char* rule, const std::string& message);
[[noreturn]] void gap(const std::string& message);
void watch_signals();

}  // namespace cuda_oracle
