// A valid TCubeTiling for a request. Where there is a choice, it makes the one that asks least of the kernel: equal
// shares, whole base blocks, the plain order of blocks, and room to spare in L1 and L0C.
#include <algorithm>
#include <numeric>
#include <tuple>

#include "machine/chip.h"
#include "machine/report.h"
#include "npuemu/matmul/tiling.h"

namespace npuemu::matmul {
namespace {

using namespace matmul_tiling;
using Request = MatmulApiTilingBase;

constexpr int64_t kRows = kFractalRows, kLongRow = 256, kMostSteps = 4, kSumBytes = 4, kScaledDepth = 64;
constexpr int64_t kLoadCost = 128;  // The multiplications that take as long as loading one element, roughly.

int64_t bits_in(DataType type) {
    switch (type) {
        case DataType::DT_FLOAT:
        case DataType::DT_INT32: return 32;
        case DataType::DT_FLOAT16:
        case DataType::DT_BF16:
        case DataType::DT_BFLOAT16: return 16;
        case DataType::DT_INT4:
        case DataType::DT_FLOAT4_E2M1:
        case DataType::DT_FLOAT4_E1M2: return 4;
        default: return 8;
    }
}

int64_t either(int64_t given, int64_t otherwise) { return given > 0 ? given : otherwise; }

// One of m, n and k. `fixed`, `base`, `least` and `most` are what the request says, if they are positive.
struct Extent {
    int64_t all, unit, fixed, base, align, least, most;
    int64_t share = 0;

    int64_t share_among(int64_t cores, int64_t shortest) const {
        if (fixed > 0) return fixed;
        const int64_t step = either(base, unit);
        int64_t size = std::max({ceil_div(all, cores), base > 0 ? 0 : shortest, least});
        size = round_up(round_up(size, step), either(align, 1));
        const int64_t stride = std::lcm(step, either(align, 1));
        for (int64_t even = size; even < all && even <= size * 3 / 2 && all % size; even += stride)
            size = all % even ? size : even;
        if (most > 0 && size > most) size = most < step ? most : most / step * step;
        return std::min(size, round_up(all, either(align, 1)));
    }
    int64_t cores() const { return ceil_div(all, share); }
};

class Planner {
public:
    Planner(const Request& request, TCubeTiling& tiling) : request_(request), tiling_(tiling) {}

    bool plan() {
        const Request& r = request_;
        tiling_.M = either(r.orgM, r.singleM), tiling_.N = either(r.orgN, r.singleN);
        tiling_.Ka = either(r.orgKa, r.singleK), tiling_.Kb = either(r.orgKb, r.singleK);
        const int64_t wide = std::max(kRows, run_);
        m_ = {either(r.singleM, tiling_.M),
              r.aType_.isTrans ? wide : kRows,
              r.singleCoreM,
              r.npuemu_fixed[0],
              r.alignSingleM,
              r.minSingleM,
              r.maxSingleM};
        n_ = {either(r.singleN, tiling_.N),
              r.bType_.isTrans ? kRows : wide,
              r.singleCoreN,
              r.npuemu_fixed[1],
              r.alignSingleN,
              r.minSingleN,
              r.maxSingleN};
        k_ = {either(r.singleK, std::min(tiling_.Ka, tiling_.Kb)),
              is_scaled_ || r.isSparse_ ? kScaledDepth : wide,
              r.singleCoreK,
              -1,
              r.alignSingleK,
              r.minSingleK,
              r.maxSingleK};
        if (bits_in(r.cType_.dataType) == 8) n_.unit = std::max<int64_t>(n_.unit, kBlockBytes);
        if (std::min({m_.all, n_.all, k_.all}) <= 0 || r.blockDim <= 0 || !r.singleM || !r.singleN || !r.singleK)
            return false;
        share_out();
        if (!choose_base() || !choose_steps()) return false;
        copy_the_rest();
        return true;
    }

private:
    // The quickest share wins. Rows of B stay long, for the sake of the copies.
    void share_out() {
        const bool splits_k = request_.enableSplitK_;
        const bool is_small = ceil_div(m_.all, kRows) * ceil_div(n_.all, kRows) <= request_.blockDim;
        const int64_t cores = request_.blockDim, across = is_small && m_.base <= 0 && n_.base <= 0 ? 1 : cores;
        std::tuple<bool, bool, int64_t, bool, int64_t> best{true, true, INT64_MAX, true, 0};
        Extent m = m_, n = n_, k = k_;
        for (int64_t in_k = 1; in_k <= (splits_k ? cores : 1); ++in_k) {
            for (int64_t in_n = 1; cores % in_k == 0 && in_n <= cores / in_k; ++in_n) {
                if (cores / in_k % in_n) continue;
                m.share = m.share_among(std::min(cores / in_k / in_n, across), 0);
                n.share = n.share_among(std::min(in_n, across), kLongRow);
                k.share = k.share_among(in_k, kLongRow);
                const int64_t used = m.cores() * n.cores() * k.cores();
                // A MIX kernel launches a block for each two cores. One that fixes its blocks often walks one strip.
                const bool is_odd = used % 2 > cores % 2;
                const bool is_grid = m.base > 0 && n.base > 0 && m.share > m.base && n.share > n.base;
                const int64_t area = round_up(m.share, kRows) * round_up(n.share, kRows);
                const std::tuple cost{
                    used > cores, is_odd,
                    area * k.share + (m.base > 0 && n.base > 0 ? 0 : kLoadCost * (m.share + n.share) * k.share),
                    is_grid, m.share + n.share};
                if (!m_.share || cost < best) best = cost, m_ = m, n_ = n, k_ = k;
            }
        }
        tiling_.singleCoreM = m_.share, tiling_.singleCoreN = n_.share, tiling_.singleCoreK = k_.share;
        tiling_.usedCoreNum = std::min(m_.cores() * n_.cores() * k_.cores(), cores);
    }

