// The calls that MatmulImpl and a MIX kernel's Matmul have in common.
#pragma once

#include "npuemu/matmul/types.h"

namespace npuemu::matmul {

template <typename T>
Target target_of(const AscendC::GlobalTensor<T>& tensor, uint8_t atomic = 0, bool sequential = false) {
    return {tensor.operand_, 0, atomic, sequential};
}

template <typename T>
Target target_of(const AscendC::LocalTensor<T>& tensor, uint8_t atomic = 0, bool sequential = false) {
    return {tensor.operand_, tensor.bytes_, atomic, sequential};
}

#define NPUEMU_MATMUL_CALL(name, ...) return npuemu::Call(#name), this->object_.__VA_ARGS__

template <class A, class B, class C, class Bias, const auto& Config, class Callbacks, class Chosen, bool IsClient>
class Front {
protected:
    template <typename T>
    using Global = AscendC::GlobalTensor<T>;
    template <typename T>
    using Local = AscendC::LocalTensor<T>;

public:
    using AType = A;
    using BType = B;
    using CType = C;
    using BiasType = Bias;
    using CallBack = Callbacks;

    void Init(const TCubeTiling* cubeTiling, AscendC::TPipe* = nullptr) { NPUEMU_MATMUL_CALL(Init, init(cubeTiling)); }
    void End() { NPUEMU_MATMUL_CALL(End, end()); }

    void SetOrgShape(int orgM, int orgN, int orgK) { SetOrgShape(orgM, orgN, orgK, orgK, IsClient ? orgN : 0); }
    void SetOrgShape(int orgM, int orgN, int orgKa, int orgKb, int orgKc = 0) {
        NPUEMU_MATMUL_CALL(SetOrgShape, set_whole_shape(orgM, orgN, orgKa, orgKb, orgKc));
    }
    void SetSingleShape(int singleM, int singleN, int singleK) {
        NPUEMU_MATMUL_CALL(SetSingleShape, set_shape(singleM, singleN, singleK));
    }
    void SetTail(int tailM = -1, int tailN = -1, int tailK = -1) {
        NPUEMU_MATMUL_CALL(SetTail, set_shape(tailM, tailN, tailK));
    }

#define NPUEMU_INPUT(name, role, Element, transposed)                                           \
    void name(const Global<Element>& tensor, bool isTranspose = transposed) {                   \
        NPUEMU_MATMUL_CALL(name, set_input(role, tensor.operand_, 0, isTranspose));             \
    }                                                                                           \
    void name(const Local<Element>& tensor, bool isTranspose = transposed) {                    \
        NPUEMU_MATMUL_CALL(name, set_input(role, tensor.operand_, tensor.bytes_, isTranspose)); \
    }
#define NPUEMU_ROW(name, role, Element)                                                                      \
    void name(const Global<Element>& tensor) { NPUEMU_MATMUL_CALL(name, set_input(role, tensor.operand_)); } \
    void name(const Local<Element>& tensor) {                                                                \
        NPUEMU_MATMUL_CALL(name, set_input(role, tensor.operand_, tensor.bytes_));                           \
    }
    NPUEMU_INPUT(SetTensorA, kA, typename A::T, false)
    NPUEMU_INPUT(SetTensorB, kB, typename B::T, false)
#if __NPU_ARCH__ == 3510
    NPUEMU_INPUT(SetTensorScaleA, kScaleA, fp8_e8m0_t, false)
    NPUEMU_INPUT(SetTensorScaleB, kScaleB, fp8_e8m0_t, true)
#endif
    NPUEMU_ROW(SetBias, kBias, typename Bias::T)
    NPUEMU_ROW(SetQuantVector, kFactors, uint64_t)
#undef NPUEMU_INPUT
#undef NPUEMU_ROW

    void SetTensorA(typename A::T aScalar) { NPUEMU_MATMUL_CALL(SetTensorA, set_scalar(kA, bits_of(aScalar))); }
    void SetTensorB(typename B::T bScalar) { NPUEMU_MATMUL_CALL(SetTensorB, set_scalar(kB, bits_of(bScalar))); }
    void SetQuantScalar(uint64_t quantScalar) { NPUEMU_MATMUL_CALL(SetQuantScalar, set_scalar(kFactors, quantScalar)); }
    void SetSparseIndex(const Global<uint8_t>& indexGlobal) {
        NPUEMU_MATMUL_CALL(SetSparseIndex, set_input(kIndex, indexGlobal.operand_));
    }
    void DisableBias() { NPUEMU_MATMUL_CALL(DisableBias, drop_bias()); }
    void ClearBias() { NPUEMU_MATMUL_CALL(ClearBias, drop_bias()); }
    void SetHF32(bool enableHF32 = false, int32_t transMode = 0) {
        NPUEMU_MATMUL_CALL(SetHF32, set_hf32(enableHF32, transMode));
    }

