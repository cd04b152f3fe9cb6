// A5's 3D load is told how many fractals each column of its result has. `repeat` is what SetLoadDataRepeat was given.
#ifndef A5_PORT_LOAD_3D_H
#define A5_PORT_LOAD_3D_H
#if defined(__NPU_ARCH__) && __NPU_ARCH__ == 3510

#include "kernel_operator.h"

namespace A5Port {

// A load into L0B always transposes. A repeatMode of 0 repeats along m, and one of 1 along k.
template <typename T>
__aicore__ inline void SetPitch(const AscendC::LocalTensor<T>& dst, uint32_t m, uint32_t k, bool transpose,
                                const AscendC::LoadDataRepeatParam& repeat) {
    constexpr uint32_t c0 = 32 / sizeof(T);
    const bool isTurned = transpose || static_cast<AscendC::TPosition>(dst.GetPosition()) == AscendC::TPosition::B2;
    const uint32_t lines = isTurned ? (k + c0 - 1) / c0 * c0 : (m + 15) / 16 * 16;
    const uint32_t repeats = (repeat.repeatMode != 0) == isTurned ? repeat.repeatTime : 1;
    AscendC::SetLoadDataRepeatWithStride(AscendC::LoadDataRepeatParamWithStride(
        repeat.repeatStride, repeat.repeatTime, repeat.repeatMode, (lines * repeats + 15) / 16));
}

template <typename T, const AscendC::IsResetLoad3dConfig& config = AscendC::IS_RESER_LOAD3D_DEFAULT_CONFIG,
          typename U = T>
__aicore__ inline void Load3D(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& src,
                              const AscendC::LoadData3DParamsV2<U>& load,
                              const AscendC::LoadDataRepeatParam& repeat = {0, 1, 0}) {
    SetPitch(dst, load.mExtension, load.kExtension, load.enTranspose, repeat);
    AscendC::LoadDataWithStride<T, config>(dst, src, load);
}

template <typename T>
__aicore__ inline void Load3D(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& src,
                              const AscendC::LoadData3DParamsV2Pro& load,
                              const AscendC::LoadDataRepeatParam& repeat = {0, 1, 0}) {
    SetPitch(dst, (load.extConfig >> 16) & 0xFFFF, load.extConfig & 0xFFFF, load.enTranspose, repeat);
    AscendC::LoadData(dst, src, load);
}

}  // namespace A5Port

#endif
#endif
