// Activation functions, and the gated units that are built on them.
// Provides: Sigmoid Silu Swish Gelu FasterGelu FasterGeluV2 GeGLU ReGlu SwiGLU
#pragma once

#include "npuemu/advanced/forms.h"

namespace AscendC {

NPUEMU_FOUR_FORMS(NPUEMU_OF_ONE, src, Sigmoid, NPUEMU_NOTHING, false)
NPUEMU_OF_ONE(NPUEMU_NOTHING, Stack{}, NPUEMU_COUNT, calCount, Silu, NPUEMU_NOTHING, false)
NPUEMU_FOUR_FORMS(NPUEMU_OF_TWO, src0, GeGLU, NPUEMU_NOTHING, false)
NPUEMU_COUNTED(NPUEMU_OF_TWO, ReGlu, NPUEMU_NOTHING, false)

template <typename T, bool isReuseSource = false>
void Swish(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t dataSize, const T scalarValue) {
    using namespace npuemu::advanced;
    map_elements("Swish", {}, dataSize, lanes(dst), lanes(src), scalar(scalarValue));
}

#define NPUEMU_FORM(BUFFER, buffer, Name)                                                               \
    template <typename T, bool highPrecision = false, bool highPerformance = false>                     \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src BUFFER(), const uint32_t dataSize) { \
        using namespace npuemu::advanced;                                                               \
        map_elements(#Name, room(buffer), dataSize, lanes(dst), lanes(src));                            \
    }
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, Gelu)
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, FasterGelu)
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, FasterGeluV2)
#undef NPUEMU_FORM

#define NPUEMU_FORM(BUFFER, buffer, COUNT, count, Name)                                                      \
    template <typename T, bool isReuseSource = false>                                                        \
    void Name(LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,                   \
              const float& scalarValue BUFFER() COUNT()) {                                                   \
        using namespace npuemu::advanced;                                                                    \
        map_elements(#Name, room(buffer), count, lanes(dst), lanes(src0), lanes(src1), scalar(scalarValue)); \
    }
NPUEMU_FOUR_FORMS(NPUEMU_FORM, src0, SwiGLU)
#undef NPUEMU_FORM

}  // namespace AscendC
