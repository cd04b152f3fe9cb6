// Choices under a mask of bytes or of bits, and random numbers.
// Provides: SelectWithBytesMask SelectWithBytesMaskShapeInfo DropOut DropOutShapeInfo
//   PhiloxRandom PhiloxRandomParams PhiloxKey PhiloxCounter
#pragma once

#include "npuemu/advanced/forms.h"
#include "npuemu/advanced/operations.h"

namespace AscendC {

struct SelectWithBytesMaskShapeInfo {
    SelectWithBytesMaskShapeInfo() {}
    uint32_t firstAxis = 0, srcLastAxis = 0, maskLastAxis = 0;
};

struct DropOutShapeInfo {
    DropOutShapeInfo() {}
    uint32_t firstAxis = 0, srcLastAxis = 0, maskLastAxis = 0;
};

#define NPUEMU_FORM(Name, First, Second)                                                                \
    template <typename T, typename U, bool isReuseMask = true>                                          \
    void Name(const LocalTensor<T>& dst, First src0, Second src1, const LocalTensor<U>& mask,           \
              const LocalTensor<uint8_t>& sharedTmpBuffer, const SelectWithBytesMaskShapeInfo& info) {  \
        using namespace npuemu::advanced;                                                               \
        select_by_bytes(#Name, room(sharedTmpBuffer, isReuseMask),                                      \
                        {lanes(dst), lanes(mask), info.firstAxis, info.srcLastAxis, info.maskLastAxis}, \
                        tensor_or_scalar<T>(src0), tensor_or_scalar<T>(src1));                          \
    }
NPUEMU_FORM(Select, const LocalTensor<T>&, T)
NPUEMU_FORM(Select, T, const LocalTensor<T>&)
NPUEMU_FORM(SelectWithBytesMask, const LocalTensor<T>&, T)
NPUEMU_FORM(SelectWithBytesMask, T, const LocalTensor<T>&)
#undef NPUEMU_FORM

#define NPUEMU_FORM(BUFFER, buffer, Name)                                                                      \
    template <typename T, bool isInitBitMode = false, uint32_t dropOutMode = 0>                                \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& mask BUFFER(), \
              const float keepProb, const DropOutShapeInfo& info) {                                            \
        using namespace npuemu::advanced;                                                                      \
        drop_out(room(buffer), {lanes(dst), lanes(mask), info.firstAxis, info.srcLastAxis, info.maskLastAxis}, \
                 lanes(src), keepProb, dropOutMode);                                                           \
    }
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, DropOut)
#undef NPUEMU_FORM

constexpr uint16_t PHILOX_KEY_SIZE = 2, PHILOX_COUNTER_SIZE = 4;
using PhiloxKey = uint32_t[PHILOX_KEY_SIZE];
using PhiloxCounter = uint32_t[PHILOX_COUNTER_SIZE];

struct PhiloxRandomParams {
    uint32_t stride, row, column;
};

#if __NPU_ARCH__ == 3510
template <uint16_t Rounds = 7, typename T>
void PhiloxRandom(const LocalTensor<T>& dst, const PhiloxKey& key, const PhiloxCounter& counter, uint16_t count) {
    npuemu::advanced::draw_philox(npuemu::vec::lanes(dst), key, counter, Rounds, {1, count, count}, false);
}

template <uint16_t Rounds = 7, typename T>
void PhiloxRandom(const LocalTensor<T>& dst, const PhiloxKey& key, const PhiloxCounter& counter,
                  const PhiloxRandomParams& params) {
    npuemu::advanced::draw_philox(npuemu::vec::lanes(dst), key, counter, Rounds,
                                  {params.row, params.stride, params.column}, true);
}
#endif

}  // namespace AscendC
