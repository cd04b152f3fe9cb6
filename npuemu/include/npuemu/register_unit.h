// The register API without its types. A function that takes a `call` is an API call of that name.
#pragma once

#include "npuemu/registers.h"

// Loads and stores tell their callers apart by their return address, so the API's own functions must be inlined.
#define NPUEMU_INLINE __attribute__((always_inline)) inline

namespace npuemu {

// ---- Vector functions ----

// What a vector function is given: a number, an address, or the bytes of a structure at the address `value`.
struct VectorArgument {
    enum class Kind : uint8_t { Number, Address, Structure };

    template <typename T>
    explicit VectorArgument(const T& given) {
        if constexpr (std::is_pointer_v<T> || std::is_array_v<T>) {
            kind = Kind::Address, value = reinterpret_cast<uint64_t>(+given);
        } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
            value = static_cast<uint64_t>(given);
        } else if constexpr (std::is_function_v<T>) {
            value = reinterpret_cast<uint64_t>(&given);
        } else if constexpr (!std::is_floating_point_v<T> && !std::is_empty_v<T> && !is_one_of<T, half, bfloat16_t>) {
            kind = Kind::Structure, bytes = sizeof(T), value = reinterpret_cast<uint64_t>(__builtin_addressof(given));
        }
    }

    uint64_t value = 0;  // Zero for a float, which is an operand and steers no loop.
    uint32_t bytes = 0;
    Kind kind = Kind::Number;
};

// Spans one. Its loads and stores may overtake each other, but all are complete before the next begins.
class VectorFunction {
public:
    VectorFunction();
    ~VectorFunction();
    VectorFunction(const VectorFunction&) = delete;
    VectorFunction& operator=(const VectorFunction&) = delete;

    // Whether a dry run has timed `function` with these arguments before, and so needs no more of its body.
    template <typename... Args>
    NPUEMU_INLINE bool is_known(const void* function, const Args&... args) const {
        return may_skip_ && recall(function, {VectorArgument(args)...});
    }

private:
    static bool recall(const void* function, std::initializer_list<VectorArgument> arguments);

    bool may_skip_ = false;
};

// Spans a loop over registers. The vendor's compiler interleaves `factor` turns of it, or all if that is zero.
class VectorLoop {
public:
    explicit VectorLoop(uint32_t factor);
    ~VectorLoop();
    VectorLoop(const VectorLoop&) = delete;
    VectorLoop& operator=(const VectorLoop&) = delete;
    void turn() const;
};

// In the order of Reg::MemType.
enum class Traffic : uint8_t { VectorStores, VectorLoads, ScalarStores, ScalarLoads, Vector, Scalar };

void order_traffic(Traffic earlier, Traffic later);

// ---- Masks ----

void make_mask(Mask& dst, uint32_t width, uint32_t count, uint32_t step = 1);

// Copy, Not, And, Or or Xor, on the bits that `enabled` has. The others become zero.
void combine_masks(Op op, Mask& dst, const Mask& a, const Mask& b, const Mask& enabled);
void select_masks(Mask& dst, const Mask& a, const Mask& b, const Mask& take_a);

// Between every other bit, and all those of one half.
void pack_mask(Mask& dst, const Mask& src, bool high);
void unpack_mask(Mask& dst, const Mask& src, bool high);

void interleave_masks(uint32_t width, Mask& low, Mask& high, const Mask& even, const Mask& odd);
void deinterleave_masks(uint32_t width, Mask& even, Mask& odd, const Mask& low, const Mask& high);

// Repeats each bit of `src`, from the byte `offset`, `width` times.
void mask_from_bits(Mask& dst, const Register& src, uint32_t offset, uint32_t width);

// Keeps one bit in `width`, at the start of `dst`.
void bits_from_mask(Register& dst, const Mask& src, uint32_t width);

// From the lanes that SetVectorMask left.
void mask_from_vector_mask(Mask& dst, uint32_t width);

void compare_into(Mask& dst, Comparison comparison, DType type, const Mask& lanes, const Register& a,
                  const Register& b);
void select_by(const Mask& take_a, uint32_t width, Register& dst, const Register& a, const Register& b);

// ---- Across lanes ----

