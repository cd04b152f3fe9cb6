// Mmad. A fractal is 16 rows of 32 bytes; a row of A, or a column of B, runs along k inside it.
#include "machine/cube.h"

#include <cfloat>
#include <cstring>
#include <optional>
#include <vector>

#include "machine/chip.h"
#include "machine/events.h"
#include "machine/floats.h"
#include "machine/fractal.h"
#include "machine/gemm.h"
#include "machine/marks.h"
#include "machine/report.h"
#include "machine/unit_flags.h"
#include "timing/hooks.h"

namespace npuemu {
namespace {

using Kind = ProductMode::Kind;

constexpr uint32_t kResultRowBytes = kFractalRows * sizeof(float);
constexpr int64_t kScaledRun = 32;  // The elements along k that share one MX scale.

// All the lines of the first 32 bytes of k, then those of the next: one slab after another. L0B and A5's L0A are so.
struct Slabs {
    const uint8_t* data;
    int64_t count, bytes;
    std::vector<Mark> marks;  // The lowest of each line.
};

Slabs read_operand(const Operand& operand, DType type, int64_t lines, int64_t depth) {
    const int64_t line_bytes = ceil_div(depth * bits_in(type), 8);
    Slabs slabs{operand.data, ceil_div(line_bytes, kBlockBytes), round_up(lines, kFractalRows) * kBlockBytes,
                std::vector<Mark>(lines, kDefined)};
    announce(Pipe::M, Touch::Read, operand, operand.data, slabs.count * slabs.bytes);
    for (int64_t slab = 0; slab < slabs.count; ++slab) {
        const Mark* marks = marks_of(slabs.data + slab * slabs.bytes);
        if (!any_undefined(marks, lines * kBlockBytes)) continue;
        const int64_t used = std::min<int64_t>(kBlockBytes, line_bytes - slab * kBlockBytes);
        for (int64_t line = 0; line < lines; ++line) {
            slabs.marks[line] = std::min(slabs.marks[line], range_of(marks + line * kBlockBytes, used).lowest);
        }
    }
    note_use(slabs.marks.data(), lines, Use::Compute);
    return slabs;
}

// A3 keeps each 16 rows of A together, and in GEMV mode the one row is contiguous. Both are staged as slabs.
Operand left_as_slabs(const Product& product, const ProductMode& mode, std::optional<Scratch>& staged) {
    if (chip().is_a5() && !mode.gemv) return product.a;
    const int64_t run = line_length(product.a_type), slabs = ceil_div(product.k, run);
    const int64_t groups = ceil_div(product.m, kFractalRows), slab_bytes = groups * kFractalBytes;
    const Operand copy = staged.emplace(slabs * slab_bytes).operand();
    if (mode.gemv) {
        move(Pipe::M, copy, product.a, kBlockBytes, {{slabs, slab_bytes, kBlockBytes}});
        return copy;
    }
    const bool in_pairs = mode.kind == Kind::Sparse || (mode.pad_k && product.a_type == DType::F32);
    const int64_t pitch = round_up(slabs, in_pairs ? 2 : 1) * kFractalBytes;
    move(Pipe::M, copy, product.a, kFractalBytes, {{slabs, slab_bytes, kFractalBytes}, {groups, kFractalBytes, pitch}});
    return copy;
}

// One operand's MX scales: a block holds two for each of 16 lines, and the blocks of those lines follow each other.
struct Scales {
    const uint8_t* data;
    int64_t per_line;
    bool contiguous;

    const uint8_t* at(int64_t line, int64_t index) const {
        if (contiguous) return data + index;
        return data + (line / kFractalRows * (per_line / 2) + index / 2) * kBlockBytes + line % kFractalRows * 2 +
               index % 2;
    }

    float factor(int64_t line, int64_t index) const {
        float value;
        widen(DType::E8M0, at(line, index), &value, 1);
        return value;
    }

