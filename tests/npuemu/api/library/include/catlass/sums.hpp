// A template library in small, with the habits of Catlass that the emulator has to take.
#pragma once

#include "kernel_operator.h"

// clang-format off
#define EITHER_SIDE __forceinline__[host, aicore]
// clang-format on

namespace Catlass {

constexpr uint32_t COUNT = 16;

template <typename T>
struct Sums {
    template <class U, int Times = 1>
    struct Word {
        using Type = U;
    };
    template <>
    struct Word<void> {
        using Type = T;
    };
    using Element = typename Word<void>::Type;

    struct Params {
        EITHER_SIDE Params() = default;
        GM_ADDR in;
        GM_ADDR out;
        uint32_t offset, tiles;
    };

    EITHER_SIDE ~Sums() {}

    template <int32_t Core = g_coreType>
    __aicore__ void operator()(const Params& params);

    // Adds the input to the output.
    template <>
    __aicore__ void operator()<AscendC::AIC>(const Params& params) {
#if WITH_CUBE
        AscendC::LocalTensor<Element> staged(AscendC::TPosition::A1, 0, COUNT);
        Load(staged, params);
        AscendC::SetAtomicAdd<Element>();
        AscendC::DataCopy(Global(params.out), staged, COUNT);
        AscendC::SetAtomicNone();
#endif
    }

    // Copies the input to the core's own row of the output.
    template <>
    __aicore__ void operator()<AscendC::AIV>(const Params& params) {
        AscendC::LocalTensor<Element> staged(AscendC::TPosition::VECIN, 0, COUNT);
        Load(staged, params);
        [[maybe_unused]] volatile uint32_t next = params.offset % params.tiles;
        AscendC::DataCopy(Global(params.out)[(1 + AscendC::GetBlockIdx()) * COUNT], staged, COUNT);
    }

private:
    static __aicore__ AscendC::GlobalTensor<Element> Global(GM_ADDR data) {
        AscendC::GlobalTensor<Element> tensor;
        tensor.SetGlobalBuffer(reinterpret_cast<__gm__ Element*>(data));
        return tensor;
    }

    static __aicore__ void Load(const AscendC::LocalTensor<Element>& staged, const Params& params) {
        AscendC::DataCopy(staged, Global(params.in)[params.offset], COUNT);
        AscendC::PipeBarrier<PIPE_ALL>();
    }
};

template <class Operator>
__global__ __aicore__ void Adapter(typename Operator::Params params) {
    Operator()(params);
}

}  // namespace Catlass
