// Mmad. A fractal is 16 rows of 32 bytes; a row of A, or a column of B, runs along k inside it.
#include <cstring>
#include <vector>

#include "machine/events.h"
#include "machine/floats.h"
#include "machine/fractal.h"
#include "machine/gemm.h"
#include "machine/marks.h"

namespace npuemu {
namespace {

constexpr uint32_t kResultRowBytes = kFractalRows * sizeof(float);

// Both L0A and L0B hold all the lines of the first 32 bytes of k, then those of the next: one slab after another.
struct Slabs {
    const uint8_t* data;
    int64_t count, bytes;
    std::vector<Mark> marks;  // The lowest of each line.
};

Slabs read_operand(const Operand& operand, DType type, int64_t lines, int64_t depth) {
    const int64_t line_bytes = depth * size_of(type);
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

// Sixteen columns of B, as a row of floats for each k.
void unpack_panel(const Slabs& b, DType type, int64_t index, float* panel) {
    const int64_t elements = kFractalBytes / size_of(type);
    for (int64_t slab = 0; slab < b.count; ++slab) {
        uint8_t fractal[kFractalBytes];
        transpose_fractal<uint16_t>(fractal, b.data + slab * b.bytes + index * kFractalBytes);
        widen(type, fractal, panel + slab * elements, elements);
    }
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

void multiply(const Product& product) {
    require_range("m", product.m, 0, 4095);
    require_range("n", product.n, 0, 4095);
    require_range("k", product.k, 0, 4095);
    if (product.m == 0 || product.n == 0 || product.k == 0) return;
    const Slabs a = read_operand(product.a, product.a_type, product.m, product.k);
    const Slabs b = read_operand(product.b, product.b_type, product.n, product.k);
    const int64_t padded_rows = round_up(product.m, kFractalRows), panel_bytes = padded_rows * kResultRowBytes;
    const int64_t panels = ceil_div(product.n, kFractalRows);
    announce(Pipe::M, Touch::Write, product.c.aligned_to(kFractalRows * kResultRowBytes), product.c.data,
             panels * panel_bytes);
    for (Observer* observer : observers()) observer->on_product(product);

    static std::vector<float> left, panel;
    const int64_t width = size_of(product.a_type), run = kBlockBytes / width;
    left.resize(std::max<size_t>(left.size(), a.count * a.bytes / width));
    panel.resize(std::max<size_t>(panel.size(), b.count * kFractalBytes));
    widen(product.a_type, a.data, left.data(), a.count * a.bytes / width);
    for (int64_t index = 0; index < panels; ++index) {
        unpack_panel(b, product.b_type, index, panel.data());
        auto* result = reinterpret_cast<float*>(product.c.data + index * panel_bytes);
        if (!product.accumulate) std::memset(result, 0, panel_bytes);
        multiply_panel(result, {left.data(), run, padded_rows * run}, panel.data(), product.m, product.k);
    }
    mark_results(product, a, b, padded_rows);

    // The API reference for Mmad: the hardware orders two products on one result only from ten fractals up.
    if ((product.m / kFractalRows) * (product.n / kFractalRows) >= 10) running_core().drain(Pipe::M);
}

}  // namespace npuemu