    void lower(std::vector<Mark>& marks) const {
        for (size_t line = 0; line < marks.size(); ++line) {
            for (int64_t index = 0; index < per_line; ++index)
                marks[line] = std::min(marks[line], *marks_of(at(line, index)));
        }
        note_use(marks.data(), marks.size(), Use::Compute);
    }
};

void scale_left(float* values, const Scales& scales, int64_t rows, int64_t run, int64_t pitch) {
    for (int64_t row = 0; row < rows; ++row) {
        for (int64_t index = 0; index < scales.per_line; ++index) {
            float* first = values + index * kScaledRun / run * pitch + row * run + index * kScaledRun % run;
            const float factor = scales.factor(row, index);
            for (int64_t step = 0; step < kScaledRun; ++step) first[step] *= factor;
        }
    }
}

void scale_panel(float* panel, const Scales& scales, int64_t first_column) {
    for (int64_t index = 0; index < scales.per_line; ++index) {
        float factors[kFractalRows];
        for (uint32_t column = 0; column < kFractalRows; ++column)
            factors[column] = scales.factor(first_column + column, index);
        for (int64_t step = 0; step < kScaledRun; ++step, panel += kFractalRows) {
            for (uint32_t column = 0; column < kFractalRows; ++column) panel[column] *= factors[column];
        }
    }
}

// HF32 keeps 10 bits of the mantissa on A5, and 11 on A3.
void round_to_hf32(float* values, int64_t count) {
    const uint32_t dropped = chip().is_a5() ? 13 : 12, below_half = (1U << (dropped - 1)) - 1;
    const uint32_t to_even = !(settings().control & kHf32TiesToZero);
    for (int64_t index = 0; index < count; ++index) {
        const uint32_t bits = bits_of(values[index]);
        const float rounded = from_bits<float>((bits + below_half + (bits >> dropped & to_even)) >> dropped << dropped);
        values[index] = values[index] == values[index] ? rounded : values[index];
    }
}

// Sixteen columns of B, as a row of floats for each k.
void unpack_panel(const Slabs& b, DType type, int64_t index, float* panel) {
    const int64_t run = line_length(type), elements = kFractalRows * run;
    for (int64_t slab = 0; slab < b.count; ++slab, panel += elements) {
        const uint8_t* lines = b.data + slab * b.bytes + index * kFractalBytes;
        uint8_t fractal[kFractalBytes];
        switch (bits_in(type)) {
            case 8: transpose_fractal<uint8_t>(fractal, lines); break;
            case 16: transpose_fractal<uint16_t>(fractal, lines); break;
            case 32: transpose_fractal<uint32_t>(fractal, lines); break;
            default:
                float values[2 * kFractalBytes];
                widen(type, lines, values, elements);
                for (int64_t at = 0; at < elements; ++at)
                    panel[at] = values[at % kFractalRows * run + at / kFractalRows];
                continue;
        }
        widen(type, fractal, panel, elements);
    }
}

// Each two values of a sparse B stand for four. Two bits place the first among the first three, and two the second
// among the last three.
void unpack_sparse_panel(const Slabs& b, const uint8_t* indices, int64_t index, float* panel) {
    std::fill_n(panel, 2 * b.count * kFractalBytes, 0);
    for (int64_t slab = 0; slab < b.count; ++slab, panel += 2 * kFractalBytes) {
        const int64_t first = slab * b.bytes + index * kFractalBytes;
        for (int64_t at = 0; at < kFractalBytes; ++at) {
            const int64_t step = at % kBlockBytes, choice = indices[(first + at) / kBytesPerIndex] >> at % 4 * 2 & 3;
            const int64_t depth = step / 2 * 4 + std::min<int64_t>(step % 2 + choice, 3);
            panel[depth * kFractalRows + at / kBlockBytes] += static_cast<int8_t>(b.data[first + at]);
        }
    }
}

// A float holds any sum of 1024 products of bytes exactly.
void multiply_integers(int32_t* result, Left a, const float* panel, int64_t rows, int64_t depth) {
    constexpr int64_t kExactDepth = 1024;
    std::vector<float> sums;
    for (int64_t first = 0; first < depth; first += kExactDepth) {
        sums.assign(rows * kFractalRows, 0);
        multiply_panel(sums.data(), {a.values + first / a.run * a.pitch, a.run, a.pitch}, panel + first * kFractalRows,
                       rows, std::min(kExactDepth, depth - first));
        for (size_t index = 0; index < sums.size(); ++index)
            result[index] =
                std::clamp<int64_t>(result[index] + static_cast<int64_t>(sums[index]), INT32_MIN, INT32_MAX);
    }
}

void saturate(float* values, int64_t count) {
    for (int64_t index = 0; index < count; ++index) {
        const float value = values[index] == values[index] ? values[index] : 0;
        values[index] = value > FLT_MAX ? FLT_MAX : value < -FLT_MAX ? -FLT_MAX : value;
    }
}

// Writes the bias into every row, so that the product can accumulate on it.
void spread_bias(const Product& product, const Operand& bias, int64_t padded_rows) {
    const int64_t panels = ceil_div(product.n, kFractalRows);
    const Scratch row(panels * kResultRowBytes);
    fill(Pipe::M, row.operand(), 0, 1, panels * kResultRowBytes);
    move(Pipe::M, row.operand(), bias, product.n * sizeof(float));
    move(Pipe::M, product.c, row.operand(), kResultRowBytes,
         {{padded_rows, kResultRowBytes, 0}, {panels, padded_rows * kResultRowBytes, kResultRowBytes}});
}

// The API reference asks for a barrier between two small products on one result. Its own samples omit that, and pass.
void follow_small_products(const uint8_t* first, int64_t bytes) {
    struct Earlier {
        const uint8_t *begin, *end;
        Epoch epoch;
        Site site;
    };
    struct Recent {
        Earlier products[16] = {};
        uint32_t count = 0;
    };
    Core& core = running_core();
    Recent& recent = core_state<Recent>();
    const Site site = current_site();
    const Epoch epoch = core.issue(Pipe::M);
    for (const Earlier& earlier : recent.products) {
        if (first >= earlier.end || earlier.begin >= first + bytes || core.follows(Pipe::M, earlier.epoch)) continue;
        core.queue(Pipe::M).clock.near(epoch.agent) = epoch.time - 1;
        if (!is_new(Rule::Race, site, earlier.site)) continue;
        report(Rule::Race, Severity::Warning, site,
               format("%s writes %s, and the card orders two products on one result only from ten fractals up. Put "
                      "PipeBarrier<PIPE_M> between them",
                      call_at(site), describe(first).c_str()),
               {{earlier.site, "the earlier product is here"}});
    }
    recent.products[recent.count++ % std::size(recent.products)] = {first, first + bytes, epoch, site};
}

// Results outside m by n are in the fractals that Mmad writes, and hold nothing that a kernel may use.
void mark_results(const Product& product, const Slabs& a, const Slabs& b, int64_t padded_rows) {
    const bool ragged = product.m % kFractalRows != 0 || product.n % kFractalRows != 0;
    const Mark padding = ragged ? after_use(kNeverWritten, Use::Copy) : kNeverWritten;
    Mark* marks = marks_of(product.c.data);
    for (int64_t first = 0; first < product.n; first += kFractalRows) {
        Mark columns[kResultRowBytes];
        for (uint32_t byte = 0; byte < kResultRowBytes; ++byte) {
            const int64_t column = first + byte / sizeof(float);
            columns[byte] = column < product.n ? std::min(b.marks[column], kFromCube) : padding;
        }
        if (product.accumulate) note_use(marks, padded_rows * kResultRowBytes, Use::Compute);
        for (int64_t row = 0; row < padded_rows; ++row) {
            const Bytes of_row = splat(row < product.m ? a.marks[row] : padding, 1);
            for (uint32_t byte = 0; byte < kResultRowBytes; byte += kHostBytes, marks += kHostBytes) {
                const Bytes fresh = lesser(of_row, load_bytes(columns + byte));
                store_bytes(marks, product.accumulate ? lesser(fresh, load_bytes(marks)) : fresh);
            }
        }
    }
}

}  // namespace

void multiply(const Product& product, const ProductMode& mode) {
    const int64_t padded_rows = round_up(product.m, kFractalRows), panel_bytes = padded_rows * kResultRowBytes;
    const int64_t panels = ceil_div(product.n, kFractalRows);
    const UnitTurn turn(Pipe::M, mode.unit_flag, product.c.data, panels * panel_bytes);
    if (timing::is_on) timing::time_product(product, mode);
    if (timing::is_dry) return;
    const bool scaled = mode.kind == Kind::Scaled, sparse = mode.kind == Kind::Sparse;

    std::optional<Scratch> staged;
    Slabs a = read_operand(left_as_slabs(product, mode, staged), product.a_type, product.m, product.k);
    Slabs b = read_operand(product.b, product.b_type, product.n, sparse ? round_up(product.k, 4) / 2 : product.k);
    follow_small_products(product.c.data, panels * panel_bytes);
    announce(Pipe::M, Touch::Write, product.c.aligned_to(kFractalRows * kResultRowBytes), product.c.data,
             panels * panel_bytes);
    if (product.accumulate && mode.from_bias) spread_bias(product, mode.bias, padded_rows);
    for (Observer* observer : observers()) observer->on_product(product);

    static std::vector<float> left, panel;
    const int64_t run = line_length(product.a_type), pitch = padded_rows * run, depth = round_up(product.k, 64);
    left.resize(std::max<size_t>(left.size(), a.count * pitch));
    panel.resize(std::max<size_t>(panel.size(), depth * kFractalRows));
    widen(product.a_type, a.data, left.data(), a.count * pitch);
    // Other numbers of the same size, so that the rest of the kernel still runs as it would.
    if (chip().spoils_products) std::transform(left.begin(), left.end(), left.begin(), [](float x) { return 1 - x; });

    const Scales a_scales{companion_of(product.a, kBytesPerScale), product.k / kScaledRun, mode.gemv};
    const Scales b_scales{companion_of(product.b, kBytesPerScale), product.k / kScaledRun, false};
    if (scaled) {
        a_scales.lower(a.marks);
        b_scales.lower(b.marks);
        scale_left(left.data(), a_scales, product.m, run, pitch);
    }
    const bool hf32 = product.a_type == DType::F32 && (settings().control & kHf32);
    const bool saturating = !(settings().control & Settings::kKeepInfNan);
    if (hf32) round_to_hf32(left.data(), a.count * pitch);

    for (int64_t index = 0; index < panels; ++index) {
        if (sparse) unpack_sparse_panel(b, companion_of(product.b, kBytesPerIndex), index, panel.data());
        if (!sparse) unpack_panel(b, product.b_type, index, panel.data());
        if (scaled) scale_panel(panel.data(), b_scales, index * kFractalRows);
        if (hf32) round_to_hf32(panel.data(), product.k * kFractalRows);
        void* result = product.c.data + index * panel_bytes;
        if (!product.accumulate) std::memset(result, 0, panel_bytes);
        const Left rows{left.data(), run, pitch};
        if (mode.c_type == DType::I32) {
            multiply_integers(static_cast<int32_t*>(result), rows, panel.data(), product.m, product.k);
            continue;
        }
        multiply_panel(static_cast<float*>(result), rows, panel.data(), product.m, product.k);
        if (saturating) saturate(static_cast<float*>(result), product.m * kFractalRows);
    }
    mark_results(product, a, b, padded_rows);

    // The API reference for Mmad: the hardware orders two products on one result only from ten fractals up.
    if ((product.m / kFractalRows) * (product.n / kFractalRows) >= 10) running_core().drain(Pipe::M);
}

}  // namespace npuemu
