// High-level Matmul. MatmulImpl works on the core that calls it, and MatmulClient asks the cube core from a vector
// core.
//
// Provides: Matmul MatmulImpl MatmulClient MatmulType MatmulTypeWithScale SparseMatmulType MatmulApiConfig
//  MatmulCallBackFunc DataCopyOutParams MatmulConfig MatmulConfigMode MatmulShapeParams MatmulQuantParams
//  MatmulBatchParams MatmulFuncParams MatmulBiasParams MatmulApiStaticTiling GetMatmulApiTiling GetMMConfig
//  GetNormalConfig GetMDLConfig GetSpecialMDLConfig GetBasicConfig GetIBShareNormConfig CFG_NORM CFG_MDL MM_CFG_BB
//  CFG_IBSHARE_NORM CubeFormat LayoutMode BatchMode BatchOutMode IterateOrder IterateMode ScheduleType
//  DecompressionMode MatrixOffset InputTypeTag HasScalePosition HasSparseIndex GetMmDstType AuxGetC0Size
//  ToMatmulConfig MatmulPolicy SHARED_CO1_BUFFER_SIZE MATMUL_POLICY_DEFAULT_OF REGIST_MATMUL_OBJ
//  REGIST_MATMUL_OBJ_STATIC REGIST_CUBE_OBJ
#pragma once

#include "npuemu/matmul/front.h"

#define NPUEMU_MATMUL_PARAMETERS                                                                                 \
    class A_TYPE, class B_TYPE, class C_TYPE, class BIAS_TYPE = C_TYPE, const auto& MM_CFG = CFG_NORM,           \
                                                    class MM_CB = MatmulCallBackFunc<nullptr, nullptr, nullptr>, \
                                                    MATMUL_POLICY_DEFAULT_OF(MatmulPolicy)
#define NPUEMU_MATMUL_FRONT(is_client)                                      \
    npuemu::matmul::Front<A_TYPE, B_TYPE, C_TYPE, BIAS_TYPE, MM_CFG, MM_CB, \
                          MATMUL_POLICY<MM_CFG, void, A_TYPE, B_TYPE, C_TYPE, BIAS_TYPE>, is_client>

namespace AscendC {

template <NPUEMU_MATMUL_PARAMETERS, typename = void>
class MatmulImpl : public NPUEMU_MATMUL_FRONT(false) {
    using Base = NPUEMU_MATMUL_FRONT(false);
    using DstT = typename C_TYPE::T;
    static constexpr auto kNow = npuemu::matmul::Completion::Now;

public:
    using Base::GetTensorC;
    using Base::IterateAll;

    MatmulImpl() {}

    void SetSubBlockIdx(uint8_t subBlockIdx) { NPUEMU_MATMUL_CALL(SetSubBlockIdx, sub_block() = subBlockIdx, void()); }
    uint8_t GetSubBlockIdx() { NPUEMU_MATMUL_CALL(GetSubBlockIdx, sub_block()); }
    void SetBatchNum(int32_t batchA, int32_t batchB) { NPUEMU_MATMUL_CALL(SetBatchNum, set_batches(batchA, batchB)); }

    template <bool sync = true>
    void IterateAll(const LocalTensor<DstT>& ubCmatrix, uint8_t enAtomic = 0) {
        NPUEMU_MATMUL_CALL(IterateAll, iterate_all(npuemu::matmul::target_of(ubCmatrix, enAtomic), kNow, false));
    }
    template <bool sync = true>
    void GetTensorC(const LocalTensor<DstT>& co2Local, uint8_t enAtomic = 0, bool enSequentialWrite = false) {
        NPUEMU_MATMUL_CALL(GetTensorC, fetch(npuemu::matmul::target_of(co2Local, enAtomic, enSequentialWrite), sync));
    }
    template <bool sync = true>
    void GetTensorC(const GlobalTensor<DstT>&, const LocalTensor<DstT>&, uint8_t = 0, bool = false) {
        const npuemu::Call call("GetTensorC");
        npuemu::fatal(npuemu::Rule::UnsupportedOnTarget, "only a MIX kernel's Matmul can write to two places at once");
    }
    template <template <typename> class Tensor>
    void IterateBatch(const Tensor<DstT>& c, bool enPartialSum, uint8_t enAtomic, bool enSequentialWrite,
                      uint32_t matrixStrideA = 0, uint32_t matrixStrideB = 0, uint32_t = 0) {
        NPUEMU_MATMUL_CALL(IterateBatch, iterate_batch(npuemu::matmul::target_of(c, enAtomic, enSequentialWrite),
                                                       {0, 0, matrixStrideA, matrixStrideB, enPartialSum}, kNow));
    }
};

template <NPUEMU_MATMUL_PARAMETERS>
class MatmulClient : public NPUEMU_MATMUL_FRONT(true) {
    using Base = NPUEMU_MATMUL_FRONT(true);
    using DstT = typename C_TYPE::T;

public:
    using Base::GetTensorC;
    using Base::IterateAll;

