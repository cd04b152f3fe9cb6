// The tiling struct of high-level Matmul.
#pragma once

#include <cstdint>

// Its fields, in order. A constant tiling lacks those under `RESERVED`.
// clang-format off
#define NPUEMU_CUBE_TILING_FIELDS(F, RESERVED)                                                                        \
    F(usedCoreNum) F(M) F(N) F(Ka) F(Kb) F(singleCoreM) F(singleCoreN) F(singleCoreK) F(baseM) F(baseN) F(baseK)      \
    F(depthA1) F(depthB1) F(stepM) F(stepN) F(isBias) F(transLength) F(iterateOrder) F(shareMode) F(shareL1Size)      \
    F(shareL0CSize) F(shareUbSize) RESERVED(batchM) RESERVED(batchN) RESERVED(singleBatchM) RESERVED(singleBatchN)    \
    F(stepKa) F(stepKb) F(depthAL1CacheUB) F(depthBL1CacheUB)                                                         \
    F(dbL0A) F(dbL0B) F(dbL0C) F(ALayoutInfoB) F(ALayoutInfoS) F(ALayoutInfoN) F(ALayoutInfoG) F(ALayoutInfoD)        \
    F(BLayoutInfoB) F(BLayoutInfoS) F(BLayoutInfoN) F(BLayoutInfoG) F(BLayoutInfoD) F(CLayoutInfoB) F(CLayoutInfoS1)  \
    F(CLayoutInfoN) F(CLayoutInfoG) F(CLayoutInfoS2) F(BatchNum) F(mxTypePara)
// clang-format on

namespace AscendC::tiling {

struct TCubeTiling {
#define NPUEMU_FIELD(name) int32_t name = 0;
    NPUEMU_CUBE_TILING_FIELDS(NPUEMU_FIELD, NPUEMU_FIELD)
#undef NPUEMU_FIELD
};

}  // namespace AscendC::tiling

using AscendC::tiling::TCubeTiling;
