// The advanced calls whose names many kernels use for something else. They are precompiled, since reading a
// header on demand for each such kernel would cost more.
#pragma once

#include "npuemu/advanced/forms.h"
#include "npuemu/advanced/operations.h"

namespace AscendC {

NPUEMU_COUNTED(NPUEMU_OF_ONE, Ceil, NPUEMU_NOTHING, false)
NPUEMU_COUNTED(NPUEMU_OF_ONE, Round, NPUEMU_NOTHING, false)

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

#define NPUEMU_FORM(Name)                                                                              \
    template <typename T>                                                                              \
    void Name(const LocalTensor<T>& dst, const T firstValue, const T diffValue, const int32_t count) { \
        using namespace npuemu::advanced;                                                              \
        count_up(#Name, lanes(dst), scalar(firstValue), scalar(diffValue), count);                     \
    }
NPUEMU_FORM(Arange)
NPUEMU_FORM(ArithProgression)
#undef NPUEMU_FORM

struct ClampConfig {
    bool isReuseSource;
};
inline constexpr ClampConfig DEFAULT_CLAMP_CONFIG = {false};

#if __NPU_ARCH__ == 3510
template <const ClampConfig& config = DEFAULT_CLAMP_CONFIG, typename T, typename U, typename S>
void Clamp(const LocalTensor<T>& dst, const LocalTensor<T>& src, const U& min, const S& max, const uint32_t count) {
    using namespace npuemu::advanced;
    clamp(count, lanes(dst), lanes(src), tensor_or_scalar<T>(min), tensor_or_scalar<T>(max));
}
#endif

}  // namespace AscendC
