#include "machine/quantise.h"

#include <cmath>
#include <cstring>
#include <vector>

#include "machine/chip.h"
#include "machine/floats.h"
#include "machine/marks.h"
#include "machine/memory.h"

namespace npuemu {
namespace {

#define NPUEMU_SCALED(name, from, to, ...)                                  \
    {#name, DType::from, DType::to, Factors::One, __VA_ARGS__}, {           \
        "V" #name, DType::from, DType::to, Factors::EachColumn, __VA_ARGS__ \
    }
constexpr Quantisation kQuantisations[] = {
    {"NoQuant", DType::F32, DType::F32, Factors::None},
    {"F322F16", DType::F32, DType::F16, Factors::None},
    {"F322BF16", DType::F32, DType::BF16, Factors::None},
    NPUEMU_SCALED(DEQF16, I32, F16, Rounding::Even),
    NPUEMU_SCALED(QF322B8_PRE, F32, I8, Rounding::Even),
    NPUEMU_SCALED(REQ8, I32, I8, Rounding::Even),
    NPUEMU_SCALED(QF322FP8_PRE, F32, E4M3, Rounding::Even),
    NPUEMU_SCALED(QF322HIF8_PRE, F32, HiF8, Rounding::Away),
    NPUEMU_SCALED(QF322HIF8_PRE_HYBRID, F32, HiF8, Rounding::Hybrid),
    NPUEMU_SCALED(QS322BF16_PRE, I32, BF16, Rounding::Even),
    NPUEMU_SCALED(QF322F16_PRE, F32, F16, Rounding::Even),
    NPUEMU_SCALED(QF322BF16_PRE, F32, BF16, Rounding::Even),
    NPUEMU_SCALED(QF322F32_PRE, F32, F32, Rounding::Even),
};
#undef NPUEMU_SCALED
static_assert(std::size(kQuantisations) == VQF322F32_PRE + 1);

// The fields of a factor's word. The scale keeps 10 bits of its mantissa, and only A3 has the shift.
struct Factor {
    Factor() = default;
    explicit Factor(uint64_t word)
        : scale(from_bits<float>(word & 0xFFFFE000)),
          shift(!chip().is_a5() && (word >> 36 & 1) ? (word >> 32 & 0xF) + 1 : 0),
          offset(static_cast<int64_t>(word << 18) >> 55),
          is_signed(word >> 46 & 1) {}

    float widened(int32_t value) const { return shift ? std::clamp(value >> shift, -32768, 32767) : value; }

    uint32_t to_byte(float value) const {
        const int whole = value == value ? std::nearbyint(std::clamp(value, -256.0f, 255.0f)) : 0;
        return is_signed ? std::clamp(whole + offset, -128, 127) : std::clamp(whole + offset, 0, 255);
    }

    float scale = 1;
    int shift = 0, offset = 0;
    bool is_signed = true;
};

template <typename Element>
void pack(uint8_t* dst, const uint32_t* words, int64_t count) {
    auto* elements = reinterpret_cast<Element*>(dst);
    for (int64_t index = 0; index < count; ++index) elements[index] = words[index];
}

void carry_marks(Mark* dst, const Mark* src, int64_t count, int64_t width, const Mark* of_factors) {
    const MarkRange range = range_of(src, count * sizeof(float));
    if (range.lowest == range.highest && !(of_factors && any_undefined(of_factors, kFractalRows * sizeof(uint64_t)))) {
        std::memset(dst, after_use(range.lowest, Use::Compute), count * width);
        return;
    }
    for (int64_t index = 0; index < count; ++index) {
        Mark mark = range_of(src + index * sizeof(float), sizeof(float)).lowest;
        if (of_factors) mark = std::min(mark, of_factors[index % kFractalRows * sizeof(uint64_t)]);
        std::memset(dst + index * width, mark, width);
    }
    note_use(dst, count * width, Use::Compute);
}

}  // namespace

const Quantisation& quantisation_of(QuantMode_t mode) {
    if (static_cast<size_t>(mode) >= std::size(kQuantisations)) not_modelled("this quantPre");
    return kQuantisations[mode];
}

void convert_results(uint8_t* dst, const uint8_t* src, const Drain& drain, const uint8_t* factors) {
    const Quantisation& mode = quantisation_of(drain.quantisation);
    const int64_t count = drain.rows * kFractalRows, width = size_of(drain.to);
    const bool scaled = mode.factors != Factors::None;
    carry_marks(marks_of(dst), marks_of(src), count, width, scaled ? marks_of(factors) : nullptr);

    const auto* integers = reinterpret_cast<const int32_t*>(src);
    if (drain.to == DType::I32) {
        std::transform(integers, integers + count, reinterpret_cast<int32_t*>(dst),
                       [](int32_t value) { return std::max(value, 0); });
        return;
    }

    Factor columns[kFractalRows];
    for (uint32_t column = 0; scaled && column < kFractalRows; ++column)
        columns[column] = Factor(reinterpret_cast<const uint64_t*>(factors)[column]);
    static std::vector<float> values;
    static std::vector<uint32_t> words;
    values.resize(count);
    words.resize(count);
    std::memcpy(values.data(), src, count * sizeof(float));
    for (int64_t index = 0; drain.from == DType::I32 && index < count; ++index)
        values[index] = columns[index % kFractalRows].widened(integers[index]);
    for (int64_t index = 0; drain.relu && index < count; ++index) values[index] = values[index] < 0 ? 0 : values[index];
    for (int64_t index = 0; scaled && index < count; ++index) values[index] *= columns[index % kFractalRows].scale;

    if (is_float(drain.to)) {
        const bool saturate = !(settings().control & Settings::kKeepInfNan);
        narrow(drain.to, values.data(), words.data(), count, mode.rounding, saturate);
    } else {
        for (int64_t index = 0; index < count; ++index)
            words[index] = columns[index % kFractalRows].to_byte(values[index]);
    }
    (width == 1 ? pack<uint8_t> : width == 2 ? pack<uint16_t> : pack<uint32_t>)(dst, words.data(), count);
}

}  // namespace npuemu
