// The advanced calls whose names nearly every kernel uses for something else. They are precompiled, since reading a
// header on demand for each such kernel would cost more.
#pragma once

#include "npuemu/advanced/forms.h"

namespace AscendC {

NPUEMU_COUNTED(NPUEMU_OF_ONE, Ceil, NPUEMU_NOTHING, false)

#define NPUEMU_FORM(BUFFER, buffer, Name)                                                                             \
    template <typename T, uint8_t taylorExpandLevel, bool isReuseSource = false>                                      \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src BUFFER(), const uint32_t calCount) {               \
        using namespace npuemu::advanced;                                                                             \
        map_elements(#Name, room(buffer, isReuseSource), calCount, lanes(dst), lanes(src), scalar(taylorExpandLevel), \
                     {}, taylorExpandLevel > 0);                                                                      \
    }
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, Exp)
#undef NPUEMU_FORM

template <typename T, typename U, bool isReuseSource = false>
void Axpy(const LocalTensor<T>& dst, const LocalTensor<U>& src, const U scalarValue,
          const LocalTensor<uint8_t>& sharedTmpBuffer, const uint32_t calCount) {
    using namespace npuemu::advanced;
    map_elements("Axpy", room(sharedTmpBuffer), calCount, lanes(dst), lanes(src), scalar(scalarValue), lanes(dst));
}

}  // namespace AscendC
