// The basic vector API without its types. Each function here that takes a `call` is one API call of that name, and one
// instruction on pipe V; it does nothing on a cube core.
#pragma once

#include "npuemu/registers.h"

namespace npuemu::vec {

// A call's `mask` parameter in either spelling: a number of lanes, or an array with a bit for each.
struct LaneMask {
    template <typename Number, typename = std::enable_if_t<std::is_convertible_v<Number, int64_t>>>
    LaneMask(Number lanes) : number(static_cast<int64_t>(lanes)) {}
    LaneMask(const uint64_t* array) : bits(array) {}

    int64_t number = 0;
    const uint64_t* bits = nullptr;
};

// Which elements a call works on.
struct Sweep {
    LaneMask mask;
    int64_t repeats;
    bool sets_mask = true;  // Or it takes the mask that SetVectorMask left.
    bool by_count = false;  // `mask` is the element count.
};

inline Sweep first_elements(int64_t count, bool sets_mask = true) { return {count, 1, sets_mask, true}; }

// An operand of a call. Element is a scalar that the call reads from UB.
struct Vector {
    enum class Kind : uint8_t { Absent, Tensor, Scalar, Element };
    static constexpr int64_t kDense = -1;

    Kind kind = Kind::Absent;
    DType type = DType::U8;
    Operand operand = {};
    int64_t block_stride = 1, repeat_stride = kDense;  // In blocks.
    uint64_t scalar = 0;
};

// ---- The mask ----

void set_mask_mode(const char* call, bool counts);
void set_vector_mask(const char* call, uint64_t high, uint64_t low);
void set_vector_mask(const char* call, int64_t lanes);

// ---- Lane by lane ----

// In the order of the table in runtime/api/vector_lanewise.cpp.
// clang-format off
enum class Recipe : uint8_t {
    Duplicate, Abs, Neg, Relu, Exp, Ln, Sqrt, Rsqrt, Reciprocal, Not,
    Add, Sub, Mul, Div, Max, Min, And, Or, ShiftLeft, ShiftRight, ShiftRightRounded, Prelu,
    Adds, Subs, Muls, Divs, Maxs, Mins, Ands, Ors, LeakyRelu,
    AddRelu, SubRelu, AbsSub, ExpSub, MulAddDst, Axpy, FusedMulAdd, MulAddRelu,
};
// clang-format on

// `keeps_subnormals` is what a config asks of A5. A3 always keeps them.
void map_lanes(const char* call, Recipe recipe, const Sweep& sweep, const Vector& dst, const Vector& a,
               const Vector& b = {}, bool keeps_subnormals = false);

void multiply_wide(const char* call, const Sweep& sweep, const Vector& low, const Vector& high, const Vector& a,
                   const Vector& b);
void count_lanes(const char* call, const Sweep& sweep, const Vector& dst, const Vector& first);

// ---- Conversions ----

// `mode` is an AscendC::RoundMode.
void cast_lanes(const char* call, const Sweep& sweep, const Vector& dst, const Vector& src, uint32_t mode);
void round_lanes(const char* call, const Sweep& sweep, const Vector& dst, const Vector& src, uint32_t mode);

enum class Fusion : uint8_t { MulCast, MulsCast, AddReluCast, SubReluCast, AddDeqRelu };

void map_and_cast(const char* call, Fusion fusion, const Sweep& sweep, const Vector& dst, const Vector& a,
                  const Vector& b);

// The 64 bits that give a scale, an offset and a sign to a conversion from int16.
uint64_t quantiser_of(float scale, int16_t offset, bool is_signed);
void set_dequantiser(uint64_t bits);
void set_dequantisers(const Vector& table, const uint64_t* quantisers);
void dequantise(const char* call, const Sweep& sweep, const Vector& dst, const Vector& src, bool by_lane,
                bool upper_half);

// ---- Comparison and selection ----

// An absent `dst` stands for the comparison register.
void compare_lanes(const char* call, Comparison comparison, const Sweep& sweep, const Vector& dst, const Vector& a,
                   const Vector& b);
void load_comparison(const Vector& src);
void store_comparison(const Vector& dst);

// In the order of SELMODE.
enum class Selection : uint8_t { SameBits, WithScalar, FreshBits };

// What is absent, of `bits` and `b`, comes from the comparison register.
void select_lanes(const char* call, Selection selection, const Sweep& sweep, const Vector& dst, const Vector& bits,
                  const Vector& a, const Vector& b);

// Packs the lanes that `pattern`, a tensor or the number of a fixed one, keeps of `count` in each repeat, or of all
// lanes if that is negative. Returns how many.
uint64_t pack_lanes(const Vector& dst, const Vector& src, const Vector& pattern, int64_t count, int64_t repeats);
uint64_t lanes_packed();

// ---- Reductions ----

enum class Fold : uint8_t { Sum, Max, Min };
enum class Span : uint8_t { Pair, Block, Repeat };
enum class Outputs : uint8_t { ValueIndex, IndexValue, Value, Index };

// `dst_stride` counts the results of one repeat as a unit.
void reduce_spans(const char* call, Fold fold, Span span, const Sweep& sweep, const Vector& dst, int64_t dst_stride,
                  const Vector& src, Outputs outputs = Outputs::Value);
void reduce_all(const char* call, Fold fold, const Sweep& sweep, const Vector& dst, const Vector& src,
                const Vector& work, bool with_index);

struct Reduced {
    uint64_t value, index;
};

// What the last sum, or the last search for an extreme, left in its special register.
Reduced last_reduction(const char* call, bool of_sum, DType type);

// ---- Moves by offset ----

void gather_lanes(const Sweep& sweep, const Vector& dst, const Vector& src, const Vector& offsets, uint32_t base);
void scatter_lanes(const Sweep& sweep, const Vector& dst, const Vector& src, const Vector& offsets, uint32_t base);
void gather_blocks(const Vector& dst, const Vector& src, const Vector& offsets, int64_t repeats);

// Each repeat of `dst` is the sum of `terms` repeats of gathered blocks, each scaled by one weight or by one a block.
void interpolate(const Sweep& sweep, const Vector& dst, const Vector& src, const Vector& offsets, const Vector& weights,
                 int64_t terms, bool weighs_blocks, int64_t dst_step);

// ---- Layouts ----

void spread_to_blocks(const Vector& dst, const Vector& src, int64_t repeats);
void transpose_square(const Vector& dst, const Vector& src);
void transpose_channels(const Vector& dst, const Vector& src, const Vector& work, int64_t batch, int64_t channels,
                        int64_t pixels, bool channels_last);

constexpr int kListedBlocks = 16;

struct BlockList {
    Operand blocks[kListedBlocks];
    int64_t stride;
    bool upper_half;
};

void list_addresses(BlockList& list, const uint64_t* addresses);
void list_addresses(BlockList& list, const Vector& addresses);
void transpose_blocks(DType type, const BlockList& dst, const BlockList& src, int64_t repeats);

// `count` is the length of each tensor. With one source, it is that source's.
void weave(const char* call, bool apart, const Vector& dst0, const Vector& dst1, const Vector& src0, const Vector& src1,
           int64_t count);

// ---- Sorting ----

// A sorted list is of records, each a score and then its index.
constexpr int kRecordBytes = 8, kSortedAtOnce = 32, kMergedLists = 4;

struct Merge {
    Vector lists[kMergedLists];
    uint16_t lengths[kMergedLists];
    uint32_t valid_bits, repeats;
    bool stops_early;
};

// Sorts each repeat by itself or, given `work` to merge in, all of them as one.
void sort_records(const char* call, const Vector& dst, const Vector& scores, const Vector& indices, int64_t repeats,
                  const Vector& work = {});
void merge_records(const Vector& dst, const Merge& merge);
uint16_t records_merged(int list);
void split_records(const Vector& scores, const Vector& indices, const Vector& records, int64_t repeats);

// For a call that the headers declare, and that only earlier chips have.
void refuse(const char* call, const char* remedy);

}  // namespace npuemu::vec
