// What each register call asks of the hardware. Rates and issue are those of the API reference's appendix, and the
// lengths of emulated calls are rough counts of what the vendor's library does.
#include <algorithm>
#include <string>

#include "timing/timeline.h"
#include "timing/vector_listing.h"

namespace npuemu::timing {
namespace {

// Blocks go round 8 groups of 2 banks. A bank serves one row in a cycle, and a group takes one write.
constexpr uint32_t kBanks = 16, kGroups = 8, kSubbankBytes = 8;

uint16_t bank_of(uint32_t offset) { return 1 << offset / kBlockBytes % kBanks; }

// The most distinct rows of `row_bytes` that fall on one of `places`.
uint32_t worst_conflict(const uint32_t* offsets, uint32_t count, uint32_t row_bytes, uint32_t places) {
    uint32_t rows[kVectorBytes], depth[kBanks * kBlockBytes / kSubbankBytes] = {}, worst = 1;
    for (uint32_t at = 0; at < count; ++at) {
        rows[at] = offsets[at] / row_bytes;
        if (std::find(rows, rows + at, rows[at]) == rows + at) worst = std::max(worst, ++depth[rows[at] % places]);
    }
    return worst;
}

Reach scattered(bool stores, const uint32_t* offsets, uint32_t count, uint32_t cycles) {
    uint16_t banks = 0;
    for (uint32_t at = 0; at < count; ++at) banks |= bank_of(offsets[at]);
    return {stores ? Port::Store : Port::SoleLoad, static_cast<uint8_t>(std::min(cycles, 255U)), banks};
}

Work emulated(Work work, int repeats, int extra) {
    work.repeats = repeats, work.extra = extra;
    return work;
}

Work special(DType type) {
    const uint32_t lanes = kVectorBytes / std::min(size_of(type), 4U);
    return {Port::Special, static_cast<uint8_t>(lanes / vector_figures().special_lanes), Latency::Special};
}

Work arithmetic(DType type, Latency latency) {
    const bool is_slow = !is_float(type) && !is_complex(type);
    return {Port::Either, static_cast<uint8_t>(is_slow ? vector_figures().integer_cycles : 1), latency};
}

}  // namespace

const VectorFigures& vector_figures() {
    static const VectorFigures figures = [] {
        const auto real = [](const char* name) { return figure((std::string("vector.") + name).c_str()); };
        const auto whole = [&](const char* name) { return static_cast<uint32_t>(real(name)); };
        // clang-format off
        return VectorFigures{
            real("launch"), real("loop_gap"), real("unaligned_gap"), real("spill"), real("sorted_lanes"),
            whole("dispatch_width"), whole("entry"), whole("registers"), whole("renamed_registers"), whole("queue"),
            whole("register_release"), whole("in_flight"), whole("write_back"),
            whole("barrier"), whole("store"), whole("to_store"),
            whole("special_lanes"), whole("integer_cycles"), whole("strided_cycles"), whole("indexed_bytes"),
            {whole("simple"), whole("add"), whole("multiply"), whole("special"), whole("extreme"), whole("sum"),
             whole("across"), whole("load")}};
        // clang-format on
    }();
    return figures;
}

Work work_of(Op op, DType type, bool subnormals, bool refined) {
    const bool is_long = size_of(type) == 8 && !is_complex(type), is_wide = is_long || is_complex(type);
    switch (op) {
        case Op::Exp: return subnormals ? emulated(special(type), 2, 4) : special(type);
        case Op::ExpSub: return special(type);
        case Op::Ln:
        case Op::Sqrt: return emulated(special(type), 1, subnormals ? 6 : 0);
        case Op::Log2:
        case Op::Log10: return emulated(special(type), 1, subnormals ? 7 : 1);
        case Op::Rsqrt: return emulated(special(type), 2, subnormals ? 16 : 2);
        case Op::Reciprocal:
        case Op::Div:
            if (is_complex(type)) return emulated(special(DType::F32), 2, 10);
            if (!is_float(type)) return emulated(special(DType::F32), 1, is_long ? 94 : size_of(type) == 4 ? 47 : 12);
            return emulated(special(type), 1, (subnormals ? 60 : 0) + (refined ? 20 : 0));
        case Op::Mul:
        case Op::MulHigh:
        case Op::Fma: return emulated(arithmetic(type, Latency::Multiply), is_wide ? 3 : 1, 0);
        case Op::Prelu: return arithmetic(type, Latency::Multiply);
        case Op::Abs:
        case Op::Neg: return emulated(arithmetic(type, Latency::Simple), 1, is_wide ? 2 : 0);
        case Op::Add:
        case Op::Sub:
        case Op::AbsSub: return arithmetic(type, Latency::Add);
        case Op::Rint:
        case Op::Floor:
        case Op::Ceil:
        case Op::Round:
        case Op::Trunc: return arithmetic(DType::I32, Latency::Multiply);
        case Op::Copy:
        case Op::Not:
        case Op::And:
        case Op::Or:
        case Op::Xor: return kMove;
        default: return emulated(kMove, 1, is_long ? 2 : 0);
    }
}

Work work_of_cast(DType to, DType from) {
    const auto is_plain = [](DType type) { return is_float(type) && size_of(type) > 1; };
    if (to == DType::E8M0 || from == DType::E8M0) return emulated(kMove, 1, 3);
    return is_plain(to) && is_plain(from) ? arithmetic(to, Latency::Add) : arithmetic(DType::I32, Latency::Multiply);
}

Work work_of_comparison(DType type) { return emulated({Port::Either, 1, Latency::Add}, 1, size_of(type) == 8 ? 2 : 0); }

Work work_of_fold(Op op, DType type, uint32_t group_bytes) {
    const Latency whole = op == Op::Add ? Latency::Sum : Latency::Extreme;
    const Work work{Port::First, 1, group_bytes == kVectorBytes ? whole : Latency::Across};
    return size_of(type) == 8 ? emulated(work, 2, 5) : work;
}

Reach dense_reach(bool stores, uint32_t offset, uint32_t bytes) {
    const uint32_t blocks = std::min<uint32_t>(ceil_div(bytes, kBlockBytes), kBanks);
    const uint32_t banks = ((1U << blocks) - 1) << offset / kBlockBytes % kBanks;
    return {stores ? Port::Store : Port::Load, 1, static_cast<uint16_t>(banks | banks >> kBanks)};
}

Reach block_reach(bool stores, const uint32_t* offsets, uint32_t count) {
    const uint32_t conflict = worst_conflict(offsets, count, kBlockBytes, stores ? kGroups : kBanks);
    return scattered(stores, offsets, count, std::max(conflict, vector_figures().strided_cycles));
}

Reach strided_reach(bool stores, uint32_t offset, int64_t block_stride, uint32_t blocks) {
    uint32_t offsets[kVectorBlocks];
    for (uint32_t block = 0; block < blocks; ++block) offsets[block] = offset + block * block_stride * kBlockBytes;
    return block_reach(stores, offsets, blocks);
}

Reach lane_reach(bool stores, const uint32_t* offsets, uint32_t count, uint32_t lane_bytes) {
    const uint32_t at_once = vector_figures().indexed_bytes / lane_bytes;
    const uint32_t places = (stores ? kGroups : kBanks) * kBlockBytes / kSubbankBytes;
    uint32_t cycles = 0;
    for (uint32_t first = 0; first < count; first += at_once) {
        cycles += worst_conflict(offsets + first, std::min(at_once, count - first), kSubbankBytes, places);
    }
    return scattered(stores, offsets, count, std::max(cycles, kVectorBytes / vector_figures().indexed_bytes));
}

}  // namespace npuemu::timing