    void SetUserDefInfo(uint64_t tilingPtr) { NPUEMU_MATMUL_CALL(SetUserDefInfo, set_user_info(tilingPtr)); }
    template <class T>
    void SetSelfDefineData(T dataPtr) {
        const Call call("SetSelfDefineData");
        if constexpr (sizeof(T) <= sizeof(uint64_t)) return object_.set_user_data(bits_of(dataPtr));
        not_modelled("a struct of more than 8 bytes, which only a policy of the kernel's own can read");
    }

    template <class T>
    void SetWorkspace(Global<T>& addr) {
        NPUEMU_MATMUL_CALL(SetWorkspace, set_workspace(addr.operand_));
    }
    template <class T>
    void SetWorkspace(const T* addr, int) {
        NPUEMU_MATMUL_CALL(SetWorkspace, set_workspace(at_address(addr)));
    }
    void SetLocalWorkspace(const Local<uint8_t>& tmpBuffer) {
        NPUEMU_MATMUL_CALL(SetLocalWorkspace, set_workspace(tmpBuffer.operand_));
    }

    template <bool sync = true>
    bool Iterate(bool enPartialSum = false) {
        NPUEMU_MATMUL_CALL(Iterate, iterate(sync, enPartialSum));
    }
    template <bool sync = true, typename T>
    bool Iterate(bool enPartialSum, const Local<T>& localCmatrix) {
        NPUEMU_MATMUL_CALL(Iterate, iterate(sync, enPartialSum, localCmatrix.operand_));
    }
    template <bool sync = true>
    void IterateAll(const Global<typename C::T>& gm, uint8_t enAtomic = 0, bool enSequentialWrite = false,
                    bool waitIterateAll = false, bool fakeMsg = false) {
        NPUEMU_MATMUL_CALL(IterateAll, iterate_all(target_of(gm, enAtomic, enSequentialWrite),
                                                   completion(sync, waitIterateAll), fakeMsg));
    }
    template <bool sync = true>
    void GetTensorC(const Global<typename C::T>& gm, uint8_t enAtomic = 0, bool enSequentialWrite = false) {
        NPUEMU_MATMUL_CALL(GetTensorC, fetch(target_of(gm, enAtomic, enSequentialWrite), sync));
    }

    template <bool isTurnOnDebug = true>
    MatrixOffset GetOffsetC() {
        static_assert(!isTurnOnDebug, "GetOffsetC is reserved, and does nothing yet");
        return {};
    }

    // The emulator's own.
    static constexpr Kind kKind = kind_of<A, B, C, Bias, Config, Callbacks, Chosen, IsClient>();
    Object object_{kKind};
};

// The arguments of REGIST_MATMUL_OBJ are objects, each of which may be followed by a pointer to its tiling.
inline void enrol(uint32_t) {}

template <typename First, typename... Rest>
void enrol(uint32_t index, First& first, Rest&&... rest);

template <typename First, typename Next, typename... Rest>
void enrol_with(uint32_t index, First& first, Next&& next, Rest&&... rest) {
    if constexpr (std::is_pointer_v<std::decay_t<Next>> || std::is_null_pointer_v<std::decay_t<Next>>) {
        first.object_.enrol(static_cast<const TCubeTiling*>(static_cast<const void*>(next)), index);
        enrol(index + 1, rest...);
    } else {
        first.object_.enrol(nullptr, index);
        enrol(index + 1, next, rest...);
    }
}

template <typename First, typename... Rest>
void enrol(uint32_t index, First& first, Rest&&... rest) {
    if constexpr (sizeof...(rest) == 0) first.object_.enrol(nullptr, index);
    if constexpr (sizeof...(rest) != 0) enrol_with(index, first, rest...);
}

template <typename... Arguments>
void enrol_objects(AscendC::TPipe*, Arguments&&... arguments) {
    const Call call("REGIST_MATMUL_OBJ");
    enrol(0, arguments...);
}

}  // namespace npuemu::matmul
