// MatmulConfig, and the functions that make one. Like the vendor's, they are outside any namespace.
#pragma once

#include <type_traits>

#include "npuemu/matmul/tiling_data.h"

constexpr uint32_t SHARED_CO1_BUFFER_SIZE = 64 << 10;

enum class CubeFormat { ND, NZ, ZN, ZZ, NN, ND_ALIGN, SCALAR, VECTOR, COLUMN_MAJOR, ROW_MAJOR = ND };
enum class LayoutMode { NONE, BSNGD, SBNGD, BNGS1S2, NORMAL };
enum class BatchMode { NONE, BATCH_LESS_THAN_L1, BATCH_LARGE_THAN_L1, SINGLE_LARGE_THAN_L1 };
enum BatchOutMode { SINGLE_BATCH, MULTI_BATCH, DYNAMIC };
enum class IterateOrder { ORDER_M, ORDER_N, UNDEF };
enum class ScheduleType { INNER_PRODUCT, OUTER_PRODUCT };
enum class MatmulConfigMode { CONFIG_NORM, CONFIG_MDL, CONFIG_SPECIALMDL, CONFIG_IBSHARE };

// clang-format off
enum IterateMode : uint8_t {
    ITERATE_MODE_NORMAL = 1, ITERATE_MODE_ALL = 2, ITERATE_MODE_BATCH = 4, ITERATE_MODE_N_BATCH = 8,
    ITERATE_MODE_DEFAULT = 255
};
enum class DecompressionMode {
    DECOMP_NONE, DECOMP_2bitTo8bit, DECOMP_3bitTo8bit, DECOMP_4bitTo8bit, DECOMP_16bitTo64bit, DECOMP_1bitTo8bit,
    DECOMP_1bitTo4bit, DECOMP_2bitTo4bit, DECOMP_3bitTo4bit
};
// clang-format on

// Kernels initialise these structs by position, so the order of the fields is the vendor's.
struct MatmulConfig {
    bool doNorm, doBasicBlock, doMultiDataLoad;
    uint32_t basicM, basicN, basicK;
    bool intrinsicsCheck, isNBatch, enVecND2NZ, doSpecialBasicBlock;
    uint32_t doMTE2Preload, singleCoreM, singleCoreN, singleCoreK, stepM, stepN, baseMN, singleCoreMN;
    bool enUnitFlag = true, isPerTensor, hasAntiQuantOffset, doIBShareNorm, doSpecialMDL, enableInit = true;
    BatchMode batchMode;
    bool enableEnd = true, enableGetTensorC = true, enableSetOrgShape = true, enableSetBias = true;
    bool enableSetTail = true, enableQuantVector = true, enableSetDefineData = true;
    uint8_t iterateMode = ITERATE_MODE_DEFAULT;
    bool enableReuse = true, enableUBReuse, enableL1CacheUB, intraBlockPartSum = false;
    IterateOrder iterateOrder = IterateOrder::UNDEF;
    ScheduleType scheduleType;
    bool enableDoubleCache, isBiasBatch = true, enableStaticPadZeros = false, isPartialOutput = false;
    bool enableMixDualMaster = false, isA2B2Shared = false, isEnableChannelSplit = false;
    bool enableKdimReorderLoad = false, isCO1Shared = false;
    uint32_t sharedCO1BufferSize = SHARED_CO1_BUFFER_SIZE;
    BatchOutMode bmmOutMode = SINGLE_BATCH;
    bool enableL1BankConflictOptimise = false, enableRelu = false;
    DecompressionMode decompMode = DecompressionMode::DECOMP_NONE;
};

struct MatmulShapeParams {
    uint32_t singleCoreM, singleCoreN, singleCoreK, basicM, basicN, basicK;
};

struct MatmulQuantParams {
    bool isPerTensor, hasAntiQuantOffset;
};

struct MatmulBatchParams {
    bool isNBatch;
    BatchMode batchMode;
    bool isBiasBatch = true;
    BatchOutMode bmmOutMode = SINGLE_BATCH;
};

