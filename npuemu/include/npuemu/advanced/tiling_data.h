// The tiling structs of the advanced API. The host's classes are made from the same lists of fields.
// Provides: LogSoftMaxTiling SoftMaxTiling BatchNormTiling DeepNormTiling GroupNormTiling LayerNormGradBetaTiling
//   LayerNormGradTiling LayerNormTiling LayerNormSeparateTiling RmsNormTiling UnPadTiling PadTiling TopkTiling
//   ConfusionTransposeTiling
#pragma once

#include <cstdint>

// clang-format off
#define NPUEMU_ADVANCED_TILINGS(X) \
    X(LogSoftMaxTiling) X(SoftMaxTiling) X(BatchNormTiling) X(DeepNormTiling) X(GroupNormTiling) \
    X(LayerNormGradBetaTiling) X(LayerNormGradTiling) X(LayerNormTiling) X(LayerNormSeparateTiling) X(RmsNormTiling) \
    X(UnPadTiling) X(PadTiling) X(TopkTiling) X(ConfusionTransposeTiling)

// `U` is a field of uint32_t, and `F` one of another type.
#define NPUEMU_FIELDS_LogSoftMaxTiling NPUEMU_FIELDS_SoftMaxTiling
#define NPUEMU_FIELDS_SoftMaxTiling(U, F) \
    U(srcM) U(srcK) U(srcSize) U(outMaxM) U(outMaxK) U(outMaxSize) U(splitM) U(splitK) U(splitSize) U(reduceM) \
    U(reduceK) U(reduceSize) U(rangeM) U(tailM) U(tailSplitSize) U(tailReduceSize)
#define NPUEMU_FIELDS_BatchNormTiling(U, F) \
    U(originalBLength) U(meanVarSize) U(meanTmpTensorPos) U(varianceTmpTensorPos) U(tmpBufSize) U(oneTmpSize) \
    U(firstTmpStartPos) U(secondTmpStartPos) U(thirdTmpStartPos) U(loopRound) U(inputTailSize) U(inputTailPos) \
    U(meanVarTailSize) U(meanVarTailPos) U(bshCurLength) U(shCurLength) F(float, firstDimValueBack) \
    U(castHalfRepStride) U(shCurLengthBlockNum) U(castHalfOutRepStride)
#define NPUEMU_FIELDS_DeepNormTiling(U, F) \
    U(bLength) U(sLength) U(hLength) U(originalHLength) U(inputXSize) U(meanVarSize) U(numberOfTmpBuf) \
    U(meanTmpTensorPos) U(meanTmpTensorSize) U(varianceTmpTensorPos) U(varianceTmpTensorSize) U(tmpBufSize) \
    U(oneTmpSize) U(firstTmpStartPos) U(secondTmpStartPos) U(thirdTmpStartPos) U(loopRound) U(inputRoundSize) \
    U(inputTailSize) U(inputTailPos) U(meanVarRoundSize) U(meanVarTailSize) U(meanVarTailPos) U(bshCurLength) \
    U(bsCurLength) F(float, lastDimValueBack)
#define NPUEMU_FIELDS_GroupNormTiling(U, F) \
    U(n) U(c) U(hw) U(g) U(d) U(hwAlignSize) U(dhwAlignSize) U(inputXSize) U(meanVarSize) U(numberOfTmpBuf) \
    U(meanTmpTensorPos) U(meanTmpTensorSize) U(varianceTmpTensorPos) U(varianceTmpTensorSize) U(tmpBufSize) \
    U(oneTmpSize) U(firstTmpStartPos) U(secondTmpStartPos) U(thirdTmpStartPos) U(loopRound) U(inputRoundSize) \
    U(inputTailSize) U(inputTailPos) U(meanVarRoundSize) U(meanVarTailSize) U(meanVarTailPos) U(bshCurLength) \
    U(bsCurLength) F(float, factor) F(bool, smallShape)
#define NPUEMU_FIELDS_LayerNormGradBetaTiling(U, F) \
    U(stackBufferSize) U(bLength) U(sLength) U(hLength) U(originalHLength) U(bshLength) U(bsLength) U(oneCalSize) \
    U(numberOfTmpBuf) U(loopRound) U(inputTailSize) U(inputTailPos) U(bsTailSize) U(bshCurLength) U(bsCurLength) \
    U(gammaTempTensorPos) U(betaTempTensorPos) U(inputDyTmpTensorPos) U(resForGammaTmpTensorPos) U(reserved)
#define NPUEMU_FIELDS_LayerNormGradTiling(U, F) \
    U(stackBufferSize) U(bLength) U(sLength) U(hLength) U(originalHLength) U(oneCalSize) U(nohCalSize) U(loopNum) \
    U(tailSize) U(nohTailSize) U(tmpTensorBSHPos) U(tmpTensorBSHSize) U(pdVarTensorPos) U(pdVarTensorSize) \
    U(pdMeanTensorPos) U(pdMeanTensorSize) U(x1TensorPos) U(x1TensorSize) U(x2TensorPos) U(x2TensorSize) \
    U(x3TensorPos) U(x3TensorSize) U(tmpTensorPos) U(tmpTensorSize) U(tmpTensor1Pos) U(tmpTensor1Size) \
    U(tmpTensor2Pos) U(tmpTensor2Size) U(lastDimValueBack) U(lastDimValueBackMulTwo)
