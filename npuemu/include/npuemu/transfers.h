// The copy instructions, with their types erased. Each picks its pipe, and is skipped on the other kind of core.
#pragma once

#include "npuemu/machine.h"

namespace npuemu {

// ---- Registers that change later copies ----

// While it is on, every move into global memory combines with what is there.
struct DmaAtomic {
    enum class Op : uint8_t { None, Add, Max, Min };

    Op op = Op::None;
    DType type = DType::F32;
};

// A5's two further loops around a copy between global memory and UB.
struct LoopMode {
    Axis inner = {1, 0, 0}, outer = {1, 0, 0};
};

void set_loop_mode(bool into_ub, const LoopMode& loops);
void set_pad_value(uint64_t bits);

// ---- Bursts ----

// The units of `length` and of the gaps depend on the instruction and on the memories.
struct Bursts {
    int64_t count, length, src_gap, dst_gap;
};

void copy_bytes(const Operand& dst, const Operand& src, int64_t bytes, DType type = DType::U8);
void copy_blocks(const Operand& dst, const Operand& src, const Bursts& bursts, DType type = DType::U8);

// The bias table holds 32-bit values. `widen` converts 16-bit floats on the way.
void copy_to_bias(const Operand& dst, const Operand& src, const Bursts& bursts, DType type, bool widen);
void copy_l1_to_ub(const Operand& dst, const Operand& src, const Bursts& bursts, uint32_t sub_block);

struct Padding {
    bool with_value;
    int64_t left, right;  // In elements.
    uint64_t bits;
};

void load_padded(const Operand& dst, const Operand& src, int64_t width, const Bursts& bursts, const Padding& padding,
                 bool compact);
void store_unpadded(const Operand& dst, const Operand& src, int64_t width, const Bursts& bursts, bool compact);

void fill_global(const Operand& dst, uint64_t bits, uint32_t width, int64_t bytes);

// ---- Copies that change the layout ----

// Source strides and `dst_matrix` count elements, and the other two count blocks.
struct ToFractals {
    int64_t matrices, rows, columns, src_matrix, src_line, dst_column, dst_row, dst_matrix;
    bool transposed = false, small_c0 = false;
};

void copy_to_nz(const Operand& dst, const Operand& src, int64_t width, const ToFractals& shape);

// `src_matrix` counts fractals, `src_column` counts rows of a fractal, and the others count elements.
struct FromFractals {
    int64_t matrices, rows, columns, src_matrix, src_column, dst_row, dst_matrix;
};

void copy_from_nz(const Operand& dst, const Operand& src, int64_t width, const FromFractals& shape);

constexpr uint32_t kMostSliceDims = 8;

struct Slice {
    int64_t first, last, gap, blocks, extent;
};

void copy_slices(const Operand& dst, const Operand& src, int64_t width, const Slice* to, const Slice* from,
                 uint32_t dims);

// One dimension of an NDDMA copy, in elements.
struct PaddedAxis {
    int64_t count = 1, dst_stride = 0, src_stride = 0, left = 0, right = 0;
};

constexpr int kMostDmaDims = 5;

void copy_dimensions(const Operand& dst, const Operand& src, int64_t width, const PaddedAxis (&axes)[kMostDmaDims],
                     bool nearest, uint64_t bits);

}  // namespace npuemu
