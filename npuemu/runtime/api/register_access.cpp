// The register API's irregular loads and stores: unaligned, by index, and of masks.
#include "machine/predicate.h"
#include "machine/register_memory.h"
#include "machine/report.h"
#include "timing/vector.h"

namespace npuemu {
namespace {

uint32_t place_in_block(const void* address) { return ub_offset(address) % kBlockBytes; }

Operand in_ub(const void* address, uint32_t alignment) {
    const Operand operand = at_address(address, alignment);
    require_ub(operand);
    return operand;
}

void copy_bytes(Register& dst, uint32_t to, const Register& src, uint32_t from, uint32_t bytes) {
    std::memcpy(dst.data + to, src.data + from, bytes);
    std::memcpy(dst.marks + to, src.marks + from, bytes);
}

void write_waiting(Straddle& straddle, const void* named) {
    if (straddle.waiting == 0) return;
    uint8_t* address = straddle.end - straddle.waiting;
    write_run(at_address(address, 1), address, straddle.waiting, straddle.bytes, 0, named);
    straddle.waiting = 0;
}

// Visits (offset in the register, address, length) for the active lanes, and joins neighbours.
template <typename Visit>
void for_each_indexed(const Operand& base, const Register& index, const Indexing& indexing, const Mask& lanes,
                      Visit visit) {
    const auto [lane_bytes, bytes, index_bytes, scale] = indexing;
    const Predicate active = active_bytes(lanes, std::min(lane_bytes, 8U));
    uint32_t at = 0, length = 0;
    uint8_t* address = nullptr;
    for (uint32_t lane = 0; lane < kVectorBytes / lane_bytes; ++lane) {
        const bool is_block = lane_bytes == kBlockBytes;
        if (is_block ? !reinterpret_cast<const uint32_t*>(lanes.bits)[lane] : !test(active, lane * lane_bytes))
            continue;
        uint32_t position = 0;
        std::memcpy(&position, index.data + lane * index_bytes, std::min(index_bytes, 4U));
        if (is_block && position % kBlockBytes)
            fault(Rule::Misaligned, "the index %u is not a multiple of 32", position);
        uint8_t* next = base.data + uint64_t{position} * scale;
        if (length > 0 && (next != address + length || lane * lane_bytes != at + length)) {
            visit(at, address, length);
            length = 0;
        }
        if (length == 0) at = lane * lane_bytes, address = next;
        length += bytes;
    }
    if (length > 0) visit(at, address, length);
}

// A value that an unwritten index placed is as good as unwritten.
void take_on_index(Register& values, const Register& index, const Indexing& indexing, const Mask& lanes) {
    const uint32_t width = indexing.lane_bytes;
    values.lineage |= index.lineage | lanes.lineage;
    if (!any_undefined(index.marks, kVectorBytes)) return;
    for (uint32_t lane = 0; lane < kVectorBytes / width; ++lane) {
        const Mark mark = range_of(index.marks + lane * indexing.index_bytes, indexing.index_bytes).lowest;
        if (is_undefined(mark) && test(lanes, lane * width)) std::memset(values.marks + lane * width, mark, width);
    }
}

}  // namespace

void gather(const char* call, Register& dst, const void* named, const void* base, const Register& index,
            const Indexing& indexing, const Mask& lanes) {
    timing::RegisterStep step;
    if (timing::is_listing && !step.index(&dst, dst, base, index, indexing, lanes)) return;
    const Call scope(call);
    const Operand operand = in_ub(base, kBlockBytes);
    Register values;
    broadcast(values, 1, 0);
    for_each_indexed(operand, index, indexing, lanes, [&](uint32_t at, const uint8_t* address, uint32_t length) {
        read_run(operand, address, length, values, at, named);
    });
    take_on_index(values, index, indexing, lanes);
    note_use(values.marks, kVectorBytes, Use::Compute);
    dst = values;
}

void scatter(const char* call, void* base, const Register& src, const void* named, const Register& index,
             const Indexing& indexing, const Mask& lanes) {
    timing::RegisterStep step;
    if (timing::is_listing && !step.index(nullptr, src, base, index, indexing, lanes)) return;
    const Call scope(call);
    const Operand operand = in_ub(base, kBlockBytes);
    Register values = src;
    take_on_index(values, index, indexing, lanes);
    mark_unsure(values.marks, lanes, indexing.lane_bytes);
    note_use(values.marks, kVectorBytes, Use::Compute);
    for_each_indexed(operand, index, indexing, lanes, [&](uint32_t at, uint8_t* address, uint32_t length) {
        write_run(operand, address, length, values, at, named);
    });
}

void load_mask(const char* call, Mask& dst, const void* src, uint32_t bytes) {
    NPUEMU_TIMED(load(dst, src, bytes));
    const Call scope(call);
    const Operand operand = in_ub(src, std::min(bytes, kBlockBytes));
    Register bits;
    read_run(operand, operand.data, bytes, bits, 0, &dst);
    note_use(bits.marks, bytes, Use::Compute);
    mask_from_bits(dst, bits, 0, bytes < kBlockBytes ? 2 : 1);
    if (bytes <= kBlockBytes) return;
    Mask high, odd;
    mask_from_bits(high, bits, kBlockBytes, 1);
    deinterleave_masks(1, dst, odd, dst, high);
}

void store_mask(const char* call, void* dst, const Mask& src, uint32_t bytes) {
    NPUEMU_TIMED(store(dst, bytes, {src.maker}));
    const Call scope(call);
    const Operand operand = in_ub(dst, bytes);
    Register bits;
    bits_from_mask(bits, src, kBlockBytes / bytes);
    write_run(operand, operand.data, bytes, bits, 0, &src);
}

Straddle::Straddle() : primed{}, end(nullptr), waiting(0), site(kNoSite), source(nullptr) {}

Straddle::~Straddle() {
    if (waiting == 0 || !is_new(Rule::Uninitialized, site)) return;
    report(Rule::Uninitialized, Severity::Warning, site,
           format("%s leaves its last %u bytes in the unaligned register, and they never reach UB. Call "
                  "Reg::StoreUnAlignPost after the last store",
                  call_at(site), waiting));
}

void prime_unaligned(Straddle& straddle, const void* src) {
    NPUEMU_TIMED(load_unaligned(nullptr, src, true));
    straddle.primed[0] = straddle.primed[1] = static_cast<const uint8_t*>(src);
}

void load_unaligned(const char* call, Register& dst, Straddle* straddle, const void* src, int64_t advance) {
    NPUEMU_TIMED(load_unaligned(&dst, src, !straddle));
    const Call scope(call);
    const Operand operand = in_ub(src, 1);
    if (straddle) {
        const auto holds = [&](const uint8_t* primed) {
            return primed && primed - place_in_block(primed) == operand.data - place_in_block(src);
        };
        if (place_in_block(src) != 0 && !holds(straddle->primed[0]) && !holds(straddle->primed[1])) {
            fault(Rule::Misaligned,
                  "it reads at %s, but the unaligned register does not hold the start of that. Call "
                  "Reg::LoadUnAlignPre with this address first",
                  describe(src).c_str());
        }
        straddle->primed[0] = operand.data + advance;
        straddle->primed[1] = operand.data + kVectorBytes;
    }
    dst.lineage = 0;
    // As in streams.h, the bytes that the kernel does not want are read without being announced.
    const int64_t used = has_idle_lanes ? 0 : straddle ? advance : kVectorBytes;
    const uint32_t wanted = std::clamp<int64_t>(used, kBlockBytes - place_in_block(src), kVectorBytes);
    read_run(operand, operand.data, wanted, dst, 0, &dst);
    copy_fixed<kVectorBytes>(dst.data, src);
    copy_fixed<kVectorBytes>(dst.marks, marks_of(src));
    note_use(dst.marks, kVectorBytes, Use::Compute);
}

void store_unaligned(const char* call, void* dst, const Register& src, const void* named, Straddle* straddle,
                     int64_t bytes) {
    NPUEMU_TIMED(store_unaligned(dst, std::clamp<int64_t>(bytes, 0, kVectorBytes), &src, !straddle));
    has_idle_lanes |= bytes < kVectorBytes;
    const Call scope(call);
    const Operand operand = in_ub(dst, 1);
    require_range("the number of bytes", bytes, 0, kVectorBytes);
    Register values = src;
    note_use(values.marks, bytes, Use::Compute);
    if (!straddle) return bytes ? write_run(operand, operand.data, bytes, values, 0, named) : void();
    if (straddle->waiting > 0 && straddle->end != operand.data) {
        fault(Rule::Misaligned,
              "it writes at %s, while the unaligned register still holds %u bytes for another place. Call "
              "Reg::StoreUnAlignPost before moving on",
              describe(dst).c_str(), straddle->waiting);
        write_waiting(*straddle, straddle->source);
    }
    // Whatever lies past the last block boundary waits for the next store.
    const uint32_t tail = std::min<uint32_t>(bytes, place_in_block(operand.data + bytes));
    if (bytes > tail) {
        write_waiting(*straddle, straddle->source);
        write_run(operand, operand.data, bytes - tail, values, 0, named);
    }
    copy_bytes(straddle->bytes, straddle->waiting, values, bytes - tail, tail);
    straddle->bytes.lineage = values.lineage | (straddle->waiting ? straddle->bytes.lineage : 0);
    straddle->waiting += tail;
    straddle->end = operand.data + bytes;
    straddle->site = current_site();
    straddle->source = named;
}

void flush_unaligned(const char* call, Straddle& straddle) {
    NPUEMU_TIMED(store_unaligned(straddle.end, 0, nullptr, true));
    const Call scope(call);
    write_waiting(straddle, straddle.source);
}

}  // namespace npuemu
