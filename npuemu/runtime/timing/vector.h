// How the register operations tell the timing model what a vector function does.
#pragma once

#include "npuemu/register_unit.h"
#include "timing/timeline.h"
#include "timing/vector_listing.h"

namespace npuemu::timing {

// Inside a timed vector function, and outside any of its operations.
extern bool is_listing;

// These span the outermost scope of a vector function. The first says whether its body may be skipped.
bool begin_function();
void end_function();

void list_barrier(npuemu::Traffic earlier, npuemu::Traffic later);

// Scalar code inside a function. What it reads may steer a loop, so such a function is never skipped.
void list_scalar(bool writes, const void* address);

// Spans one operation on registers. Those that it is made of are not listed. Each result gets its `maker` at the end.
class RegisterStep {
public:
    RegisterStep() = default;
    ~RegisterStep() {
        if (is_open_) close();
    }
    RegisterStep(const RegisterStep&) = delete;
    RegisterStep& operator=(const RegisterStep&) = delete;

    // Sources are given by their makers.
    using Sources = std::initializer_list<uint32_t>;

    void compute(Work work, Register& dst, Sources sources);
    void compute(Work work, Mask& dst, Sources sources);
    void compute_two(Work work, Register& first, Register& second, Sources sources);
    void compute_two(Work work, Mask& first, Mask& second, Sources sources);
    void carry(Register& dst, Mask& carry, Sources sources);
    void lanewise(Op op, DType type, Active active, Register& dst, const Register& a, const Register* b = nullptr,
                  const Register* c = nullptr);
    void convert(const Conversion& conversion, Active active, Register& dst, const Register& src);
    void count(DType type, Register& dst);
    void squeeze(bool counted, Register& dst, Sources sources);

    void load(Register& dst, const void* src, uint32_t bytes, Register* second = nullptr);
    void load(Mask& dst, const void* src, uint32_t bytes);
    // One that is `alone` starts or ends its own run. With no register, that is all that it does.
    void load_unaligned(Register* dst, const void* src, bool alone);
    void store_unaligned(void* dst, uint32_t bytes, const Register* src, bool alone);
    void load_blocks(Register& dst, const void* src, int32_t stride, const Mask& lanes);
    void store(void* dst, uint32_t bytes, Sources sources);
    void store_lanes(void* dst, const Register& src, uint32_t width, uint32_t kept, const Mask& lanes,
                     int32_t stride = 1);

    // `loaded` is null for a scatter. Returns false if a dry run has no true indices, and so must leave memory alone.
    bool index(Register* loaded, const Register& values, const void* base, const Register& index,
               const Indexing& indexing, const Mask& lanes);

private:
    void result(uint32_t& maker, Value value);
    void close();

    bool is_open_ = false;
    uint32_t results_ = 0;
};

// The first statement of a register operation. `action` is a call of one of RegisterStep's functions.
#define NPUEMU_TIMED(action)    \
    timing::RegisterStep timed; \
    if (__builtin_expect(timing::is_listing, false)) timed.action

}  // namespace npuemu::timing
