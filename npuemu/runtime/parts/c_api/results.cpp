// Products, and the bare Fixpipe instruction with the registers that it reads.
#include "machine/chip.h"
#include "machine/memory.h"
#include "machine/quantise.h"
#include "npuemu/c_api/instructions.h"
#include "parts/c_api/quantisations.h"

namespace npuemu::c_api {
namespace {

constexpr uint64_t kTableUnit = 128;

void require_unit_flag(uint32_t unit_flag) {
    if (unit_flag == 1 || unit_flag > 3) fatal(Rule::OutOfBounds, "unit_flag is %u, and must be 0, 2 or 3", unit_flag);
}

DType as_multiplied(DType type) {
    const bool is_fp8 = type == DType::E4M3 || type == DType::E5M2;
    return is_fp8 && settings().control & kHif8 ? DType::HiF8 : type;
}

QuantMode_t known_mode(uint64_t number) {
    for (size_t index = 0; index < (chip().is_a5() ? std::size(kQuantisations) : kQuantisationsOnA3); ++index) {
        if (number == kQuantisations[index]) return kQuantisations[index];
    }
    not_modelled("a quant_pre that is no name of QuantMode_t");
}

// The machine would ask for the same, by the basic API's names.
void require_registers(const Drain& drain) {
    const FixpipeRegisters& registers = special_registers<FixpipeRegisters>();
    const Quantisation& mode = quantisation_of(drain.quantisation);
    const auto need = [](bool is_set, const char* what, const char* setter) {
        if (!is_set)
            fatal(Rule::Uninitialized, "%s reads a register that nothing has set. Call %s first", what, setter);
    };
    if (drain.layout != ResultLayout::Fractals)
        need(registers.has_batch, "a change of layout",
             chip().is_a5() ? "asc_set_l0c2gm_nz2nd" : "asc_set_l0c_copy_params");
    if (drain.layout == ResultLayout::Columns) need(drain.src_row_stride, "NZ2DN", "asc_set_l0c2gm_channel_para");
    if (mode.factors == Factors::One) need(registers.has_factor, mode.name, "asc_set_l0c_copy_prequant");
    if (mode.factors == Factors::EachColumn) need(registers.factors.data, mode.name, "asc_set_l0c2gm_config");
}

}  // namespace

void multiply_at(const volatile void* c, const volatile void* a, const volatile void* b, Product product,
                 ProductMode mode) {
    const auto number = reinterpret_cast<uint64_t>(c);
    const bool is_packed = mode.from_bias && !mode.bias.data && !in_arena(reinterpret_cast<void*>(number));
    if (is_packed) mode.bias = in(Space::Bias, "the bias", reinterpret_cast<void*>(number >> 32));
    product.c = in(Space::L0C, "c_matrix", is_packed ? reinterpret_cast<void*>(number & UINT32_MAX) : c);
    product.a = in(Space::L0A, "a_matrix", a);
    product.b = in(Space::L0B, "b_matrix", b);
    product.a_type = as_multiplied(product.a_type);
    product.b_type = as_multiplied(product.b_type);
    require_unit_flag(mode.unit_flag);
    issue_product(product, mode);
}

void set_result_batch(int64_t count, int64_t src_stride, int64_t dst_stride) {
    require_range("nd_num", count, 1, UINT16_MAX);
    require_range("dst_nd_stride", dst_stride, count > 1, UINT32_MAX);
    FixpipeRegisters& registers = special_registers<FixpipeRegisters>();
    registers.batch = {count, src_stride, dst_stride};
    registers.has_batch = true;
}

// The register has eight bits for each table's address.
void set_result_tables(uint64_t relu, uint64_t factors, bool clear_flags) {
    ResultRegisters& kept = special_registers<ResultRegisters>();
    kept = {relu & 0xFF, factors & 0xFF, clear_flags, kept.row_stride};
    special_registers<FixpipeRegisters>().factors =
        in(Space::Fixpipe, "quant_pre", reinterpret_cast<void*>(kept.factor_table * kTableUnit));
    if (clear_flags) clear_unit_flags();
}

void copy_out(const Operand& dst, const Operand& src, const DType* to, DType from, const Outflow& outflow) {
    if (outflow.later_stages)
        not_modelled("clipping, element-wise operands, C0 padding, broadcasts or the later stage");
    if (outflow.relu > 1) not_modelled("a relu_pre other than the plain ReLU");
    if (outflow.to_rows && outflow.to_columns) fatal(Rule::OutOfBounds, "nz2nd_en and nz2dn_en are both set");
    require_unit_flag(outflow.unit_flag);
    require_range("n_size", outflow.columns, 1, 4095);
    require_range("m_size", outflow.rows, 1, outflow.to_rows ? 8192 : UINT16_MAX);

    const QuantMode_t mode = known_mode(outflow.quantisation);
    const ResultLayout layout = outflow.to_rows      ? ResultLayout::Rows
                                : outflow.to_columns ? ResultLayout::Columns
                                                     : ResultLayout::Fractals;
    Drain drain{to                ? *to
                : mode == NoQuant ? from
                                  : quantisation_of(mode).to,
                from,
                layout,
                outflow.rows,
                outflow.columns,
                outflow.src_pitch,
                outflow.dst_pitch,
                mode,
                outflow.relu != 0,
                outflow.split_channels,
                outflow.unit_flag};
    drain.halving = outflow.halving;
    drain.sub_block = outflow.sub_block;
    const FixpipeRegisters& registers = special_registers<FixpipeRegisters>();
    if (layout == ResultLayout::Columns) drain.src_row_stride = special_registers<ResultRegisters>().row_stride;
    if (layout != ResultLayout::Fractals) drain.batch = registers.batch;
    // A3's instruction counts this stride in blocks, as the reference says of DataCopyCO12DstParams.
    if (layout == ResultLayout::Fractals && !chip().is_a5()) drain.dst_pitch *= kBlockBytes / size_of(drain.to);
    require_registers(drain);
    if (dst.space() == Space::UB) return fixpipe(dst, src, drain, registers.factor, nullptr);
    copy_results(dst, src, drain);
}

}  // namespace npuemu::c_api