struct MatmulFuncParams {
    bool intrinsicsCheck, enVecND2NZ, enableDoubleCache, enableL1CacheUB;
    uint32_t doMTE2Preload;
    IterateOrder iterateOrder;
    ScheduleType scheduleType;
    bool enableReuse = true, enableUBReuse, isPartialOutput = false, isA2B2Shared = false;
    bool isEnableChannelSplit = false, enableKdimReorderLoad = false, enableL1BankConflictOptimise = false;
    bool enableRelu = false;
    DecompressionMode decompMode = DecompressionMode::DECOMP_NONE;
};

struct MatmulBiasParams {
    bool enableSetBias = true;
};

struct MatrixOffset {
    int32_t offset, row, col, height, width;
};

namespace npuemu::matmul {

constexpr MatmulConfig config_of(bool MatmulConfig::* kind, bool long_rows, bool n_batch, bool on_vector,
                                 BatchMode batch_mode, bool unit_flag) {
    MatmulConfig config{};
    config.*kind = config.enableUBReuse = true;
    config.intrinsicsCheck = long_rows;
    config.isNBatch = n_batch;
    config.enVecND2NZ = on_vector;
    config.batchMode = batch_mode;
    config.enUnitFlag = unit_flag;
    return config;
}

// clang-format off
#define NPUEMU_TAKE(name) config.name = given.name;
constexpr void adopt(MatmulConfig& config, const MatmulShapeParams& given) {
    NPUEMU_TAKE(singleCoreM) NPUEMU_TAKE(singleCoreN) NPUEMU_TAKE(singleCoreK)
    NPUEMU_TAKE(basicM) NPUEMU_TAKE(basicN) NPUEMU_TAKE(basicK)
}
constexpr void adopt(MatmulConfig& config, const MatmulQuantParams& given) {
    NPUEMU_TAKE(isPerTensor) NPUEMU_TAKE(hasAntiQuantOffset)
}
constexpr void adopt(MatmulConfig& config, const MatmulBatchParams& given) {
    NPUEMU_TAKE(isNBatch) NPUEMU_TAKE(batchMode) NPUEMU_TAKE(isBiasBatch) NPUEMU_TAKE(bmmOutMode)
}
constexpr void adopt(MatmulConfig& config, const MatmulFuncParams& given) {
    NPUEMU_TAKE(intrinsicsCheck) NPUEMU_TAKE(enVecND2NZ) NPUEMU_TAKE(enableDoubleCache) NPUEMU_TAKE(enableL1CacheUB)
    NPUEMU_TAKE(doMTE2Preload) NPUEMU_TAKE(iterateOrder) NPUEMU_TAKE(scheduleType) NPUEMU_TAKE(enableReuse)
    NPUEMU_TAKE(enableUBReuse) NPUEMU_TAKE(isPartialOutput) NPUEMU_TAKE(isA2B2Shared) NPUEMU_TAKE(isEnableChannelSplit)
    NPUEMU_TAKE(enableKdimReorderLoad) NPUEMU_TAKE(enableL1BankConflictOptimise) NPUEMU_TAKE(enableRelu)
    NPUEMU_TAKE(decompMode)
}
constexpr void adopt(MatmulConfig& config, const MatmulBiasParams& given) { NPUEMU_TAKE(enableSetBias) }
#undef NPUEMU_TAKE
// clang-format on

}  // namespace npuemu::matmul

constexpr MatmulConfig GetNormalConfig(bool intrinsicsLimit = false, bool batchLoop = false, bool isVecND2NZ = false,
                                       BatchMode bmmMode = BatchMode::BATCH_LESS_THAN_L1, bool isMsgReuse = true,
                                       IterateOrder iterateOrder = IterateOrder::UNDEF,
                                       ScheduleType scheduleType = ScheduleType::INNER_PRODUCT, bool enUnitFlag = true,
                                       bool enableMixDualMaster = false, BatchOutMode bmmOutMode = SINGLE_BATCH) {
    MatmulConfig config =
        npuemu::matmul::config_of(&MatmulConfig::doNorm, intrinsicsLimit, batchLoop, isVecND2NZ, bmmMode, enUnitFlag);
    config.enableReuse = isMsgReuse;
    config.iterateOrder = iterateOrder;
    config.scheduleType = scheduleType;
    config.enableMixDualMaster = enableMixDualMaster;
    config.bmmOutMode = bmmOutMode;
    return config;
}

