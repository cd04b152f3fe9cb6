// The host's tiling classes for high-level Matmul. They give a valid tiling, and not always the vendor's.
#pragma once

#include "npuemu/matmul/host_types.h"

namespace matmul_tiling {
class MatmulApiTilingBase;
}

namespace npuemu::matmul {

// The memories of `platform`, or of the emulated chip.
matmul_tiling::BufferPool memories_of(const matmul_tiling::PlatformInfo* platform);

// Zero, or -1 if no tiling meets the request.
int64_t plan(matmul_tiling::MatmulApiTilingBase& request, TCubeTiling& tiling);
int64_t plan(matmul_tiling::MatmulApiTilingBase& request, optiling::TCubeTiling& tiling);

}  // namespace npuemu::matmul

namespace matmul_tiling {

// A size of -1 is left to the tiling. The setters return zero.
class MatmulApiTilingBase {
public:
    MatmulApiTilingBase() : oriBufferPool_(npuemu::matmul::memories_of(nullptr)) {}
    explicit MatmulApiTilingBase(const platform_ascendc::PlatformAscendC& ascendcPlatform)
        : oriBufferPool_(npuemu::matmul::memories_of(nullptr)), socVersion(ascendcPlatform.GetSocVersion()) {}
    explicit MatmulApiTilingBase(const PlatformInfo& platform)
        : oriBufferPool_(npuemu::matmul::memories_of(&platform)), socVersion(platform.socVersion) {}
    virtual ~MatmulApiTilingBase() {}

    int32_t SetAType(TPosition pos, CubeFormat type, DataType dataType, bool isTrans = false) {
        return set(aType_, pos, type, dataType, isTrans);
    }
    int32_t SetBType(TPosition pos, CubeFormat type, DataType dataType, bool isTrans = false) {
        return set(bType_, pos, type, dataType, isTrans);
    }
    int32_t SetCType(TPosition pos, CubeFormat type, DataType dataType) { return set(cType_, pos, type, dataType); }
    int32_t SetBiasType(TPosition pos, CubeFormat type, DataType dataType) {
        return set(biasType_, pos, type, dataType);
    }
    int32_t SetScaleAType(TPosition scalePos, CubeFormat scaleType, bool isScaleTrans = false) {
        return set_scale(aType_, scalePos, scaleType, isScaleTrans);
    }
    int32_t SetScaleBType(TPosition scalePos, CubeFormat scaleType, bool isScaleTrans = true) {
        return set_scale(bType_, scalePos, scaleType, isScaleTrans);
    }

