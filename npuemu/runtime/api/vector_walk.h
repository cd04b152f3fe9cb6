// How a basic vector call walks its operands: repeat by repeat, in blocks, under a mask.
#pragma once

#include <initializer_list>

#include "api/vector_support.h"
#include "machine/events.h"
#include "machine/marks.h"
#include "machine/predicate.h"
#include "npuemu/vector_unit.h"

namespace npuemu::vec {

// A5 takes 8-bit and 64-bit elements only with an element count.
void require_type(const char* parameter, DType type, Support support, const Sweep& sweep);
void require_in_ub(const char* parameter, const Operand& operand);

// Announces the first `bytes` bytes of an operand, and returns its address.
uint8_t* reach(const char* parameter, Touch touch, const Operand& operand, int64_t bytes);
// Uses those bytes as scratch: what they held is gone, and what they hold now must not reach a result.
void spoil(const char* parameter, const Operand& operand, int64_t bytes);
void require_apart(const char* dst_name, const Operand& dst, int64_t dst_bytes, const char* src_name,
                   const Operand& src, int64_t src_bytes);

// The place in UB that a kernel holds as a number, which it may have cut to 32 bits.
Operand operand_at(uint64_t address);

// A predicate with one bit for each lane, as one for lanes of `width` bytes.
Predicate widened(const Predicate& lanes, uint32_t width);

struct MaskRegisters {
    bool counts = false;
    uint64_t bits[2] = {~0ULL, ~0ULL};
};

// The repeats of one call, and the lanes that are active in each. Its predicates have one bit for each lane.
struct Walk {
    // Also leaves the mask registers as the call does.
    Walk(const Sweep& sweep, uint32_t widest_element);
    Walk(uint32_t lanes, int64_t whole, const Predicate& body, const Predicate& tail = {});
    static Walk over(int64_t count, uint32_t lanes);

    const Predicate& active(int64_t repeat) const { return repeat < whole ? body : tail; }

    uint32_t lanes;
    int64_t whole, repeats;  // There is one more repeat than `whole` if a count leaves a tail.
    Predicate body, tail;
    int64_t count = -1;  // Of elements, in counter mode.
};

// One operand of a call, which is announced as a whole when this is made. Its lanes lie densely in a register.
class Strand {
public:
    // `element_bits` and `repeat_bytes` stand in for what `vector` says, if they are given.
    Strand(const char* parameter, const Walk& walk, const Vector& vector, Touch touch, uint32_t element_bits = 0,
           int64_t repeat_bytes = Vector::kDense);

    // Inactive lanes hold no value in particular.
    const Register& load(int64_t repeat, Use use = Use::Compute);
    void store(int64_t repeat, const Register& values) const;

    // For a destination. `accumulates` is the reference's one exception to the rule between repeats.
    void check_overlap(const Strand& source, bool accumulates = false) const;

private:
    struct Run {
        int32_t at;
        uint16_t in_register, bytes;
    };
    struct Runs {
        Run each[kVectorBytes / 2];
        uint32_t count = 0;
        const Run* begin() const { return each; }
        const Run* end() const { return each + count; }
    };

    void trace(const Predicate& lanes, Runs& runs) const;
    void announce_runs(Touch touch, const Runs& runs, int64_t first, int64_t repeats);
    const Runs& runs_of(int64_t repeat) const { return repeat < walk_.whole ? body_ : tail_; }
    uint8_t* start_of(int64_t repeat) const { return vector_.operand.data + repeat * repeat_bytes_; }
    bool meets(const Strand& other) const { return lowest_ < other.past_highest_ && other.lowest_ < past_highest_; }

    const char* parameter_;
    const Walk& walk_;
    Vector vector_;
    uint32_t element_bits_;
    int64_t repeat_bytes_;
    uint8_t *lowest_ = nullptr, *past_highest_ = nullptr;
    Runs body_, tail_;
    Register values_;
};

inline Active every_lane() {
    static constexpr Predicate kAll{{~0ULL, ~0ULL, ~0ULL, ~0ULL}};
    return {&kAll, false};
}

// The first `lanes` lanes of `src`, which lie densely in both registers.
void convert_densely(DType to, DType from, Rounding rounding, uint32_t lanes, Register& dst, const Register& src);

// Whether a conversion to `type` saturates, as CTRL stands.
bool saturating(DType type);

void warn(Rule rule, const std::string& message);

}  // namespace npuemu::vec
