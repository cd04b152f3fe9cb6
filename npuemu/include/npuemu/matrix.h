// The cube's instructions, with their types erased. Each is skipped on a vector core.
#pragma once

#include "npuemu/machine.h"

// The compiler declares this one, outside any namespace.
// clang-format off
enum QuantMode_t {
    NoQuant, F322F16, F322BF16,
    DEQF16, VDEQF16, QF322B8_PRE, VQF322B8_PRE, REQ8, VREQ8,
    // Only A5 has the rest, though A3's compiler knows their names.
    QF322FP8_PRE, VQF322FP8_PRE, QF322HIF8_PRE, VQF322HIF8_PRE, QF322HIF8_PRE_HYBRID, VQF322HIF8_PRE_HYBRID,
    QS322BF16_PRE, VQS322BF16_PRE, QF322F16_PRE, VQF322F16_PRE, QF322BF16_PRE, VQF322BF16_PRE,
    QF322F32_PRE, VQF322F32_PRE,
};
// clang-format on

namespace npuemu {

// ---- Loads. Positions and strides count fractals. ----

struct FractalRun {
    int64_t first, count, src_stride, dst_gap;
    bool transposed, backwards;
};

// The fractals of a column lie together, and a pitch leads from one column to the next.
struct FractalGrid {
    int64_t first_row, first_column, rows, columns, src_pitch, dst_pitch;
    bool transposed;
};

// As many fractals as make a square of elements. With `in_fractals` unset, `first` and `src_stride` count squares.
struct SquareRun {
    int64_t first, count, src_stride, dst_gap, dst_fractal_gap, src_fractal_gap;
    bool backwards, in_fractals;
};

// In blocks, each of which holds two scales for each of 16 lines.
struct ScaleGrid {
    int64_t first_row, first_column, rows, columns, src_pitch, dst_pitch;
};

void load_run(const Operand& dst, const Operand& src, DType type, const FractalRun& run);
void load_grid(const Operand& dst, const Operand& src, DType type, const FractalGrid& grid);
void load_squares(const Operand& dst, const Operand& src, DType type, const SquareRun& run);
void load_scales(const Operand& dst, const Operand& scales, const ScaleGrid& grid);
void load_sparse(const Operand& dst, const Operand& src, const Operand& index, int64_t first, int64_t count);
void fill_matrix(const Operand& dst, uint64_t bits, uint32_t width, int64_t repeats, int64_t blocks, int64_t gap);

// ---- Image to column ----

struct FeatureMap {
    int64_t height = 0, width = 0, left = 0, right = 0, top = 0, bottom = 0;
    bool is_set = false;
};

struct WindowRepeat {
    int64_t stride = 0, count = 1;
    bool along_k = false;
    int64_t dst_pitch = 0;
};

struct WindowRegisters {
    FeatureMap maps[2];
    WindowRepeat repeat;
    WindowRepeat portable_repeat;  // On A5, what SetLoadDataRepeat keeps for LoadData.
    uint64_t padding = 0;
    int64_t boundary = 0;
};

// A filter, and the part of the unfolded matrix to load.
struct Windows {
    int64_t channels, first_row, first_column, rows, columns;
    int64_t stride_w, stride_h, filter_w, filter_h, dilation_w, dilation_h;
    bool transposed, right_map;
};

// With `derive_pitch`, A5 works out the destination's pitch instead of reading it from the repeat register.
void load_windows(const Operand& dst, const Operand& src, DType type, const Windows& windows, bool derive_pitch);
void set_window_boundary(int64_t bytes);

// ---- Mmad ----

constexpr uint64_t kHf32 = 1ULL << 46, kHf32TiesToZero = 1ULL << 47, kRowsFirst = 1ULL << 51;  // Bits of CTRL.

struct ProductMode {
    enum class Kind : uint8_t { Dense, Scaled, Sparse };

    Kind kind;
    DType c_type;
    bool from_bias;  // Whether an accumulating product starts from the bias table, not from L0C.
    Operand bias;    // Null for the start of the table.
    bool gemv, pad_k;
    uint32_t unit_flag;
};

// Checks the operands, which `multiply` takes on trust.
void issue_product(const Product& product, ProductMode mode);
void multiply(const Product& product, const ProductMode& mode);

// ---- Fixpipe ----

enum class ResultLayout : uint8_t { Fractals, Rows, Columns };

struct Batch {
    int64_t count = 1, src_stride = 0, dst_stride = 0;
};

// Source strides count rows of 16 results, and destination strides count elements.
struct Drain {
    DType to, from;
    ResultLayout layout;
    int64_t rows, columns, src_pitch, dst_pitch;
    QuantMode_t quantisation;
    bool relu, split_channels;
    uint32_t unit_flag;
    Batch batch = {};
    int64_t src_row_stride = 1;
    uint32_t halving = 0, sub_block = 0;  // For UB: 1 shares the rows between the vector cores, and 2 the columns.
};

struct FixpipeRegisters {
    Batch batch = {0, 0, 0};
    uint64_t factor = 0;
    bool has_batch = false, has_factor = false;
    Operand factors;
};

void set_factors(const Operand& factors);

// The bare instruction, which takes its batch and its factors from the registers.
void copy_results(const Operand& dst, const Operand& src, Drain drain);

// Sets those registers first. `factors` is in L1, or null.
void fixpipe(const Operand& dst, const Operand& src, Drain drain, uint64_t factor, const Operand* factors);

void clear_unit_flags();

}  // namespace npuemu
