// Predicates, and the movement of values among registers and UB.
#include <cstring>

#include "machine/events.h"
#include "machine/marks.h"
#include "machine/predicate.h"

namespace npuemu {
namespace {

// dst = bytes ? a : b
void blend(uint8_t* dst, const uint8_t* a, const uint8_t* b, const Predicate& bytes) {
    const auto* bits = reinterpret_cast<const uint8_t*>(bytes.bits);
    for (uint32_t word = 0; word < kVectorBytes / 8; ++word) {
        const uint64_t apart = bits[word] * 0x0101010101010101ULL & 0x8040201008040201ULL;
        const uint64_t take = ((apart + 0x7F7F7F7F7F7F7F7FULL) >> 7 & 0x0101010101010101ULL) * 0xFF;
        uint64_t first, second;
        std::memcpy(&first, a + 8 * word, 8);
        std::memcpy(&second, b + 8 * word, 8);
        first = (first & take) | (second & ~take);
        std::memcpy(dst + 8 * word, &first, 8);
    }
}

const Register& zeroes() {
    static const Register all = [] {
        Register made;
        broadcast(made, 1, 0);
        return made;
    }();
    return all;
}

template <typename Word>
void copy_words(const Shuffle& pattern, uint8_t* dst, const uint8_t* src) {
    auto* to = reinterpret_cast<Word*>(dst + pattern.dst_offset);
    const auto* from = reinterpret_cast<const Word*>(src + pattern.src_offset);
    const uint32_t count = pattern.count, to_step = pattern.dst_stride / sizeof(Word),
                   from_step = pattern.src_stride / sizeof(Word);
    if (to_step == 1 && from_step == 2) {
        for (size_t index = 0; index < count; ++index) to[index] = from[2 * index];
    } else if (to_step == 1 && from_step == 0) {
        std::fill_n(to, count, *from);
    } else {
        for (size_t index = 0; index < count; ++index) to[index * to_step] = from[index * from_step];
    }
}

void copy_pieces(const Shuffle& pattern, Register& dst, const Register& src) {
    for (auto plane : {&Register::data, &Register::marks}) {
        switch (pattern.width) {
            case 2: copy_words<uint16_t>(pattern, dst.*plane, src.*plane); break;
            case 4: copy_words<uint32_t>(pattern, dst.*plane, src.*plane); break;
            default:
                for (uint32_t index = 0; index < pattern.count; ++index) {
                    std::memcpy(dst.*plane + pattern.dst_offset + index * pattern.dst_stride,
                                src.*plane + pattern.src_offset + index * pattern.src_stride, pattern.width);
                }
        }
    }
}

void require_ub(const Operand& operand) {
    const Space space = locate(operand.begin ? operand.begin : operand.data);
    if (space == Space::UB || space == Space::Scratch) return;
    if (current_fiber && current_fiber->holds(operand.data)) not_modelled("an array that the kernel declares in UB");
    fatal(Rule::OutOfBounds, "the vector unit reaches only UB, and this address is in %s", name_of(space));
}

// Announces and visits each run of active bytes, as (offset in the register, address in UB, length).
template <typename Visit>
void for_each_active_run(Touch touch, const Operand& operand, const Predicate& bytes, int64_t block_stride,
                         Visit visit) {
    require_ub(operand);
    const auto* blocks = reinterpret_cast<const uint32_t*>(bytes.bits);
    const int64_t stride = block_stride * kBlockBytes;
    uint32_t whole = 0;
    while (whole < kVectorBlocks && blocks[whole] == ~0U) ++whole;
    if (block_stride == 1) {
        announce(Pipe::V, touch, operand, operand.data, whole * kBlockBytes);
        visit(0, operand.data, whole * kBlockBytes);
    } else {
        announce(Pipe::V, touch, operand, operand.data, kBlockBytes, whole, stride);
        for (uint32_t block = 0; block < whole; ++block)
            visit(block * kBlockBytes, operand.data + block * stride, kBlockBytes);
    }
    for (uint32_t block = whole; block < kVectorBlocks; ++block) {
        for (uint64_t left = blocks[block]; left != 0; left &= left + (left & -left)) {
            const uint32_t first = __builtin_ctzll(left), length = __builtin_ctzll(~(left >> first));
            uint8_t* address = operand.data + block * stride + first;
            announce(Pipe::V, touch, operand, address, length);
            visit(block * kBlockBytes + first, address, length);
        }
    }
}

}  // namespace

Register::Register() { std::memset(marks, kNeverWritten, kVectorBytes); }

Predicate first_lanes(uint32_t width, uint32_t count, uint32_t step) {
    Predicate lanes{};
    const uint32_t bytes = std::min<uint64_t>(uint64_t{count} * width, kVectorBytes);
    if (step != 1) {
        for (uint32_t byte = 0; byte < bytes; byte += step * width) set(lanes, byte);
        return lanes;
    }
    for (uint32_t word = 0; 64 * word < bytes; ++word) {
        lanes.bits[word] = lane_starts(width) & (bytes - 64 * word >= 64 ? ~0ULL : (1ULL << bytes % 64) - 1);
    }
    return lanes;
}

Predicate narrowed(const Predicate& lanes, uint32_t from, uint32_t to) {
    if (is_full(active_bytes(lanes, from))) return first_lanes(to, kVectorBytes / from);
    Predicate result{};
    for (uint32_t lane = 0; lane < kVectorBytes / from; ++lane) {
        if (test(lanes, lane * from)) set(result, lane * to);
    }
    return result;
}

void commit(Register& dst, const uint8_t* data, const uint8_t* marks, uint32_t width, Active active) {
    const Predicate bytes = active_bytes(*active.lanes, width);
    vector_lanes += kVectorBytes / width;
    if (is_full(bytes)) {
        std::memmove(dst.data, data, kVectorBytes);
        std::memmove(dst.marks, marks, kVectorBytes);
        return;
    }
    const Register& rest = active.merge ? dst : zeroes();
    blend(dst.data, data, rest.data, bytes);
    blend(dst.marks, marks, rest.marks, bytes);
}

void broadcast(Register& dst, uint32_t width, uint64_t bits) {
    for (; width < sizeof(bits); width *= 2) bits = (bits & ((1ULL << 8 * width) - 1)) * ((1ULL << 8 * width) + 1);
    for (uint32_t byte = 0; byte < kVectorBytes; byte += sizeof(bits))
        std::memcpy(dst.data + byte, &bits, sizeof(bits));
    std::memset(dst.marks, kDefined, kVectorBytes);
}

void select(uint32_t width, const Predicate& take_a, Register& dst, const Register& a, const Register& b) {
    const Predicate bytes = active_bytes(take_a, width);
    blend(dst.data, a.data, b.data, bytes);
    blend(dst.marks, a.marks, b.marks, bytes);
}

void shuffle(const Shuffle& pattern, Register& dst, const Register& src) {
    Register result = zeroes();
    copy_pieces(pattern, result, src);
    dst = result;
}

void spread(Register& dst, const Register& src, uint32_t width, uint32_t count) {
    const uint32_t share = kVectorBytes / count;
    const Register values = src;
    for (uint32_t value = 0; value < count; ++value) {
        copy_pieces({width, share / width, value * share, width, value * width, 0}, dst, values);
    }
}

void deinterleave(uint32_t width, Register& even, Register& odd, const Register& low, const Register& high) {
    constexpr uint32_t kHalf = kVectorBytes / 2;
    const Register sources[] = {low, high};
    for (uint32_t side = 0; side < 2; ++side) {
        copy_pieces({width, kHalf / width, side * kHalf, width, 0, 2 * width}, even, sources[side]);
        copy_pieces({width, kHalf / width, side * kHalf, width, width, 2 * width}, odd, sources[side]);
    }
}

void load_vector(Register& dst, const Operand& src, uint32_t bytes) {
    require_ub(src);
    announce(Pipe::V, Touch::Read, src, src.data, bytes);
    std::memcpy(dst.data, src.data, bytes);
    std::memcpy(dst.marks, marks_of(src.data), bytes);
    note_use(dst.marks, bytes, Use::Compute);
}

void load_blocks(Register& dst, const Operand& src, uint32_t width, const Predicate& lanes, int64_t block_stride) {
    dst = zeroes();
    for_each_active_run(Touch::Read, src, active_bytes(lanes, width), block_stride,
                        [&](uint32_t offset, const uint8_t* address, uint32_t length) {
                            std::memcpy(dst.data + offset, address, length);
                            std::memcpy(dst.marks + offset, marks_of(address), length);
                        });
    note_use(dst.marks, kVectorBytes, Use::Compute);
}

void store_blocks(const Operand& dst, const Register& src, uint32_t width, const Predicate& lanes,
                  int64_t block_stride) {
    Mark marks[kVectorBytes];
    std::memcpy(marks, src.marks, kVectorBytes);
    note_use(marks, kVectorBytes, Use::Compute);  // A register that nothing was loaded into.
    for_each_active_run(Touch::Write, dst, active_bytes(lanes, width), block_stride,
                        [&](uint32_t offset, uint8_t* address, uint32_t length) {
                            std::memcpy(address, src.data + offset, length);
                            std::memcpy(marks_of(address), marks + offset, length);
                        });
}

}  // namespace npuemu
