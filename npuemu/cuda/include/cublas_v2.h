// A stand-in for cuBLAS's products, so that a program can run around its own kernels. TF32 is computed as float.
#pragma once

#include "cuda_bf16.h"

using cublasHandle_t = struct cublasContext*;
enum cublasStatus_t {
    CUBLAS_STATUS_SUCCESS = 0,
    CUBLAS_STATUS_NOT_INITIALIZED = 1,
    CUBLAS_STATUS_ALLOC_FAILED = 3,
    CUBLAS_STATUS_INVALID_VALUE = 7,
    CUBLAS_STATUS_ARCH_MISMATCH = 8,
    CUBLAS_STATUS_MAPPING_ERROR = 11,
    CUBLAS_STATUS_EXECUTION_FAILED = 13,
    CUBLAS_STATUS_INTERNAL_ERROR = 14,
    CUBLAS_STATUS_NOT_SUPPORTED = 15,
    CUBLAS_STATUS_LICENSE_ERROR = 16,
};
enum cublasOperation_t { CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C };
enum cublasPointerMode_t { CUBLAS_POINTER_MODE_HOST, CUBLAS_POINTER_MODE_DEVICE };
enum cublasMath_t { CUBLAS_DEFAULT_MATH, CUBLAS_TENSOR_OP_MATH, CUBLAS_PEDANTIC_MATH, CUBLAS_TF32_TENSOR_OP_MATH };
enum cublasGemmAlgo_t { CUBLAS_GEMM_DFALT = -1, CUBLAS_GEMM_DEFAULT = -1, CUBLAS_GEMM_DEFAULT_TENSOR_OP = 99 };
enum cublasComputeType_t {
    CUBLAS_COMPUTE_16F = 64,
    CUBLAS_COMPUTE_32F = 68,
    CUBLAS_COMPUTE_32F_PEDANTIC = 69,
    CUBLAS_COMPUTE_64F = 70,
    CUBLAS_COMPUTE_32F_FAST_16F = 74,
    CUBLAS_COMPUTE_32F_FAST_16BF = 75,
    CUBLAS_COMPUTE_32F_FAST_TF32 = 77,
};

namespace cuda_oracle {

// By columns. `stride` leads from one matrix of a batch to the next.
struct Matrix {
    const void* address;
    cudaDataType type;
    long long leading, stride = 0;
    bool is_transposed = false;
};

// out = alpha * left * right + beta * added + bias, and then the activation. `scale` is the type of alpha and beta.
struct Product {
    const char* name;
    long long rows, columns, depth, batches;
    Matrix left, right, added, out;
    const void *alpha, *beta;
    cudaDataType scale;
    Matrix bias = {};
    bool has_relu = false, has_gelu = false;
};
cublasStatus_t cublas_product(const Product& product);

inline cudaDataType scale_type(cudaDataType type) { return type; }
inline cudaDataType scale_type(cublasComputeType_t type) {
    return type == CUBLAS_COMPUTE_16F ? CUDA_R_16F : type == CUBLAS_COMPUTE_64F ? CUDA_R_64F : CUDA_R_32F;
}

}  // namespace cuda_oracle

inline cublasStatus_t cublasCreate(cublasHandle_t* handle) {
    return *handle = cublasHandle_t(16), CUBLAS_STATUS_SUCCESS;
}
inline cublasStatus_t cublasDestroy(cublasHandle_t) { return CUBLAS_STATUS_SUCCESS; }
inline cublasStatus_t cublasSetMathMode(cublasHandle_t, cublasMath_t) { return CUBLAS_STATUS_SUCCESS; }
inline cublasStatus_t cublasSetStream(cublasHandle_t, cudaStream_t) { return CUBLAS_STATUS_SUCCESS; }
inline cublasStatus_t cublasSetWorkspace(cublasHandle_t, void*, size_t) { return CUBLAS_STATUS_SUCCESS; }
// Whether alpha and beta are on the device is seen from their addresses.
inline cublasStatus_t cublasSetPointerMode(cublasHandle_t, cublasPointerMode_t) { return CUBLAS_STATUS_SUCCESS; }
inline const char* cublasGetStatusString(cublasStatus_t status) { return status ? "failure" : "success"; }

inline cublasStatus_t cublasSetMatrix(int rows, int columns, int size, const void* from, int from_leading, void* to,
                                      int to_leading) {
    const size_t bytes = size;
    const cudaError_t error =
        cudaMemcpy2D(to, to_leading * bytes, from, from_leading * bytes, rows * bytes, columns, cudaMemcpyDefault);
    return error ? CUBLAS_STATUS_MAPPING_ERROR : CUBLAS_STATUS_SUCCESS;
}
inline cublasStatus_t cublasSetVector(int count, int size, const void* from, int from_step, void* to, int to_step) {
    return cublasSetMatrix(1, count, size, from, from_step, to, to_step);
}
inline constexpr auto& cublasGetMatrix = cublasSetMatrix;
inline constexpr auto& cublasGetVector = cublasSetVector;

