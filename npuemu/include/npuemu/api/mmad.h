// Mmad, and the modes of the cube.
#pragma once

#include "npuemu/api/cube_loads.h"

namespace AscendC {

struct MmadParams {
    MmadParams() {}
    MmadParams(uint16_t mIn, uint16_t nIn, uint16_t kIn, uint8_t unitFlagIn, bool fromBias, bool fromZero)
        : m(mIn), n(nIn), k(kIn), unitFlag(unitFlagIn), cmatrixSource(fromBias), cmatrixInitVal(fromZero) {}
    MmadParams(uint16_t mIn, uint16_t nIn, uint16_t kIn, bool accumulate, int32_t offset, bool sparse, bool winogradA,
               bool winogradB)
        : m(mIn),
          n(nIn),
          k(kIn),
          isBias(accumulate),
          fmOffset(offset),
          enSsparse(sparse),
          enWinogradA(winogradA),
          enWinogradB(winogradB) {}

    uint16_t m = 0, n = 0, k = 0;
    bool isBias = false;
    int32_t fmOffset = 0;  // This and the next three are for older chips.
    bool enSsparse = false, enWinogradA = false, enWinogradB = false;
    uint8_t unitFlag = 0;
    bool kDirectionAlign = false, cmatrixSource = false, cmatrixInitVal = true;
#if __NPU_ARCH__ == 3510
    bool disableGemv = false;
#endif
};

enum class HF32Mode { ENABLE, DISABLE };
enum class HF32TransMode { NEAREST_ZERO, NEAREST_EVEN };

}  // namespace AscendC

namespace npuemu {

template <typename T, typename U, typename S>
void mmad(ProductMode::Kind kind, const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<U>& fm,
          const AscendC::LocalTensor<S>& filter, const Operand* bias, const AscendC::MmadParams& shape) {
    if (bias && !bias->data && on_cube()) fatal(Rule::Uninitialized, "bias is a tensor that was never given memory");
    if (kIsScaled<U> && kIsScaled<S>) kind = ProductMode::Kind::Scaled;
#if __NPU_ARCH__ == 3510
    const bool gemv = !shape.disableGemv, accumulate = !shape.cmatrixInitVal || shape.isBias;
#else
    const bool reads_is_bias = !bias && kind != ProductMode::Kind::Sparse;
    const bool gemv = true, accumulate = !shape.cmatrixInitVal || (shape.isBias && reads_is_bias);
#endif
    const Operand result = or_at_start("dst", dst.operand_, Space::L0C);
    issue_product({result, fm.operand_, filter.operand_, kTypeOf<U>, kTypeOf<S>, shape.m, shape.n, shape.k, accumulate},
                  {kind, kTypeOf<T>, bias || shape.cmatrixSource, bias ? *bias : Operand{}, gemv, shape.kDirectionAlign,
                   shape.unitFlag});
}

inline void set_cube_mode(uint64_t bit, bool on) { settings().control = (settings().control & ~bit) | (on ? bit : 0); }

}  // namespace npuemu

namespace AscendC {

#define NPUEMU_MMAD(Name, kind)                                                                  \
    template <typename T, typename U, typename S>                                                \
    void Name(const LocalTensor<T>& dst, const LocalTensor<U>& fm, const LocalTensor<S>& filter, \
              const MmadParams& shape) {                                                         \
        npuemu::Call call(#Name);                                                                \
        npuemu::mmad(npuemu::ProductMode::Kind::kind, dst, fm, filter, nullptr, shape);          \
    }                                                                                            \
    template <typename T, typename U, typename S, typename V>                                    \
    void Name(const LocalTensor<T>& dst, const LocalTensor<U>& fm, const LocalTensor<S>& filter, \
              const LocalTensor<V>& bias, const MmadParams& shape) {                             \
        npuemu::Call call(#Name);                                                                \
        npuemu::mmad(npuemu::ProductMode::Kind::kind, dst, fm, filter, &bias.operand_, shape);   \
    }
NPUEMU_MMAD(Mmad, Dense)
#if __NPU_ARCH__ == 3510
NPUEMU_MMAD(MmadMx, Scaled)
#endif
#undef NPUEMU_MMAD

template <typename T = int32_t, typename U = int8_t>
void MmadWithSparse(const LocalTensor<T>& dst, const LocalTensor<U>& fm, const LocalTensor<U>& filter,
                    const MmadParams& shape) {
    static_assert(std::is_same_v<PrimT<T>, int32_t> && std::is_same_v<PrimT<U>, int8_t>,
                  "a sparse product is of int8_t into int32_t");
    npuemu::Call call("MmadWithSparse");
    npuemu::mmad(npuemu::ProductMode::Kind::Sparse, dst, fm, filter, nullptr, shape);
}

inline void SetHF32Mode(bool on) { npuemu::set_cube_mode(npuemu::kHf32, on); }
inline void SetHF32Mode(HF32Mode mode) { SetHF32Mode(mode == HF32Mode::ENABLE); }
inline void SetHF32TransMode(bool towardsZero) { npuemu::set_cube_mode(npuemu::kHf32TiesToZero, towardsZero); }
inline void SetHF32TransMode(HF32TransMode mode) { SetHF32TransMode(mode == HF32TransMode::NEAREST_ZERO); }

// The order in which fractals are finished changes only the speed.
inline void SetMMLayoutTransform(bool rowsFirst) { npuemu::set_cube_mode(npuemu::kRowsFirst, rowsFirst); }
inline void SetMMRowMajor() { SetMMLayoutTransform(true); }
inline void SetMMColumnMajor() { SetMMLayoutTransform(false); }

}  // namespace AscendC
