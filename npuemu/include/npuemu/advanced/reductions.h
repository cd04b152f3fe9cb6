// Reductions along an axis, and running sums. A kernel that uses ReduceSum, ReduceMax or ReduceMin here names Pattern.
// Provides: Pattern ReduceMean ReduceProd ReduceAny ReduceAll ReduceXorSum SumParams MeanParams Sum Mean CumSum
//   CumSumConfig CumSumInfo CumSumAlgorithm ReducePattern
#pragma once

#include "npuemu/advanced/configs.h"
#include "npuemu/advanced/forms.h"
#include "npuemu/advanced/operations.h"

namespace AscendC {

// A letter for each axis: R is reduced, and A is kept.
namespace Pattern::Reduce {
// clang-format off
struct R {}; struct RA {}; struct RAR {}; struct RARA {}; struct RARAR {}; struct RARARA {}; struct RARARAR {};
struct RARARARA {}; struct AR {}; struct ARA {}; struct ARAR {}; struct ARARA {}; struct ARARAR {}; struct ARARARA {};
struct ARARARAR {}; struct ARARARARA {};
// clang-format on
}  // namespace Pattern::Reduce

#define NPUEMU_FORM(BUFFER, buffer, Kind)                                                                           \
    template <class T, class pattern, bool isReuseSource = false>                                                   \
    void Reduce##Kind(const LocalTensor<T>& dst, const LocalTensor<T>& src BUFFER(), const uint32_t srcShape[],     \
                      bool srcInnerPad) {                                                                           \
        using namespace npuemu::advanced;                                                                           \
        static_assert(npuemu::is_one_of<pattern, Pattern::Reduce::AR, Pattern::Reduce::RA>, "pattern is AR or RA"); \
        reduce_axis("Reduce" #Kind, Reduction::Kind, room(buffer, isReuseSource), lanes(dst), lanes(src), srcShape, \
                    std::is_same_v<pattern, Pattern::Reduce::AR>, srcInnerPad);                                     \
    }
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, Sum)
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, Mean)
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, Prod)
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, Max)
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, Min)
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, Any)
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, All)
#undef NPUEMU_FORM

struct SumParams {
    uint32_t outter = 1, inner, n;
};
struct MeanParams {
    uint32_t outter = 1, inner, n;
};

enum class CumSumAlgorithm { CUMSUM_ALGORITHM_LINEBYLINE, CUMSUM_ALGORITHM_SKLANSKY };
struct CumSumConfig {
    bool isLastAxis = true, isReuseSource = false, outputLastRow = false;
    CumSumAlgorithm algorithm = CumSumAlgorithm::CUMSUM_ALGORITHM_LINEBYLINE;
};
inline constexpr CumSumConfig defaultCumSumConfig = {true, false, true};
struct CumSumInfo {
    uint32_t outter = 0, inner = 0;
};

#define NPUEMU_FORM(BUFFER, buffer, ...)                                                                    \
    template <typename T, int32_t reduceDim = -1, bool isReuseSource = false, bool isBasicBlock = false>    \
    void Sum(const LocalTensor<T>& dst, const LocalTensor<T>& src BUFFER(), const SumParams& shape) {       \
        using namespace npuemu::advanced;                                                                   \
        sum_rows(false, room(buffer), lanes(dst), lanes(src), {shape.outter, shape.inner, shape.n},         \
                 npuemu::dtype_of<T>());                                                                    \
    }                                                                                                       \
    template <typename T, typename accType = T, bool isReuseSource = false, bool isBasicBlock = false,      \
              int32_t reduceDim = -1>                                                                       \
    void Mean(const LocalTensor<T>& dst, const LocalTensor<T>& src BUFFER(), const MeanParams& shape) {     \
        using namespace npuemu::advanced;                                                                   \
        sum_rows(true, room(buffer), lanes(dst), lanes(src), {shape.outter, shape.inner, shape.n},          \
                 npuemu::dtype_of<accType>());                                                              \
    }                                                                                                       \
    template <typename T, bool isReuseSource = false>                                                       \
    void ReduceXorSum(LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1 BUFFER(), \
                      const uint32_t calCount) {                                                            \
        using namespace npuemu::advanced;                                                                   \
        sum_differing_bits(room(buffer, isReuseSource), lanes(dst), lanes(src0), lanes(src1), calCount);    \
    }                                                                                                       \
    template <typename T, const CumSumConfig& config = defaultCumSumConfig>                                 \
    void CumSum(LocalTensor<T>& dst, LocalTensor<T>& lastRow, const LocalTensor<T>& src BUFFER(),           \
                const CumSumInfo& shape) {                                                                  \
        using namespace npuemu::advanced;                                                                   \
        accumulate(room(buffer), lanes(dst), config.outputLastRow ? lanes(lastRow) : Vector{}, lanes(src),  \
                   shape.outter, shape.inner, config.isLastAxis);                                           \
    }
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, )
#undef NPUEMU_FORM

}  // namespace AscendC