    int64_t bytes(int64_t lines, int64_t depth) const { return lines * depth * kBlockBytes / run_; }

    bool choose_base() {
        const BufferPool& room = request_.bufferPool_;
        const bool in_threes = request_.scheduleType == ScheduleType::N_BUFFER_33;
        int64_t m =
            either(m_.base, std::min<int64_t>(round_up(m_.share, m_.unit), room.l0CSize / (kLongRow * kSumBytes)));
        int64_t n = either(n_.base, std::min(round_up(n_.share, n_.unit), kLongRow));
        m = std::max(m / kRows * kRows, kRows);
        const int64_t least_k = round_up(is_outer_ ? k_.share : in_threes ? ceil_div(k_.share, 3) : 1, k_.unit);
        const int64_t sums = room.l0CSize / kSumBytes / (is_outer_ ? 2 : 1);
        // A kernel that takes its blocks into UB has at least one more buffer of that size.
        const bool to_ub = request_.cType_.pos >= TPosition::VECIN && request_.cType_.pos <= TPosition::VECCALC;
        const int64_t wanted = to_ub ? std::min(sums, room.ubSize / 2 / kSumBytes) : sums;
        const auto fits = [&](int64_t most_sums, int64_t copies) {
            return m * n <= most_sums && copies * bytes(m, least_k) <= room.l0ASize &&
                   copies * bytes(n, least_k) <= room.l0BSize && copies * bytes(m + n, least_k) <= room.l1Size &&
                   (!request_.isBias || n * kSumBytes <= room.btSize);
        };
        while (!fits(wanted, 2)) {
            const bool m_can = m_.base <= 0 && m > m_.unit, n_can = n_.base <= 0 && n > n_.unit;
            if (!m_can && !n_can) break;
            m_can && (m >= n || !n_can) ? m = round_up(m / 2, m_.unit) : n = round_up(n / 2, n_.unit);
        }
        if ((is_outer_ || in_threes) && (!fits(sums, 1) || (in_threes && m_.share > 3 * m)))
            give_up("GetTiling", "the emulator finds no tiling of this size for OUTER_PRODUCT or N_BUFFER_33",
                    unwound_site());
        if (!fits(sums, 1)) return false;

        const int64_t per_unit = bytes(std::max(m, n), k_.unit), in_l1 = room.l1Size / 2 / bytes(m + n, k_.unit);
        int64_t k =
            std::min({std::min(room.l0ASize, room.l0BSize) / 2 / per_unit, in_l1, ceil_div(k_.share, k_.unit)}) *
            k_.unit;
        const int64_t asked = request_.npuemu_fixed[2];
        if (asked > 0 && asked % k_.unit == 0 && asked < k) k = asked;
        tiling_.baseM = m, tiling_.baseN = n, tiling_.baseK = std::max(k, least_k);
        tiling_.dbL0A = 2 * bytes(m, tiling_.baseK) <= room.l0ASize ? 2 : 1;
        tiling_.dbL0B = 2 * bytes(n, tiling_.baseK) <= room.l0BSize ? 2 : 1;
        tiling_.dbL0C = 1;
        tiling_.shareL0CSize = m * n * kSumBytes * (is_outer_ ? 2 : 1);
        return true;
    }

    // An input that is not in global memory is in L1 whole, or may be.
    int64_t bytes_in_l1(const MatTilingType& type, const Extent& lines, int64_t base, int64_t depth) const {
        const int64_t whole = bytes(round_up(lines.share, lines.unit), round_up(k_.share, k_.unit));
        const int64_t blocks = depth * bytes(round_up(base, lines.unit), tiling_.baseK);
        const int64_t values = type.pos == TPosition::GM     ? blocks
                               : chip().is_a5()              ? whole
                               : type.pos == TPosition::TSCM ? 0
                                                             : blocks;
        return values + (is_scaled_ ? values * run_ / kBlockBytes / kBlockBytes : request_.isSparse_ ? values / 4 : 0);
    }