    virtual int32_t SetShape(int32_t m, int32_t n, int32_t k) { return singleM = m, singleN = n, singleK = k, 0; }
    int32_t SetOrgShape(int32_t m, int32_t n, int32_t k) { return SetOrgShape(m, n, k, k); }
    int32_t SetOrgShape(int32_t m, int32_t n, int32_t ka, int32_t kb) {
        return orgM = m, orgN = n, orgKa = ka, orgKb = kb, 0;
    }
    int32_t SetALayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d) {
        return aLayoutInfoB = b, aLayoutInfoS = s, aLayoutInfoN = n, aLayoutInfoG = g, aLayoutInfoD = d, 0;
    }
    int32_t SetBLayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d) {
        return bLayoutInfoB = b, bLayoutInfoS = s, bLayoutInfoN = n, bLayoutInfoG = g, bLayoutInfoD = d, 0;
    }
    int32_t SetCLayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d) {
        return cLayoutInfoB = b, cLayoutInfoS1 = s, cLayoutInfoN = n, cLayoutInfoG = g, cLayoutInfoS2 = d, 0;
    }
    int32_t SetBatchInfoForNormal(int32_t batchA, int32_t batchB, int32_t m, int32_t n, int32_t k) {
        SetALayout(batchA, m, 1, 1, k);
        SetBLayout(batchB, n, 1, 1, k);
        SetCLayout(batchA > batchB ? batchA : batchB, m, 1, 1, n);
        return batchNum = cLayoutInfoB, isBMNKBmm = true, 0;
    }
    int32_t SetBatchNum(int32_t batch) { return batchNum = batch, 0; }

    int32_t EnableBias(bool isBiasIn = false) { return isBias = isBiasIn, 0; }
    int32_t SetBias(bool isBiasIn = false) { return EnableBias(isBiasIn); }
    int32_t SetDequantType(DequantType dequantType) { return deqType = dequantType, 0; }
    int32_t SetTraverse(MatrixTraverse traverse) { return traverse_ = traverse, 0; }
    int32_t SetMadType(MatrixMadType madType) { return madType_ = madType, 0; }
    int32_t SetSparse(bool isSparseIn = false) { return isSparse_ = isSparseIn, 0; }
    int32_t SetFixSplit(int32_t baseMIn = -1, int32_t baseNIn = -1, int32_t baseKIn = -1) {
        for (int32_t size : {baseMIn, baseNIn}) {
            if (size != -1 && (size <= 0 || size % C0_SIZE != 0)) return -1;
        }
        npuemu_fixed[0] = baseM = baseMIn, npuemu_fixed[1] = baseN = baseNIn, npuemu_fixed[2] = baseK = baseKIn;
        return 0;
    }
    int32_t SetBufferSpace(int32_t l1Size = -1, int32_t l0CSize = -1, int32_t ubSize = -1, int32_t btSize = -1) {
        const auto take = [](int32_t& room, int32_t given, int32_t all) {
            room = given < 0 || given > all ? all : given;
        };
        take(bufferPool_.l1Size, l1Size, oriBufferPool_.l1Size);
        take(bufferPool_.l0CSize, l0CSize, oriBufferPool_.l0CSize);
        take(bufferPool_.ubSize, ubSize, oriBufferPool_.ubSize);
        take(bufferPool_.btSize, btSize, oriBufferPool_.btSize);
        return l1Size < -1 || l0CSize < -1 || ubSize < -1 || btSize < -1 ? -1 : 0;
    }
    void SetMatmulConfigParams(int32_t mmConfigTypeIn = 1, bool enableL1CacheUBIn = false,
                               ScheduleType scheduleTypeIn = ScheduleType::INNER_PRODUCT,
                               MatrixTraverse traverseIn = MatrixTraverse::NOSET, bool enVecND2NZIn = false) {
        mmConfigType = mmConfigTypeIn, enableL1CacheUB = enableL1CacheUBIn, scheduleType = scheduleTypeIn;
        traverse_ = traverseIn, enVecND2NZ = enVecND2NZIn;
    }
    void SetMatmulConfigParams(const MatmulConfigParams& given) {
        SetMatmulConfigParams(given.mmConfigType, given.enableL1CacheUB, given.scheduleType, given.traverse,
                              given.enVecND2NZ);
    }

    // The API reference says that these two have no effect yet.
    int32_t SetSplitRange(int32_t = -1, int32_t = -1, int32_t = -1, int32_t = -1, int32_t = -1, int32_t = -1) {
        return 0;
    }
    int32_t SetDoubleBuffer(bool, bool, bool, bool, bool = true, bool = true) { return 0; }

    int32_t GetBaseM() const { return baseM; }
    int32_t GetBaseN() const { return baseN; }
    int32_t GetBaseK() const { return baseK; }
    virtual int64_t GetTiling(optiling::TCubeTiling& tiling) { return npuemu::matmul::plan(*this, tiling); }
    virtual int64_t GetTiling(AscendC::tiling::TCubeTiling& tiling) { return npuemu::matmul::plan(*this, tiling); }

    MatTilingType aType_, bType_, cType_, biasType_;
    BufferPool oriBufferPool_, bufferPool_ = oriBufferPool_;
    platform_ascendc::SocVersion socVersion = platform_ascendc::SocVersion::ASCEND910B;
    int32_t blockDim = 1, batchNum = 0, mmConfigType = 1;
    int32_t orgM = -1, orgN = -1, orgKa = -1, orgKb = -1, singleM = -1, singleN = -1, singleK = -1;
    int32_t singleCoreM = -1, singleCoreN = -1, singleCoreK = -1, baseM = -1, baseN = -1, baseK = -1;
    int32_t alignSingleM = 1, alignSingleN = 1, alignSingleK = 1;
    int32_t maxSingleM = -1, maxSingleN = -1, maxSingleK = -1, minSingleM = -1, minSingleN = -1, minSingleK = -1;
    int32_t aLayoutInfoB = 0, aLayoutInfoS = 0, aLayoutInfoN = 0, aLayoutInfoG = 0, aLayoutInfoD = 0;
    int32_t bLayoutInfoB = 0, bLayoutInfoS = 0, bLayoutInfoN = 0, bLayoutInfoG = 0, bLayoutInfoD = 0;
    int32_t cLayoutInfoB = 0, cLayoutInfoS1 = 0, cLayoutInfoN = 0, cLayoutInfoG = 0, cLayoutInfoS2 = 0;
    bool isBias = false, isSparse_ = false, isBMNKBmm = false, enableSplitK_ = false;
    bool enableL1CacheUB = false, enVecND2NZ = false;
    MatrixTraverse traverse_ = MatrixTraverse::NOSET;
    MatrixMadType madType_ = MatrixMadType::NORMAL;
    ScheduleType scheduleType = ScheduleType::INNER_PRODUCT;
    DequantType deqType = DequantType::SCALAR;

    // The emulator's own: what SetFixSplit asked for, and the last tiling.
    int32_t npuemu_fixed[3] = {-1, -1, -1};
    AscendC::tiling::TCubeTiling npuemu_last;