template <class Compute>
cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n,
                                          int k, const void* alpha, const void* a, cudaDataType a_type, int lda,
                                          long long a_stride, const void* b, cudaDataType b_type, int ldb,
                                          long long b_stride, const void* beta, void* c, cudaDataType c_type, int ldc,
                                          long long c_stride, int batches, Compute compute,
                                          cublasGemmAlgo_t = CUBLAS_GEMM_DEFAULT,
                                          const char* name = "cublasGemmStridedBatchedEx") {
    const cuda_oracle::Matrix out{c, c_type, ldc, c_stride};
    return cuda_oracle::cublas_product({name,
                                        m,
                                        n,
                                        k,
                                        batches,
                                        {a, a_type, lda, a_stride, op_a != CUBLAS_OP_N},
                                        {b, b_type, ldb, b_stride, op_b != CUBLAS_OP_N},
                                        out,
                                        out,
                                        alpha,
                                        beta,
                                        cuda_oracle::scale_type(compute)});
}
template <class Compute>
cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k,
                            const void* alpha, const void* a, cudaDataType a_type, int lda, const void* b,
                            cudaDataType b_type, int ldb, const void* beta, void* c, cudaDataType c_type, int ldc,
                            Compute compute, cublasGemmAlgo_t algorithm) {
    return cublasGemmStridedBatchedEx(handle, op_a, op_b, m, n, k, alpha, a, a_type, lda, 0, b, b_type, ldb, 0, beta, c,
                                      c_type, ldc, 0, 1, compute, algorithm, "cublasGemmEx");
}

#define CUDA_ORACLE_GEMM(name, Real, type)                                                                             \
    inline cublasStatus_t name##StridedBatched(                                                                        \
        cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k, const Real* alpha, \
        const Real* a, int lda, long long a_stride, const Real* b, int ldb, long long b_stride, const Real* beta,      \
        Real* c, int ldc, long long c_stride, int batches, const char* called = #name "StridedBatched") {              \
        return cublasGemmStridedBatchedEx(handle, op_a, op_b, m, n, k, alpha, a, type, lda, a_stride, b, type, ldb,    \
                                          b_stride, beta, c, type, ldc, c_stride, batches, type, CUBLAS_GEMM_DEFAULT,  \
                                          called);                                                                     \
    }                                                                                                                  \
    inline cublasStatus_t name(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n,    \
                               int k, const Real* alpha, const Real* a, int lda, const Real* b, int ldb,               \
                               const Real* beta, Real* c, int ldc) {                                                   \
        return name##StridedBatched(handle, op_a, op_b, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, 1,      \
                                    #name);                                                                            \
    }
CUDA_ORACLE_GEMM(cublasHgemm, __half, CUDA_R_16F)
CUDA_ORACLE_GEMM(cublasSgemm, float, CUDA_R_32F)
CUDA_ORACLE_GEMM(cublasDgemm, double, CUDA_R_64F)

// A vector is a matrix of one row, whose leading dimension is its step.
#define CUDA_ORACLE_VECTOR_CALLS(prefix, Real, type)                                                                  \
    inline cublasStatus_t prefix##gemv(cublasHandle_t, cublasOperation_t op, int m, int n, const Real* alpha,         \
                                       const Real* a, int lda, const Real* x, int x_step, const Real* beta, Real* y,  \
                                       int y_step) {                                                                  \
        const bool is_plain = op == CUBLAS_OP_N;                                                                      \
        const cuda_oracle::Matrix out{y, type, y_step};                                                               \
        return cuda_oracle::cublas_product({#prefix "gemv",                                                           \
                                            1,                                                                        \
                                            is_plain ? m : n,                                                         \
                                            is_plain ? n : m,                                                         \
                                            1,                                                                        \
                                            {x, type, x_step},                                                        \
                                            {a, type, lda, 0, is_plain},                                              \
                                            out,                                                                      \
                                            out,                                                                      \
                                            alpha,                                                                    \
                                            beta,                                                                     \
                                            type});                                                                   \
    }                                                                                                                 \
    inline cublasStatus_t prefix##axpy(cublasHandle_t, int n, const Real* alpha, const Real* x, int x_step, Real* y,  \
                                       int y_step) {                                                                  \
        static const Real one = 1;                                                                                    \
        const cuda_oracle::Matrix out{y, type, y_step};                                                               \
        return cuda_oracle::cublas_product(                                                                           \
            {#prefix "axpy", 1, n, 1, 1, {&one, type, 1}, {x, type, x_step}, out, out, alpha, &one, type});           \
    }                                                                                                                 \
    inline cublasStatus_t prefix##scal(cublasHandle_t, int n, const Real* alpha, Real* x, int step) {                 \
        const cuda_oracle::Matrix out{x, type, step};                                                                 \
        return cuda_oracle::cublas_product({#prefix "scal", 1, n, 0, 1, out, out, out, out, alpha, alpha, type});     \
    }                                                                                                                 \
    inline cublasStatus_t prefix##dot(cublasHandle_t, int n, const Real* x, int x_step, const Real* y, int y_step,    \
                                      Real* result) {                                                                 \
        static const Real one = 1, zero = 0;                                                                          \
        const cuda_oracle::Matrix out{result, type, 1};                                                               \
        return cuda_oracle::cublas_product(                                                                           \
            {#prefix "dot", 1, 1, n, 1, {x, type, x_step}, {y, type, y_step, 0, true}, out, out, &one, &zero, type}); \
    }
CUDA_ORACLE_VECTOR_CALLS(cublasS, float, CUDA_R_32F)
CUDA_ORACLE_VECTOR_CALLS(cublasD, double, CUDA_R_64F)
