// The basic vector calls that take a tensor of byte offsets.
#include <cstring>
#include <utility>

#include "api/vector_walk.h"
#include "machine/chip.h"
#include "timing/vector_calls.h"

namespace npuemu::vec {
namespace {

constexpr Types kMovedOnA3 = kInt16s | kInt32s | kFloats | kBF16;
constexpr int64_t kInactive = INT64_MIN;

// The byte of a tensor that each lane of a walk stands for. All of them are checked and announced when this is made.
class Places {
public:
    Places(const char* parameter, const Walk& walk, const Vector& offsets, uint32_t base, const Operand& tensor,
           uint32_t width, Touch touch)
        : tensor_(tensor.data), lanes_(walk.lanes) {
        if (walk.repeats == 0) return;
        require_in_ub(parameter, tensor);
        read(walk, offsets, base, width);
        announce_all(tensor, width, touch);
    }

    // Null for an inactive lane.
    uint8_t* at(int64_t repeat, uint32_t lane) const {
        const int64_t offset = offsets_[repeat * lanes_ + lane];
        return offset == kInactive ? nullptr : tensor_ + offset;
    }

private:
    void read(const Walk& walk, const Vector& offsets, uint32_t base, uint32_t width) {
        int64_t used = walk.repeats * lanes_;
        while (!test(walk.active(walk.repeats - 1), (used - 1) % lanes_)) --used;
        const uint8_t* words = reach("the offset tensor", Touch::Read, offsets.operand, 4 * used);
        offsets_.assign(walk.repeats * lanes_, kInactive);
        const int64_t limit = chip().is_a5() && width <= 2 ? width << 16 : INT64_MAX;
        for (int64_t index = 0; index < used; ++index) {
            if (!test(walk.active(index / lanes_), index % lanes_)) continue;
            if (is_undefined(range_of(marks_of(words + 4 * index), 4).lowest)) {
                fatal(Rule::Uninitialized, "offset %ld comes from memory that nothing had written", index);
            }
            const uint32_t given = reinterpret_cast<const uint32_t*>(words)[index];
            const int64_t offset = offsets_[index] = static_cast<int32_t>(base + given);
            if (offset % width) {
                fatal(Rule::Misaligned, "offset %ld comes to %ld, and must be a multiple of %u: offsets are in bytes",
                      index, offset, width);
            }
            if (given >= limit) {
                fatal(Rule::OutOfBounds, "offset %ld is %u, and A5 takes less than %ld for this type. Move the base",
                      index, given, limit);
            }
            lowest_ = std::min(lowest_, offset);
            highest_ = std::max(highest_, offset);
        }
    }

    void announce_all(const Operand& tensor, uint32_t width, Touch touch) const {
        if (timing::is_dry)
            return timing::touch_values(touch == Touch::Write, tensor_ + lowest_, highest_ - lowest_ + width);
        for (int64_t end : {lowest_, highest_}) announce(Pipe::V, touch, tensor, tensor_ + end, width);
        std::vector<uint8_t> touched((highest_ - lowest_) / width + 2);
        bool twice = false;
        for (int64_t offset : offsets_) {
            if (offset != kInactive) twice |= std::exchange(touched[(offset - lowest_) / width], 1);
        }
        if (twice && touch == Touch::Write) warn(Rule::Race, "two lanes have the same offset, so either may be kept");
        for (size_t index = 0, start = 0; index < touched.size(); ++index) {
            if (touched[index]) continue;
            if (index > start)
                announce(Pipe::V, touch, tensor, tensor_ + lowest_ + start * width, (index - start) * width);
            start = index + 1;
        }
    }

