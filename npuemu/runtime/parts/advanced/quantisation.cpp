// Quantisation and its inverses: a scale and an offset for each granule of a matrix.
#include "parts/advanced/frame.h"

namespace npuemu::advanced {
namespace {

constexpr Types kFp8 = types(DType::E4M3, DType::E5M2), kFp4 = types(DType::E2M1, DType::E1M2);
constexpr Types kBytes = kI8 | kFp8 | types(DType::HiF8), kReals = kFloats | kBF16, kU64 = types(DType::U64);

constexpr Support on_both(Types listed) { return {listed, listed}; }

void check_types(Scaling kind, DType dst, DType src, const Scales& scales, bool older) {
    const DType scale = scales.scale.type;
    const Types packed = kBytes | (scales.granule == Granule::Group ? kFp4 : 0);
    const bool coarse = scales.granule <= Granule::Channel;
    if (kind == Scaling::Quantise) {
        require_type("dst", dst, {packed, kI8});
        require_type("src", src, {kReals, kFloats});
        require_type("scale", scale, on_both(kF32 | types(src)));
    } else if (kind == Scaling::Dequantise) {
        require_type("src", src, on_both(coarse ? kI32 : kI32 | kF32));
        require_type("dst", dst, on_both(scales.granule == Granule::Tensor ? kF32 | kBF16 : kReals));
        require_type("scale", scale, on_both(!coarse ? kF32 | types(dst) : dst == DType::F16 ? kU64 : kF32 | kBF16));
        if (is_given(scales.offset)) fatal(Rule::UnsupportedOnTarget, "hasOffset must be false");
    } else {
        require_type("src", src, {packed, kI8 | types(DType::I4)});
        const bool narrow = older || coarse || types(src) & kFp4;
        require_type("dst", dst, on_both(narrow ? kF16 | kBF16 : kReals));
        require_type("scale", scale,
                     on_both(types(src) & kFp4 ? types(DType::E8M0) : types(dst) | (narrow ? 0 : kF32)));
    }
}

// The type whose rounding the steps before the last one have.
DType working_type(Scaling kind, DType dst, DType scale, bool older) {
    if (kind == Scaling::Quantise && older) return types(dst) & kFp8 ? DType::F32 : DType::F16;
    if (kind == Scaling::Quantise) return scale == DType::F16 && dst == DType::I8 ? DType::F16 : DType::F32;
    return kind == Scaling::Antiquantise && older && dst == DType::F16 ? DType::F16 : DType::F32;
}

// A mode that a format lacks falls back to the format's own.
Rounding rounding_to(DType type, Rounding asked) {
    if (type == DType::HiF8) return asked == Rounding::Hybrid ? asked : Rounding::Away;
    return types(type) & kFp8 || asked >= Rounding::Odd ? Rounding::Even : asked;
}

}  // namespace

void rescale(const char* call, Scaling kind, const Room& room, const Vector& dst, const Vector& src, const Rows& shape,
             const Scales& scales, bool older, Rounding rounding) {
    Frame frame(call, kind == Scaling::Quantise && call[0] == 'A' ? Sharing::SameStart : Sharing::Nothing);
    if (on_cube()) return;
    check_types(kind, dst.type, src.type, scales, older);
    const auto [rows, pitch, length] = shape;
    if (rows * pitch == 0) return;
    const bool pads_dst = kind == Scaling::Dequantise && scales.granule <= Granule::Channel;
    if (rows > 1 || kind != Scaling::Quantise) require_rows(shape, src.type);
    if (rows > 1 && !pads_dst) require_rows(shape, dst.type);

    int64_t rows_alike = scales.granule == Granule::Token ? 1 : rows;
    int64_t columns_alike = scales.granule == Granule::Channel ? 1 : length;
    if (scales.granule == Granule::Group) {
        require_range("the size of a group", scales.group, 1, INT32_MAX);
        if (!older) require_multiple("groupSize", scales.group, 32);
        rows_alike = scales.groups_rows ? scales.group : 1;
        columns_alike = scales.groups_rows ? 1 : scales.group;
    }
    const int64_t across = ceil_div(length, columns_alike), count = ceil_div(rows, rows_alike) * across;
    Values x = frame.read("src", src, trimmed(shape));
    // A 64-bit scale is a float, and then bits that these calls do not use.
    const bool is_wide = scales.scale.type == DType::U64;
    Values scale = is_wide
                       ? frame.read("scale", {Vector::Kind::Tensor, DType::F32, scales.scale.operand}, {count, 1, 2, 1})
                       : frame.read("scale", scales.scale, line(count));
    Values offset =
        frame.read("offset", (types(dst.type) | types(src.type)) & kFp4 ? Vector{} : scales.offset, line(count));

    const DType working = working_type(kind, dst.type, scales.scale.type, older);
    const auto step = [&](Value value) { return rounded(working, value); };
    for (int64_t at = 0; at < count; ++at) scale[at] = step(scale[at]), offset[at] = step(offset[at]);
    for (int64_t row = 0; row < rows; ++row) {
        for (int64_t column = 0; column < length; ++column) {
            const int64_t granule = row / rows_alike * across + column / columns_alike;
            Value& value = x[row * length + column];
            value = kind == Scaling::Quantise ? step(step(step(value) * scale[granule]) + offset[granule])
                                              : step(step(value) + offset[granule]) * scale[granule];
        }
    }

    const bool transposed = scales.granule == Granule::Group && !scales.groups_rows, from_fp4 = types(src.type) & kFp4;
    const Need need = kind == Scaling::Quantise     ? quantise_need(rows * length)
                      : kind == Scaling::Dequantise ? dequantise_need(rows, pitch)
                      : older
                          ? antiquantise_need(rows * length, rows, count, transposed, from_fp4, dst.type == DType::F16)
                          : Need{};
    frame.take(room, from_fp4 ? need : unless_on_a5(need));
    frame.write("dst", dst, trimmed({rows, round_up(pitch, in_block(dst.type)), length}), x,
                rounding_to(dst.type, rounding));
}

}  // namespace npuemu::advanced
