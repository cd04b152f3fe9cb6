// Image to column. Each place of the filter over a feature map is a row, and its taps and channels are the columns.
#include <cstring>

#include "machine/chip.h"
#include "machine/cube.h"
#include "machine/marks.h"
#include "timing/timeline.h"

namespace npuemu {
namespace {

constexpr int64_t kLine = kBlockBytes, kInPadding = -1;

// A matrix in scratch memory: every line's first 32 bytes, then every line's next 32. It starts unwritten.
struct Staged {
    Staged(int64_t line_count, int64_t slab_count)
        : lines(line_count),
          slabs(slab_count),
          pitch(round_up(lines, 2 * kFractalRows) * kLine),
          memory(slabs * pitch) {
        if (!timing::is_dry) std::memset(marks_of(memory.operand().data), kNeverWritten, slabs * pitch);
    }

    Operand at(int64_t line, int64_t byte) const {
        return memory.operand() + (byte / kLine * pitch + line * kLine + byte % kLine);
    }

    int64_t lines, slabs, pitch;
    Scratch memory;
};

class Unfolding {
public:
    Unfolding(const Operand& src, DType type, const Windows& windows, const WindowRegisters& registers)
        : src_(src),
          type_(type),
          windows_(windows),
          registers_(registers),
          map_(registers.maps[windows.right_map]),
          taps_(windows.filter_h * windows.filter_w),
          pixel_bytes_(windows.channels * bits_in(type) / 8) {
        const int64_t room = map_.left + map_.width + map_.right - (windows.filter_w - 1) * windows.dilation_w - 1;
        if (room < 0) fatal(Rule::OutOfBounds, "the filter is wider than the feature map with its padding");
        places_across_ = room / std::max<int64_t>(windows.stride_w, 1) + 1;
    }

    // Rows from `row` on and columns from `byte` on go to `line` and `slab` of `out`.
    void copy(const Staged& out, int64_t line, int64_t slab, int64_t row, int64_t byte, int64_t slabs) const {
        // Channels come in groups of 32 bytes, each a whole image. A last, smaller group is packed closely.
        const int64_t whole = pixel_bytes_ / kLine * taps_ * kLine, rest = pixel_bytes_ % kLine;
        for (int64_t done = 0, width = 0; done < slabs * kLine; done += width) {
            const int64_t at = byte + done, group = std::min(at, whole) / (taps_ * kLine);
            const Operand first = out.at(line, slab * kLine + done);
            width = at < whole || rest == 0 ? kLine : rest;
            const int64_t tap = (at - group * taps_ * kLine) / width;
            if (at < pixel_bytes_ * taps_) {
                copy_tap(first, row, tap, group * map_.height * map_.width * kLine, width);
            } else {
                fill(Pipe::MTE1, first, 0, 1, width, {{windows_.rows, kLine, 0}});
            }
        }
    }

private:
    // From the start of L1.
    int64_t address_of(int64_t row, int64_t tap, int64_t image, int64_t width) const {
        const int64_t y =
            row / places_across_ * windows_.stride_h + tap / windows_.filter_w * windows_.dilation_h - map_.top;
        const int64_t x =
            row % places_across_ * windows_.stride_w + tap % windows_.filter_w * windows_.dilation_w - map_.left;
        if (y < 0 || y >= map_.height || x < 0 || x >= map_.width) return kInPadding;
        const int64_t address = start_ + image + (y * map_.width + x) * width;
        return registers_.boundary ? address % registers_.boundary : address;
    }

    // Rows whose pixels lie evenly spaced go in one move.
    void copy_tap(const Operand& dst, int64_t first_row, int64_t tap, int64_t image, int64_t width) const {
        const auto address = [&](int64_t row) { return address_of(first_row + row, tap, image, width); };
        for (int64_t row = 0, count = 0; row < windows_.rows; row += count) {
            const int64_t first = address(row), step = first == kInPadding ? 0 : windows_.stride_w * width;
            for (count = 1; row + count < windows_.rows && address(row + count) == first + count * step;) ++count;
            if (first == kInPadding) {
                pad(dst + row * kLine, width, count);
                continue;
            }
            const Operand pixels =
                first < start_ ? at_address(src_.data + (first - start_), 1) : src_ + (first - start_);
            move(Pipe::MTE1, dst + row * kLine, pixels, width, {{count, kLine, step}});
        }
    }

    void pad(const Operand& dst, int64_t width, int64_t count) const {
        // A5's headers pass on only 16 bits of the value.
        if (chip().is_a5() && size_of(type_) == 4 && registers_.padding != 0) not_modelled("a 32-bit padValue");
        const uint64_t bits = is_nibble(type_) ? (registers_.padding & 0xF) * 0x11 : registers_.padding;
        fill(Pipe::MTE1, dst, bits, size_of(type_), width, {{count, kLine, 0}});
    }