protected:
    int32_t count_cores(int32_t& dim, int32_t& mDim, int32_t& nDim) const {
        if (!(dim = npuemu_last.usedCoreNum)) return -1;
        mDim = ((singleM > 0 ? singleM : npuemu_last.M) - 1) / npuemu_last.singleCoreM + 1;
        nDim = ((singleN > 0 ? singleN : npuemu_last.N) - 1) / npuemu_last.singleCoreN + 1;
        return 0;
    }

private:
    static int32_t set(MatTilingType& matrix, TPosition pos, CubeFormat type, DataType dataType, bool isTrans = false) {
        return matrix.pos = pos, matrix.type = type, matrix.dataType = dataType, matrix.isTrans = isTrans, 0;
    }
    static int32_t set_scale(MatTilingType& matrix, TPosition pos, CubeFormat type, bool isTrans) {
        matrix.hasSetScaleType = true;
        return matrix.scalePos = pos, matrix.scaleType = type, matrix.isScaleTrans = isTrans, 0;
    }
};

// The emulator has no banks, so no tiling asks for a kernel's other layout of L1.
class MatmulApiTiling : public MatmulApiTilingBase {
public:
    using MatmulApiTilingBase::MatmulApiTilingBase;

    bool EnableL1BankConflictOptimise() { return false; }
};

class MultiCoreMatmulTiling : public MatmulApiTilingBase {
public:
    using MatmulApiTilingBase::MatmulApiTilingBase;

    int32_t SetDim(int32_t dim) { return blockDim = dim, 0; }
    virtual int32_t SetSingleShape(int32_t m = -1, int32_t n = -1, int32_t k = -1) {
        return singleCoreM = m, singleCoreN = n, singleCoreK = k, 0;
    }
    virtual int32_t SetSingleRange(int32_t maxM = -1, int32_t maxN = -1, int32_t maxK = -1, int32_t minM = -1,
                                   int32_t minN = -1, int32_t minK = -1) {
        maxSingleM = maxM, maxSingleN = maxN, maxSingleK = maxK;
        return minSingleM = minM, minSingleN = minN, minSingleK = minK, 0;
    }
    int32_t SetAlignSplit(int32_t alignM, int32_t alignN, int32_t alignK) {
        return alignSingleM = alignM, alignSingleN = alignN, alignSingleK = alignK, 0;
    }
    void EnableMultiCoreSplitK(bool flag) { enableSplitK_ = flag; }
    void SetSplitK(bool flag) { enableSplitK_ = flag; }

    int32_t GetSingleShape(int32_t& m, int32_t& n, int32_t& k) {
        m = npuemu_last.singleCoreM, n = npuemu_last.singleCoreN, k = npuemu_last.singleCoreK;
        return npuemu_last.usedCoreNum ? 0 : -1;
    }
    int32_t GetCoreNum(int32_t& dim, int32_t& mDim, int32_t& nDim) { return count_cores(dim, mDim, nDim); }
    bool EnableL1BankConflictOptimise() { return false; }
};

class BatchMatmulTiling : public MatmulApiTilingBase {
public:
    BatchMatmulTiling() {}
    explicit BatchMatmulTiling(const platform_ascendc::PlatformAscendC& platform) : MatmulApiTilingBase(platform) {}

    int32_t GetCoreNum(int32_t& dim, int32_t& mDim, int32_t& nDim, int32_t& batchCoreM, int32_t& batchCoreN) {
        return batchCoreM = batchCoreN = 1, count_cores(dim, mDim, nDim);
    }
};

}  // namespace matmul_tiling

#define NPUEMU_SCRATCH_SIZES(name)                                                                                \
    inline int32_t name(optiling::TCubeTiling& tiling, matmul_tiling::SysTilingTempBufSize& bufSize) {            \
        return bufSize = {tiling.get_shareUbSize(), tiling.get_shareL1Size(), tiling.get_shareL0CSize()}, 0;      \
    }                                                                                                             \
    inline int32_t name##V2(AscendC::tiling::TCubeTiling& tiling, matmul_tiling::SysTilingTempBufSize& bufSize) { \
        return bufSize = {tiling.shareUbSize, tiling.shareL1Size, tiling.shareL0CSize}, 0;                        \
    }
NPUEMU_SCRATCH_SIZES(MatmulGetTmpBufSize)
NPUEMU_SCRATCH_SIZES(MultiCoreMatmulGetTmpBufSize)
NPUEMU_SCRATCH_SIZES(BatchMatmulGetTmpBufSize)
#undef NPUEMU_SCRATCH_SIZES
