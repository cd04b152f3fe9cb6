// The one product behind the stand-ins for cuBLAS. It sums in double, and rounds once.
#include <cublas_v2.h>

#include "buffers.h"
#include "queue.h"
#include "report.h"

namespace cuda_oracle {

template <class Visit>
static void with_elements(const Matrix& matrix, Visit visit) {
    void* address = const_cast<void*>(matrix.address);
    switch (matrix.type) {
        case CUDA_R_32F: return visit(static_cast<float*>(address));
        case CUDA_R_64F: return visit(static_cast<double*>(address));
        case CUDA_R_16F: return visit(static_cast<__half*>(address));
        case CUDA_R_16BF: return visit(static_cast<__nv_bfloat16*>(address));
        default: not_modelled("cuBLAS's products of integers");
    }
}

static double widen(double value) { return value; }
static double widen(float value) { return value; }
static double widen(__half value) { return float(value); }
static double widen(__nv_bfloat16 value) { return float(value); }

// One matrix of a batch, after its transposition, by columns and without gaps.
static std::vector<double> load(const Matrix& matrix, long long batch, long long rows, long long columns) {
    std::vector<double> values(rows * columns);
    const long long down = matrix.is_transposed ? matrix.leading : 1,
                    across = matrix.is_transposed ? 1 : matrix.leading;
    with_elements(matrix, [&](const auto* elements) {
        for (long long column = 0; column < columns; ++column) {
            for (long long row = 0; row < rows; ++row) {
                values[column * rows + row] = widen(elements[batch * matrix.stride + column * across + row * down]);
            }
        }
    });
    return values;
}

static double scalar(const void* address, cudaDataType type) { return load({address, type, 1}, 0, 1, 1)[0]; }

static void multiply(const Product& it, long long batch, double alpha, double beta) {
    const auto left = load(it.left, batch, it.rows, it.depth), right = load(it.right, batch, it.depth, it.columns);
    const auto added = load(it.added, batch, it.rows, beta ? it.columns : 0),
               bias = load(it.bias, 0, it.rows, it.bias.address ? 1 : 0);
    std::vector<double> sums(it.rows);
    for (long long column = 0; column < it.columns; ++column) {
        sums.assign(it.rows, 0);
        for (long long inner = 0; inner < it.depth; ++inner) {
            const double factor = right[column * it.depth + inner], *operand = &left[inner * it.rows];
            for (long long row = 0; row < it.rows; ++row) sums[row] += operand[row] * factor;
        }
        for (long long row = 0; row < it.rows; ++row) {
            double value =
                alpha * sums[row] + (beta ? beta * added[column * it.rows + row] : 0) + (bias.empty() ? 0 : bias[row]);
            if (it.has_relu) value = fmax(value, 0);
            if (it.has_gelu) value *= (1 + tanh(sqrt(M_2_PI) * (value + 0.044715 * value * value * value))) / 2;
            with_elements(it.out, [&](auto* elements) {
                elements[batch * it.out.stride + column * it.out.leading + row] = value;
            });
        }
    }
}

cublasStatus_t cublas_product(const Product& it) {
    const auto lock = lock_device();
    if (it.rows < 0 || it.columns < 0 || it.depth < 0 || it.batches < 0) return CUBLAS_STATUS_INVALID_VALUE;
    const struct {
        const Matrix& matrix;
        long long rows, columns;
    } operands[] = {{it.left, it.rows, it.depth}, {it.right, it.depth, it.columns}, {it.out, it.rows, it.columns}};
    bool is_seen = false;
    for (const auto& [matrix, rows, columns] : operands) {
        const long long height = matrix.is_transposed ? columns : rows, width = matrix.is_transposed ? rows : columns;
        if (matrix.leading < 0) not_modelled("cuBLAS's negative steps");
        if (matrix.leading < height) return CUBLAS_STATUS_INVALID_VALUE;
        Buffer* buffer = find_buffer(matrix.address, true);
        is_seen |= buffer ? buffer->is_on_host() : &matrix == &it.out;
        if (!buffer || height * width * it.batches == 0) continue;
        const long long count = (it.batches - 1) * matrix.stride + (width - 1) * matrix.leading + height;
        const size_t size = matrix.type == CUDA_R_64F ? 8 : matrix.type == CUDA_R_32F ? 4 : 2;
        if (!buffer->holds(matrix.address, count * size)) {
            fault("OUT_OF_BOUNDS",
                  format("a matrix of %s does not lie within its buffer of %zu bytes", it.name, buffer->size));
        }
    }
    const bool scales_on_device = find_buffer(it.alpha) || find_buffer(it.beta);
    if (scales_on_device) drain();
    const double alpha = scalar(it.alpha, it.scale), beta = scalar(it.beta, it.scale);
    const auto work = [it, alpha, beta, stack = Stack()] {
        record("library", format("\"name\":\"%s\",", it.name) + stack.field());
        if (plan().dry) return;
        if (Buffer* target = find_buffer(it.out.address)) target->settle();
        for (long long batch = 0; batch < it.batches; ++batch) multiply(it, batch, alpha, beta);
    };
    submit(work, {true}, is_seen);
    return CUBLAS_STATUS_SUCCESS;
}

}  // namespace cuda_oracle
