// The tensor API's copies and products: from a pair of layouts to the instructions of the C API.
//
// Half of the patterns are the other half transposed. So a copy first transposes both its tensors, if that brings the
// destination into the first half.
#include "npuemu/tensor_api/matrices.h"

#include <algorithm>

#include "machine/cube.h"
#include "machine/quantise.h"
#include "parts/c_api/quantisations.h"

namespace npuemu::c_api {
namespace {

constexpr const char* kPatternNames[] = {"ND", "DN",       "NZ",       "ZN",       "ZZ",
                                         "NN", "ScaleAND", "ScaleBDN", "ScaleADN", "ScaleBND"};

template <typename... Each>
constexpr uint32_t patterns(Each... each) {
    return ((1U << static_cast<int>(each)) | ...);
}

using P = Pattern;
constexpr uint32_t kDrained = patterns(P::ND, P::DN, P::NZ), kPlain = kDrained | patterns(P::ZN);

struct Route {
    const char* name;
    Space to, from;
    bool on_cube;
    uint32_t destinations;
};

constexpr Route kRoutes[] = {
    {"CopyGM2L1", Space::L1, Space::GM, true, patterns(P::ND, P::NZ, P::ZN, P::ZZ, P::NN)},
    {"CopyGM2UB", Space::UB, Space::GM, false, kPlain},
    {"CopyUB2GM", Space::GM, Space::UB, false, kDrained},
    {"CopyUB2UB", Space::UB, Space::UB, false, kPlain},
    {"CopyUB2L1", Space::L1, Space::UB, false, kPlain},
    {"CopyL12UB", Space::UB, Space::L1, true, kDrained},
    {"CopyL12L0A", Space::L0A, Space::L1, true, patterns(P::NZ)},
    {"CopyL12L0B", Space::L0B, Space::L1, true, patterns(P::ZN)},
    {"CopyL12L0ScaleA", Space::L0A, Space::L1, true, patterns(P::ZZ)},
    {"CopyL12L0ScaleB", Space::L0B, Space::L1, true, patterns(P::NN)},
    {"CopyL12BT", Space::Bias, Space::L1, true, patterns(P::ND)},
    {"CopyL12FB", Space::Fixpipe, Space::L1, true, patterns(P::ND)},
    {"CopyL0C2GM", Space::GM, Space::L0C, true, kDrained},
    {"CopyL0C2UB", Space::UB, Space::L0C, true, kDrained},
    {"CopyL0C2L1", Space::L1, Space::L0C, true, patterns(P::NZ)},
};

bool is_scale_path(Path path) { return path == Path::L12L0ScaleA || path == Path::L12L0ScaleB; }
const char* name_of(Pattern pattern) { return kPatternNames[static_cast<int>(pattern)]; }
bool is_transposed(Pattern pattern) { return static_cast<int>(pattern) % 2; }

Matrices transposed(Matrices tensor) {
    std::swap(tensor.rows, tensor.columns);
    tensor.pattern = static_cast<Pattern>(static_cast<int>(tensor.pattern) ^ 1);
    return tensor;
}

Matrices upright(const Matrices& tensor) { return is_transposed(tensor.pattern) ? transposed(tensor) : tensor; }

// One matrix of a tensor, in its memory.
struct Matrix : Matrices {
    Operand operand;

