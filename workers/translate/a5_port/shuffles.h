// Shuffles of any type. A5 shuffles 32-bit words, int64_t and 16-bit floats, and `long long` is none of those.
// Provides: Shfl ShflUp ShflDown ShflXor
#pragma once

#include "bits.h"
#include "simt_api/asc_simt.h"

namespace A5Port {

template <typename T>
struct Words {
    uint32_t each[(sizeof(T) + 3) / 4];
};

template <typename T>
__aicore__ inline Words<T> WordsOf(const T& value) {
    Words<T> words{};
    CopyBytes(&words, &value, sizeof(T));
    return words;
}

#define A5_PORT_SHUFFLE(name, call)                                               \
    template <typename T>                                                         \
    __aicore__ inline T name(T value, int operand, int width = 32) {              \
        if constexpr (kIsOneOf<T, float, int32_t, uint32_t, int64_t, uint64_t>) { \
            return call(value, operand, width);                                   \
        } else {                                                                  \
            Words<T> words = WordsOf(value);                                      \
            for (uint32_t& word : words.each) word = call(word, operand, width);  \
            CopyBytes(&value, &words, sizeof(T));                                 \
            return value;                                                         \
        }                                                                         \
    }
A5_PORT_SHUFFLE(Shfl, asc_shfl)
A5_PORT_SHUFFLE(ShflUp, asc_shfl_up)
A5_PORT_SHUFFLE(ShflDown, asc_shfl_down)
A5_PORT_SHUFFLE(ShflXor, asc_shfl_xor)
#undef A5_PORT_SHUFFLE

}  // namespace A5Port
