// Aligned loads and stores, the hot path of a vector function. They open a Call only when they have something to say.
#include "machine/register_memory.h"

#include "machine/predicate.h"
#include "timing/vector.h"

namespace npuemu {
namespace {

constexpr uint32_t kHalf = kVectorBytes / 2;

// An API call, known by the address that it returns to.
struct Instruction {
    const void* address;
    const char* call;
};

#define NPUEMU_THIS_INSTRUCTION (Instruction{__builtin_return_address(0), call})

__attribute__((noinline)) Site announce_alone(const char* call, Touch touch, const void* address, uint32_t bytes,
                                              uint32_t alignment) {
    const Call scope(call);
    const Operand operand = at_address(address, alignment);
    require_ub(operand);
    announce(Pipe::V, touch, operand, operand.data, bytes);
    return current_site();
}

// Returns the lineage of what is loaded.
NPUEMU_INLINE uint64_t announce_load(Instruction instruction, const Register& dst, const void* src, uint32_t bytes) {
    const uint32_t alignment = std::min(bytes, kBlockBytes);
    const Stream* stream = add_to_stream(instruction.address, instruction.call, Touch::Read, src,
                                         {static_cast<int32_t>(bytes), 1, 0}, alignment);
    const Site site = stream ? stream->site : announce_alone(instruction.call, Touch::Read, src, bytes, alignment);
    return hazards.load(ub_offset(src), bytes, &dst, site);
}

__attribute__((noinline)) void name_first_use(const char* call, Register& loaded) {
    const Call scope(call);
    note_use(loaded.marks, kVectorBytes, Use::Compute);
}

uint32_t bytes_read(Spacing spacing, uint32_t width) {
    const uint32_t sizes[] = {width, width * kVectorBlocks, kHalf, 2 * kVectorBytes, kHalf, kHalf / 2};
    return sizes[static_cast<int>(spacing)];
}

template <typename Word>
void space_out(Spacing spacing, Word* __restrict dst, const Word* __restrict src, Word gap) {
    constexpr size_t kLanes = kVectorBytes / sizeof(Word);
    switch (spacing) {
        case Spacing::ToBlocks:
            for (size_t block = 0; block < kVectorBlocks; ++block) {
                fill_fixed<kBlockBytes>(dst + block * kLanes / kVectorBlocks, splat(src[block], sizeof(Word)));
            }
            break;
        case Spacing::Twice:
            for (size_t lane = 0; lane < kLanes / 2; ++lane) dst[2 * lane] = dst[2 * lane + 1] = src[lane];
            break;
        case Spacing::EveryOther:
            for (size_t lane = 0; lane < kLanes; ++lane) dst[lane] = src[2 * lane];
            break;
        case Spacing::InTwos:
            for (size_t lane = 0; lane < kLanes / 2; ++lane) dst[2 * lane] = src[lane], dst[2 * lane + 1] = gap;
            break;
        case Spacing::InFours:
            for (size_t lane = 0; lane < kLanes; ++lane) dst[lane] = lane % 4 ? gap : src[lane / 4];
            break;
        case Spacing::Everywhere: fill_fixed<kVectorBytes>(dst, splat(*src, sizeof(Word)));
    }
}

template <typename Word>
void space_out(Spacing spacing, Register& dst, const void* src) {
    space_out<Word>(spacing, reinterpret_cast<Word*>(dst.data), static_cast<const Word*>(src), 0);
    space_out<Word>(spacing, reinterpret_cast<Word*>(dst.marks), reinterpret_cast<const Word*>(marks_of(src)), ~Word{});
}

void space_out(Spacing spacing, uint32_t width, Register& dst, const void* src) {
    if (width == 4) return space_out<uint32_t>(spacing, dst, src);
    if (width == 2) return space_out<uint16_t>(spacing, dst, src);
    if (width == 1) return space_out<uint8_t>(spacing, dst, src);
    for (uint32_t block = 0; block < kVectorBytes; block += kBlockBytes) {
        copy_fixed<kBlockBytes>(dst.data + block, src);
        copy_fixed<kBlockBytes>(dst.marks + block, marks_of(src));
    }
}

// Visits the active bytes as (offset in the register, address in UB, length, rows), with rows a block stride apart.
template <typename Visit>
void for_each_active_run(const Operand& operand, const Predicate& bytes, int64_t block_stride, Visit visit) {
    require_ub(operand);
    const auto* blocks = reinterpret_cast<const uint32_t*>(bytes.bits);
    uint32_t whole = 0;
    while (whole < kVectorBlocks && blocks[whole] == ~0U) ++whole;
    if (whole > 0)
        visit(0, operand.data, block_stride == 1 ? whole * kBlockBytes : kBlockBytes, block_stride == 1 ? 1 : whole);
    for (uint32_t block = whole; block < kVectorBlocks; ++block) {
        for (uint64_t left = blocks[block]; left != 0; left &= left + (left & -left)) {
            const uint32_t first = __builtin_ctzll(left), length = __builtin_ctzll(~(left >> first));
            visit(block * kBlockBytes + first, operand.data + block * block_stride * kBlockBytes + first, length, 1);
        }
    }
}

// Any mask, address and marks.
__attribute__((noinline)) void store_with_care(const char* call, void* dst, Register values, const void* named,
                                               const Predicate& bytes, int64_t block_stride) {
    const Call scope(call);
    const Operand operand = at_address(dst, kBlockBytes);
    note_use(values.marks, kVectorBytes, Use::Compute);  // A register that nothing was loaded into.
    for_each_active_run(operand, bytes, block_stride,
                        [&](uint32_t at, uint8_t* address, uint32_t length, uint32_t rows) {
                            for (uint32_t row = 0; row < rows; ++row) {
                                write_run(operand, address + row * block_stride * kBlockBytes, length, values,
                                          at + row * kBlockBytes, named);
                            }
                        });
}

// The number of leading bytes that are active, if no others are; or else zero.
uint32_t leading_bytes(const Predicate& bytes) {
    if (is_full(bytes)) return kVectorBytes;
    uint32_t word = 0;
    while (bytes.bits[word] == ~0ULL) ++word;
    uint64_t stray = bytes.bits[word] & (bytes.bits[word] + 1);
    for (uint32_t later = word + 1; later < kPredicateWords; ++later) stray |= bytes.bits[later];
    return stray ? 0 : 64 * word + __builtin_ctzll(~bytes.bits[word]);
}

// Stores the first `count` bytes, unless that needs care.
NPUEMU_INLINE bool store_leading(Instruction instruction, void* dst, const Register& src, const void* named,
                                 uint32_t count, int32_t block_stride, uint32_t alignment) {
    const int32_t blocks = count / kBlockBytes, stride = block_stride * kBlockBytes;
    if (count == 0 || (block_stride != 1 && count % kBlockBytes) || any_undefined(src.marks, count)) return false;
    const Piece piece =
        block_stride == 1 ? Piece{static_cast<int32_t>(count), 1, 0} : Piece{kBlockBytes, blocks, stride};
    const Stream* stream = add_to_stream(instruction.address, instruction.call, Touch::Write, dst, piece, alignment);
    if (!stream) return false;
    hazards.store(ub_offset(dst), piece.bytes, piece.rows, piece.stride, named, src.lineage, stream->site);
    auto* address = static_cast<uint8_t*>(dst);
    uint8_t* marks = marks_of(dst);
    for (int32_t block = 0; block < blocks; ++block, address += stride, marks += stride) {
        copy_fixed<kBlockBytes>(address, src.data + block * kBlockBytes);
        copy_fixed<kBlockBytes>(marks, src.marks + block * kBlockBytes);
    }
    if (const uint32_t rest = count % kBlockBytes) {
        std::memcpy(address, src.data + count - rest, rest);
        std::memcpy(marks, src.marks + count - rest, rest);
    }
    return true;
}

NPUEMU_INLINE void store_active(Instruction instruction, void* dst, const Register& src, const void* named,
                                const Predicate& bytes, int32_t block_stride = 1) {
    if (store_leading(instruction, dst, src, named, leading_bytes(bytes), block_stride, kBlockBytes)) return;
    store_with_care(instruction.call, dst, src, named, bytes, block_stride);
}

Register under(const Mask& lanes, uint32_t width, Register values) {
    mark_unsure(values.marks, lanes, width);
    values.lineage |= lanes.lineage;
    return values;
}

bool is_constant(const Mask& lanes) { return lanes.mark == kDefined && lanes.lineage == 0; }

}  // namespace

void require_ub(const Operand& operand) {
    const Space space = locate(operand.begin ? operand.begin : operand.data);
    if (space == Space::UB || space == Space::Scratch) return;
    if (current_fiber && current_fiber->holds(operand.data)) not_modelled("an array that the kernel declares in UB");
    fatal(Rule::OutOfBounds, "the vector unit reaches only UB, and this address is in %s", name_of(space));
}

void read_run(const Operand& operand, const uint8_t* address, uint32_t bytes, Register& dst, uint32_t at,
              const void* named) {
    announce(Pipe::V, Touch::Read, operand, address, bytes);
    dst.lineage |= hazards.load(ub_offset(address), bytes, named, current_site());
    copy_run(dst.data + at, address, bytes);
    copy_run(dst.marks + at, marks_of(address), bytes);
}

void write_run(const Operand& operand, uint8_t* address, uint32_t bytes, const Register& src, uint32_t at,
               const void* named) {
    announce(Pipe::V, Touch::Write, operand, address, bytes);
    hazards.store(ub_offset(address), bytes, 1, 0, named, src.lineage, current_site());
    copy_run(address, src.data + at, bytes);
    copy_run(marks_of(address), src.marks + at, bytes);
}

void load_whole(const char* call, Register& dst, const void* src) {
    NPUEMU_TIMED(load(dst, src, kVectorBytes));
    dst.lineage = announce_load(NPUEMU_THIS_INSTRUCTION, dst, src, kVectorBytes);
    const Mark* marks = marks_of(src);
    Bytes lowest = ~Bytes{};
#pragma GCC unroll 16
    for (size_t byte = 0; byte < kVectorBytes; byte += kHostBytes) {
        const Bytes some = load_bytes(marks + byte);
        lowest = lesser(lowest, some);
        store_bytes(dst.marks + byte, some);
    }
    copy_fixed<kVectorBytes>(dst.data, src);
    if (any(reinterpret_cast<Bytes>(lowest <= kLastComputed))) name_first_use(call, dst);
}

void load_spaced(const char* call, Register& dst, const void* src, Spacing spacing, uint32_t width) {
    NPUEMU_TIMED(load(dst, src, bytes_read(spacing, width)));
    if (spacing == Spacing::Everywhere && width == sizeof(int32_t)) {  // The only one that attention spends time in.
        dst.lineage = announce_load(NPUEMU_THIS_INSTRUCTION, dst, src, width);
        const Bytes values = reinterpret_cast<Bytes>(Words{} + *static_cast<const int32_t*>(src));
        const Bytes marks = reinterpret_cast<Bytes>(Words{} + *reinterpret_cast<const int32_t*>(marks_of(src)));
        fill_fixed<kVectorBytes>(dst.data, values);
        fill_fixed<kVectorBytes>(dst.marks, marks);
        if (any(reinterpret_cast<Bytes>(marks <= kLastComputed))) name_first_use(call, dst);
        return;
    }
    dst.lineage = announce_load(NPUEMU_THIS_INSTRUCTION, dst, src, bytes_read(spacing, width));
    space_out(spacing, width, dst, src);
    if (any_undefined(dst.marks, spacing == Spacing::Everywhere ? kBlockBytes : kVectorBytes))
        name_first_use(call, dst);
}

void load_alternate(const char* call, Register& even, Register& odd, const void* src, uint32_t width) {
    NPUEMU_TIMED(load(even, src, 2 * kVectorBytes, &odd));
    even.lineage = odd.lineage = announce_load(NPUEMU_THIS_INSTRUCTION, even, src, 2 * kVectorBytes);
    for (Register* dst : {&even, &odd}) {
        space_out(Spacing::EveryOther, width, *dst, static_cast<const uint8_t*>(src) + (dst == &odd ? width : 0));
        if (any_undefined(dst->marks, kVectorBytes)) name_first_use(call, *dst);
    }
}

void load_strided(const char* call, Register& dst, const void* src, uint32_t width, const Mask& lanes, int32_t stride) {
    NPUEMU_TIMED(load_blocks(dst, src, stride, lanes));
    const Call scope(call);
    const Operand operand = at_address(src, kBlockBytes);
    const Predicate bytes = active_bytes(lanes, width);
    require_ub(operand);
    broadcast(dst, 1, 0);
    for (int64_t block = 0; block < kVectorBlocks; ++block) {
        if (reinterpret_cast<const uint32_t*>(bytes.bits)[block] == 0) continue;
        read_run(operand, operand.data + block * stride * kBlockBytes, kBlockBytes, dst, block * kBlockBytes, &dst);
    }
    note_use(dst.marks, kVectorBytes, Use::Compute);
}

void store_lanes(const char* call, void* dst, const Register& src, uint32_t width, const Mask& lanes, int32_t stride) {
    NPUEMU_TIMED(store_lanes(dst, src, width, width, lanes, stride));
    const Predicate bytes = active_bytes(lanes, width);
    if (is_constant(lanes)) return store_active(NPUEMU_THIS_INSTRUCTION, dst, src, &src, bytes, stride);
    store_with_care(call, dst, under(lanes, width, src), &src, bytes, stride);
}

void store_packed(const char* call, void* dst, const Register& src, uint32_t width, uint32_t kept, const Mask& lanes) {
    NPUEMU_TIMED(store_lanes(dst, src, width, kept, lanes));
    const Shuffle pattern{kept, kVectorBytes / width, 0, kept, 0, width};
    Register packed;
    is_constant(lanes) ? shuffle(pattern, packed, src) : shuffle(pattern, packed, under(lanes, width, src));
    store_active(NPUEMU_THIS_INSTRUCTION, dst, packed, &src, active_bytes(narrowed(lanes, width, kept), kept));
}

void store_first(const char* call, void* dst, const Register& src, uint32_t bytes) {
    NPUEMU_TIMED(store(dst, bytes, {src.maker}));
    if (store_leading(NPUEMU_THIS_INSTRUCTION, dst, src, &src, bytes, 1, bytes)) return;
    const Call scope(call);
    const Operand operand = at_address(dst, bytes);
    Register values = src;
    require_ub(operand);
    note_use(values.marks, bytes, Use::Compute);
    write_run(operand, operand.data, bytes, values, 0, &src);
}

void store_alternate(const char* call, void* dst, const Register& even, const Register& odd, uint32_t width,
                     const Mask* lanes) {
    NPUEMU_TIMED(store(dst, 2 * kVectorBytes, {even.maker, odd.maker}));
    Register halves[2];
    interleave(width, halves[0], halves[1], even, odd);
    for (uint32_t half = 0; half < 2; ++half) {
        Mask pairs;
        lanes ? unpack_mask(pairs, *lanes, half) : make_mask(pairs, 2 * width, kVectorBytes);
        store_active({static_cast<const uint8_t*>(__builtin_return_address(0)) + half, call},
                     static_cast<uint8_t*>(dst) + half * kVectorBytes, under(pairs, 2 * width, halves[half]), &even,
                     active_bytes(pairs, 2 * width));
    }
}

void load_blocks(Register& dst, const Operand& src, uint32_t width, const Predicate& lanes, int64_t block_stride) {
    const int64_t stride = block_stride * kBlockBytes;
    broadcast(dst, 1, 0);
    for_each_active_run(src, active_bytes(lanes, width), block_stride,
                        [&](uint32_t at, const uint8_t* address, uint32_t length, uint32_t rows) {
                            announce(Pipe::V, Touch::Read, src, address, length, rows, rows > 1 ? stride : 0);
                            for (; rows > 0; --rows, at += kBlockBytes, address += stride) {
                                copy_run(dst.data + at, address, length);
                                copy_run(dst.marks + at, marks_of(address), length);
                            }
                        });
    note_use(dst.marks, kVectorBytes, Use::Compute);
}

void store_blocks(const Operand& dst, const Register& src, uint32_t width, const Predicate& lanes,
                  int64_t block_stride) {
    const int64_t stride = block_stride * kBlockBytes;
    Mark marks[kVectorBytes];
    copy_fixed<kVectorBytes>(marks, src.marks);
    note_use(marks, kVectorBytes, Use::Compute);
    for_each_active_run(dst, active_bytes(lanes, width), block_stride,
                        [&](uint32_t at, uint8_t* address, uint32_t length, uint32_t rows) {
                            announce(Pipe::V, Touch::Write, dst, address, length, rows, rows > 1 ? stride : 0);
                            for (; rows > 0; --rows, at += kBlockBytes, address += stride) {
                                copy_run(address, src.data + at, length);
                                copy_run(marks_of(address), marks + at, length);
                            }
                        });
}

}  // namespace npuemu
