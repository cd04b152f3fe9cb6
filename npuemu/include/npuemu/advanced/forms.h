// The forms that most advanced calls come in: with and without a scratch buffer, and with and without a count.
#pragma once

#include "npuemu/advanced/elementwise.h"
#include "npuemu/api/vector_types.h"

namespace npuemu::advanced {

using vec::lanes;
using vec::scalar;

struct Stack {};

inline Room room(Stack, bool and_source = false) { return {{}, Room::kStack, and_source}; }

template <typename T>
Room room(const AscendC::LocalTensor<T>& buffer, bool and_source = false) {
    return {buffer.operand_, buffer.bytes_, and_source};
}

// An operand that may be a tensor, or a number that stands for elements of type T.
template <typename T, typename Given>
Vector tensor_or_scalar(const Given& given) {
    if constexpr (vec::is_tensor<Given>) {
        return lanes(given);
    } else {
        return scalar(static_cast<T>(given));
    }
}

}  // namespace npuemu::advanced

// Declares `FORM` twice. It puts `BUFFER()` after the parameter that the buffer follows, and passes `buffer` to `room`.
#define NPUEMU_BOTH_ROOMS(FORM, ...) \
    FORM(NPUEMU_BUFFER, sharedTmpBuffer, __VA_ARGS__) FORM(NPUEMU_NOTHING, Stack{}, __VA_ARGS__)
#define NPUEMU_BUFFER() , const LocalTensor<uint8_t>& sharedTmpBuffer
#define NPUEMU_NOTHING()

// `FORM` ends its parameters with `COUNT()`. Without a count it works on the whole of the tensor `whole`.
#define NPUEMU_COUNTED(FORM, ...) NPUEMU_BOTH_ROOMS(FORM, NPUEMU_COUNT, calCount, __VA_ARGS__)
#define NPUEMU_UNCOUNTED(FORM, whole, ...) NPUEMU_BOTH_ROOMS(FORM, NPUEMU_NOTHING, whole.GetSize(), __VA_ARGS__)
#define NPUEMU_FOUR_FORMS(FORM, whole, ...) NPUEMU_COUNTED(FORM, __VA_ARGS__) NPUEMU_UNCOUNTED(FORM, whole, __VA_ARGS__)
#define NPUEMU_COUNT() , const uint32_t calCount

// A function of one tensor, or of two. `CONFIG()` ends its template parameters.
#define NPUEMU_OF_ONE(BUFFER, buffer, COUNT, count, Name, CONFIG, precise)                                \
    template <typename T, bool isReuseSource = false CONFIG()>                                            \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src BUFFER() COUNT()) {                    \
        using namespace npuemu::advanced;                                                                 \
        map_elements(#Name, room(buffer, isReuseSource), count, lanes(dst), lanes(src), {}, {}, precise); \
    }
#define NPUEMU_OF_TWO(BUFFER, buffer, COUNT, count, Name, CONFIG, precise)                                          \
    template <typename T, bool isReuseSource = false CONFIG()>                                                      \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1 BUFFER() COUNT()) { \
        using namespace npuemu::advanced;                                                                           \
        map_elements(#Name, room(buffer), count, lanes(dst), lanes(src0), lanes(src1), {}, precise);                \
    }
