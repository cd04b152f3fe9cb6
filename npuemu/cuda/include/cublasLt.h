// A stand-in for cuBLASLt's product of matrices by columns, with a bias and an activation.
#pragma once

#include "cublas_v2.h"

enum cublasLtEpilogue_t {
    CUBLASLT_EPILOGUE_DEFAULT = 1,
    CUBLASLT_EPILOGUE_RELU = 2,
    CUBLASLT_EPILOGUE_BIAS = 4,
    CUBLASLT_EPILOGUE_RELU_BIAS = 6,
    CUBLASLT_EPILOGUE_GELU = 32,
    CUBLASLT_EPILOGUE_GELU_BIAS = 36,
};
enum cublasLtMatmulDescAttributes_t {
    CUBLASLT_MATMUL_DESC_SCALE_TYPE = 1,
    CUBLASLT_MATMUL_DESC_TRANSA = 3,
    CUBLASLT_MATMUL_DESC_TRANSB = 4,
    CUBLASLT_MATMUL_DESC_EPILOGUE = 7,
    CUBLASLT_MATMUL_DESC_BIAS_POINTER = 8,
    CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE = 26,
};
enum cublasLtMatrixLayoutAttribute_t {
    CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT = 5,
    CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET
};
enum cublasLtMatmulPreferenceAttributes_t { CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES = 1 };

// Each holds its attributes by their numbers.
struct cublasLtMatmulDescOpaque_t {
    long long attributes[32];
};
struct cublasLtMatrixLayoutOpaque_t {
    cudaDataType type;
    long long rows, columns, leading, attributes[8];
};
struct cublasLtMatmulAlgo_t {};
struct cublasLtMatmulHeuristicResult_t {
    cublasLtMatmulAlgo_t algo;
    size_t workspaceSize;
    cublasStatus_t state;
    float wavesCount;
};
using cublasLtHandle_t = struct cublasLtContext*;
using cublasLtMatmulDesc_t = cublasLtMatmulDescOpaque_t*;
using cublasLtMatrixLayout_t = cublasLtMatrixLayoutOpaque_t*;
using cublasLtMatmulPreference_t = struct cublasLtMatmulPreferenceOpaque_t*;

namespace cuda_oracle {
inline cublasStatus_t keep_attribute(long long& attribute, const void* value, size_t size) {
    if (size > sizeof(attribute)) return CUBLAS_STATUS_INVALID_VALUE;
    return memcpy(&(attribute = 0), value, size), CUBLAS_STATUS_SUCCESS;
}
}  // namespace cuda_oracle

inline cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) { return cublasCreate((cublasHandle_t*)handle); }
inline cublasStatus_t cublasLtDestroy(cublasLtHandle_t) { return CUBLAS_STATUS_SUCCESS; }

inline cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* made, cublasComputeType_t, cudaDataType scale) {
    *made = new cublasLtMatmulDescOpaque_t{};
    (*made)->attributes[CUBLASLT_MATMUL_DESC_SCALE_TYPE] = scale;
    (*made)->attributes[CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE] = -1;
    return CUBLAS_STATUS_SUCCESS;
}
inline cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t it, cublasLtMatmulDescAttributes_t attribute,
                                                     const void* value, size_t size) {
    return cuda_oracle::keep_attribute(it->attributes[attribute], value, size);
}
inline cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t it) { return delete it, CUBLAS_STATUS_SUCCESS; }

inline cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* made, cudaDataType type, uint64_t rows,
                                                 uint64_t columns, int64_t leading) {
    *made = new cublasLtMatrixLayoutOpaque_t{type, (long long)rows, (long long)columns, leading, {}};
    (*made)->attributes[CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT] = 1;
    return CUBLAS_STATUS_SUCCESS;
}
inline cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t it,
                                                       cublasLtMatrixLayoutAttribute_t attribute, const void* value,
                                                       size_t size) {
    return cuda_oracle::keep_attribute(it->attributes[attribute], value, size);
}
inline cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t it) {
    return delete it, CUBLAS_STATUS_SUCCESS;
}

inline cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* made) {
    return cublasCreate((cublasHandle_t*)made);
}
inline cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t,
                                                           cublasLtMatmulPreferenceAttributes_t, const void*, size_t) {
    return CUBLAS_STATUS_SUCCESS;
}
inline cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t) { return CUBLAS_STATUS_SUCCESS; }

inline cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t, cublasLtMatrixLayout_t,
                                                     cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                                     cublasLtMatrixLayout_t, cublasLtMatmulPreference_t, int,
                                                     cublasLtMatmulHeuristicResult_t* results, int* count) {
    return *results = {}, *count = 1, CUBLAS_STATUS_SUCCESS;
}

inline cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t description, const void* alpha,
                                     const void* a, cublasLtMatrixLayout_t a_layout, const void* b,
                                     cublasLtMatrixLayout_t b_layout, const void* beta, const void* c,
                                     cublasLtMatrixLayout_t c_layout, void* d, cublasLtMatrixLayout_t d_layout,
                                     const cublasLtMatmulAlgo_t*, void*, size_t, cudaStream_t) {
    const long long* set = description->attributes;
    const auto matrix = [](const void* address, cublasLtMatrixLayout_t layout, bool is_transposed = false) {
        return cuda_oracle::Matrix{address, layout->type, layout->leading,
                                   layout->attributes[CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET], is_transposed};
    };
    const long long epilogue = set[CUBLASLT_MATMUL_DESC_EPILOGUE], bias_type = set[CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE];
    const void* bias =
        epilogue & CUBLASLT_EPILOGUE_BIAS ? (const void*)set[CUBLASLT_MATMUL_DESC_BIAS_POINTER] : nullptr;
    const bool turns_a = set[CUBLASLT_MATMUL_DESC_TRANSA], turns_b = set[CUBLASLT_MATMUL_DESC_TRANSB];
    return cuda_oracle::cublas_product(
        {"cublasLtMatmul",
         d_layout->rows,
         d_layout->columns,
         turns_a ? a_layout->rows : a_layout->columns,
         d_layout->attributes[CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT],
         matrix(a, a_layout, turns_a),
         matrix(b, b_layout, turns_b),
         matrix(c, c_layout),
         matrix(d, d_layout),
         alpha,
         beta,
         cudaDataType(set[CUBLASLT_MATMUL_DESC_SCALE_TYPE]),
         {bias, bias_type < 0 ? d_layout->type : cudaDataType(bias_type), d_layout->rows},
         (epilogue & CUBLASLT_EPILOGUE_RELU) != 0,
         (epilogue & CUBLASLT_EPILOGUE_GELU) != 0});
}
