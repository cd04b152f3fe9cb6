// The machine's vector operations. The register API maps onto them directly; the basic vector API loops over them.
#pragma once

#include "npuemu/machine.h"

namespace npuemu {

constexpr uint32_t kVectorBytes = 256, kVectorBlocks = kVectorBytes / kBlockBytes;

// Bits of CTRL, besides those that Settings names.
constexpr uint64_t kKeepFp8Nan = 1ULL << 50, kSaturateIntegers = 1ULL << 53, kWrapConversions = 1ULL << 59;

struct Register {
    Register();
    uint8_t data[kVectorBytes];
    uint8_t marks[kVectorBytes];  // Where each byte came from: see runtime/machine/marks.h.
    uint64_t lineage = 0;         // The loads that the value depends on: see runtime/machine/hazards.h.
    uint32_t maker = 0;           // In a timed run, the instruction that made the value: see runtime/timing/vector.h.
};

// One bit for each byte of a register. A lane is active when the bit of its first byte is set.
struct Predicate {
    uint64_t bits[kVectorBytes / 64];
};

// A mask register, which also knows where its bits came from.
struct Mask : Predicate {
    Mask();
    Predicate unsure;  // The bits that were computed from unwritten memory,
    uint8_t mark;      // and their mark.
    uint32_t maker = 0;
    uint64_t lineage;
};

// Spans operations that only the emulator needs, such as turning a scalar operand into a register. They take no time.
struct Staging {
    Staging() { ++depth; }
    ~Staging() { --depth; }
    Staging(const Staging&) = delete;
    Staging& operator=(const Staging&) = delete;
    static int depth;
};

// Starts a kernel that was compiled with --cce-simd-vf-fusion=false.
void forbid_fusion();

// The first `count` lanes of `width` bytes, keeping only every `step`th.
Predicate first_lanes(uint32_t width, uint32_t count, uint32_t step = 1);

// The same lanes, once each is `to` bytes wide instead of `from`.
Predicate narrowed(const Predicate& lanes, uint32_t from, uint32_t to);

// Which lanes an operation writes, and whether the others keep their value or become zero.
struct Active {
    const Predicate* lanes;
    bool merge;
    bool subnormals = false;  // Asks A5's Exp, logarithms, roots and divisions to keep them, as A3's always do.
    bool is_mask = false;     // `lanes` is a Mask.
    bool refined = false;     // A division that the library corrects to the last bit.
};

// clang-format off
enum class Op : uint8_t {
    Copy, Not, And, Or, Xor,
    Abs, Neg, Relu, Exp, Ln, Log2, Log10, Sqrt, Rsqrt, Reciprocal,
    Rint, Floor, Ceil, Round, Trunc,  // To a whole number of the same type, in the order of Rounding.
    Add, Sub, Mul, Div, Max, Min, ExpSub, AbsSub,
    Prelu,                                     // a > 0 ? a : a * b. With a scalar it is LeakyRelu.
    ShiftLeft, ShiftRight, ShiftRightRounded,  // The last adds the highest bit that is shifted out.
    MulHigh,                                   // The upper half of an integer product.
    Fma
};
// clang-format on

constexpr Op whole_number_op(Rounding rounding) {
    return static_cast<Op>(static_cast<int>(Op::Rint) + static_cast<int>(rounding));
}

enum class Comparison : uint8_t { Lt, Gt, Eq, Le, Ge, Ne };

void broadcast(Register& dst, uint32_t width, uint64_t bits);
void count_from(Register& dst, DType type, double first, int step);

// dst = op(a, b, c), with as many operands as `op` takes. Fma is a * b + c, rounded once.
void lanewise(Op op, DType type, Active active, Register& dst, const Register& a, const Register* b = nullptr,
              const Register* c = nullptr);
void lanewise_scalar(Op op, DType type, Active active, Register& dst, const Register& a, uint64_t scalar);

void compare(Comparison comparison, DType type, const Predicate& lanes, Predicate& dst, const Register& a,
             const Register& b);
void select(uint32_t width, const Predicate& take_a, Register& dst, const Register& a, const Register& b);

struct Conversion {
    DType to, from;
    Rounding rounding;
    bool saturate;
    // Each lane is as wide as the wider type; this says where in it the narrower value sits. With a 4-bit type a lane
    // holds two values, and this says which byte has them.
    uint32_t part;
};

void convert(const Conversion& conversion, Active active, Register& dst, const Register& src);

// Moves `count` pieces of `width` bytes, and zeroes the rest of `dst`. Offsets and strides are in bytes.
struct Shuffle {
    uint32_t width, count, dst_offset, dst_stride, src_offset, src_stride;
};

void shuffle(const Shuffle& pattern, Register& dst, const Register& src);

// Repeats each of the first `count` values of `width` bytes, until together they fill `dst`.
void spread(Register& dst, const Register& src, uint32_t width, uint32_t count);
void interleave(uint32_t width, Register& low, Register& high, const Register& even, const Register& odd);
void deinterleave(uint32_t width, Register& even, Register& odd, const Register& low, const Register& high);

// Blocks of 32 bytes, `block_stride` blocks apart in UB. Only the active lanes are touched; a load zeroes the rest.
void load_blocks(Register& dst, const Operand& src, uint32_t width, const Predicate& lanes, int64_t block_stride = 1);
void store_blocks(const Operand& dst, const Register& src, uint32_t width, const Predicate& lanes,
                  int64_t block_stride = 1);

}  // namespace npuemu
