// Conversions of tensors, alone and fused with arithmetic.
#pragma once

#include "npuemu/api/vector_types.h"

namespace AscendC {

template <typename T, typename U>
void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, const RoundMode& roundMode, const uint32_t count) {
    using namespace npuemu::vec;
    cast_lanes("Cast", first_elements(count), lanes(dst), lanes(src), static_cast<uint32_t>(roundMode));
}

template <typename T, typename U, bool isSetMask = true>
void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, const RoundMode& roundMode,
          NPUEMU_REPEATS(UnaryRepeatParams)) {
    npuemu::vec::cast_lanes("Cast", NPUEMU_SWEEP, NPUEMU_STRIDED(dst), NPUEMU_STRIDED(src),
                            static_cast<uint32_t>(roundMode));
}

#define NPUEMU_FUSED(Name)                                                                              \
    template <typename T, typename U>                                                                   \
    void Name(const LocalTensor<T>& dst, const LocalTensor<U>& src0, const LocalTensor<U>& src1,        \
              const uint32_t count) {                                                                   \
        using namespace npuemu::vec;                                                                    \
        map_and_cast(#Name, Fusion::Name, first_elements(count), lanes(dst), lanes(src0), lanes(src1)); \
    }                                                                                                   \
    template <typename T, typename U, bool isSetMask = true>                                            \
    void Name(const LocalTensor<T>& dst, const LocalTensor<U>& src0, const LocalTensor<U>& src1,        \
              NPUEMU_REPEATS(BinaryRepeatParams)) {                                                     \
        using namespace npuemu::vec;                                                                    \
        map_and_cast(#Name, Fusion::Name, NPUEMU_SWEEP, NPUEMU_STRIDED(dst), NPUEMU_STRIDED(src0),      \
                     NPUEMU_STRIDED(src1));                                                             \
    }
NPUEMU_FUSED(MulCast)
NPUEMU_FUSED(AddReluCast)
NPUEMU_FUSED(SubReluCast)
NPUEMU_FUSED(AddDeqRelu)
#undef NPUEMU_FUSED

template <bool isSetMask = true>
void AddDeqRelu(const LocalTensor<half>& dst, const LocalTensor<int32_t>& src0, const LocalTensor<int32_t>& src1,
                NPUEMU_REPEATS(BinaryRepeatParams)) {
    AddDeqRelu<half, int32_t, isSetMask>(dst, src0, src1, mask, repeatTime, repeatParams);
}

// ---- With a scale ----

constexpr uint8_t VDEQ_TENSOR_SIZE = 16;

struct VdeqInfo {
    VdeqInfo() {}
    VdeqInfo(const float scales[], const int16_t offsets[], const bool signs[]) {
        for (int lane = 0; lane < VDEQ_TENSOR_SIZE; ++lane) {
            vdeqScale[lane] = scales[lane];
            vdeqOffset[lane] = offsets[lane];
            vdeqSignMode[lane] = signs[lane];
        }
    }

    float vdeqScale[VDEQ_TENSOR_SIZE] = {};
    int16_t vdeqOffset[VDEQ_TENSOR_SIZE] = {};
    bool vdeqSignMode[VDEQ_TENSOR_SIZE] = {};
};

inline void SetDeqScale(half scale) { npuemu::vec::set_dequantiser(npuemu::bits_of(scale)); }

inline void SetDeqScale(float scale, int16_t offset, bool signMode) {
    npuemu::vec::set_dequantiser(npuemu::vec::quantiser_of(scale, offset, signMode));
}

template <typename T>
void SetDeqScale(const LocalTensor<T>& vdeq, const VdeqInfo& vdeqInfo) {
    using namespace npuemu::vec;
    static_assert(npuemu::is_one_of<ElementOf<T>, uint64_t>, "vdeq holds uint64_t");
    uint64_t quantisers[VDEQ_TENSOR_SIZE];
    for (int lane = 0; lane < VDEQ_TENSOR_SIZE; ++lane) {
        quantisers[lane] =
            quantiser_of(vdeqInfo.vdeqScale[lane], vdeqInfo.vdeqOffset[lane], vdeqInfo.vdeqSignMode[lane]);
    }
    set_dequantisers(lanes(vdeq), quantisers);
}

#define NPUEMU_DEQUANT(Name)                                                                                         \
    template <typename T, typename U, bool isVecDeq = true, bool halfBlock = true>                                   \
    void Name(const LocalTensor<T>& dst, const LocalTensor<U>& src, const uint32_t count) {                          \
        using namespace npuemu::vec;                                                                                 \
        dequantise(#Name, first_elements(count), lanes(dst), lanes(src), isVecDeq, halfBlock);                       \
    }                                                                                                                \
    template <typename T, typename U, bool isSetMask = true, bool isVecDeq = true, bool halfBlock = true>            \
    void Name(const LocalTensor<T>& dst, const LocalTensor<U>& src, NPUEMU_REPEATS(UnaryRepeatParams)) {             \
        npuemu::vec::dequantise(#Name, NPUEMU_SWEEP, NPUEMU_STRIDED(dst), NPUEMU_STRIDED(src), isVecDeq, halfBlock); \
    }
NPUEMU_DEQUANT(CastDequant)
NPUEMU_DEQUANT(CastDeq)
#undef NPUEMU_DEQUANT

// ---- A5's own ----

#if __NPU_ARCH__ == 3510
template <typename T, RoundMode roundMode>
void Truncate(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t count) {
    using namespace npuemu::vec;
    round_lanes("Truncate", first_elements(count), lanes(dst), lanes(src), static_cast<uint32_t>(roundMode));
}

#define NPUEMU_MULS_CAST(Name)                                                                           \
    template <typename T0 = BinaryDefaultType, typename T1 = BinaryDefaultType,                          \
              const BinaryConfig& config = DEFAULT_BINARY_CONFIG, typename T2, typename T3, typename T4> \
    void Name(const T2& dst, const T3& src0, const T4& src1, const uint32_t count) {                     \
        using namespace npuemu::vec;                                                                     \
        map_and_cast(#Name, Fusion::MulsCast, first_elements(count), lanes(dst),                         \
                     either<0, config.scalarTensorIndex>(src0, src1),                                    \
                     either<1, config.scalarTensorIndex>(src1, src0));                                   \
    }
NPUEMU_MULS_CAST(MulsCast)
NPUEMU_MULS_CAST(FusedMulsCast)
#undef NPUEMU_MULS_CAST
#endif

}  // namespace AscendC