    bool choose_steps() {
        TCubeTiling& t = tiling_;
        const int64_t depths = ceil_div(k_.share, t.baseK), room = request_.bufferPool_.l1Size;
        const bool in_threes = request_.scheduleType == ScheduleType::N_BUFFER_33;
        t.iterateOrder = request_.traverse_ == MatrixTraverse::FIRSTN;
        t.stepM = in_threes ? ceil_div(m_.share, t.baseM) : is_outer_ && t.iterateOrder ? 2 : 1;
        t.stepN = is_outer_ && !t.iterateOrder ? 2 : 1;
        const auto lay_out = [&](int64_t step, int64_t copies) {
            t.stepKa = t.stepKb = step;
            t.depthA1 = t.stepM * step * (in_threes ? 1 : copies), t.depthB1 = t.stepN * step * copies;
            return t.shareL1Size =
                       bytes_in_l1(request_.aType_, m_, t.baseM, t.depthA1) +
                       bytes_in_l1(request_.bType_, n_, t.baseN, t.depthB1) +
                       t.baseN * (request_.isBias * kSumBytes + (request_.deqType == DequantType::TENSOR) * 8);
        };
        int64_t step = std::min(depths, kMostSteps);
        while (step > 1 && !in_threes && lay_out(step, 2) > room * 2 / 3) --step;
        return lay_out(step, 2) <= room || lay_out(step, 1) <= room;
    }

    void copy_the_rest() {
        const Request& r = request_;
        TCubeTiling& t = tiling_;
        t.isBias = r.isBias;
        t.batchM = t.batchN = t.singleBatchM = t.singleBatchN = 1;
        t.BatchNum = r.batchNum;
        t.mxTypePara = is_scaled_ ? 0x01010101 : 0;
        if (r.enVecND2NZ)
            t.transLength = bytes(round_up(std::max(m_.share, n_.share), kRows), round_up(k_.share, k_.unit));
#define NPUEMU_AXES(to, from, s, d) \
    t.to##B = r.from##B, t.to##s = r.from##s, t.to##N = r.from##N, t.to##G = r.from##G, t.to##d = r.from##d
        NPUEMU_AXES(ALayoutInfo, aLayoutInfo, S, D);
        NPUEMU_AXES(BLayoutInfo, bLayoutInfo, S, D);
        NPUEMU_AXES(CLayoutInfo, cLayoutInfo, S1, S2);
#undef NPUEMU_AXES
    }

    const Request& request_;
    TCubeTiling& tiling_;
    const int64_t run_ = 8 * kBlockBytes / bits_in(request_.aType_.dataType);
    const bool is_scaled_ = request_.madType_ == MatrixMadType::MXMODE;
    const bool is_outer_ = request_.scheduleType == ScheduleType::OUTER_PRODUCT;
    Extent m_{}, n_{}, k_{};
};

}  // namespace

BufferPool memories_of(const PlatformInfo* platform) {
    const auto size = [&](uint64_t PlatformInfo::* given, Space space) {
        return static_cast<int32_t>(either(platform ? platform->*given : 0, capacity_of(space)));
    };
    BufferPool room{};
    room.l1Size = size(&PlatformInfo::l1Size, Space::L1), room.ubSize = size(&PlatformInfo::ubSize, Space::UB);
    room.l0ASize = size(&PlatformInfo::l0ASize, Space::L0A), room.l0BSize = size(&PlatformInfo::l0BSize, Space::L0B);
    room.l0CSize = size(&PlatformInfo::l0CSize, Space::L0C), room.btSize = capacity_of(Space::Bias);
    return room;
}

int64_t plan(MatmulApiTilingBase& request, TCubeTiling& tiling) {
    TCubeTiling planned;
    if (!Planner(request, planned).plan()) return -1;
    request.npuemu_last = tiling = planned;
    request.baseM = tiling.baseM, request.baseN = tiling.baseN, request.baseK = tiling.baseK;
    return 0;
}

int64_t plan(MatmulApiTilingBase& request, optiling::TCubeTiling& tiling) {
    TCubeTiling plain;
    if (plan(request, plain) != 0) return -1;
#define NPUEMU_FIELD(name) tiling.set_##name(plain.name);
    NPUEMU_CUBE_TILING_FIELDS(NPUEMU_FIELD, NPUEMU_FIELD)
#undef NPUEMU_FIELD
    return 0;
}

}  // namespace npuemu::matmul
