// Comparisons of tensors, and the calls that choose lanes by their bits.
#include <cstring>

#include "api/vector_walk.h"
#include "machine/chip.h"
#include "machine/report.h"
#include "timing/vector_calls.h"

namespace npuemu::vec {
namespace {

constexpr uint32_t kComparisonBytes = 16;

struct ComparisonRegister {
    ComparisonRegister() { std::memset(value.data, 0, kVectorBytes); }
    Register value;
};

struct PackedLanes {
    uint64_t count = 0;
};

Register& comparison_register() { return special_registers<ComparisonRegister>().value; }

Predicate bits_in_register(const Register& bits) {
    Predicate lanes;
    std::memcpy(lanes.bits, bits.data, sizeof(lanes.bits));
    return lanes;
}

// Eight lanes share a byte, and its mark. That takes their highest, or padding would accuse its neighbours.
void mark_bits(Register& bits, const Predicate& active, uint32_t width, const Register& a, const Register& b) {
    std::memset(bits.marks, kDefined, kVectorBytes / 8);
    if (!any_undefined(a.marks, kVectorBytes) && !any_undefined(b.marks, kVectorBytes)) return;
    for (uint32_t byte = 0; byte < kVectorBytes / width / 8; ++byte) {
        int highest = -1;
        for (uint32_t lane = 8 * byte; lane < 8 * byte + 8; ++lane) {
            if (test(active, lane))
                highest = std::max<int>(highest, std::min(a.marks[lane * width], b.marks[lane * width]));
        }
        if (highest >= 0) bits.marks[byte] = highest;
    }
}

void lower_marks(Mark* marks, uint32_t count, Mark limit) {
    for (uint32_t byte = 0; byte < count; ++byte) marks[byte] = std::min(marks[byte], limit);
}

// A3 compares whole repeats, whatever the mask.
Walk comparison_walk(const Sweep& sweep, uint32_t width, bool to_memory) {
    const Walk asked(sweep, width);
    if (!to_memory) return Walk(asked.lanes, 1, asked.active(0));
    if (sweep.by_count && asked.repeats > asked.whole) {
        const std::string message =
            format("count is %ld, and must fill whole repeats of %u elements. Round it up", asked.count, asked.lanes);
        chip().is_a5() ? warn(Rule::Misaligned, message) : fault(Rule::Misaligned, "%s", message.c_str());
    }
    if (chip().is_a5()) return asked;
    const int64_t repeats = sweep.by_count ? asked.whole : asked.count >= 0 ? asked.repeats : sweep.repeats;
    return Walk(asked.lanes, repeats, first_lanes(1, asked.lanes));
}

}  // namespace

void compare_lanes(const char* call, Comparison comparison, const Sweep& sweep, const Vector& dst, const Vector& a,
                   const Vector& b) {
    const Call scope(call);
    if (on_cube()) return;
    const bool to_memory = dst.kind != Vector::Kind::Absent;
    const Support in_memory{kNumbers | types(DType::F64), kFloats | kI32};
    require_type("src0", a.type, to_memory ? in_memory : Support{kFloats, kFloats}, sweep);
    if (to_memory) require_type("dst", dst.type, {kInt8s, kInt8s});
    if (!chip().is_a5() && a.type == DType::I32 && comparison != Comparison::Eq) {
        fatal(Rule::UnsupportedOnTarget, "A3 compares int32_t only with CMPMODE::EQ. Cast to float first");
    }
    const uint32_t width = size_of(a.type);
    const Walk walk = comparison_walk(sweep, width, to_memory);
    // A result in the comparison register is made in a dry run too, since Select asks whether there is one.
    if (timing::is_on && timing::time_lanes(sweep, walk, dst, {&a, &b}, {timing::work_of_comparison(a.type)}, 1) &&
        to_memory)
        return;
    const Walk written(walk.lanes, walk.whole, first_lanes(1, walk.lanes), walk.tail);
    Strand first("src0", walk, a, Touch::Read), second("src1", walk, b, Touch::Read);
    const Strand to("dst", written, dst, Touch::Write, 1);
    to.check_overlap(first);
    to.check_overlap(second);
    Register in_flight;
    Register& bits = to_memory ? in_flight : comparison_register();
    for (int64_t repeat = 0; repeat < walk.repeats; ++repeat) {
        const Register &x = first.load(repeat), &y = second.load(repeat);
        Predicate holds;
        compare(comparison, a.type, *every_lane().lanes, holds, x, y);
        holds = narrowed(holds, width, 1);
        for (uint32_t word = 0; word < kPredicateWords; ++word) holds.bits[word] &= walk.active(repeat).bits[word];
        std::memcpy(bits.data, holds.bits, sizeof(holds.bits));
        mark_bits(bits, walk.active(repeat), width, x, y);
        to.store(repeat, bits);
    }
    vector_lanes += walk.repeats * walk.lanes;
}

void load_comparison(const Vector& src) {
    const Call scope("SetCmpMask");
    if (on_cube()) return;
    if (timing::is_on) timing::time_pass(1);
    const uint8_t* from = reach("src", Touch::Read, src.operand.aligned_to(kComparisonBytes), kComparisonBytes);
    Register& kept = comparison_register();
    std::memcpy(kept.data, from, kComparisonBytes);
    std::memcpy(kept.marks, marks_of(from), kComparisonBytes);
    note_use(kept.marks, kComparisonBytes, Use::Copy);
}

void store_comparison(const Vector& dst) {
    const Call scope("GetCmpMask");
    if (on_cube()) return;
    if (timing::is_on) timing::time_pass(1);
    uint8_t* to = reach("dst", Touch::Write, dst.operand.aligned_to(kComparisonBytes), kComparisonBytes);
    std::memcpy(to, comparison_register().data, kComparisonBytes);
    std::memcpy(marks_of(to), comparison_register().marks, kComparisonBytes);
    note_use(marks_of(to), kComparisonBytes, Use::Copy);
}

void select_lanes(const char* call, Selection selection, const Sweep& sweep, const Vector& dst, const Vector& bits,
                  const Vector& a, const Vector& b) {
    const Call scope(call);
    if (on_cube()) return;
    require_type("dst", dst.type, {kNumbers | kComplex, kFloats}, sweep);
    const Types words = kU8 | kU16 | kU32 | types(DType::U64);
    require_type("selMask", bits.type, {words, words});
    const bool two_tensors = a.kind == Vector::Kind::Tensor && b.kind == Vector::Kind::Tensor;
    if (two_tensors == (selection == Selection::WithScalar)) {
        fatal(Rule::UnsupportedOnTarget, two_tensors
                                             ? "VSEL_TENSOR_SCALAR_MODE takes a scalar source, and is given two tensors"
                                             : "with a scalar source, selMode must be VSEL_TENSOR_SCALAR_MODE");
    }

    Register& kept = comparison_register();
    const bool has_bits = bits.kind != Vector::Kind::Absent, has_b = b.kind != Vector::Kind::Absent;
    if ((!has_bits || !has_b) && is_undefined(kept.marks[0])) {
        fatal(Rule::Uninitialized, "this form reads the comparison register. Fill it with Compare or SetCmpMask first");
    }
    const uint64_t held = *reinterpret_cast<const uint64_t*>(kept.data);
    Vector choices = bits;
    if (!has_bits && selection == Selection::FreshBits) {
        choices = {Vector::Kind::Tensor, DType::U8, operand_at(static_cast<uint32_t>(held))};
    }
    const bool same_bits = selection == Selection::SameBits;
    if (same_bits && !chip().is_a5()) choices.operand = choices.operand.aligned_to(kComparisonBytes);

    const uint32_t width = size_of(dst.type);
    const Walk walk(sweep, width);
    if (timing::is_on && timing::time_lanes(sweep, walk, dst, {&a, &b}, {timing::kMove, timing::kMove})) return;
    Strand chooser("selMask", walk, choices, Touch::Read, 1, same_bits ? 0 : Vector::kDense);
    Strand first("src0", walk, a, Touch::Read);
    Strand second("src1", walk, has_b ? b : Vector{Vector::Kind::Scalar, dst.type, {}, 1, 0, held}, Touch::Read);
    const Strand to("dst", walk, dst, Touch::Write);
    to.check_overlap(first);
    to.check_overlap(second);
    Register result;
    for (int64_t repeat = 0; repeat < walk.repeats; ++repeat) {
        const Register& chosen = choices.kind == Vector::Kind::Absent ? kept : chooser.load(repeat);
        select(width, widened(bits_in_register(chosen), width), result, first.load(repeat), second.load(repeat));
        for (uint32_t byte = 0; byte < walk.lanes / 8; ++byte) {
            if (is_undefined(chosen.marks[byte]))
                lower_marks(result.marks + 8 * byte * width, 8 * width, chosen.marks[byte]);
        }
        to.store(repeat, result);
    }
    vector_lanes += walk.repeats * walk.lanes;
}

uint64_t pack_lanes(const Vector& dst, const Vector& src, const Vector& pattern, int64_t count, int64_t repeats) {
    constexpr uint8_t kFixedPatterns[] = {0, 0x55, 0xAA, 0x11, 0x22, 0x44, 0x88, 0xFF};
    const Call scope("GatherMask");
    if (on_cube()) return 0;
    const Types wide = kInt16s | kInt32s | kFloats | kBF16;
    require_type("dst", dst.type, {wide | kInt8s, wide});
    const uint32_t width = size_of(dst.type), lanes = kVectorBytes / width;
    Vector choices = pattern, values = src;
    if (pattern.kind == Vector::Kind::Scalar) {
        require_range("src1Pattern", pattern.scalar, 1, 7);
        choices.scalar = kFixedPatterns[pattern.scalar];
    } else {
        const Types same_width = width == 1 ? kU8 : width == 2 ? kU16 : kU32;
        require_type("src1Pattern", pattern.type, {same_width, same_width});
    }
    if (!chip().is_a5()) special_registers<MaskRegisters>().counts = false;

    const Walk walk = Walk::over(count < 0 ? lanes : count, lanes);
    values.repeat_stride = kVectorBlocks * src.block_stride;
    if (timing::is_on) timing::time_pass(repeats * walk.repeats * timing::kSqueeze.cycles);
    uint64_t total = 0;
    for (int64_t repeat = 0; repeat < repeats; ++repeat) {
        Strand from("src0", walk, values, Touch::Read),
            chooser("src1Pattern", walk, choices, Touch::Read, 1, lanes / 8);
        for (int64_t part = 0; part < walk.repeats; ++part) {
            const Register &x = from.load(part, Use::Copy), &chosen = chooser.load(part);
            const Predicate keep = bits_in_register(chosen);
            Register packed;
            uint32_t bytes = 0;
            for (uint32_t lane = 0; lane < lanes; ++lane) {
                if (!test(keep, lane) || !test(walk.active(part), lane)) continue;
                for (uint32_t byte = lane * width; byte < (lane + 1) * width; ++byte, ++bytes) {
                    packed.data[bytes] = x.data[byte];
                    packed.marks[bytes] = std::min(x.marks[byte], chosen.marks[lane / 8]);
                }
            }
            uint8_t* to = reach("dst", Touch::Write, total ? dst.operand + total : dst.operand, bytes);
            std::memcpy(to, packed.data, bytes);
            std::memcpy(marks_of(to), packed.marks, bytes);
            total += bytes;
        }
        values.operand.data += src.repeat_stride * kBlockBytes;
        if (pattern.kind == Vector::Kind::Tensor) choices.operand.data += pattern.repeat_stride * kBlockBytes;
    }
    return special_registers<PackedLanes>().count = total / width;
}

uint64_t lanes_packed() {
    if (chip().is_a5()) refuse("GetGatherMaskRemainCount", "Use the rsvdCnt that GatherMask sets");
    return special_registers<PackedLanes>().count;
}

}  // namespace npuemu::vec
