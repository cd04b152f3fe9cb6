// The template arguments of a Matmul object: types of matrix, callbacks, policies and constant tilings.
#pragma once

#include "npuemu/api/basic.h"
#include "npuemu/matmul/object.h"

namespace AscendC {

enum class InputTypeTag : uint8_t { A, B, C, scaleA, scaleB };

template <TPosition POSITION, CubeFormat FORMAT, typename TYPE, bool ISTRANS = false,
          LayoutMode LAYOUT = LayoutMode::NONE, bool IBSHARE = false, TPosition SRCPOS = TPosition::GM>
struct MatmulType {
    using T = TYPE;
    static constexpr TPosition pos = POSITION, srcPos = SRCPOS;
    static constexpr CubeFormat format = FORMAT;
    static constexpr LayoutMode layout = LAYOUT;
    static constexpr bool isTrans = ISTRANS, ibShare = IBSHARE;
};

template <TPosition POSITION, TPosition INDEX_POSITION, CubeFormat FORMAT, typename TYPE, bool ISTRANS = false,
          LayoutMode LAYOUT = LayoutMode::NONE, bool IBSHARE = false>
struct SparseMatmulType : MatmulType<POSITION, FORMAT, TYPE, ISTRANS, LAYOUT, IBSHARE> {
    static constexpr TPosition indexPosition = INDEX_POSITION;
};

template <TPosition POSITION, TPosition SCALE_POSITION, CubeFormat FORMAT, typename TYPE, bool ISTRANS = false,
          TPosition SRCPOS = TPosition::GM, CubeFormat SCALE_FORMAT = FORMAT, bool SCALE_ISTRANS = ISTRANS,
          TPosition SCALE_SRCPOS = SRCPOS>
struct MatmulTypeWithScale : MatmulType<POSITION, FORMAT, TYPE, ISTRANS, LayoutMode::NONE, false, SRCPOS> {
    static constexpr TPosition scalePosition = SCALE_POSITION, srcScalePos = SCALE_SRCPOS;
    static constexpr CubeFormat scaleFormat = SCALE_FORMAT;
    static constexpr bool isScaleTrans = SCALE_ISTRANS;
};

template <typename INPUT_TYPE, typename = void>
struct HasScalePosition : std::false_type {};
template <typename INPUT_TYPE>
struct HasScalePosition<INPUT_TYPE, std::void_t<decltype(INPUT_TYPE::scalePosition)>> : std::true_type {};

template <typename INPUT_TYPE, typename = void>
struct HasSparseIndex : std::false_type {};
template <typename INPUT_TYPE>
struct HasSparseIndex<INPUT_TYPE, std::void_t<decltype(INPUT_TYPE::indexPosition)>> : std::true_type {};

template <typename T>
struct GetMmDstType {
    using Type = std::conditional_t<npuemu::is_float(npuemu::dtype_of<T>()), float, int32_t>;
};

template <typename T>
constexpr int32_t AuxGetC0Size() {
    return 8 * npuemu::kBlockBytes / npuemu::bits_in(npuemu::dtype_of<T>());
}

constexpr MatmulConfig ToMatmulConfig(const MatmulConfig& config) { return config; }
constexpr MatmulConfig ToMatmulConfig(const MatmulApiStaticTiling& tiling) { return tiling.cfg; }

template <class A_TYPE, class B_TYPE, class C_TYPE, class BIAS_TYPE, const auto& MM_CFG>
struct MatmulApiConfig {
    using AType = A_TYPE;
    using BType = B_TYPE;
    using CType = C_TYPE;
    using BiasType = BIAS_TYPE;
    static constexpr MatmulConfig Config = ToMatmulConfig(MM_CFG);
};

struct DataCopyOutParams {
    uint8_t quantMode = 0;
    uint16_t cBurstNum = 0, burstLen = 0, srcStride = 0;
    uint32_t dstStride = 0;
    uint16_t oriNSize = 0;
    bool enUnitFlag = false;
    uint64_t quantScalar = 0;
    int curM = 0, curN = 0;
    uint64_t cbufWorkspaceAddr = 0;
};

template <void (*DataCopyOut)(const void*, const LocalTensor<int8_t>&, const void*, uint64_t, uint64_t) = nullptr,
          void (*CopyA1)(const LocalTensor<int8_t>&, const void*, int, int, int, int, uint64_t, uint64_t) = nullptr,
          void (*CopyB1)(const LocalTensor<int8_t>&, const void*, int, int, int, int, uint64_t, uint64_t) = nullptr>
struct MatmulCallBackFunc {
    static constexpr auto DataCopyOutPtr = DataCopyOut;
    static constexpr auto CopyA1Ptr = CopyA1, CopyB1Ptr = CopyB1;
};

namespace Impl::Detail {

// One that a kernel derives from these is told apart by `Self`, since it replaces parts that the emulator lacks.
#define NPUEMU_POLICY(name, policy)                                                                 \
    template <const auto& MM_CFG, typename IMPL, typename A_TYPE, typename B_TYPE, typename C_TYPE, \
              typename BIAS_TYPE>                                                                   \
    struct name {                                                                                   \
        using Self = name;                                                                          \
        static constexpr npuemu::matmul::Policy kPolicy = npuemu::matmul::Policy::policy;           \
    };
NPUEMU_POLICY(MatmulPolicy, Plain)
NPUEMU_POLICY(TrianUpperMatmulPolicy, Upper)
NPUEMU_POLICY(TrianLowerMatmulPolicy, Lower)
NPUEMU_POLICY(NBuffer33MatmulPolicy, NBuffer33)
NPUEMU_POLICY(MatmulWithScalePolicy, Scaled)
NPUEMU_POLICY(SplitMMatmulPolicy, SplitM)
NPUEMU_POLICY(SplitNMatmulPolicy, SplitN)
#undef NPUEMU_POLICY

}  // namespace Impl::Detail

// A valid tiling, and not always the vendor's: one base block across, and up to four along k, twice over.
template <class A_TYPE, class B_TYPE, class C_TYPE, class BIAS_TYPE>
constexpr MatmulApiStaticTiling GetMatmulApiTiling(const MatmulConfig& mmCFG, int32_t l1Size = TOTAL_L1_SIZE) {
    MatmulApiStaticTiling tiling;
    tiling.cfg = mmCFG;
    if (!mmCFG.basicM || !mmCFG.basicN || !mmCFG.basicK) return tiling;
    const int64_t a = int64_t{mmCFG.basicM} * mmCFG.basicK * npuemu::kBlockBytes / AuxGetC0Size<typename A_TYPE::T>();
    const int64_t b = int64_t{mmCFG.basicN} * mmCFG.basicK * npuemu::kBlockBytes / AuxGetC0Size<typename B_TYPE::T>();
    tiling.baseM = mmCFG.basicM, tiling.baseN = mmCFG.basicN, tiling.baseK = mmCFG.basicK;
    tiling.dbL0A = 2 * a <= TOTAL_L0A_SIZE ? 2 : 1;
    tiling.dbL0B = 2 * b <= TOTAL_L0B_SIZE ? 2 : 1;
    tiling.isBias = mmCFG.enableSetBias;
    if (!mmCFG.singleCoreM || !mmCFG.singleCoreN || !mmCFG.singleCoreK) return tiling;

    tiling.M = tiling.singleCoreM = mmCFG.singleCoreM;
    tiling.N = tiling.singleCoreN = mmCFG.singleCoreN;
    tiling.Ka = tiling.Kb = tiling.singleCoreK = mmCFG.singleCoreK;
    int32_t step = npuemu::ceil_div(tiling.singleCoreK, tiling.baseK);
    while (step > 4 || (step > 1 && 4 * step * (a + b) > l1Size)) step = step > 4 ? 4 : step - 1;
    tiling.stepM = tiling.stepN = tiling.dbL0C = 1;
    tiling.stepKa = tiling.stepKb = step;
    tiling.depthA1 = tiling.depthB1 = step * (2 * step * (a + b) <= l1Size ? 2 : 1);
    tiling.iterateOrder = tiling.shareMode = tiling.shareUbSize = tiling.transLength = 0;
    tiling.shareL1Size = tiling.depthA1 * (a + b);
    tiling.shareL0CSize = tiling.baseM * tiling.baseN * sizeof(float);
    if (HasScalePosition<A_TYPE>::value) tiling.mxTypePara = 0x01010101;
    return tiling;
}

// Each shape is a tuple of constants: m, n and k, with a second k for B if that differs.
template <class A_TYPE, class B_TYPE, class C_TYPE, class BIAS_TYPE, class SingleShape, class L1Shape, class BaseShape>
constexpr MatmulApiStaticTiling GetMatmulApiTiling(const MatmulConfig& mmCFG, int32_t l1Size = TOTAL_L1_SIZE) {
#define NPUEMU_OF(Shape, index) \
    Std::tuple_element<(index < Std::tuple_size<Shape>::value ? index : 2), Shape>::type::value
    if (!NPUEMU_OF(L1Shape, 0) || !NPUEMU_OF(L1Shape, 1) || !NPUEMU_OF(L1Shape, 2) || !NPUEMU_OF(L1Shape, 3))
        return GetMatmulApiTiling<A_TYPE, B_TYPE, C_TYPE, BIAS_TYPE>(mmCFG, l1Size);
    MatmulConfig shaped = mmCFG;
    npuemu::matmul::adopt(
        shaped, MatmulShapeParams{NPUEMU_OF(SingleShape, 0), NPUEMU_OF(SingleShape, 1), NPUEMU_OF(SingleShape, 2),
                                  NPUEMU_OF(BaseShape, 0), NPUEMU_OF(BaseShape, 1), NPUEMU_OF(BaseShape, 2)});
    MatmulApiStaticTiling tiling = GetMatmulApiTiling<A_TYPE, B_TYPE, C_TYPE, BIAS_TYPE>(shaped, l1Size);
    tiling.cfg = mmCFG;
    tiling.Kb = NPUEMU_OF(SingleShape, 3);
    tiling.stepM = npuemu::ceil_div(NPUEMU_OF(L1Shape, 0), tiling.baseM);
    tiling.stepN = npuemu::ceil_div(NPUEMU_OF(L1Shape, 1), tiling.baseN);
    tiling.stepKa = npuemu::ceil_div(NPUEMU_OF(L1Shape, 2), tiling.baseK);
    tiling.stepKb = npuemu::ceil_div(NPUEMU_OF(L1Shape, 3), tiling.baseK);
    tiling.depthA1 = 2 * tiling.stepM * tiling.stepKa;
    tiling.depthB1 = 2 * tiling.stepN * tiling.stepKb;
    return tiling;
#undef NPUEMU_OF
}

}  // namespace AscendC

