// A stack that code runs on until it chooses to yield. Switching takes a few nanoseconds, and no system call.
#pragma once

#include <cstddef>
#include <cstdint>

namespace npuemu {

class Fiber {
public:
    // A guard catches an overflow, and costs two of the few mappings that a process may have.
    explicit Fiber(size_t stack_bytes, bool guarded = true);
    Fiber(const Fiber&) = delete;
    Fiber& operator=(const Fiber&) = delete;

    // Prepares to run `entry` from its start. A finished fiber can be started again.
    void start(void (*entry)());
    void resume();
    void yield();

    bool finished() const { return finished_; }
    bool holds(const void* address) const {
        return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(stack_) <= stack_bytes_ - 16;
    }

private:
    [[noreturn]] static void run();

    uint8_t* stack_;
    size_t stack_bytes_;
    void (*entry_)() = nullptr;
    void* suspended_ = nullptr;
    void* resumer_ = nullptr;
    bool finished_ = true;
};

extern Fiber* current_fiber;

}  // namespace npuemu