    const Operand& src_;
    DType type_;
    const Windows& windows_;
    const WindowRegisters& registers_;
    const FeatureMap& map_;
    int64_t taps_, pixel_bytes_, places_across_, start_ = offset_of(src_.data);
};

// A3's L0A keeps the fractals of 16 lines together, `across` apart. Every other operand is in slabs.
void store(const Operand& dst, const Staged& matrix, int64_t across, int64_t dst_pitch) {
    const int64_t groups = ceil_div(matrix.lines, kFractalRows);
    if (!chip().is_a5() && dst.space() == Space::L0A) {
        return move(Pipe::MTE1, dst, matrix.memory.operand(), kFractalBytes,
                    {{matrix.slabs, kFractalBytes, matrix.pitch}, {groups, across * kFractalBytes, kFractalBytes}});
    }
    if (chip().is_a5() && dst_pitch == 0 && matrix.slabs > 1)
        fatal(Rule::Uninitialized, "its dstStride is 0. Set that with SetLoadDataRepeatWithStride first");
    move(Pipe::MTE1, dst, matrix.memory.operand(), matrix.lines * kLine,
         {{matrix.slabs, (chip().is_a5() ? dst_pitch : groups) * kFractalBytes, matrix.pitch}});
}

void check_windows(const Operand& src, DType type, const Windows& windows, bool transposed) {
    if (transposed && bits_in(type) < (chip().is_a5() ? 8 : 16)) {
        fatal(Rule::UnsupportedOnTarget, "it cannot transpose %s, and a load into L0B always transposes. Use a 2D load",
              name_of(type));
    }
    const int64_t rest = windows.channels * bits_in(type) / 8 % kLine;
    if (windows.channels % (is_nibble(type) ? 8 : 4) != 0 || (rest & (rest - 1)) != 0) {
        fatal(Rule::Misaligned,
              "channelSize is %ld. Past whole blocks of 32 bytes it may hold only 4, 8, 16 or 32 more",
              windows.channels);
    }
    if (windows.first_column % line_length(type) != 0) {
        fatal(Rule::Misaligned, "kStartPt is %ld, and must be a multiple of %ld", windows.first_column,
              line_length(type));
    }
    require_range("strideW", windows.stride_w, 0, 63);
    require_range("strideH", windows.stride_h, 0, 63);
    require_range("mStartPt", windows.first_row, 0, 32767);
    require_multiple("the address of src", offset_of(src.data), kLine);
}

}  // namespace

void load_windows(const Operand& dst, const Operand& src, DType type, const Windows& windows, bool derive_pitch) {
    if (!on_cube()) return;
    begin_load(dst, src, type);
    WindowRegisters& registers = special_registers<WindowRegisters>();
    if (derive_pitch && chip().is_a5()) {
        registers.repeat = registers.portable_repeat;
        registers.repeat.dst_pitch = ceil_div(windows.transposed ? windows.columns : windows.rows, kFractalRows);
    }
    const FeatureMap& map = registers.maps[windows.right_map];
    if (!map.is_set) fatal(Rule::Uninitialized, "nothing has described its feature map. Call SetFmatrix first");
    const WindowRepeat& repeat = registers.repeat;
    for (const int64_t size : {map.height, map.width, windows.channels, windows.rows, windows.columns, windows.filter_w,
                               windows.filter_h, repeat.count}) {
        if (size == 0) return;
    }
    const bool transposed = windows.transposed || dst.space() == Space::L0B;
    check_windows(src, type, windows, transposed);

    // Repeats make one larger matrix, which is transposed as a whole.
    const int64_t side = line_length(type), slabs = ceil_div(windows.columns, side);
    const int64_t lines = round_up(windows.rows, transposed ? std::min<int64_t>(side, kFractalRows) : kFractalRows);
    const int64_t down = !repeat.along_k, across = repeat.along_k;
    const Staged matrix(lines * (down ? repeat.count : 1), slabs * (across ? repeat.count : 1));
    const Unfolding unfolding(src, type, windows, registers);
    for (int64_t turn = 0; turn < repeat.count && !timing::is_dry; ++turn) {
        unfolding.copy(matrix, down * turn * lines, across * turn * slabs,
                       windows.first_row + down * turn * repeat.stride * kFractalRows,
                       (windows.first_column / side + across * turn * repeat.stride) * kLine, slabs);
    }
    if (!transposed) return store(dst, matrix, matrix.slabs, repeat.dst_pitch);

    const Staged turned(matrix.slabs * side, ceil_div(matrix.lines, side));
    transpose_squares(turned.memory.operand(), matrix.memory.operand(), type,
                      {turned.slabs, turned.pitch, side * kLine}, {matrix.slabs, side * kLine, matrix.pitch});
    store(dst, turned, ceil_div(round_up(matrix.lines, kFractalRows), side), repeat.dst_pitch);
}

void set_window_boundary(int64_t bytes) {
    if (!on_cube()) return;
    if (chip().is_a5()) {
        return fault(Rule::UnsupportedOnTarget, "A5 drops this call, and its loads never wrap. %s",
                     bytes == 0 ? "Delete it" : "Split each load where it would wrap");
    }
    if (bytes != 0) require_range("boundaryValue", bytes, 1024, UINT32_MAX);
    special_registers<WindowRegisters>().boundary = bytes;
}

}  // namespace npuemu