// Folds each `group` bytes with Add, Max or Min, pair by pair, and lays the results side by side. The extreme of a
// whole register is followed by its index.
void fold(Op op, DType to, DType from, uint32_t group, const Mask& lanes, Register& dst, const Register& src);

// dst = a + b + carry in, or a + ~b + carry in, on 32-bit lanes. Without `carry_in`, they are plain + and -.
void add_with_carry(bool subtract, Mask& carry, Register& dst, const Register& a, const Register& b,
                    const Mask* carry_in, const Mask& lanes);

// Moves the active lanes to the front. If `counted`, their bytes are added to the AR register.
void squeeze(uint32_t width, const Mask& lanes, Register& dst, const Register& src, bool counted);

// Gives each lane the number of active lanes before it.
void count_active(uint32_t width, const Mask& lanes, Register& dst);

void permute(uint32_t width, Register& dst, const Register& src, const Register& index);

// Doubles the width of the integers in one half of `src`.
void extend(DType from, Register& dst, const Register& src, bool high);

// Adds to each 16-bit lane how many active bytes are equal to `first` plus its index, or at most that.
void count_values(uint32_t first, bool cumulative, const Mask& lanes, Register& dst, const Register& src);

// The AR register, and the part of it that no unaligned store has used yet.
struct SqueezedBytes {
    int64_t total = 0, unstored = 0;
};

// ---- Between UB and registers ----

void load_whole(const char* call, Register& dst, const void* src);

// How values of `width` bytes in UB become a register.
enum class Spacing : uint8_t {
    Everywhere,  // One value fills it.
    ToBlocks,    // Each fills a block.
    Twice,
    EveryOther,
    InTwos,  // Each is followed by one zero value,
    InFours  // or by three.
};

void load_spaced(const char* call, Register& dst, const void* src, Spacing spacing, uint32_t width);
void load_alternate(const char* call, Register& even, Register& odd, const void* src, uint32_t width);

// Loads each block that has an active lane, and zeroes the others. The stride is in blocks.
void load_strided(const char* call, Register& dst, const void* src, uint32_t width, const Mask& lanes, int32_t stride);

void store_lanes(const char* call, void* dst, const Register& src, uint32_t width, const Mask& lanes,
                 int32_t stride = 1);

// Stores only the low `kept` bytes of each lane, side by side.
void store_packed(const char* call, void* dst, const Register& src, uint32_t width, uint32_t kept, const Mask& lanes);
void store_first(const char* call, void* dst, const Register& src, uint32_t bytes);

// `lanes` is for the pairs, and null stores them all.
void store_alternate(const char* call, void* dst, const Register& even, const Register& odd, uint32_t width,
                     const Mask* lanes);

// A mask as `bytes` bytes of UB, with bits repeated or dropped to fit.
void load_mask(const char* call, Mask& dst, const void* src, uint32_t bytes);
void store_mask(const char* call, void* dst, const Mask& src, uint32_t bytes);

// Lanes that are `lane_bytes` wide, each with a value of `bytes` bytes at `base + index * scale`.
struct Indexing {
    uint32_t lane_bytes, bytes, index_bytes, scale;
};

// `named` is the register that the kernel's source gives, where `dst` or `src` is a stand-in for a part of it.
void gather(const char* call, Register& dst, const void* named, const void* base, const Register& index,
            const Indexing& indexing, const Mask& lanes);
void scatter(const char* call, void* base, const Register& src, const void* named, const Register& index,
             const Indexing& indexing, const Mask& lanes);

// The part of a block that an unaligned load or store keeps for the next one.
struct Straddle {
    Straddle();
    ~Straddle();
    const uint8_t* primed[2];  // Addresses at which a load may go on.
    uint8_t* end;              // Of the bytes that are waiting to be stored.
    uint32_t waiting, site;
    Register bytes;
    const void* source;
};

void prime_unaligned(Straddle& straddle, const void* src);

// A null `straddle` stands for one that is primed, or flushed, within the call.
void load_unaligned(const char* call, Register& dst, Straddle* straddle, const void* src, int64_t advance);
void store_unaligned(const char* call, void* dst, const Register& src, const void* named, Straddle* straddle,
                     int64_t bytes);
void flush_unaligned(const char* call, Straddle& straddle);

}  // namespace npuemu