#define MATMUL_POLICY_DEFAULT_OF(DEFAULT)                                    \
    template <const auto&, typename, typename, typename, typename, typename> \
    class MATMUL_POLICY = AscendC::Impl::Detail::DEFAULT

namespace npuemu::matmul {

template <typename Type>
constexpr MatrixKind matrix_kind() {
    return {dtype_of<typename Type::T>(),
            space_at(Type::pos),
            Type::format,
            Type::isTrans,
            Type::layout,
            Type::ibShare,
            space_at(Type::srcPos) == Space::UB};
}

template <typename Type>
constexpr MatrixKind scale_kind() {
    if constexpr (AscendC::HasScalePosition<Type>::value)
        return {DType::E8M0, space_at(Type::scalePosition), Type::scaleFormat, Type::isScaleTrans};
    return {};
}

constexpr MatmulApiStaticTiling constants_of(const MatmulApiStaticTiling& tiling) { return tiling; }
constexpr MatmulApiStaticTiling constants_of(const MatmulConfig& config) {
    MatmulApiStaticTiling tiling;
    tiling.cfg = config;
    return tiling;
}

template <typename Type, typename = void>
constexpr Policy kPolicyOf = Policy::Custom;
template <typename Type>
constexpr Policy kPolicyOf<Type, std::enable_if_t<std::is_same_v<Type, typename Type::Self>>> = Type::kPolicy;

inline AscendC::LocalTensor<int8_t> bytes_at(const Operand& operand, AscendC::TPosition position) {
    AscendC::LocalTensor<int8_t> tensor;
    tensor.operand_ = operand;
    tensor.bytes_ = operand.end - operand.data;
    tensor.position_ = position;
    return tensor;
}

template <auto Callback, AscendC::TPosition Position>
constexpr CopyIn copy_in_by() {
    if constexpr (Callback == nullptr) return nullptr;
    return [](const Operand& l1, const void* gm, const int (&block)[4], uint64_t info, uint64_t data) {
        Callback(bytes_at(l1, Position), gm, block[0], block[1], block[2], block[3], info, data);
    };
}

template <auto Callback>
constexpr CopyResult copy_out_by() {
    if constexpr (Callback == nullptr) return nullptr;
    return [](const void* gm, const Operand& l0c, const CopyOut& out, uint64_t info, uint64_t data) {
        AscendC::DataCopyOutParams params{out.quantisation, out.panels, out.burst, 0,          out.pitch,  out.columns,
                                          out.unit_flag,    out.factor, out.row,   out.column, out.factors};
        Callback(gm, bytes_at(l0c, AscendC::TPosition::CO1), &params, info, data);
    };
}

#if __NPU_ARCH__ == 3510 && ENABLE_CV_COMM_VIA_SSBUF
constexpr bool kHasSsbuf = true;
#else
constexpr bool kHasSsbuf = false;
#endif

template <class A, class B, class C, class Bias, const auto& Config, class Callbacks, class Chosen, bool IsClient>
constexpr Kind kind_of() {
    return {{matrix_kind<A>(), matrix_kind<B>(), scale_kind<A>(), scale_kind<B>(), matrix_kind<Bias>()},
            matrix_kind<C>(),
            AscendC::HasScalePosition<A>::value && AscendC::HasScalePosition<B>::value,
            AscendC::HasSparseIndex<B>::value,
            constants_of(Config),
            kPolicyOf<Chosen>,
            {copy_in_by<Callbacks::CopyA1Ptr, AscendC::TPosition::A1>(),
             copy_in_by<Callbacks::CopyB1Ptr, AscendC::TPosition::B1>()},
            copy_out_by<Callbacks::DataCopyOutPtr>(),
            IsClient,
            kHasSsbuf};
}

}  // namespace npuemu::matmul