    int64_t bytes(int64_t elements) const { return elements * bits_in(type) / 8; }
    Operand at(int64_t elements) const {
        Operand later = operand;
        later.data += bytes(elements);
        return later;
    }
    Matrix operator[](int64_t index) const { return {*this, at(index * stride)}; }
};

// The patterns of a source that a path takes, when the destination is upright.
uint32_t sources_of(Path path, Pattern to) {
    if (path >= Path::L0C2GM) return patterns(P::NZ);
    if (path == Path::L12L0A || path == Path::L12L0B) return patterns(P::NZ, P::ZN);
    if (path == Path::GM2L1 && to == P::NZ) return patterns(P::ND, P::DN, P::NZ);
    if (path == Path::GM2L1 && to == P::ZZ) return patterns(P::ScaleAND, P::ScaleADN, P::ZZ);
    return patterns(to);
}

void require_known(const Matrices& tensor) {
    if (tensor.pattern == P::Unknown) not_modelled("a layout whose pattern is neither named nor plain from its type");
}

// An offset is valid in any memory, so only the tensor's type can show that it is the wrong one.
void require_memory(const char* parameter, const Matrices& tensor, Space space) {
    if (tensor.memory == Space::Host || tensor.memory == space) return;
    fatal(Rule::UnsupportedOnTarget, "%s must point into %s, and points into %s", parameter, npuemu::name_of(space),
          npuemu::name_of(tensor.memory));
}

void require_pattern(const char* parameter, const Matrices& tensor, Pattern pattern) {
    require_known(tensor);
    if (tensor.pattern == pattern) return;
    fatal(Rule::UnsupportedOnTarget, "%s is %s, and must be %s", parameter, name_of(tensor.pattern), name_of(pattern));
}

// MakeFrameLayout makes fractals 16 wide unless it is told the type.
void require_fractals(const char* parameter, const Matrices& tensor, int64_t usual = 0) {
    const Matrices matrix = upright(tensor);
    if (matrix.pattern != P::NZ && matrix.pattern != P::ZZ) return;
    const int64_t width = usual ? usual : matrix.pattern == P::ZZ ? 2 : line_length(matrix.type);
    if (matrix.columns.inner == width) return;
    fatal(Rule::UnsupportedOnTarget, "%s has a C0 of %ld, and for %s it must be %ld here. Give MakeFrameLayout that C0",
          parameter, matrix.columns.inner, npuemu::name_of(matrix.type), width);
}

// A matrix as runs of elements that lie together.
Lines lines_of(const Matrix& dst, const Matrix& src) {
    const bool by_column = src.pattern == P::NZ;
    const auto major = [&](const Matrix& each) { return by_column ? each.columns : each.rows; };
    const Side minor = by_column ? src.rows : src.columns;
    return {major(src).outer, src.bytes(minor.total() * major(src).inner), src.bytes(major(src).outer_stride),
            dst.bytes(major(dst).outer_stride)};
}

// Between memories on chip, a line is rounded up to whole blocks.
Bursts blocks_of(const Lines& lines) {
    const int64_t blocks = ceil_div(lines.bytes, kBlockBytes);
    if (lines.count <= 1) return {lines.count, blocks, 0, 0};
    require_multiple("the source's stride in bytes", lines.src_stride, kBlockBytes);
    require_multiple("the destination's stride in bytes", lines.dst_stride, kBlockBytes);
    return {lines.count, blocks, lines.src_stride / kBlockBytes - blocks, lines.dst_stride / kBlockBytes - blocks};
}

void into_l1(const Matrix& dst, const Matrix& src) {
    if (dst.pattern == src.pattern) {
        Lines lines = lines_of(dst, src);
        if (src.pattern == P::ND && src.columns.total() == 1) lines = {1, lines.count * lines.bytes, 0, 0};
        return load_lines(dst.operand, src.operand, size_of(src.type), lines);
    }
    if (dst.pattern == P::ZZ) {
        // Scales move in pairs, as the 16-bit elements of the transposed matrix.
        const bool by_row = src.pattern == P::ScaleAND;
        require_multiple("the number of scales along k", src.columns.total(), 2);
        return copy_to_nz(
            dst.operand, src.operand, 2,
            {1, src.columns.total() / 2, src.rows.total(), 0, (by_row ? src.rows : src.columns).outer_stride / 2,
             dst.rows.outer_stride / kBlockBytes, 1, 0, by_row});
    }
    const bool by_column = src.pattern == P::DN;
    if (by_column && is_nibble(src.type))
        fatal(Rule::UnsupportedOnTarget, "it cannot transpose fp4 on the way into L1");
    const int64_t width = size_of(src.type);
    copy_to_nz(dst.operand, src.operand, width,
               {1, src.rows.total(), src.bytes(src.columns.total()) / width, 0,
                src.bytes((by_column ? src.columns : src.rows).outer_stride) / width,
                dst.bytes(dst.columns.outer_stride) / kBlockBytes, 1, 0, by_column});
}

// The destination says how much is loaded, except that a transposing load takes the source's extent on one side.
void into_operand(const Matrix& dst, const Matrix& src) {
    const int64_t c0 = line_length(src.type), fractal = c0 * kFractalRows,
                  dst_pitch = dst.columns.outer_stride / fractal;
    if (src.pattern == P::NZ) {
        return load_grid(
            dst.operand, src.operand, src.type,
            {0, 0, dst.rows.outer, dst.columns.outer, src.columns.outer_stride / fractal, dst_pitch, false});
    }
    const int64_t src_pitch = src.rows.outer_stride / fractal, square = c0 / kFractalRows;
    if (square <= 1) {
        return load_grid(dst.operand, src.operand, src.type,
                         {0, 0, src.columns.outer, dst.rows.total() / c0, src_pitch, dst_pitch, true});
    }
    // Whole squares of bytes may be taller than the destination, so each column overwrites the excess of the last.
    for (int64_t column = 0; column < dst.columns.outer; ++column) {
        load_grid(dst.at(column * dst.columns.outer_stride), src.operand, src.type,
                  {column * square, 0, square, src.rows.outer, src_pitch, dst_pitch, true});
    }
}

void into_bias(const Matrix& dst, const Matrix& src) {
    const bool widens = size_of(src.type) == 2;
    const int64_t blocks = round_up(ceil_div(src.bytes(src.columns.total()), kBlockBytes), widens ? 1 : 2);
    for (int64_t row = 0; row < src.rows.total(); ++row) {
        copy_to_bias(dst.at(row * dst.rows.outer_stride), src.at(row * src.rows.outer_stride), {1, blocks, 0, 0},
                     src.type, widens);
    }
}

QuantMode_t mode_for(DType to, DType from, const Stages& stages) {
    if (stages.hybrid && (to != DType::HiF8 || from != DType::F32))
        fatal(Rule::UnsupportedOnTarget, "RoundMode::HYBRID is only for float results that become hifloat8_t");
    if (to == from && !stages.factor && !stages.factors) return NoQuant;
    const Factors factors = stages.factors ? Factors::EachColumn : stages.factor ? Factors::One : Factors::None;
    for (QuantMode_t mode : kQuantisations) {
        const Quantisation& each = quantisation_of(mode);
        if (each.from == from && each.to == (to == DType::U8 ? DType::I8 : to) && each.factors == factors &&
            (each.rounding == Rounding::Hybrid) == stages.hybrid) {
            return mode;
        }
    }
    fatal(Rule::UnsupportedOnTarget, "it cannot turn %s into %s %s factors", npuemu::name_of(from), npuemu::name_of(to),
          factors == Factors::None ? "without" : "with");
}

void out_of_l0c(const Matrix& dst, const Matrix& src, const Stages& stages, int64_t index) {
    const bool by_row = dst.pattern == P::ND, by_column = dst.pattern == P::DN;
    const Outflow outflow{std::min(src.columns.total(), dst.columns.total()),
                          std::min(src.rows.total(), dst.rows.total()),
                          (by_row ? dst.rows : dst.columns).outer_stride,
                          src.columns.outer_stride / kFractalRows,
                          stages.unit_flag,
                          mode_for(dst.type, src.type, stages),
                          stages.relu,
                          stages.split_channels,
                          by_row,
                          by_column,
                          false,
                          stages.halving,
                          stages.sub_block};
    if (outflow.rows == 0 || outflow.columns == 0) return;
    if (dst.pattern == P::NZ && stages.halving == 2)
        fault(Rule::UnsupportedOnTarget, "DUAL_DST_SPLIT_N cannot go with a destination in NZ");
    set_result_batch(1, 0, 0);
    special_registers<ResultRegisters>().row_stride = 1;
    FixpipeRegisters& registers = special_registers<FixpipeRegisters>();
    if (stages.factor) registers.factor = *stages.factor, registers.has_factor = true;
    if (stages.factors) {
        if (stages.factors->type != DType::U64) fatal(Rule::UnsupportedOnTarget, "quant must hold uint64_t");
        require_memory("quant", *stages.factors, Space::L1);
        // The factors are read where they lie. The card stages them in the Fixpipe buffer, and waits for that.
        set_factors(Matrix{*stages.factors, in(Space::L1, "quant", stages.factors->data)}[index].operand);
    }
    copy_out(dst.operand, src.operand, &dst.type, src.type, outflow);
}

void copy_matrix(Path path, const Matrix& dst, const Matrix& src) {
    Lines lines = lines_of(dst, src);
    switch (path) {
        case Path::GM2L1: return into_l1(dst, src);
        case Path::GM2UB: return load_lines(dst.operand, src.operand, size_of(src.type), lines);
        case Path::UB2GM:
            lines.bytes = std::min(lines.bytes, lines_of(src, dst).bytes);
            return store_lines(dst.operand, src.operand, size_of(src.type), lines);
        case Path::L12UB: return copy_l1_to_ub(dst.operand, src.operand, blocks_of(lines), 0);
        case Path::L12L0A:
        case Path::L12L0B: return into_operand(dst, src);
        case Path::L12BT: return into_bias(dst, src);
        case Path::L12FB:
            if (lines.count > 1) not_modelled("several rows of factors");
            return load_factors(dst.operand, src.operand, {1, 2 * ceil_div(lines.bytes, 128), 0, 0});
        default: return copy_blocks(dst.operand, src.operand, blocks_of(lines));
    }
}

void check_types(Path path, const Matrices& dst, const Matrices& src) {
    const bool is_bias = dst.type == DType::F32 ? src.type >= DType::F16 && src.type <= DType::F32
                                                : dst.type == DType::I32 && src.type == DType::I32;
    const bool holds = path == Path::L12BT ? is_bias
                       : path == Path::L12FB
                           ? dst.type == DType::U64 && src.type == DType::U64
                           : dst.type == src.type && (upright(dst).pattern != P::ZZ || dst.type == DType::E8M0);
    if (holds) return;
    fatal(Rule::UnsupportedOnTarget, "this path and these layouts do not copy %s into %s", npuemu::name_of(src.type),
          npuemu::name_of(dst.type));
}

}  // namespace

void copy_matrices(Path path, const Matrices& dst, const Matrices& src, const Stages& stages) {
    const Route& route = kRoutes[static_cast<int>(path)];
    if (on_cube() != route.on_cube) return;
    require_memory("dst", dst, route.to);
    require_memory("src", src, route.from);
    require_known(dst);
    require_known(src);
    const bool drains = path >= Path::L0C2GM, turns = !drains && is_transposed(dst.pattern);
    Matrix to{turns ? transposed(dst) : dst, {}}, from{turns ? transposed(src) : src, {}};
    if (!(route.destinations & patterns(dst.pattern)) || !(sources_of(path, to.pattern) & patterns(from.pattern))) {
        fatal(Rule::UnsupportedOnTarget, "%s does not copy %s into %s", route.name, name_of(src.pattern),
              name_of(dst.pattern));
    }
    if (!drains) check_types(path, dst, src);
    require_fractals("src", src, drains ? kFractalRows : 0);
    if (!drains) require_fractals("dst", dst);

    const bool into_l0 = route.to == Space::L0A || route.to == Space::L0B;
    if (dst.is_batch != src.is_batch) not_modelled("a copy between a batch and a single matrix");
    if ((into_l0 || path == Path::L12BT) && src.count > dst.count)
        fault(Rule::OutOfBounds, "src has %ld matrices, and dst has room for %ld", src.count, dst.count);
    require_range("the number of matrices", src.count, 0, 4095);

    from.operand = in(route.from, "src", src.data).with_hint(src.l2_hint);
    to.operand = is_scale_path(path) ? Operand{} : in(route.to, "dst", dst.data).with_hint(dst.l2_hint);
    // A batch of rows goes as one line for each matrix.
    if (path == Path::GM2L1 && src.is_batch && to.pattern == P::ND) {
        return load_lines(to.operand, from.operand, size_of(src.type),
                          {src.count, from.bytes(src.rows.total() * src.columns.total()), from.bytes(src.stride),
                           to.bytes(dst.stride)});
    }
    for (int64_t index = 0; index < (into_l0 ? dst.count : src.count); ++index) {
        if (is_scale_path(path)) {
            load_scales(
                scaled_operand(route.to, reinterpret_cast<uint64_t>(dst.data) + index * dst.stride),
                from[index].operand,
                {0, 0, to.rows.outer, to.columns.outer, from.rows.outer_stride / kBlockBytes, to.columns.outer});
        } else if (drains) {
            out_of_l0c(to[index], from[index], stages, index);
        } else {
            copy_matrix(path, to[index], from[index]);
        }
    }
}

void multiply_matrices(const Matrices& c, const Matrices& a, const Matrices& b, const Matrices* bias, Product product,
                       ProductMode mode) {
    if (!on_cube()) return;
    require_pattern("dst", c, P::NZ);
    require_pattern("fm", a, P::NZ);
    require_pattern("filter", b, P::ZN);
    require_memory("dst", c, Space::L0C);
    require_memory("fm", a, Space::L0A);
    require_memory("filter", b, Space::L0B);
    require_fractals("dst", c, kFractalRows);
    require_fractals("fm", a);
    require_fractals("filter", b);
    if (is_nibble(a.type) && mode.kind != ProductMode::Kind::Scaled)
        fatal(Rule::UnsupportedOnTarget, "fp4 is multiplied only with MmadType::MX");
    if (bias) {
        if (bias->type != c.type)
            fatal(Rule::UnsupportedOnTarget, "bias must hold %s, as dst does", npuemu::name_of(c.type));
        product.accumulate = true;
        mode.from_bias = bias->memory != Space::L0C && space_of(const_cast<const void*>(bias->data)) != Space::L0C;
        if (mode.from_bias) require_memory("bias", *bias, Space::Bias);
        if (mode.from_bias) mode.bias = in(Space::Bias, "bias", bias->data);
        if (!mode.from_bias && bias->data != c.data) not_modelled("a bias in L0C that is not dst itself");
    }
    multiply_at(c.data, a.data, b.data, product, mode);
}

}  // namespace npuemu::c_api
