#include "parts/matmul/engine.h"

#include <cstring>
#include <utility>

#include "machine/cube.h"
#include "machine/marks.h"
#include "machine/relay.h"
#include "npuemu/buffers.h"
#include "timing/figures.h"
#include "timing/hooks.h"

namespace npuemu::matmul {
namespace {

constexpr int64_t kSumBytes = 4, kFactorBytes = 8;

}  // namespace

Walk::Walk(const Kind& kind, const TCubeTiling& tiling, const Job& job)
    : counts_{ceil_div(job.m, tiling.baseM), ceil_div(job.n, tiling.baseN)}, policy_(kind.policy) {
    const MatmulConfig& config = kind.constants.cfg;
    const int order = config.iterateOrder == IterateOrder::UNDEF ? tiling.iterateOrder : int(config.iterateOrder);
    banded_ = order == 0 ? 1 : 0;
    step_ = banded_ ? tiling.stepN : tiling.stepM;
    if (config.isPartialOutput) parts_ = ceil_div(job.k, tiling.baseK);
}

// A band's width runs fastest, then the other axis, and then come the next bands.
bool Walk::next() {
    const int64_t length = counts_[1 - banded_], all = length * counts_[banded_] * parts_;
    while (turn_ + 1 < all) {
        const int64_t block = ++turn_ / parts_, first = block / (step_ * length) * step_;
        const int64_t width = std::min(step_, counts_[banded_] - first), inside = block - first * length;
        at_[banded_] = first + inside % width;
        at_[1 - banded_] = inside / width;
        part_ = turn_ % parts_;
        if (policy_ == Policy::Upper ? row() <= column() : policy_ != Policy::Lower || row() >= column()) return true;
    }
    return false;
}

void Engine::enrol(const TCubeTiling* given, uint32_t) {
    if (given || has_constant_tiling()) init(given);
}

void Engine::init(const TCubeTiling* given) {
    take_tiling(given);
    walk_ = {};
    has_result_ = false;
    if (!on_cube()) return;
    if (!current_pipe()) fatal(Rule::Uninitialized, "Matmul takes its buffers from a TPipe, and this kernel has none");
    if (l1_end_) end();
    // With shareMode, the objects of the two vector cores have half of the shared room each.
    const bool is_upper = tiling.shareMode == 1 && job.sub_block == 1;
    const int64_t l1_start = share_buffers(Space::L1, std::max(tiling.shareL1Size, 0));
    l1_begin_ = l1_start + (is_upper ? round_up(tiling.shareL1Size / 2, kBlockBytes) : 0);
    l1_end_ = feeds_[kB].place(feeds_[kA].place(l1_begin_, reaches_ub_), reaches_ub_);
    after_inputs(0, 0, "");
    share_buffers(Space::L1, l1_end_ - l1_start + tiling.baseN * (tiling.isBias * kSumBytes + kFactorBytes));
    share_buffers(Space::L0A, capacity_of(Space::L0A));
    share_buffers(Space::L0B, capacity_of(Space::L0B));
    if (tiling.isBias) share_buffers(Space::Bias, tiling.baseN * kSumBytes);
    if (kind.c.space == Space::L0C) return;

    const bool in_pairs = config.scheduleType == ScheduleType::OUTER_PRODUCT && config.doMultiDataLoad;
    l0c_bytes_ = round_up(tiling.baseM, kFractalRows) * round_up(tiling.baseN, kFractalRows) * kSumBytes;
    const int64_t bytes = l0c_bytes_ * std::max(tiling.dbL0C, 1) * (in_pairs ? 2 : 1);
    const int64_t skipped = is_upper ? tiling.shareL0CSize / 2 : 0;
    l0c_begin_ = share_buffers(Space::L0C, std::max<int64_t>(skipped + bytes, tiling.shareL0CSize)) + skipped;
    if (l0c_begin_ + bytes > capacity_of(Space::L0C)) {
        fatal(Rule::Capacity, "baseM * baseN * dbL0C%s is %ld bytes, from offset %ld of L0C, which holds %u",
              in_pairs ? ", twice over for OUTER_PRODUCT," : "", bytes, l0c_begin_, capacity_of(Space::L0C));
    }
}

// The bias and the factors lie after A and B. Tilings that fill L1 leave them no room, which is fine until they are
// used.
Operand Engine::after_inputs(int64_t offset, int64_t bytes, const char* what) const {
    if (l1_end_ + offset + bytes > room_in(Space::L1)) {
        fatal(Rule::Capacity,
              "depthA1 blocks of A and depthB1 of B%s take %ld bytes, from offset %ld of L1, which has room for %u",
              what, l1_end_ + offset + bytes - l1_begin_, l1_begin_, room_in(Space::L1));
    }
    uint8_t* data = reserve(Space::L1, l1_end_ + offset, bytes);
    return {data, data, data + bytes};
}

// All objects share one stretch of L1 and of L0C.
void Engine::take_over() {
    const Engine* last = std::exchange(cube_share().last, this);
    if (!last || last == this) return;
    const auto meets = [](int64_t a, int64_t a_end, int64_t b, int64_t b_end) { return a < b_end && b < a_end; };
    if (!meets(l1_begin_, l1_end_, last->l1_begin_, last->l1_end_) &&
        !meets(l0c_begin_, l0c_begin_ + l0c_bytes_, last->l0c_begin_, last->l0c_begin_ + last->l0c_bytes_))
        return;
    is_overwritten_ = true;
    if (served_) order(Pipe::MTE1, Pipe::MTE2), order(Pipe::FIX, Pipe::MTE2), order(Pipe::FIX, Pipe::M);
    if (job.is_fresh || !is_busy()) return;
    fatal(Rule::Race,
          "another Matmul object has worked since this one began, and they share their buffers in L1 and L0C. Finish "
          "one product, and call End, before the next begins");
}

void Engine::end() {
    walk_ = {};
    has_result_ = false;
    if (!on_cube()) return;
    order(Pipe::MTE1, Pipe::MTE2);
    order(Pipe::FIX, Pipe::M);
    running_core().acquire(Pipe::MTE2, factors_freed_);
}

void Engine::set_hf32(bool on, int32_t rounding) {
    if (!on_cube()) return;
    uint64_t& control = settings().control;
    control = (control & ~(kHf32 | kHf32TiesToZero)) | (on ? kHf32 : 0) | (rounding == 1 ? kHf32TiesToZero : 0);
}

void Engine::bring_from_ub(const Job& given) {
    for (Feed& feed : feeds_) feed.bring_from_ub(given);
    if (kind.inputs[kBias].space != Space::UB || !given.inputs[kBias].is_set) return;
    const int64_t bytes = bytes_of(kind.inputs[kBias].type, given.n);
    move(Pipe::MTE3, after_inputs(0, round_up(bytes, kBlockBytes), ", with the bias,"), given.inputs[kBias].operand,
         bytes);
}

// The bias table holds 32-bit values, and zeroes for the columns that only pad the block.
void Engine::load_bias() {
    Core& core = running_core();
    const DType type = kind.inputs[kBias].type;
    const int64_t width = size_of(type), bytes = result_.columns * width,
                  offset = result_.column * tiling.baseN * width;
    Operand from = job.inputs[kBias].operand + offset;
    if (from.space() == Space::UB) from = after_inputs(0, bytes_of(type, job.n), ", with the bias,") + offset;
    if (from.space() >= Space::GM) {
        const Operand l1 = after_inputs(0, round_up(tiling.baseN * width, kBlockBytes), ", with the bias,");
        core.acquire(Pipe::MTE2, bias_freed_);
        move(Pipe::MTE2, l1, from, bytes);
        from = l1;
        order(Pipe::MTE2, Pipe::MTE1);
    }
    const Scratch given(bytes), wide(result_.padded_columns * kSumBytes);
    core.acquire(Pipe::MTE1, cube_share().bias_freed);
    fill(Pipe::MTE1, wide.operand(), 0, 1, result_.padded_columns * kSumBytes);
    move(Pipe::MTE1, width == kSumBytes ? wide.operand() : given.operand(), from, bytes);
    for (int64_t column = 0; width != kSumBytes && column < result_.columns; ++column) {
        const uint8_t* narrow = given.operand().data + column * width;
        uint8_t* to = wide.operand().data + column * kSumBytes;
        const float value = decode(type, narrow[0] | narrow[1] << 8);
        std::memcpy(to, &value, kSumBytes);
        std::memset(marks_of(to), range_of(marks_of(narrow), width).lowest, kSumBytes);
    }
    move(Pipe::MTE1, at_address(reserve(Space::Bias, 0, 0)), wide.operand(), result_.padded_columns * kSumBytes);
    bias_freed_ = core.release(Pipe::MTE1);
}

Operand Engine::load_factors() {
    const int64_t bytes = round_up(result_.padded_columns, kFractalRows) * kFactorBytes;
    const Operand from = job.inputs[kFactors].operand + result_.column * tiling.baseN * kFactorBytes;
    if (from.space() == Space::L1) return order(Pipe::MTE2, Pipe::FIX), from;
    const MatrixKind& bias = kind.inputs[kBias];
    const int64_t bias_columns = !job.inputs[kBias].is_set                ? 0
                                 : bias.space == Space::UB && reaches_ub_ ? job.n
                                                                          : tiling.baseN;
    const Operand l1 =
        after_inputs(round_up(bytes_of(bias.type, bias_columns), kBlockBytes), bytes, ", with the factors,");
    running_core().acquire(Pipe::MTE2, factors_freed_);
    if (result_.columns * kFactorBytes != bytes) fill(Pipe::MTE2, l1, 0, 1, bytes);
    move(Pipe::MTE2, l1, from, result_.columns * kFactorBytes);
    order(Pipe::MTE2, Pipe::FIX);
    return l1;
}

void Engine::multiply_block(bool accumulate, int64_t first_k, int64_t last_k) {
    Core& core = running_core();
    CubeShare& share = cube_share();
    const bool in_halves = tiling.dbL0A == 2 && tiling.dbL0B == 2;
    const int64_t row = result_.row * tiling.baseM, column = result_.column * tiling.baseN;
    for (int64_t k = first_k; k < last_k; k += tiling.baseK) {
        const int64_t depth = std::min<int64_t>(tiling.baseK, last_k - k);
        const int64_t padded = kind.scaled ? round_up(depth, kScaledDepth) : depth;
        const uint32_t half = in_halves ? share.l0_turn++ % 2 : 0;
        const Operand a = at_address(reserve(Space::L0A, half * capacity_of(Space::L0A) / 2, 0));
        const Operand b = at_address(reserve(Space::L0B, half * capacity_of(Space::L0B) / 2, 0));
        if (timing::is_on) timing::spend_scalar(timing::figures.matmul_step);
        core.acquire(Pipe::MTE1, share.l0_freed[half]);
        if (!in_halves) core.acquire(Pipe::MTE1, share.l0_freed[1]);
        feeds_[kA].load(a, {row, result_.rows, k, depth}, {row, result_.padded_rows, k, padded});
        feeds_[kB].load(b, {column, result_.columns, k, depth}, {column, result_.padded_columns, k, padded});
        const bool with_bias = k == 0 && !accumulate && job.inputs[kBias].is_set;
        if (with_bias) load_bias();
        order(Pipe::MTE1, Pipe::M);

        ProductMode mode{};
        mode.kind = kind.scaled   ? ProductMode::Kind::Scaled
                    : kind.sparse ? ProductMode::Kind::Sparse
                                  : ProductMode::Kind::Dense;
        mode.c_type = sum_type();
        mode.from_bias = with_bias;
        issue_product({result_.l0c, a, b, kind.inputs[kA].type, kind.inputs[kB].type, uint32_t(result_.padded_rows),
                       uint32_t(result_.padded_columns), uint32_t(padded), accumulate || with_bias || k != first_k},
                      mode);
        core.drain(Pipe::M);
        share.l0_freed[half] = core.release(Pipe::M);
        if (!in_halves) share.l0_freed[1] = share.l0_freed[0];
        if (with_bias) share.bias_freed = share.l0_freed[half];
    }
}

bool Engine::advance(bool accumulate, const Operand& l0c) {
    require_tiling();
    if (on_cube()) take_over();
    if (std::exchange(job.is_fresh, false)) {
        if (on_cube()) check_job(*this);
        walk_ = Walk(kind, tiling, job);
        for (Feed& feed : feeds_) feed.forget();
    }
    if (!walk_.next()) return false;
    if (!on_cube()) return true;
    if (accumulate && !l0c.data) {
        if (job.m > tiling.baseM || job.n > tiling.baseN)
            fatal(Rule::OutOfBounds, "enPartialSum needs a result of one base block, and this is %ld by %ld", job.m,
                  job.n);
        if (is_overwritten_ && served_) not_modelled("a partial sum on a result that has been fetched already");
    }
    is_overwritten_ = false;
    if ((kind.c.space == Space::L0C) != (l0c.data != nullptr))
        fatal(Rule::UnsupportedOnTarget, "Iterate takes a tensor in CO1 exactly when C's MatmulType puts it there");

    if (timing::is_on) timing::spend_scalar(timing::figures.matmul_block);
    Result& block = result_;
    block = {l0c, walk_.row(), walk_.column()};
    block.rows = std::min<int64_t>(tiling.baseM, job.m - block.row * tiling.baseM);
    block.columns = std::min<int64_t>(tiling.baseN, job.n - block.column * tiling.baseN);
    // Padding that is written out is a product of zeroes.
    const bool has_padding = kind.c.format == CubeFormat::NZ || kind.c.format == CubeFormat::ND_ALIGN;
    const int64_t row_unit = config.isEnableChannelSplit               ? kFractalRows
                             : is_joint() && kind.c.space == Space::UB ? 2
                                                                       : 1;
    block.padded_rows = round_up(block.rows, row_unit);
    block.padded_columns = round_up(block.columns, has_padding ? kFractalRows : 1);
    if (!l0c.data) {
        l0c_turn_ = (l0c_turn_ + !accumulate) % std::max(tiling.dbL0C, 1);
        block.l0c = at_address(reserve(Space::L0C, l0c_begin_ + l0c_turn_ * l0c_bytes_, l0c_bytes_));
        running_core().acquire(Pipe::M, l0c_freed_[l0c_turn_], config.enUnitFlag);
    }
    const int64_t first_k = walk_.part() * tiling.baseK;
    multiply_block(accumulate, first_k, config.isPartialOutput ? std::min(first_k + tiling.baseK, job.k) : job.k);
    has_result_ = !l0c.data;
    return true;
}

bool Engine::iterate(bool, bool accumulate, const Operand& l0c) {
    if (is_batched()) fatal(Rule::UnsupportedOnTarget, "A has a batch layout, so call IterateBatch");
    if (config.scheduleType == ScheduleType::OUTER_PRODUCT || (config.doSpecialMDL && tiling.stepN > 1))
        not_modelled("two base blocks at a time, as OUTER_PRODUCT and SpecialMDL give them");
    if (!job.is_fresh && !job.inputs[kA].is_set) fatal(Rule::Uninitialized, "A has not been set");
    return advance(accumulate, l0c);
}

void Engine::fetch(const Target& target, bool) {
    if (!on_cube()) return;
    take_over();
    if (!has_result_) fatal(Rule::Deadlock, "there is no result to fetch. Each GetTensorC needs an Iterate before it");
    drain(target);
}

// Only a server heeds enSequentialWrite here.
void Engine::iterate_all(const Target& target, Completion, bool) {
    if (is_batched()) fatal(Rule::UnsupportedOnTarget, "A has a batch layout, so call IterateBatch");
    if (config.isPartialOutput) fatal(Rule::UnsupportedOnTarget, "isPartialOutput needs Iterate and GetTensorC");
    require_tiling();
    if (!on_cube()) return;
    if (!job.is_fresh && !walk_.has_next())
        fatal(Rule::Uninitialized, "nothing is left to multiply. Each product starts with SetTensorA or SetTensorB");
    Target rest = target;
    rest.sequential &= served_;
    const bool in_l0c = kind.c.space == Space::L0C;
    while (advance(false, in_l0c ? rest.operand : Operand())) {
        if (!in_l0c) drain(rest);
        if (in_l0c) rest.operand.data += round_up(result_.rows, kFractalRows) * result_.padded_columns * kSumBytes;
        if (rest.sequential) rest.operand.data += bytes_of(kind.c.type, tiling.baseM * tiling.baseN);
    }
}

}  // namespace npuemu::matmul
