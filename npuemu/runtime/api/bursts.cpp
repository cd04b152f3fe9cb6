// DataCopy and DataCopyPad, where they keep the layout.
#include <cstring>

#include "api/route.h"
#include "machine/chip.h"
#include "machine/events.h"
#include "machine/marks.h"
#include "npuemu/transfers.h"
#include "timing/timeline.h"
#include "timing/vector_calls.h"

namespace npuemu {
namespace {

constexpr int64_t kMostBursts = 4095, kLongestBurst = (1 << 21) - 1, kFixpipeUnit = 128;

struct Loops {
    LoopMode into_ub, out_of_ub;
};

struct PadRegister {
    bool set = false;
    uint64_t bits = 0;
};

LoopMode loops_for(Pipe pipe) {
    if (pipe == Pipe::V || on_cube() || !chip().is_a5()) return {};
    const Loops& loops = special_registers<Loops>();
    return pipe == Pipe::MTE2 ? loops.into_ub : loops.out_of_ub;
}

int64_t unit_of(Space destination) {
    if (destination == Space::Bias && !chip().is_a5()) return 2 * kBlockBytes;
    return destination == Space::Fixpipe ? kFixpipeUnit : kBlockBytes;
}

void check_padded(int64_t width, const Bursts& bursts, int64_t on_chip_gap, int64_t global_gap, int64_t least_gap) {
    require_range("blockCount", bursts.count, 0, kMostBursts);
    require_range("blockLen", bursts.length, 0, kLongestBurst);
    require_multiple("blockLen", bursts.length, width);
    if (bursts.count <= 1 || !chip().is_a5()) return;
    require_range("the stride on chip", on_chip_gap, 0, 65535);
    require_range("the stride in global memory", global_gap, least_gap, (1LL << 40) - 1);
}

// Writes the pad register, which holds no known value until the kernel sets it.
void pad(const Operand& dst, int64_t width, int64_t bytes, const Axis& bursts, const LoopMode& loops) {
    if (bytes == 0) return;
    const PadRegister& value = core_state<PadRegister>();
    if (value.set) {
        return fill(Pipe::MTE2, dst, value.bits, std::min<int64_t>(width, 4), bytes,
                    {bursts, loops.inner, loops.outer});
    }
    const Scratch unknown(bytes);
    std::memset(marks_of(unknown.operand().data), kNeverWritten, bytes);
    const auto in_place = [](const Axis& axis) { return Axis{axis.count, axis.dst_stride, 0}; };
    move(Pipe::MTE2, dst, unknown.operand(), bytes, {in_place(bursts), in_place(loops.inner), in_place(loops.outer)});
}

}  // namespace

void set_loop_mode(bool into_ub, const LoopMode& loops) {
    for (const Axis& axis : {loops.inner, loops.outer}) {
        const int64_t on_chip = into_ub ? axis.dst_stride : axis.src_stride;
        require_range("a loop's size", axis.count, 0, kLongestBurst);
        require_range("a loop's stride in UB", on_chip, 0, kLongestBurst);
        require_multiple("a loop's stride in UB", on_chip, kBlockBytes);
    }
    Loops& registers = special_registers<Loops>();
    (into_ub ? registers.into_ub : registers.out_of_ub) = loops;
}

void set_pad_value(uint64_t bits) { core_state<PadRegister>() = {true, bits}; }

void copy_bytes(const Operand& dst, const Operand& src, int64_t bytes, DType type) {
    if (!route(dst, src)) return;
    const int64_t unit = unit_of(dst.space());
    if (bytes % unit != 0) {
        fault(Rule::Misaligned, "%ld bytes are not a multiple of %ld, and the card drops the last %ld. %s", bytes, unit,
              bytes % unit, on_cube() ? "Round the count up" : "Use DataCopyPad");
    }
    require_range("the number of blocks", bytes / unit, 0, 65535);
    copy_blocks(dst, src, {1, bytes / unit, 0, 0}, type);
}

void copy_blocks(const Operand& dst, const Operand& src, const Bursts& bursts, DType type) {
    const std::optional<Pipe> pipe = route(dst, src);
    if (!pipe) return;
    const Space to = dst.space();
    if (to == Space::Bias) return copy_to_bias(dst, src, bursts, type, type == DType::BF16 && chip().is_a5());
    require_range("blockCount", bursts.count, 0, kMostBursts);
    const int64_t unit = unit_of(to), bytes = bursts.length * unit;
    if (timing::is_on && *pipe == Pipe::V) timing::time_pass(bursts.count * ceil_div(bytes, kVectorBytes));
    const LoopMode loops = to == Space::L1 ? LoopMode{} : loops_for(*pipe);
    move(*pipe, to == Space::Fixpipe ? dst.aligned_to(kFixpipeUnit) : dst, src, bytes,
         {{bursts.count, bytes + bursts.dst_gap * unit, bytes + bursts.src_gap * kBlockBytes},
          loops.inner,
          loops.outer});
}

void copy_to_bias(const Operand& dst, const Operand& src, const Bursts& bursts, DType type, bool widen) {
    if (!on_cube()) return;
    require_path(dst, src, Space::Bias, Space::L1);
    require_range("blockCount", bursts.count, 0, kMostBursts);
    if (chip().is_a5() && size_of(type) == 4) require_multiple("blockLen", bursts.length, 2);
    const int64_t unit = unit_of(Space::Bias), bytes = bursts.length * unit, written = widen ? 2 * bytes : bytes;
    const Axis axis{bursts.count, written + bursts.dst_gap * unit, bytes + bursts.src_gap * kBlockBytes};
    if (!widen) return move(Pipe::MTE1, dst, src, bytes, {axis});

    const Scratch narrow(bursts.count * bytes), wide(bursts.count * written);
    move(Pipe::MTE1, narrow.operand(), src, bytes, {{axis.count, bytes, axis.src_stride}});
    for (int64_t index = 0; index < bursts.count * bytes / 2; ++index) {
        const uint8_t* from = narrow.operand().data + 2 * index;
        uint8_t* to = wide.operand().data + 4 * index;
        const float value = decode(type, from[0] | from[1] << 8);
        std::memcpy(to, &value, 4);
        std::memset(marks_of(to), range_of(marks_of(from), 2).lowest, 4);
    }
    move(Pipe::MTE1, dst, wide.operand(), written, {{axis.count, axis.dst_stride, written}});
}

void copy_l1_to_ub(const Operand& dst, const Operand& src, const Bursts& bursts, uint32_t sub_block) {
    if (!chip().is_a5()) return fault(Rule::UnsupportedOnTarget, "A3 has no path from L1 to UB, and drops this copy");
    if (running_kernel().cubes == 0 || running_kernel().vectors != 2) {
        fatal(Rule::UnsupportedOnTarget, "only a MIX kernel with two vector cores to a cube core can copy L1 to UB");
    }
    if (!on_cube()) return;
    require_path(dst, src, Space::UB, Space::L1);
    require_range("blockCount", bursts.count, 0, kMostBursts);
    const int64_t bytes = bursts.length * kBlockBytes;
    move(Pipe::MTE1, in_vector_core(dst, sub_block), src, bytes,
         {{bursts.count, bytes + bursts.dst_gap * kBlockBytes, bytes + bursts.src_gap * kBlockBytes}});
}

void load_padded(const Operand& dst, const Operand& src, int64_t width, const Bursts& bursts, const Padding& padding,
                 bool compact) {
    if (!route(dst, src)) return;
    if (!chip().is_a5()) require_path(dst, src, Space::UB, Space::GM);
    check_padded(width, bursts, bursts.dst_gap, bursts.src_gap, -bursts.length);
    if (padding.with_value) {
        if (width == 8) require_range("a 64-bit paddingValue", padding.bits, 0, 0);
        set_pad_value(padding.bits);
    }
    if (bursts.count == 0 || bursts.length == 0) return;
    const int64_t left = compact ? 0 : padding.left * width, right = compact ? 0 : padding.right * width;
    require_range("leftPadding in bytes", left, 0, kBlockBytes);
    require_range("rightPadding in bytes", right, 0, kBlockBytes);

    // A run is a burst, or all of them in compact mode. Each is filled out to a whole block.
    const int64_t used = compact ? bursts.count * bursts.length : left + bursts.length;
    const int64_t whole = round_up(used + right, kBlockBytes);
    const Axis axis{bursts.count, compact ? bursts.length : whole + bursts.dst_gap * kBlockBytes,
                    bursts.length + bursts.src_gap};
    const Axis runs = compact ? Axis{1, 0, 0} : axis;
    const LoopMode loops = loops_for(Pipe::MTE2);
    pad(dst, width, left, runs, loops);
    move(Pipe::MTE2, left ? dst + left : dst, src, bursts.length, {axis, loops.inner, loops.outer});
    if (left || right || (chip().is_a5() && (padding.with_value || on_cube()))) {
        return pad(dst + used, width, whole - used, runs, loops);
    }
    // With no padding asked for, the hardware repeats the run's first element.
    move(Pipe::MTE2, dst + used, src, width, {{(whole - used) / width, width, 0}, runs, loops.inner, loops.outer});
}

void store_unpadded(const Operand& dst, const Operand& src, int64_t width, const Bursts& bursts, bool compact) {
    if (on_cube() && !(src.data && src.space() == Space::L1)) return;
    require_path(dst, src, Space::GM, Space::UB);
    check_padded(width, bursts, bursts.src_gap, bursts.dst_gap, 0);
    const int64_t pitch = compact ? bursts.length : round_up(bursts.length, kBlockBytes) + bursts.src_gap * kBlockBytes;
    const LoopMode loops = loops_for(Pipe::MTE3);
    move(Pipe::MTE3, dst, src, bursts.length,
         {{bursts.count, bursts.length + bursts.dst_gap, pitch}, loops.inner, loops.outer});
}

// The card stages the value in the stack buffer. Fills in a row all write the same there, so that is not shown.
void fill_global(const Operand& dst, uint64_t bits, uint32_t width, int64_t bytes) {
    if (on_cube()) return;
    constexpr int64_t kChunk = 4096;
    const Scratch staged(kChunk);
    fill(Pipe::V, staged.operand(), bits, width, kChunk);
    running_core().acquire(Pipe::MTE3, running_core().release(Pipe::V));
    move(Pipe::MTE3, dst, staged.operand(), kChunk, {{bytes / kChunk, kChunk, 0}});
    move(Pipe::MTE3, dst + (bytes - bytes % kChunk), staged.operand(), bytes % kChunk);
    barrier(Pipe::MTE3);
}

// The other half of the byte keeps its value, and nobody is accused of reading it.
void store_nibble(const Operand& dst, uint8_t bits, bool high) {
    announce(Pipe::S, Touch::Write, dst.aligned_to(1), dst.data, 1);
    if (timing::is_dry) timing::need_values(dst.data, 1);
    store_scalar(dst, high ? (*dst.data & 0x0F) | bits << 4 : (*dst.data & 0xF0) | (bits & 0x0F), 1);
}

}  // namespace npuemu
