#include "api/vector_walk.h"

#include <cstring>

#include "machine/chip.h"
#include "machine/report.h"
#include "timing/vector_calls.h"

namespace npuemu::vec {
namespace {

constexpr uint32_t kMaskBits = 128;

bool is_empty(const Predicate& lanes) { return !(lanes.bits[0] | lanes.bits[1] | lanes.bits[2] | lanes.bits[3]); }

// The first lane from `lane` on whose bit is `bit`.
uint32_t next_lane(const Predicate& lanes, uint32_t lane, bool bit) {
    for (; lane < kVectorBytes; lane = (lane | 63) + 1) {
        const uint64_t rest = (bit ? lanes.bits[lane / 64] : ~lanes.bits[lane / 64]) >> lane % 64;
        if (rest) return lane + __builtin_ctzll(rest);
    }
    return kVectorBytes;
}

void copy_run(uint8_t* dst, const uint8_t* src, uint32_t bytes) {
    if (bytes == kVectorBytes) return copy_fixed<kVectorBytes>(dst, src);
    if (bytes == kBlockBytes) return copy_fixed<kBlockBytes>(dst, src);
    std::memcpy(dst, src, bytes);
}

// The mask that a call works under. A3 passes every mask through its registers; A5 only a mask that is given as bits.
MaskRegisters take_mask(const Sweep& sweep, uint32_t lanes) {
    MaskRegisters& kept = special_registers<MaskRegisters>();
    const bool is_a5 = chip().is_a5();
    if (!sweep.sets_mask && !(sweep.by_count && is_a5)) return kept;
    MaskRegisters given{sweep.by_count || kept.counts, {}};
    if (sweep.mask.bits) {
        given.bits[0] = sweep.mask.bits[0];
        if (lanes > 64 && !given.counts) given.bits[1] = sweep.mask.bits[1];
    } else {
        require_range(sweep.by_count ? "count" : "mask", sweep.mask.number, 0, INT32_MAX);
        const uint64_t number = std::max<int64_t>(sweep.mask.number, 0);
        const Predicate first = first_lanes(1, std::min<uint64_t>(number, lanes));
        given.bits[0] = given.counts ? number : first.bits[0];
        given.bits[1] = first.bits[1];
        if (!is_a5 && kept.counts && !sweep.by_count && number > 1) {
            warn(Rule::UnsupportedOnTarget,
                 "in counter mode A3 turns a numeric mask into bits, and takes those for the count. Call SetMaskNorm "
                 "first, or give the count in a mask array");
        }
    }
    if (!is_a5) kept = sweep.by_count ? MaskRegisters{} : given;
    if (is_a5 && sweep.mask.bits && !given.counts) kept = given;
    return given;
}

}  // namespace

const char* target_name() { return chip().is_a5() ? "A5" : "A3"; }

void require_type(const char* parameter, DType type, Support support) {
    const Types listed = chip().is_a5() ? support.a5 : support.a3;
    if (listed & types(type)) return;
    if (!listed) fatal(Rule::UnsupportedOnTarget, "%s does not have this call", target_name());
    std::string choices;
    for (Types rest = listed; rest; rest &= rest - 1) {
        choices += (choices.empty() ? "" : ", ") + std::string(name_of(static_cast<DType>(__builtin_ctz(rest))));
    }
    fatal(Rule::UnsupportedOnTarget, "%s holds %s, and on %s it must hold one of: %s. Cast it first", parameter,
          name_of(type), target_name(), choices.c_str());
}

void require_type(const char* parameter, DType type, Support support, const Sweep& sweep) {
    require_type(parameter, type, support);
    if (!sweep.by_count && (size_of(type) == 1 || size_of(type) == 8 || is_complex(type))) {
        fatal(Rule::UnsupportedOnTarget, "%s holds %s, which only the form with an element count takes", parameter,
              name_of(type));
    }
}

void require_in_ub(const char* parameter, const Operand& operand) {
    if (!operand.data) fatal(Rule::Uninitialized, "%s is a tensor that was never given memory", parameter);
    const Space space = operand.space();
    if (space == Space::UB || space == Space::Scratch) return;
    fatal(Rule::UnsupportedOnTarget, "%s must be in UB, and is in %s", parameter, name_of(space));
}

uint8_t* reach(const char* parameter, Touch touch, const Operand& operand, int64_t bytes) {
    if (bytes > 0) require_in_ub(parameter, operand);
    announce(Pipe::V, touch, operand, operand.data, bytes);
    if (timing::is_dry) timing::touch_values(touch == Touch::Write, operand.data, bytes);
    return operand.data;
}

void spoil(const char* parameter, const Operand& operand, int64_t bytes) {
    if (bytes <= 0) return;
    if (timing::is_dry) return timing::skip_values(operand.data, bytes);
    uint8_t* data = reach(parameter, Touch::Write, operand, bytes);
    std::memset(data, 0x7B, bytes);  // A large number in every type.
    std::memset(marks_of(data), left_over_mark(), bytes);
}

void require_apart(const char* dst_name, const Operand& dst, int64_t dst_bytes, const char* src_name,
                   const Operand& src, int64_t src_bytes) {
    const uint8_t* first = std::max(dst.data, src.data);
    if (first >= std::min(dst.data + dst_bytes, src.data + src_bytes)) return;
    fault(Rule::Race, "%s overlaps %s at %s, which this call does not allow. Give each its own buffer", dst_name,
          src_name, describe(first).c_str());
}

Operand operand_at(uint64_t address) {
    uint8_t* ub = base_of(running_core().index, Space::UB);
    const uint32_t offset = address - reinterpret_cast<uintptr_t>(ub);
    return at_address(ub + (address < kSlotBytes && offset >= capacity_of(Space::UB) ? address : offset));
}

Predicate widened(const Predicate& lanes, uint32_t width) {
    Predicate wide{};
    const uint32_t in_word = 64 / width;
    for (uint32_t word = 0; word < kPredicateWords; ++word) {
        const uint64_t own = lanes.bits[word / width] >> word % width * in_word;
        for (uint64_t rest = own & ~0ULL >> (64 - in_word); rest; rest &= rest - 1) {
            wide.bits[word] |= 1ULL << __builtin_ctzll(rest) * width;
        }
    }
    return wide;
}

void refuse(const char* call, const char* remedy) {
    const Call scope(call);
    if (!on_cube()) fatal(Rule::UnsupportedOnTarget, "%s drops this call. %s", target_name(), remedy);
}

void warn(Rule rule, const std::string& message) {
    const Site site = current_site();
    if (is_new(rule, site, site)) report(rule, Severity::Warning, site, call_at(site) + (": " + message));
}

void set_mask_mode(const char* call, bool counts) {
    const Call scope(call);
    special_registers<MaskRegisters>().counts = counts;
}

void set_vector_mask(const char* call, uint64_t high, uint64_t low) {
    const Call scope(call);
    MaskRegisters& kept = special_registers<MaskRegisters>();
    kept = {kept.counts, {low, high}};
}

void set_vector_mask(const char* call, int64_t lanes) {
    const Call scope(call);
    require_range("len", lanes, 0, INT32_MAX);
    const Predicate first = first_lanes(1, std::min<uint64_t>(lanes, kMaskBits));
    set_vector_mask(call, first.bits[1], first.bits[0]);
}

Walk::Walk(uint32_t lanes, int64_t whole, const Predicate& body, const Predicate& tail)
    : lanes(lanes), whole(is_empty(body) ? 0 : whole), repeats(this->whole + !is_empty(tail)), body(body), tail(tail) {}

Walk Walk::over(int64_t count, uint32_t lanes) {
    Walk walk(lanes, count / lanes, first_lanes(1, lanes), first_lanes(1, count % lanes));
    walk.count = count;
    return walk;
}

Walk::Walk(const Sweep& sweep, uint32_t widest_element) : lanes(kVectorBytes / widest_element) {
    const MaskRegisters mask = take_mask(sweep, lanes);
    if (mask.counts) {
        *this = over(static_cast<uint32_t>(mask.bits[0]), lanes);
        return;
    }
    const Predicate all = first_lanes(1, lanes);
    *this =
        Walk(lanes, std::max<int64_t>(sweep.repeats, 0), {{mask.bits[0] & all.bits[0], mask.bits[1] & all.bits[1]}});
}

Strand::Strand(const char* parameter, const Walk& walk, const Vector& vector, Touch touch, uint32_t element_bits,
               int64_t repeat_bytes)
    : parameter_(parameter),
      walk_(walk),
      vector_(vector),
      element_bits_(element_bits ? element_bits : bits_in(vector.type)),
      repeat_bytes_(repeat_bytes != Vector::kDense           ? repeat_bytes
                    : vector.repeat_stride != Vector::kDense ? vector.repeat_stride * kBlockBytes
                                                             : walk.lanes * element_bits_ / 8) {
    const uint32_t width = size_of(vector.type);
    broadcast(values_, width, vector.scalar);
    if (walk.repeats == 0 || vector.kind == Vector::Kind::Absent || vector.kind == Vector::Kind::Scalar) return;
    require_in_ub(parameter, vector.operand);
    if (vector.kind == Vector::Kind::Element) {
        uint8_t* element = vector.operand.data;
        announce(Pipe::V, Touch::Read, vector.operand.aligned_to(width), element, width);
        if (timing::is_dry) timing::touch_values(false, element, width);
        broadcast(values_, width, *reinterpret_cast<const uint64_t*>(element));
        std::memset(values_.marks, after_use(range_of(marks_of(element), width).lowest, Use::Compute), kVectorBytes);
        return;
    }
    if (walk.whole > 0) trace(walk.body, body_);
    if (walk.repeats > walk.whole) trace(walk.tail, tail_);
    announce_runs(touch, body_, 0, walk.whole);
    announce_runs(touch, tail_, walk.whole, 1);
    if (timing::is_dry) timing::touch_values(touch == Touch::Write, lowest_, past_highest_ - lowest_);
    if (touch == Touch::Write && vector.block_stride == 0 && std::max(body_.count, tail_.count) > 1) {
        warn(Rule::UnsupportedOnTarget,
             format("%s has a block stride of 0, for which the result is undefined", parameter));
    }
}

void Strand::trace(const Predicate& lanes, Runs& runs) const {
    uint32_t done = 0;
    for (uint32_t lane = next_lane(lanes, 0, true); lane < kVectorBytes; lane = next_lane(lanes, lane, true)) {
        uint32_t byte = std::max(done, lane * element_bits_ / 8);
        lane = next_lane(lanes, lane, false);
        done = (lane * element_bits_ + 7) / 8;
        while (byte < done) {
            const uint32_t end = vector_.block_stride == 1 ? done : std::min(done, (byte | (kBlockBytes - 1)) + 1);
            const int64_t at = byte / kBlockBytes * vector_.block_stride * kBlockBytes + byte % kBlockBytes;
            runs.each[runs.count++] = {static_cast<int32_t>(at), static_cast<uint16_t>(byte),
                                       static_cast<uint16_t>(end - byte)};
            byte = end;
        }
    }
}

void Strand::announce_runs(Touch touch, const Runs& runs, int64_t first, int64_t repeats) {
    for (const Run& run : runs) {
        uint8_t *start = start_of(first) + run.at, *end = start + (repeats - 1) * repeat_bytes_ + run.bytes;
        if (run.bytes >= repeat_bytes_) {
            announce(Pipe::V, touch, vector_.operand, start, end - start);
        } else {
            announce(Pipe::V, touch, vector_.operand, start, run.bytes, repeats, repeat_bytes_);
        }
        lowest_ = lowest_ ? std::min(lowest_, start) : start;
        past_highest_ = std::max(past_highest_, end);
    }
}

const Register& Strand::load(int64_t repeat, Use use) {
    if (vector_.kind != Vector::Kind::Tensor) return values_;
    const uint8_t* start = start_of(repeat);
    for (const Run& run : runs_of(repeat)) {
        copy_run(values_.data + run.in_register, start + run.at, run.bytes);
        copy_run(values_.marks + run.in_register, marks_of(start + run.at), run.bytes);
    }
    note_use(values_.marks, kVectorBytes, use);
    return values_;
}

void Strand::store(int64_t repeat, const Register& values) const {
    uint8_t* start = start_of(repeat);
    for (const Run& run : runs_of(repeat)) {
        copy_run(start + run.at, values.data + run.in_register, run.bytes);
        copy_run(marks_of(start + run.at), values.marks + run.in_register, run.bytes);
    }
}

// A repeat reads before it writes, but the next one may start before it has written.
void Strand::check_overlap(const Strand& source, bool accumulates) const {
    if (timing::is_dry || !meets(source) || (accumulates && (repeat_bytes_ == 0 || source.repeat_bytes_ == 0))) return;
    const bool same_width = element_bits_ == source.element_bits_ && walk_.lanes == source.walk_.lanes;
    const bool in_place = same_width && start_of(0) == source.start_of(0) && repeat_bytes_ == source.repeat_bytes_ &&
                          vector_.block_stride == source.vector_.block_stride;
    if (in_place && (walk_.repeats == 1 || (vector_.block_stride == 1 && repeat_bytes_ >= kVectorBytes))) return;

    uint8_t *first = std::max(lowest_, source.lowest_), *last = std::min(past_highest_, source.past_highest_);
    std::vector<uint8_t> written(last - first);
    const auto each_shared = [&](const Strand& strand, int64_t repeat, auto visit) {
        for (const Run& run : strand.runs_of(repeat)) {
            uint8_t *start = strand.start_of(repeat) + run.at, *from = std::max(start, first);
            const int64_t bytes = std::min(start + run.bytes, last) - from;
            if (bytes > 0) visit(written.data() + (from - first), bytes);
        }
    };
    const auto reads_written = [&](int64_t repeat) {
        bool found = false;
        each_shared(source, repeat, [&](uint8_t* flags, int64_t bytes) { found |= !!std::memchr(flags, 1, bytes); });
        return found;
    };
    bool partly = false;
    for (int64_t repeat = 0; repeat < std::min(walk_.repeats, source.walk_.repeats); ++repeat) {
        if (reads_written(repeat)) {
            const std::string message = format(
                "repeat %ld reads bytes of %s that an earlier repeat writes through %s, and the card does not order "
                "them. Use a separate buffer, or one call for each repeat",
                repeat, source.parameter_, parameter_);
            // A running total in the wrong operand is outside the rule, but common.
            return in_place && repeat_bytes_ == 0 ? warn(Rule::Race, message)
                                                  : fault(Rule::Race, "%s", message.c_str());
        }
        each_shared(*this, repeat, [](uint8_t* flags, int64_t bytes) { std::memset(flags, 1, bytes); });
        const bool coincide =
            start_of(repeat) == source.start_of(repeat) && vector_.block_stride == source.vector_.block_stride;
        partly |= same_width && !coincide && reads_written(repeat);
    }
    if (partly) {
        warn(Rule::Race, format("%s partly overlaps %s within a repeat; they must coincide or be apart", parameter_,
                                source.parameter_));
    }
}

}  // namespace npuemu::vec
