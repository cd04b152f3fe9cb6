// A register's lanes as numbers that the host can compute with.
#pragma once

#include <cstring>

#include "machine/floats.h"
#include "npuemu/registers.h"

namespace npuemu {

// Wide enough for every integer type, with a sign.
__extension__ typedef __int128 Whole;

// Calls `visit` with a value of the integer type that `type` names.
template <typename Visit>
void with_integer(DType type, Visit visit) {
    switch (type) {
        case DType::I8: return visit(int8_t{});
        case DType::U8: return visit(uint8_t{});
        case DType::I16: return visit(int16_t{});
        case DType::U16: return visit(uint16_t{});
        case DType::I32: return visit(int32_t{});
        case DType::U32: return visit(uint32_t{});
        case DType::I64: return visit(int64_t{});
        default: return visit(uint64_t{});
    }
}

// Whether arithmetic turns infinities into the largest number, and NaN into zero.
inline bool saturates_results(DType type) {
    return type == DType::F16 && !(settings().control & Settings::kKeepInfNan);
}

template <typename T>
const T* lanes_of(const Register& source) {
    return reinterpret_cast<const T*>(source.data);
}

// The lanes of a float register as floats. It is a view where they are floats already.
class FloatLanes {
public:
    FloatLanes(DType type, const Register& source) : values_(lanes_of<float>(source)) {
        if (type == DType::F32) return;
        widen(type, source.data, widened_, kVectorBytes / size_of(type));
        values_ = widened_;
    }
    const float* data() const { return values_; }

private:
    float widened_[kVectorBytes];
    const float* values_;
};

}  // namespace npuemu
