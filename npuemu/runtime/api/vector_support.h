// Sets of element types, and the check that a call's operand holds one that the target takes.
#pragma once

#include "npuemu/numbers.h"

namespace npuemu::vec {

using Types = uint32_t;

template <typename... Each>
constexpr Types types(Each... each) {
    return ((1U << static_cast<int>(each)) | ...);
}

constexpr Types kF16 = types(DType::F16), kBF16 = types(DType::BF16), kF32 = types(DType::F32), kFloats = kF16 | kF32;
constexpr Types kI8 = types(DType::I8), kI16 = types(DType::I16), kI32 = types(DType::I32), kI64 = types(DType::I64);
constexpr Types kU8 = types(DType::U8), kU16 = types(DType::U16), kU32 = types(DType::U32);
constexpr Types kInt8s = kI8 | kU8, kInt16s = kI16 | kU16, kInt32s = kI32 | kU32, kInt64s = kI64 | types(DType::U64);
constexpr Types kIntegers = kInt8s | kInt16s | kInt32s | kInt64s, kNumbers = kIntegers | kFloats | kBF16;
constexpr Types kComplex = types(DType::C32, DType::C64), kEveryType = ~0U;

// The element types that the API reference lists for a call.
struct Support {
    Types a5, a3;
};

const char* target_name();
void require_type(const char* parameter, DType type, Support support);

}  // namespace npuemu::vec