    uint8_t* tensor_;
    uint32_t lanes_;
    std::vector<int64_t> offsets_;
    int64_t lowest_ = INT64_MAX, highest_ = INT64_MIN;
};

void collect(Register& values, const Places& places, int64_t repeat, uint32_t width) {
    for (uint32_t lane = 0; lane < kVectorBytes / width; ++lane) {
        const uint8_t* from = places.at(repeat, lane);
        if (!from) continue;
        std::memcpy(values.data + lane * width, from, width);
        std::memcpy(values.marks + lane * width, marks_of(from), width);
    }
    note_use(values.marks, kVectorBytes, Use::Copy);
}

Walk offset_walk(const Sweep& sweep, DType type) {
    if (size_of(type) == 1) require_type("dst", type, {kInt8s, 0}, sweep);
    return Walk(sweep, size_of(type));
}

}  // namespace

void gather_lanes(const Sweep& sweep, const Vector& dst, const Vector& src, const Vector& offsets, uint32_t base) {
    const Call scope("Gather");
    if (on_cube()) return;
    require_type("dst", dst.type, {kNumbers, kMovedOnA3});
    const uint32_t width = size_of(dst.type);
    const Walk walk = offset_walk(sweep, dst.type);
    if (timing::is_on && timing::time_indexed(walk, dst, offsets, width, false)) return;
    const Places places("src", walk, offsets, base, src.operand, width, Touch::Read);
    const Strand to("dst", walk, dst, Touch::Write);
    Register values;
    broadcast(values, 1, 0);
    for (int64_t repeat = 0; repeat < walk.repeats; ++repeat) {
        collect(values, places, repeat, width);
        to.store(repeat, values);
    }
}

void scatter_lanes(const Sweep& sweep, const Vector& dst, const Vector& src, const Vector& offsets, uint32_t base) {
    if (!chip().is_a5()) refuse("Scatter", "Store the elements with SetValue, or invert the offsets and use Gather");
    const Call scope("Scatter");
    if (on_cube()) return;
    require_type("dst", dst.type, {kNumbers, 0});
    const uint32_t width = size_of(dst.type);
    const Walk walk = offset_walk(sweep, dst.type);
    if (timing::is_on && timing::time_indexed(walk, dst, offsets, width, true)) return;
    Strand from("src", walk, src, Touch::Read);
    const Places places("dst", walk, offsets, base, dst.operand, width, Touch::Write);
    for (int64_t repeat = 0; repeat < walk.repeats; ++repeat) {
        const Register& values = from.load(repeat, Use::Copy);
        for (uint32_t lane = 0; lane < walk.lanes; ++lane) {
            uint8_t* to = places.at(repeat, lane);
            if (!to) continue;
            std::memcpy(to, values.data + lane * width, width);
            std::memcpy(marks_of(to), values.marks + lane * width, width);
        }
    }
}

void gather_blocks(const Vector& dst, const Vector& src, const Vector& offsets, int64_t repeats) {
    const Call scope("Gatherb");
    if (on_cube()) return;
    require_type("dst", dst.type, {kNumbers, kU16 | kU32});
    const Walk walk(kVectorBlocks, repeats, first_lanes(1, kVectorBlocks));
    if (timing::is_on && timing::time_indexed(walk, dst, offsets, kBlockBytes, false)) return;
    const Places places("src", walk, offsets, 0, src.operand, kBlockBytes, Touch::Read);
    Vector blocks = dst;
    blocks.block_stride = std::max<int64_t>(dst.block_stride, 1);
    const Strand to("dst", walk, blocks, Touch::Write, 8 * kBlockBytes);
    Register values;
    for (int64_t repeat = 0; repeat < repeats; ++repeat) {
        collect(values, places, repeat, kBlockBytes);
        to.store(repeat, values);
    }
}

void interpolate(const Sweep& sweep, const Vector& dst, const Vector& src, const Vector& offsets, const Vector& weights,
                 int64_t terms, bool weighs_blocks, int64_t dst_step) {
    const Call scope("BilinearInterpolation");
    if (on_cube()) return;
    require_type("dst", dst.type, {kF16, kF16});
    require_range("hRepeat", terms, 1, UINT8_MAX);
    require_range("vRepeat", sweep.repeats, 1, UINT8_MAX);
    require_range("vROffset", dst_step, 128, UINT16_MAX - 1);
    require_multiple("vROffset", dst_step, kBlockBytes / 2);
    const Walk walk(sweep, 2);
    const uint32_t at_once = weighs_blocks ? kVectorBlocks : 1;
    const Walk blocks(kVectorBlocks, walk.repeats * terms, first_lanes(1, kVectorBlocks));
    const Walk factors(at_once, blocks.repeats, first_lanes(1, at_once));
    if (timing::is_on) timing::time_pass(4 * blocks.repeats);
    if (timing::is_dry) return timing::skip_values(dst.operand.data, 2 * dst_step * (walk.repeats - 1) + kVectorBytes);
    const Places places("src0", blocks, offsets, 0, src.operand, kBlockBytes, Touch::Read);
    Strand scales("src1", factors, weights, Touch::Read);
    const Strand to("dst", walk, dst, Touch::Write, 0, 2 * dst_step);
    Register total, term, scale;
    for (int64_t repeat = 0; repeat < walk.repeats; ++repeat) {
        broadcast(total, 1, 0);
        for (int64_t step = repeat * terms; step < (repeat + 1) * terms; ++step) {
            collect(term, places, step, kBlockBytes);
            spread(scale, scales.load(step), 2, at_once);
            lanewise(Op::Mul, dst.type, every_lane(), term, term, &scale);
            lanewise(Op::Add, dst.type, every_lane(), total, total, &term);
        }
        to.store(repeat, total);
    }
}

}  // namespace npuemu::vec
