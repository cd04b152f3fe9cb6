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

}  // namespace npuemu::vec