constexpr MatmulConfig GetMDLConfig(bool intrinsicsLimit = false, bool batchLoop = false, uint32_t doMTE2Preload = 0,
                                    bool isVecND2NZ = false, bool isPerTensor = false, bool hasAntiQuantOffset = false,
                                    bool enUnitFlag = false, bool isMsgReuse = true, bool enableUBReuse = true,
                                    bool enableL1CacheUB = false, bool enableMixDualMaster = false,
                                    bool enableKdimReorderLoad = false, bool enableL1BankConflictOptimise = false) {
    MatmulConfig config = npuemu::matmul::config_of(&MatmulConfig::doMultiDataLoad, intrinsicsLimit, batchLoop,
                                                    isVecND2NZ, BatchMode::NONE, enUnitFlag);
    npuemu::matmul::adopt(config, MatmulQuantParams{isPerTensor, hasAntiQuantOffset});
    config.doMTE2Preload = doMTE2Preload;
    config.enableReuse = isMsgReuse;
    config.enableUBReuse = enableUBReuse;
    config.enableL1CacheUB = enableL1CacheUB;
    config.enableMixDualMaster = enableMixDualMaster;
    config.enableKdimReorderLoad = enableKdimReorderLoad;
    config.enableL1BankConflictOptimise = enableL1BankConflictOptimise;
    return config;
}

constexpr MatmulConfig GetSpecialMDLConfig(bool intrinsicsLimit = false, bool batchLoop = false,
                                           uint32_t doMTE2Preload = 0, bool isVecND2NZ = false,
                                           bool isPerTensor = false, bool hasAntiQuantOffset = false) {
    MatmulConfig config =
        GetMDLConfig(intrinsicsLimit, batchLoop, doMTE2Preload, isVecND2NZ, isPerTensor, hasAntiQuantOffset);
    config.doMultiDataLoad = false;
    config.doSpecialMDL = true;
    return config;
}

constexpr MatmulConfig GetBasicConfig(uint32_t basicM, uint32_t basicN, uint32_t basicK, bool intrinsicsLimit = false,
                                      bool batchLoop = false, BatchMode bmmMode = BatchMode::BATCH_LESS_THAN_L1) {
    MatmulConfig config =
        npuemu::matmul::config_of(&MatmulConfig::doBasicBlock, intrinsicsLimit, batchLoop, false, bmmMode, false);
    npuemu::matmul::adopt(config, MatmulShapeParams{0, 0, 0, basicM, basicN, basicK});
    return config;
}

constexpr MatmulConfig GetIBShareNormConfig(bool intrinsicsLimit = false, bool batchLoop = false,
                                            bool isVecND2NZ = false, BatchMode bmmMode = BatchMode::BATCH_LESS_THAN_L1,
                                            bool isDoubleCache = false, bool enUnitFlag = true) {
    MatmulConfig config = npuemu::matmul::config_of(&MatmulConfig::doIBShareNorm, intrinsicsLimit, batchLoop,
                                                    isVecND2NZ, bmmMode, enUnitFlag);
    config.enableDoubleCache = isDoubleCache;
    return config;
}

constexpr MatmulConfig CFG_NORM = GetNormalConfig(), CFG_MDL = GetMDLConfig();
constexpr MatmulConfig MM_CFG_BB = GetBasicConfig(128, 128, 128), CFG_IBSHARE_NORM = GetIBShareNormConfig();

template <MatmulConfigMode configMode, typename... ArgTypes>
constexpr MatmulConfig GetMMConfig(ArgTypes&&... args) {
    constexpr MatmulConfig kByMode[] = {CFG_NORM, CFG_MDL, GetSpecialMDLConfig(), CFG_IBSHARE_NORM};
    MatmulConfig config = kByMode[static_cast<int>(configMode)];
    (npuemu::matmul::adopt(config, args), ...);
    return config;
}

// A field that is -1 comes from the TCubeTiling at run time.
struct MatmulApiStaticTiling {
#define NPUEMU_FIELD(name) int32_t name = -1;
#define NPUEMU_NO_FIELD(name)
    NPUEMU_CUBE_TILING_FIELDS(NPUEMU_FIELD, NPUEMU_NO_FIELD)
#undef NPUEMU_FIELD
    MatmulConfig cfg = CFG_NORM;
};
