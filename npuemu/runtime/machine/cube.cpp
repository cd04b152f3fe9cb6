// Mmad. A fractal is 16 rows of 32 bytes; a row of A, or a column of B, runs along k inside it.
#include <cstring>
#include <vector>

#include "machine/events.h"
#include "machine/floats.h"
#include "machine/gemm.h"
#include "machine/marks.h"

namespace npuemu {
namespace {

constexpr int64_t kResultRowBytes = kFractalRows * sizeof(float);

// One operand as plain floats, with the lowest mark of each of its lines.
struct Unpacked {
    std::vector<float> values;
    std::vector<Mark> marks;
    int64_t pitch;
};

// Both L0A and L0B hold all the lines of the first 32 bytes of k, then those of the next.
void unpack(const Operand& operand, DType type, int64_t lines, int64_t depth, Unpacked& into) {
    const int64_t run = kBlockBytes / size_of(type), slabs = ceil_div(depth, run);
    const int64_t slab_bytes = round_up(lines, kFractalRows) * kBlockBytes;
    announce(Pipe::M, Touch::Read, operand, operand.data, slabs * slab_bytes);
    into.pitch = slabs * run;
    into.values.resize(round_up(lines, kFractalRows) * into.pitch);
    into.marks.assign(lines, kDefined);
    static std::vector<float> slab;
    slab.resize(lines * run);
    for (int64_t index = 0; index < slabs; ++index) {
        const uint8_t* data = operand.data + index * slab_bytes;
        widen(type, data, slab.data(), lines * run);
        for (int64_t line = 0; line < lines; ++line) {
            std::memcpy(&into.values[line * into.pitch + index * run], &slab[line * run], run * sizeof(float));
        }
        if (!is_undefined(range_of(marks_of(data), lines * kBlockBytes).lowest)) continue;
        const int64_t used_bytes = std::min(run, depth - index * run) * size_of(type);
        for (int64_t line = 0; line < lines; ++line) {
            const Mark lowest = range_of(marks_of(data + line * kBlockBytes), used_bytes).lowest;
            into.marks[line] = std::min(into.marks[line], lowest);
        }
    }
    note_use(into.marks.data(), lines, Use::Compute);
}

// Results outside m by n are in the fractals that Mmad writes, and hold nothing that a kernel may use.
void mark_results(const Product& product, const Unpacked& a, const Unpacked& b, int64_t padded_rows) {
    const bool ragged = product.m % kFractalRows != 0 || product.n % kFractalRows != 0;
    const Mark padding = ragged ? after_use(kNeverWritten, Use::Copy) : kNeverWritten;
    Mark* marks = marks_of(product.c.data);
    for (int64_t first = 0; first < product.n; first += kFractalRows) {
        Mark columns[kResultRowBytes];
        for (int64_t byte = 0; byte < kResultRowBytes; ++byte) {
            const int64_t column = first + byte / sizeof(float);
            columns[byte] = column < product.n ? std::min(b.marks[column], kFromCube) : padding;
        }
        if (product.accumulate) note_use(marks, padded_rows * kResultRowBytes, Use::Compute);
        if (!product.accumulate) std::memset(marks, kDefined, padded_rows * kResultRowBytes);
        for (int64_t row = 0; row < padded_rows; ++row, marks += kResultRowBytes) {
            const Mark of_row = row < product.m ? a.marks[row] : padding;
            for (int64_t byte = 0; byte < kResultRowBytes; ++byte) {
                marks[byte] = std::min(marks[byte], std::min(of_row, columns[byte]));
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
    static Unpacked a, b;
    unpack(product.a, product.a_type, product.m, product.k, a);
    unpack(product.b, product.b_type, product.n, product.k, b);
    const int64_t padded_rows = round_up(product.m, kFractalRows), panel_bytes = padded_rows * kResultRowBytes;
    const int64_t panels = ceil_div(product.n, kFractalRows);
    announce(Pipe::M, Touch::Write, product.c.aligned_to(kFractalRows * kResultRowBytes), product.c.data,
             panels * panel_bytes);
    for (Observer* observer : observers()) observer->on_product(product);

    static std::vector<float> panel;
    panel.resize(product.k * kFractalRows);
    for (int64_t index = 0; index < panels; ++index) {
        const float* columns = &b.values[index * kFractalRows * b.pitch];
        for (int64_t step = 0; step < product.k; ++step) {
            for (uint32_t column = 0; column < kFractalRows; ++column) {
                panel[step * kFractalRows + column] = columns[column * b.pitch + step];
            }
        }
        auto* result = reinterpret_cast<float*>(product.c.data + index * panel_bytes);
        if (!product.accumulate) std::memset(result, 0, panel_bytes);
        multiply_panel(result, a.values.data(), panel.data(), product.m, product.k, a.pitch);
    }
    mark_results(product, a, b, padded_rows);

    // The API reference for Mmad: the hardware orders two products on one result only from ten fractals up.
    if ((product.m / kFractalRows) * (product.n / kFractalRows) >= 10) running_core().drain(Pipe::M);
}

}  // namespace npuemu
