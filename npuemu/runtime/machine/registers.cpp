// Predicates, and the movement of values among registers and UB.
#include <cstring>

#include "machine/events.h"
#include "machine/marks.h"
#include "machine/predicate.h"
#include "machine/streams.h"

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

inline void copy_run(uint8_t* dst, const uint8_t* src, uint32_t bytes) {
    if (bytes == kVectorBytes) return copy_fixed<kVectorBytes>(dst, src);
    if (bytes == kBlockBytes) return copy_fixed<kBlockBytes>(dst, src);
    std::memcpy(dst, src, bytes);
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

Register::Register() { fill_fixed<kVectorBytes>(marks, Bytes{} + kNeverWritten); }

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
        copy_fixed<kVectorBytes>(dst.data, data);
        copy_fixed<kVectorBytes>(dst.marks, marks);
        return;
    }
    const Register& rest = active.merge ? dst : zeroes();
    blend(dst.data, data, rest.data, bytes);
    blend(dst.marks, marks, rest.marks, bytes);
}

void broadcast(Register& dst, uint32_t width, uint64_t bits) {
    fill_fixed<kVectorBytes>(dst.data, splat(bits, width));
    fill_fixed<kVectorBytes>(dst.marks, Bytes{} + kDefined);
}

void select(uint32_t width, const Predicate& take_a, Register& dst, const Register& a, const Register& b) {
    const Predicate bytes = active_bytes(take_a, width);
    blend(dst.data, a.data, b.data, bytes);
    blend(dst.marks, a.marks, b.marks, bytes);
}

void shuffle(const Shuffle& pattern, Register& dst, const Register& src) {
    if (&dst == &src) return shuffle(pattern, dst, Register(src));
    broadcast(dst, 1, 0);
    copy_pieces(pattern, dst, src);
}

void spread(Register& dst, const Register& src, uint32_t width, uint32_t count) {
    if (count == 1 && width <= sizeof(uint64_t)) {
        const uint64_t value = *reinterpret_cast<const uint64_t*>(src.data),
                       marks = *reinterpret_cast<const uint64_t*>(src.marks);
        fill_fixed<kVectorBytes>(dst.data, splat(value, width));
        return fill_fixed<kVectorBytes>(dst.marks, splat(marks, width));
    }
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

void load_register(const char* call, Register& dst, const void* src, uint32_t bytes, uint32_t alignment) {
    const Piece piece{static_cast<int32_t>(bytes), 1, 0};
    if (!add_to_stream(__builtin_return_address(0), call, Touch::Read, src, piece, alignment)) {
        const Call scope(call);
        const Operand operand = at_address(src, alignment);
        require_ub(operand);
        announce(Pipe::V, Touch::Read, operand, operand.data, bytes);
    }
    copy_run(dst.data, static_cast<const uint8_t*>(src), bytes);
    copy_run(dst.marks, marks_of(src), bytes);
    if (!any_undefined(marks_of(src), bytes)) return;
    const Call scope(call);
    note_use(dst.marks, bytes, Use::Compute);
}

void store_register(const char* call, void* dst, const Register& src, uint32_t width, const Predicate& lanes,
                    int32_t block_stride) {
    const Predicate bytes = active_bytes(lanes, width);
    const bool full = is_full(bytes), low_half = !~(bytes.bits[0] & bytes.bits[1]) && !(bytes.bits[2] | bytes.bits[3]);
    const int32_t blocks = full ? kVectorBlocks : kVectorBlocks / 2, stride = block_stride * kBlockBytes;
    const Piece piece = block_stride == 1 ? Piece{blocks * stride, 1, 0} : Piece{kBlockBytes, blocks, stride};
    if (!(full || low_half) || any_undefined(src.marks, blocks * kBlockBytes) ||
        !add_to_stream(__builtin_return_address(0), call, Touch::Write, dst, piece, kBlockBytes)) {
        const Call scope(call);
        return store_blocks(at_address(dst, kBlockBytes), src, width, lanes, block_stride);
    }
    auto* address = static_cast<uint8_t*>(dst);
    for (int32_t block = 0; block < blocks; ++block, address += stride) {
        copy_fixed<kBlockBytes>(address, src.data + block * kBlockBytes);
        copy_fixed<kBlockBytes>(marks_of(address), src.marks + block * kBlockBytes);
    }
}

void load_blocks(Register& dst, const Operand& src, uint32_t width, const Predicate& lanes, int64_t block_stride) {
    broadcast(dst, 1, 0);
    for_each_active_run(Touch::Read, src, active_bytes(lanes, width), block_stride,
                        [&](uint32_t offset, const uint8_t* address, uint32_t length) {
                            copy_run(dst.data + offset, address, length);
                            copy_run(dst.marks + offset, marks_of(address), length);
                        });
    note_use(dst.marks, kVectorBytes, Use::Compute);
}

void store_blocks(const Operand& dst, const Register& src, uint32_t width, const Predicate& lanes,
                  int64_t block_stride) {
    Mark marks[kVectorBytes];
    copy_fixed<kVectorBytes>(marks, src.marks);
    note_use(marks, kVectorBytes, Use::Compute);  // A register that nothing was loaded into.
    for_each_active_run(Touch::Write, dst, active_bytes(lanes, width), block_stride,
                        [&](uint32_t offset, uint8_t* address, uint32_t length) {
                            copy_run(address, src.data + offset, length);
                            copy_run(marks_of(address), marks + offset, length);
                        });
}

}  // namespace npuemu
