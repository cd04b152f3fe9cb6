// Comparisons of tensors, and the calls that choose lanes by their bits.
#pragma once

#include "npuemu/api/vector_types.h"

namespace AscendC {

enum class SELMODE : uint8_t { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };

#define NPUEMU_COMPARE(Name, ...) \
    using namespace npuemu::vec;  \
    compare_lanes(#Name, npuemu::comparison_of(cmpMode), __VA_ARGS__)
#define NPUEMU_SELECT(mode, ...) \
    using namespace npuemu::vec; \
    select_lanes("Select", static_cast<Selection>(mode), __VA_ARGS__)

// ---- Compare ----

template <typename T, typename U>
void Compare(const LocalTensor<U>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, CMPMODE cmpMode,
             uint32_t count) {
    NPUEMU_COMPARE(Compare, first_elements(count), lanes(dst), lanes(src0), lanes(src1));
}

template <typename T, typename U, bool isSetMask = true>
void Compare(const LocalTensor<U>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, CMPMODE cmpMode,
             NPUEMU_REPEATS(BinaryRepeatParams)) {
    NPUEMU_COMPARE(Compare, NPUEMU_SWEEP, lanes(dst), NPUEMU_STRIDED(src0), NPUEMU_STRIDED(src1));
}

template <typename T, bool isSetMask = true>
void Compare(const LocalTensor<T>& src0, const LocalTensor<T>& src1, CMPMODE cmpMode, npuemu::vec::LaneMask mask,
             const BinaryRepeatParams& repeatParams) {
    NPUEMU_COMPARE(Compare, {mask, 1, isSetMask}, {}, NPUEMU_STRIDED(src0), NPUEMU_STRIDED(src1));
}

#define NPUEMU_COMPARES(Name)                                                                             \
    template <typename T, typename U>                                                                     \
    void Name(const LocalTensor<U>& dst, const LocalTensor<T>& src0, const T src1Scalar, CMPMODE cmpMode, \
              uint32_t count) {                                                                           \
        NPUEMU_COMPARE(Name, first_elements(count), lanes(dst), lanes(src0), scalar(src1Scalar));         \
    }                                                                                                     \
    template <typename T, typename U, bool isSetMask = true>                                              \
    void Name(const LocalTensor<U>& dst, const LocalTensor<T>& src0, const T src1Scalar, CMPMODE cmpMode, \
              NPUEMU_REPEATS(UnaryRepeatParams)) {                                                        \
        NPUEMU_COMPARE(Name, NPUEMU_SWEEP, lanes(dst), npuemu::vec::lanes(src0, NPUEMU_STRIDES(src)),     \
                       scalar(src1Scalar));                                                               \
    }
NPUEMU_COMPARES(Compares)
NPUEMU_COMPARES(CompareScalar)
#undef NPUEMU_COMPARES

template <typename T>
void GetCmpMask(const LocalTensor<T>& dst) {
    npuemu::vec::store_comparison(npuemu::vec::lanes(dst));
}

template <typename T>
void SetCmpMask(const LocalTensor<T>& src) {
    npuemu::vec::load_comparison(npuemu::vec::lanes(src));
}

// ---- Select ----

template <typename T, typename U>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& selMask, const LocalTensor<T>& src0,
            const LocalTensor<T>& src1, SELMODE selMode, uint32_t count) {
    NPUEMU_SELECT(selMode, first_elements(count), lanes(dst), lanes(selMask), lanes(src0), lanes(src1));
}

template <typename T, typename U>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& selMask, const LocalTensor<T>& src0, T src1,
            SELMODE selMode, uint32_t count) {
    NPUEMU_SELECT(selMode, first_elements(count), lanes(dst), lanes(selMask), lanes(src0), scalar(src1));
}

// In these two, isSetMask is reserved.
template <typename T, typename U, bool isSetMask = true>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& selMask, const LocalTensor<T>& src0,
            const LocalTensor<T>& src1, SELMODE selMode, NPUEMU_REPEATS(BinaryRepeatParams)) {
    NPUEMU_SELECT(selMode, {mask, repeatTime}, NPUEMU_STRIDED(dst), lanes(selMask), NPUEMU_STRIDED(src0),
                  NPUEMU_STRIDED(src1));
}

template <typename T, typename U, bool isSetMask = true>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& selMask, const LocalTensor<T>& src0, T src1,
            SELMODE selMode, NPUEMU_REPEATS(BinaryRepeatParams)) {
    NPUEMU_SELECT(selMode, {mask, repeatTime}, NPUEMU_STRIDED(dst), lanes(selMask), NPUEMU_STRIDED(src0), scalar(src1));
}

template <typename T, SELMODE selMode>
void Select(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, uint8_t repeatTime,
            const BinaryRepeatParams& repeatParams) {
    NPUEMU_SELECT(selMode, {0, repeatTime, false}, NPUEMU_STRIDED(dst), {}, NPUEMU_STRIDED(src0), NPUEMU_STRIDED(src1));
}