#define NPUEMU_FIELDS_LayerNormTiling(U, F) \
    U(bLength) U(sLength) U(hLength) U(originalHLength) U(inputXSize) U(meanVarSize) U(numberOfTmpBuf) \
    U(meanTmpTensorPos) U(meanTmpTensorSize) U(varianceTmpTensorPos) U(varianceTmpTensorSize) U(tmpBufSize) \
    U(oneTmpSize) U(firstTmpStartPos) U(secondTmpStartPos) U(thirdTmpStartPos) U(loopRound) U(inputRoundSize) \
    U(inputTailSize) U(inputTailPos) U(meanVarRoundSize) U(meanVarTailSize) U(meanVarTailPos) U(bshCurLength) \
    U(bsCurLength) F(float, lastDimValueBack)
#define NPUEMU_FIELDS_LayerNormSeparateTiling(U, F) \
    U(aLength) U(rLength) U(halfAddRepeatTimes) U(rHeadLength) F(float, k2Rec) F(float, k2RRec) U(inputXSize) \
    U(meanVarSize) U(numberOfTmpBuf) U(varianceTmpTensorPos) U(varianceTmpTensorSize) U(tmpBufSize) U(oneTmpSize) \
    U(firstTmpStartPos) U(secondTmpStartPos) U(thirdTmpStartPos) U(loopRound) U(inputRoundSize) U(inputTailSize) \
    U(inputTailPos) U(meanVarRoundSize) U(meanVarTailSize) U(meanVarTailPos) U(arCurLength) U(aCurLength) \
    F(float, rValueBack)
#define NPUEMU_FIELDS_RmsNormTiling(U, F) \
    U(bLength) U(sLength) U(hLength) U(originalHLength) F(float, reciprocalOfHLength) U(mainBshLength) \
    U(mainBsLength) U(mainBsLengthAlign) U(loopRound) U(inputTailPos) U(tailBshLength) U(tailBsLength)
#define NPUEMU_FIELDS_UnPadTiling(U, F) \
    U(srcHeight) U(srcWidth) U(tmpBuffer1BlockNum) U(tmpBuffer1RowNum) U(tmpBuffer2Offset) U(widthTiling) \
    U(widthFractal) U(widthFractalTail)
#define NPUEMU_FIELDS_PadTiling(U, F) \
    U(srcHeight) U(srcWidth) U(srcOriWidth) U(widthWithoutLastBlock) U(blocksPerRow) U(heightTiling) U(heightFractal) \
    U(heightFractalTail) U(mainLoopOffset) U(tailBlockOffset) U(tmpBuffer1BlockNum) U(tmpBuffer1RowNum) \
    U(tmpBuffer2Offset) U(widthTiling) U(widthFractal) U(widthFractalTail) U(widthFractalTailAlingned) U(brcbTiling) \
    U(brcbFractal) U(brcbFractalTail) U(maxRepeatTimes) U(brcbTilingRepeatTimes) U(brcbTilingRepeatTimesTail) \
    U(brcbFractalTailRepeatTimes) U(brcbFractalTailRepeatTimesTail) U(reserved)
#define NPUEMU_FIELDS_TopkTiling(U, F) \
    F(int32_t, tmpLocalSize) F(int32_t, allDataSize) F(int32_t, innerDataSize) U(sortRepeat) \
    F(int32_t, mrgSortRepeat) F(int32_t, kAlignFourBytes) F(int32_t, kAlignTwoBytes) F(int32_t, maskOffset) \
    F(int32_t, maskVreducev2FourBytes) F(int32_t, maskVreducev2TwoBytes) F(int32_t, mrgSortSrc1offset) \
    F(int32_t, mrgSortSrc2offset) F(int32_t, mrgSortSrc3offset) F(int32_t, mrgSortTwoQueueSrc1Offset) \
    F(int32_t, mrgFourQueueTailPara1) F(int32_t, mrgFourQueueTailPara2) F(int32_t, srcIndexOffset) \
    U(copyUbToUbBlockCount) F(int32_t, topkMrgSrc1MaskSizeOffset) F(int32_t, topkNSmallSrcIndexOffset) \
    U(vreduceValMask0) U(vreduceValMask1) U(vreduceIdxMask0) U(vreduceIdxMask1) F(uint16_t, vreducehalfValMask0) \
    F(uint16_t, vreducehalfValMask1) F(uint16_t, vreducehalfValMask2) F(uint16_t, vreducehalfValMask3) \
    F(uint16_t, vreducehalfValMask4) F(uint16_t, vreducehalfValMask5) F(uint16_t, vreducehalfValMask6) \
    F(uint16_t, vreducehalfValMask7)
#define NPUEMU_FIELDS_ConfusionTransposeTiling(U, F) \
    U(param0) U(param1) U(param2) U(param3) U(param4) U(param5) U(param6) U(param7) U(param8) U(param9) U(param10) \
    U(param11) U(param12) U(param13) U(param14) U(param15) U(param16) U(param17)
// clang-format on

#define NPUEMU_FIELD(type, name) type name = 0;
#define NPUEMU_WORD(name) NPUEMU_FIELD(uint32_t, name)
#define NPUEMU_STRUCT(Name)                             \
    namespace AscendC::tiling {                         \
    struct Name {                                       \
        NPUEMU_FIELDS_##Name(NPUEMU_WORD, NPUEMU_FIELD) \
    };                                                  \
    }                                                   \
    using AscendC::tiling::Name;
NPUEMU_ADVANCED_TILINGS(NPUEMU_STRUCT)
#undef NPUEMU_STRUCT
#undef NPUEMU_WORD
#undef NPUEMU_FIELD
