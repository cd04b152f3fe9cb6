// The machine only executes, and announces what it does. Each check is an Observer in a file of its own.
#pragma once

#include <cstdint>
#include <vector>

#include "machine/core.h"
#include "machine/memory.h"
#include "timing/timeline.h"

namespace npuemu {

// An atomic update is a write that does not race with other atomic updates.
enum class Touch : uint8_t { Read, Write, Atomic };

// `rows` runs of `bytes` bytes, `stride` apart. It is announced before it happens.
struct Access {
    Core& core;
    Pipe pipe;
    Epoch epoch;
    Site site;
    Touch touch;
    Space space;
    const Operand& operand;
    const uint8_t* data;
    int64_t bytes, rows, stride;

    const uint8_t* lowest() const { return stride < 0 ? data + (rows - 1) * stride : data; }
    const uint8_t* past_highest() const { return (stride < 0 ? data : data + (rows - 1) * stride) + bytes; }
    const char* verb() const { return touch == Touch::Read ? "reads" : "writes"; }
};

// A runtime call by which the host reads or writes global memory.
struct Transfer {
    Touch touch;
    Allocation& allocation;
    const uint8_t* data;
    uint64_t bytes;
};

class Observer {
public:
    virtual ~Observer() = default;
    virtual void on_launch(const Kernel&, Site) {}
    virtual void on_access(const Access&) {}
    virtual void on_product(const Product&) {}
    virtual void on_core_end(Core&) {}
    virtual void on_transfer(const Transfer&) {}
    virtual void on_free(Allocation&) {}
    virtual void on_operator_begin() {}
    virtual void on_operator_end() {}
    virtual void on_exit() {}
};

// An observer's file declares one of these, and so joins the list.
struct Enrolment {
    // Bounds are `first`, so that no other observer is shown an access outside emulated memory.
    explicit Enrolment(Observer* observer, bool first = false);
};

// With NPUEMU_CHECKS=0 only the bounds are watched. The rest hear of launches and of the exit, and nothing else.
bool checks_are_on();
const std::vector<Observer*>& observers();
void announce_launch(const Kernel& kernel, Site site);

// Lanes are far too many to announce one call at a time.
extern uint64_t vector_lanes;

// Issues the current API call on `pipe`, and shows the observers one of its accesses.
void announce_at(Site site, Pipe pipe, Touch touch, const Operand& operand, const uint8_t* data, int64_t bytes,
                 int64_t rows, int64_t stride);

inline void announce(Pipe pipe, Touch touch, const Operand& operand, const uint8_t* data, int64_t bytes,
                     int64_t rows = 1, int64_t stride = 0) {
    announce_at(timing::is_dry ? kNoSite : current_site(), pipe, touch, operand, data, bytes, rows, stride);
}

}  // namespace npuemu
