// The instructions of the C API that the basic API has in no such form, with their types erased.
#pragma once

#include "npuemu/matrix.h"
#include "npuemu/transfers.h"

namespace npuemu::c_api {

// ---- Addresses ----

// A card's on-chip address is an offset, so a kernel may pass one for a pointer, or a pointer cut to 32 bits.
uint8_t* on_chip(Space space, uint64_t address);

// What a pointer into `space` names. The vendor's compiler checks the space by type, and this checks it by address.
// The operand is bounded by the variable that it points into, if there is one.
Operand in(Space space, const char* parameter, const volatile void* pointer);

// The number that stands for `offset` in whichever memory the kernel then says.
uint64_t address_at(uint64_t offset);

// MX scales are placed by a sixteenth of their operand's address.
inline Operand scaled_operand(Space space, uint64_t address) { return at_address(on_chip(space, 16 * address)); }

// ---- Copies ----

// Strides are in bytes, from start to start.
struct Lines {
    int64_t count, bytes, src_stride, dst_stride;
};

// Limits that the reference puts on every copy in bursts.
void require_bursts(int64_t count, int64_t length);

// For a `size` in bytes. Without `drops_rest` the instruction copes, although the reference forbids it.
int64_t whole_blocks(int64_t size, bool drops_rest = true);

// From global memory to UB or L1. Padding counts elements, and is the pad register's value if `constant` is set.
void load_lines(const Operand& dst, const Operand& src, int64_t width, Lines lines, int64_t left = 0, int64_t right = 0,
                bool constant = false);
void store_lines(const Operand& dst, const Operand& src, int64_t width, Lines lines);
void set_pad(uint64_t bits);

enum class Looped : uint8_t { IntoUb, OutOfUb, IntoL1 };

void set_loop_counts(Looped copies, int64_t inner, int64_t outer);
void set_loop_strides(Looped copies, bool outer, int64_t src_stride, int64_t dst_stride);

// NDDMA, in elements. `margins` has a byte for each side of the dimensions after the first.
void set_dimension_strides(int dimension, int64_t dst_stride, int64_t src_stride);
void set_dimension_margins(uint64_t margins);
void set_dimension_pad(uint64_t bits);
void load_dimensions(const Operand& dst, const Operand& src, int64_t width, const int64_t (&counts)[kMostDmaDims],
                     int64_t left, int64_t right, bool constant);

// ---- The cube ----

void set_fractal_strides(uint64_t config);

// A5's copy into NZ, whose destination strides are in that register. Source strides are in bytes.
void load_fractals(const Operand& dst, const Operand& src, int64_t width, int64_t rows, int64_t columns, int64_t line,
                   int64_t matrix, bool transposed, bool small_c0);

// `length` and `dst_gap` count 64 bytes on A5, and 128 on A3.
void load_factors(const Operand& dst, const Operand& src, const Bursts& bursts);

constexpr uint64_t kHif8 = 1ULL << 45;  // A bit of CTRL, which makes the cube take fp8 operands as HiFloat8.

// The high half of `c` may hold the place of the bias.
void multiply_at(const volatile void* c, const volatile void* a, const volatile void* b, Product product,
                 ProductMode mode);

// The registers of Fixpipe that the basic API does not keep.
struct ResultRegisters {
    uint64_t relu_table = 0, factor_table = 0, unit_flag = 0;
    int64_t row_stride = 0;
};

void set_result_batch(int64_t count, int64_t src_stride, int64_t dst_stride);
void set_result_tables(uint64_t relu, uint64_t factors, bool clear_flags);

// Fixpipe's parameters as a call gives them. Stages that only the C API names are gathered in `later_stages`.
struct Outflow {
    int64_t columns, rows, dst_pitch, src_pitch;
    uint32_t unit_flag;
    uint64_t quantisation;
    uint32_t relu;
    bool split_channels, to_rows, to_columns = false, later_stages = false;
    uint32_t halving = 0, sub_block = 0;
};

// A null `to` stands for whatever the quantisation gives.
void copy_out(const Operand& dst, const Operand& src, const DType* to, DType from, const Outflow& outflow);

// ---- Special registers ----

constexpr uint64_t kCountingMask = 1ULL << 56;  // The bit of CTRL for counter mode.

uint64_t control_register();
void set_control_register(uint64_t value);

}  // namespace npuemu::c_api