template <typename T, typename U>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& selMask, const LocalTensor<T>& src0, uint8_t repeatTime,
            const BinaryRepeatParams& repeatParams) {
    NPUEMU_SELECT(Selection::WithScalar, {0, repeatTime, false}, NPUEMU_STRIDED(dst), lanes(selMask),
                  NPUEMU_STRIDED(src0), {});
}

// ---- A scalar on either side ----

#if __NPU_ARCH__ == 3510
#define NPUEMU_EITHER_SIDE(...)                                                 \
    template <typename T0 = BinaryDefaultType, typename T1 = BinaryDefaultType, \
              __VA_ARGS__ const BinaryConfig& config = DEFAULT_BINARY_CONFIG, typename T2, typename T3, typename T4>
#define NPUEMU_SOURCES(...)                                      \
    either<0, config.scalarTensorIndex>(src0, src1 __VA_ARGS__), \
        either<1, config.scalarTensorIndex>(src1, src0 __VA_ARGS__)
#define NPUEMU_COMPARES(Name)                                                                                      \
    NPUEMU_EITHER_SIDE(bool isSetMask = true, )                                                                    \
    void Name(const T2& dst, const T3& src0, const T4& src1, CMPMODE cmpMode, uint32_t count) {                    \
        NPUEMU_COMPARE(Name, first_elements(count), lanes(dst), NPUEMU_SOURCES());                                 \
    }                                                                                                              \
    NPUEMU_EITHER_SIDE(bool isSetMask = true, )                                                                    \
    void Name(const T2& dst, const T3& src0, const T4& src1, CMPMODE cmpMode, NPUEMU_REPEATS(UnaryRepeatParams)) { \
        NPUEMU_COMPARE(Name, NPUEMU_SWEEP, lanes(dst), NPUEMU_SOURCES(, NPUEMU_STRIDES(src)));                     \
    }
NPUEMU_COMPARES(Compares)
NPUEMU_COMPARES(CompareScalar)

NPUEMU_EITHER_SIDE()
void Select(const T2& dst, const LocalTensor<T1>& selMask, const T3& src0, const T4& src1, SELMODE selMode,
            uint32_t count) {
    NPUEMU_SELECT(selMode, first_elements(count), lanes(dst), lanes(selMask), NPUEMU_SOURCES());
}

NPUEMU_EITHER_SIDE(bool isSetMask = true, )
void Select(const T2& dst, const LocalTensor<T1>& selMask, const T3& src0, const T4& src1, SELMODE selMode,
            NPUEMU_REPEATS(BinaryRepeatParams)) {
    NPUEMU_SELECT(selMode, {mask, repeatTime}, NPUEMU_STRIDED(dst), lanes(selMask),
                  either<0, config.scalarTensorIndex>(src0, src1, NPUEMU_STRIDES(src0)),
                  either<1, config.scalarTensorIndex>(src1, src0, NPUEMU_STRIDES(src1)));
}
#undef NPUEMU_COMPARES
#undef NPUEMU_SOURCES
#undef NPUEMU_EITHER_SIDE
#endif
#undef NPUEMU_SELECT
#undef NPUEMU_COMPARE

// ---- GatherMask ----

enum class GatherMaskMode : uint8_t { VERSION_V1, VERSION_V2 };
constexpr GatherMaskMode defaultGatherMaskMode =
    __NPU_ARCH__ == 2201 ? GatherMaskMode::VERSION_V2 : GatherMaskMode::VERSION_V1;

struct GatherMaskParams {
    GatherMaskParams() {}
    GatherMaskParams(uint8_t src0Block, uint16_t repeats, uint16_t src0Repeat, uint8_t src1Repeat)
        : src0BlockStride(src0Block),
          repeatTimes(repeats),
          src0RepeatStride(src0Repeat),
          src1RepeatStride(src1Repeat) {}

    uint8_t src0BlockStride = 1;
    uint16_t repeatTimes = 0, src0RepeatStride = 8;
    uint8_t src1RepeatStride = 8;
};

template <typename T, typename U, GatherMaskMode mode = defaultGatherMaskMode>
void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<U>& src1Pattern,
                const bool reduceMode, const uint32_t mask, const GatherMaskParams& params, uint64_t& rsvdCnt) {
    using namespace npuemu::vec;
    rsvdCnt =
        pack_lanes(lanes(dst), lanes(src0, params.src0BlockStride, params.src0RepeatStride),
                   lanes(src1Pattern, 1, params.src1RepeatStride), reduceMode ? int64_t{mask} : -1, params.repeatTimes);
}

template <typename T, GatherMaskMode mode = defaultGatherMaskMode>
void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const uint8_t src1Pattern, const bool reduceMode,
                const uint32_t mask, const GatherMaskParams& params, uint64_t& rsvdCnt) {
    using namespace npuemu::vec;
    rsvdCnt = pack_lanes(lanes(dst), lanes(src0, params.src0BlockStride, params.src0RepeatStride), scalar(src1Pattern),
                         reduceMode ? int64_t{mask} : -1, params.repeatTimes);
}

inline int64_t GetGatherMaskRemainCount() { return npuemu::vec::lanes_packed(); }

}  // namespace AscendC
