// The machine operations behind printf and DumpTensor.
#pragma once

#include "npuemu/machine.h"

namespace npuemu {

// One argument of a device printf, which formats by the value's own type and ignores length modifiers.
struct Printed {
    enum class Kind : uint8_t { Signed, Unsigned, Float, Pointer } kind;
    uint32_t width;
    uint64_t bits;

    template <typename T>
    static Printed of(T value) {
        if constexpr (std::is_pointer_v<T>) {
            return {Kind::Pointer, sizeof(T), reinterpret_cast<uint64_t>(value)};
        } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
            return {std::is_signed_v<T> ? Kind::Signed : Kind::Unsigned, sizeof(T), static_cast<uint64_t>(value)};
        } else {
            return {Kind::Float, sizeof(double), bits_of(static_cast<double>(value))};
        }
    }
};

int print(const char* format, std::initializer_list<Printed> arguments);
[[noreturn]] void fail_assertion();

// `dims` of zero prints a flat list. A dump neither waits for a pipe nor counts as a use of the values.
void dump(const void* data, DType type, uint32_t count, uint32_t label, const uint32_t* shape = nullptr,
          uint32_t dims = 0);

}  // namespace npuemu