    MatmulClient() {}

#if __NPU_ARCH__ == 3510 && ENABLE_CV_COMM_VIA_SSBUF
    template <bool sync = true>
    void IterateAll(const LocalTensor<DstT>& ubCmatrix, uint8_t enAtomic = 0, bool = false,
                    bool waitIterateAll = false){
#else
    template <bool sync = true>
    void IterateAll(const LocalTensor<DstT>& ubCmatrix, uint8_t enAtomic = 0) {
        constexpr bool waitIterateAll = false;
#endif
        NPUEMU_MATMUL_CALL(IterateAll, iterate_all(npuemu::matmul::target_of(ubCmatrix, enAtomic),
                                                   npuemu::matmul::completion(sync, waitIterateAll), false));
}

template <bool sync = true, bool doPad = false>
void GetTensorC(const LocalTensor<DstT>& c, uint8_t enAtomic = 0, bool enSequentialWrite = false, uint32_t = 0,
                uint32_t = 0, uint32_t = 0, uint32_t = 0) {
    const npuemu::Call call("GetTensorC");
    if (doPad) npuemu::not_modelled("doPad");
    this->object_.fetch(npuemu::matmul::target_of(c, enAtomic, enSequentialWrite), sync);
}
template <bool sync = true>
void GetTensorC(const GlobalTensor<DstT>& gm, const LocalTensor<DstT>& co2Local, uint8_t enAtomic = 0,
                bool enSequentialWrite = false) {
    const npuemu::Call call("GetTensorC");
    this->object_.fetch(npuemu::matmul::target_of(gm, enAtomic, enSequentialWrite), sync);
    this->object_.copy_back(npuemu::matmul::target_of(co2Local), gm.operand_);
}
template <bool sync = true>
GlobalTensor<DstT> GetTensorC(uint8_t = 0, bool = false) {
    int64_t elements = 0;
    const npuemu::Operand tile = (npuemu::Call("GetTensorC"), this->object_.next_tile(elements));
    return over(tile, elements);
}
void AsyncGetTensorC(const LocalTensor<DstT>& c) {
    NPUEMU_MATMUL_CALL(AsyncGetTensorC, copy_next_tile(npuemu::matmul::target_of(c)));
}
void WaitGetTensorC() {
    const npuemu::Call call("WaitGetTensorC");
    const TEventID id = GetTPipePtr()->FetchEventID(HardEvent::MTE2_V);
    SetFlag<HardEvent::MTE2_V>(id);
    WaitFlag<HardEvent::MTE2_V>(id);
}
void WaitIterateAll() { NPUEMU_MATMUL_CALL(WaitIterateAll, wait()); }
void WaitIterateBatch() { NPUEMU_MATMUL_CALL(WaitIterateBatch, wait()); }

template <bool sync = true, bool waitIterateBatch = false, template <typename> class Tensor>
void IterateBatch(const Tensor<DstT>& c, uint32_t batchA, uint32_t batchB, bool enSequentialWrite,
                  uint32_t matrixStrideA = 0, uint32_t matrixStrideB = 0, uint32_t = 0, bool enPartialSum = false,
                  uint8_t enAtomic = 0) {
    NPUEMU_MATMUL_CALL(IterateBatch, iterate_batch(npuemu::matmul::target_of(c, enAtomic, enSequentialWrite),
                                                   {batchA, batchB, matrixStrideA, matrixStrideB, enPartialSum},
                                                   npuemu::matmul::completion(sync, waitIterateBatch)));
}
template <bool sync = true, bool waitIterateBatch = false>
void IterateNBatch(uint32_t batchLoop, uint32_t batchA, uint32_t batchB, bool enSequentialWrite,
                   uint32_t matrixStrideA = 0, uint32_t matrixStrideB = 0, uint32_t = 0, bool enPartialSum = false,
                   uint8_t enAtomic = 0) {
    static_assert(A_TYPE::layout != LayoutMode::NONE && A_TYPE::layout != LayoutMode::NORMAL &&
                      C_TYPE::layout != LayoutMode::NORMAL,
                  "IterateNBatch takes the layouts BSNGD, SBNGD and BNGS1S2");
    NPUEMU_MATMUL_CALL(IterateNBatch, iterate_batches(batchLoop, {{}, 0, enAtomic, enSequentialWrite},
                                                      {batchA, batchB, matrixStrideA, matrixStrideB, enPartialSum},
                                                      npuemu::matmul::completion(sync, waitIterateBatch)));
}

#define NPUEMU_BATCH_RESULT(name)                                                                                \
    template <bool sync = true>                                                                                  \
    GlobalTensor<DstT> name(uint32_t batchA, uint32_t batchB, bool = false) {                                    \
        int64_t elements = 0;                                                                                    \
        const npuemu::Operand first = (npuemu::Call(#name), this->object_.next_batch(batchA, batchB, elements)); \
        return over(first, elements);                                                                            \
    }                                                                                                            \
    template <bool sync = true>                                                                                  \
    void name(const LocalTensor<DstT>& c, uint32_t batchA, uint32_t batchB, bool = false) {                      \
        const npuemu::Call call(#name);                                                                          \
        const npuemu::matmul::Target target = npuemu::matmul::target_of(c);                                      \
        int64_t elements = 0;                                                                                    \
        this->object_.next_batch(batchA, batchB, elements, &target);                                             \
    }
NPUEMU_BATCH_RESULT(GetBatchTensorC)
NPUEMU_BATCH_RESULT(GetBatchC)
#undef NPUEMU_BATCH_RESULT

private:
static GlobalTensor<DstT> over(const npuemu::Operand& first, int64_t elements) {
    GlobalTensor<DstT> tensor;
    tensor.SetGlobalBuffer(reinterpret_cast<DstT*>(first.data), elements);
    return tensor;
}
};  // namespace AscendC

template <NPUEMU_MATMUL_PARAMETERS>
#ifdef ASCENDC_CUBE_ONLY
using Matmul = MatmulImpl<A_TYPE, B_TYPE, C_TYPE, BIAS_TYPE, MM_CFG, MM_CB, MATMUL_POLICY>;
#else
using Matmul = MatmulClient<A_TYPE, B_TYPE, C_TYPE, BIAS_TYPE, MM_CFG, MM_CB, MATMUL_POLICY>;
#endif

}  // namespace AscendC

// One kind of core returns from the function that has this. npuemu/dialect.py takes `npuemu_session` for a MIX kernel.
#ifdef ASCENDC_CUBE_ONLY
#define REGIST_CUBE_OBJ(tpipe, workspace, ...) \
    if ASCEND_IS_AIV                           \
        return;                                \
    ::npuemu::matmul::enrol_objects(tpipe, __VA_ARGS__)
#else
#define REGIST_CUBE_OBJ(tpipe, workspace, ...)                                        \
    ::npuemu::matmul::Session npuemu_session(workspace, ::npuemu::matmul::kHasSsbuf); \
    ::npuemu::matmul::enrol_objects(tpipe, __VA_ARGS__);                              \
    if (npuemu_session.serve()) return;
#endif
#define REGIST_MATMUL_OBJ REGIST_CUBE_OBJ
#define REGIST_MATMUL_OBJ_STATIC REGIST_CUBE_OBJ
