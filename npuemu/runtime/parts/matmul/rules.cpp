// What the API reference forbids: see its pages on MatmulType, MatmulConfig, MatmulPolicy and TCubeTiling.
#include "machine/cube.h"
#include "machine/report.h"
#include "parts/matmul/job.h"

namespace npuemu::matmul {
namespace {

constexpr const char* kNames[] = {"A", "B", "scaleA", "scaleB", "the bias", "the factors", "the index"};
constexpr int64_t kLongestRow = 65535;

template <typename T>
bool is_among(T value, std::initializer_list<T> allowed) {
    return std::find(allowed.begin(), allowed.end(), value) != allowed.end();
}

void require(bool holds, const char* otherwise) {
    if (!holds) fatal(Rule::UnsupportedOnTarget, "%s", otherwise);
}

// For what the reference forbids, and the vendor's own samples get away with.
void warn(Rule rule, const std::string& message) {
    const Site site = current_site();
    if (is_new(rule, site, site)) report(rule, Severity::Warning, site, call_at(site) + (": " + message));
}

void check_types(const Performer& object) {
    using D = DType;
    const Kind& kind = object.kind;
    const D a = kind.inputs[kA].type, b = kind.inputs[kB].type, c = kind.c.type;
    const bool a5 = chip().is_a5();
    const auto both_among = [&](std::initializer_list<D> types) { return is_among(a, types) && is_among(b, types); };
    if (a == D::I4 && a5)
        fatal(Rule::UnsupportedOnTarget, "A5's cube has no int4. Widen through half to int8 on a vector core first");
    const bool fp8 = both_among({D::E4M3, D::E5M2});
    const bool pairs = kind.scaled ? fp8 || both_among({D::E2M1, D::E1M2})
                                   : fp8 || (a == b && is_among(a, {D::F16, D::BF16, D::F32, D::I8, D::I4, D::HiF8}));
    const bool gives = is_float(a) ? is_among(c, {D::F32, D::F16, D::BF16, D::I8, D::U8, D::E4M3, D::HiF8})
                                   : is_among(c, {D::I32, D::F16, D::I8, D::U8}) || (a5 && c == D::BF16);
    if (!pairs || !gives)
        fatal(Rule::UnsupportedOnTarget, "Matmul cannot multiply %s by %s into %s", name_of(a), name_of(b), name_of(c));
}

void check_formats(const Performer& object) {
    using F = CubeFormat;
    const Kind& kind = object.kind;
    for (const MatrixKind* matrix : {&kind.inputs[kA], &kind.inputs[kB], &kind.c}) {
        require(matrix->format != F::COLUMN_MAJOR || (chip().is_a5() && matrix->space == Space::GM && !kind.scaled),
                "COLUMN_MAJOR is for A5 alone, in global memory, and without MX scales");
    }
    require(is_among(kind.inputs[kA].format, {F::ND, F::NZ, F::COLUMN_MAJOR, F::VECTOR, F::SCALAR}),
            "A must be ND, NZ, COLUMN_MAJOR, VECTOR or SCALAR");
    require(is_among(kind.inputs[kB].format, {F::ND, F::NZ, F::COLUMN_MAJOR, F::SCALAR}),
            "B must be ND, NZ, COLUMN_MAJOR or SCALAR");
    require(is_among(kind.c.format, {F::ND, F::NZ, F::COLUMN_MAJOR, F::ND_ALIGN}),
            "C must be ND, NZ, COLUMN_MAJOR or ND_ALIGN");
    require(kind.c.space != Space::L0C || (kind.c.format == F::NZ && kind.c.type == object.sum_type()),
            "a C in CO1 must be NZ, and float or int32_t as the product is");
    require(kind.inputs[kA].layout == kind.inputs[kB].layout || kind.inputs[kA].layout != LayoutMode::NONE,
            "B has a batch layout, and A has none");
}

void check_config(const Performer& object) {
    const Kind& kind = object.kind;
    const MatmulConfig& config = object.config;
    if (kind.policy == Policy::Custom) not_modelled("a MatmulPolicy of the kernel's own");
    if (config.isCO1Shared) not_modelled("isCO1Shared");
    if (config.intraBlockPartSum) not_modelled("intraBlockPartSum");
    if (config.bmmOutMode != SINGLE_BATCH) not_modelled("a bmmOutMode other than SINGLE_BATCH");
    if (config.decompMode != DecompressionMode::DECOMP_NONE) not_modelled("decompMode");
    const bool splits = kind.policy == Policy::SplitM || kind.policy == Policy::SplitN;
    require(chip().is_a5() || !(splits || kind.scaled || config.enableRelu),
            "MX scales, enableRelu, and the SplitM and SplitN policies are for A5 alone");
    require(!splits || (object.is_joint() && kind.c.space == Space::UB),
            "the SplitM and SplitN policies need IBSHARE on both A and B, and C in UB");
    require(!kind.sparse || !chip().is_a5(), "A5 has no 4:2 sparse product. Expand the weights");
    require(kind.policy != Policy::NBuffer33 || (config.doMultiDataLoad && !kind.is_client),
            "NBuffer33MatmulPolicy needs the MDL config, and ASCENDC_CUBE_ONLY");
    require(!object.is_batched() || !object.is_mdl(), "a batch layout needs the Norm config");
    require(!config.doIBShareNorm || kind.inputs[kA].shared != kind.inputs[kB].shared,
            "the IBShare config needs IBSHARE on one of A and B");
    require(!config.isEnableChannelSplit || (kind.c.format == CubeFormat::NZ && kind.c.type == DType::F32),
            "isEnableChannelSplit needs a float C in NZ");
}

void check_fit(const char* what, int64_t bytes, Space space) {
    if (bytes <= capacity_of(space)) return;
    fatal(Rule::Capacity, "%s is %ld bytes, and %s holds %u", what, bytes, name_of(space), capacity_of(space));
}

void check_depth(const char* name, int64_t depth, int64_t steps) {
    if (depth == steps || depth == 2 * steps) return;
    fatal(Rule::OutOfBounds, "%s is %ld, and with the MDL config must be once or twice the product of its steps, %ld",
          name, depth, steps);
}

// An ND row's length is a field of 16 bits in A3's copy.
void check_row(const Performer& object, Role side) {
    const Job& job = object.job;
    const MatrixKind& matrix = object.kind.inputs[side];
    const bool k_inner = job.inputs[side].transposed == (side == kB);
    if (is_nibble(matrix.type) && (k_inner ? job.k : job.lines(side)) % 2 != 0)
        fatal(Rule::Misaligned, "the rows of %s hold 4-bit values, so their length must be even", kNames[side]);
    const int64_t row = side == kA ? (k_inner ? job.whole_ka : job.whole_m) : (k_inner ? job.whole_kb : job.whole_n);
    if (chip().is_a5() || matrix.format != CubeFormat::ND || matrix.space != Space::GM || object.is_batched()) return;
    if (row > kLongestRow && !object.config.intrinsicsCheck && !object.kind.copy_in[side]) {
        fault(Rule::OutOfBounds, "a row of %s has %ld elements, and more than %ld need intrinsicsCheck in the config",
              kNames[side], row, kLongestRow);
    }
}

void check_steps(const Performer& object) {
    const TCubeTiling& tiling = object.tiling;
    const int64_t depths = ceil_div(object.job.k, tiling.baseK);
    if (object.kind.policy == Policy::NBuffer33) {
        if (std::max({tiling.stepM, tiling.stepKa, tiling.stepKb}) <= 3 && tiling.stepKa == tiling.stepKb &&
            depths <= tiling.stepKa)
            return;
        fatal(Rule::OutOfBounds, "NBuffer33 needs stepM, stepKa and stepKb of at most 3, and all of k in one step");
    }
    if (!object.config.doMultiDataLoad) return;
    // A matrix that is in L1 already has no steps, and one block across is a step of one whatever the tiling says.
    const auto check = [&](Role side, const char* across, int64_t step, const char* along, int64_t step_k) {
        if (object.kind.inputs[side].space != Space::GM || object.job.lines(side) <= object.base(side)) return;
        if (step > 1 && object.job.k / tiling.baseK > step_k) {
            fault(Rule::OutOfBounds,
                  "%s is %ld, and with the MDL config must be 1 unless %s covers all %ld blocks of k", across, step,
                  along, depths);
        }
    };
    check(kA, "stepM", tiling.stepM, "stepKa", tiling.stepKa);
    check(kB, "stepN", tiling.stepN, "stepKb", tiling.stepKb);
    const int64_t turns_a = ceil_div(depths, tiling.stepKa), turns_b = ceil_div(depths, tiling.stepKb);
    if (turns_a % turns_b && turns_b % turns_a && tiling.stepKa % tiling.stepKb && tiling.stepKb % tiling.stepKa) {
        fault(Rule::OutOfBounds, "stepKa and stepKb cut k into %ld and %ld parts, and one must divide the other",
              turns_a, turns_b);
    }
}

}  // namespace

void check_kind(const Performer& object) {
    check_types(object);
    check_formats(object);
    check_config(object);
}

void check_tiling(const Performer& object) {
    const TCubeTiling& tiling = object.tiling;
    const Kind& kind = object.kind;
#define NPUEMU_RANGE(field, low, high) require_range("the tiling's " #field, tiling.field, low, high)
    NPUEMU_RANGE(baseM, 1, 4095), NPUEMU_RANGE(baseN, 1, 4095), NPUEMU_RANGE(baseK, 1, 4095);
    NPUEMU_RANGE(depthA1, 1, INT32_MAX), NPUEMU_RANGE(depthB1, 1, INT32_MAX);
    NPUEMU_RANGE(stepM, 1, INT32_MAX), NPUEMU_RANGE(stepN, 1, INT32_MAX);
    NPUEMU_RANGE(iterateOrder, 0, 1), NPUEMU_RANGE(isBias, 0, 1);
    // Tilings that are filled in by the kernel's author often leave these at zero, which the card takes for one.
    NPUEMU_RANGE(dbL0A, 0, 2), NPUEMU_RANGE(dbL0B, 0, 2), NPUEMU_RANGE(dbL0C, 0, 2);
    if (object.is_mdl()) NPUEMU_RANGE(stepKa, 1, INT32_MAX), NPUEMU_RANGE(stepKb, 1, INT32_MAX);
#undef NPUEMU_RANGE

    const DType a = kind.inputs[kA].type, b = kind.inputs[kB].type;
    // A base block that is all of a core's share is padded anyway.
    if (tiling.baseM < tiling.singleCoreM) require_multiple("the tiling's baseM", tiling.baseM, kFractalRows);
    if (tiling.baseN < tiling.singleCoreN) require_multiple("the tiling's baseN", tiling.baseN, kFractalRows);
    const bool k_inner = !kind.inputs[kA].may_transpose && kind.inputs[kB].may_transpose;
    if (kind.scaled || tiling.baseK < tiling.singleCoreK) {
        require_multiple("the tiling's baseK", tiling.baseK,
                         kind.scaled ? kScaledDepth
                         : k_inner   ? line_length(a)
                                     : std::min<int64_t>(16, line_length(a)));
    }
    const int64_t copies = tiling.dbL0A == 2 && tiling.dbL0B == 2 ? 2 : 1;
    check_fit("baseM * baseK * dbL0A", bytes_of(a, copies * tiling.baseM * tiling.baseK), Space::L0A);
    check_fit("baseN * baseK * dbL0B", bytes_of(b, copies * tiling.baseN * tiling.baseK / (1 + kind.sparse)),
              Space::L0B);
    if (object.is_mdl() && kind.policy != Policy::NBuffer33) {
        if (kind.inputs[kA].space == Space::GM) check_depth("depthA1", tiling.depthA1, tiling.stepM * tiling.stepKa);
        if (kind.inputs[kB].space == Space::GM) check_depth("depthB1", tiling.depthB1, tiling.stepN * tiling.stepKb);
    }
    const MatmulConfig& config = object.config;
    if ((config.doBasicBlock || config.doSpecialBasicBlock) &&
        (int64_t{config.basicM} != tiling.baseM || int64_t{config.basicN} != tiling.baseN ||
         int64_t{config.basicK} != tiling.baseK)) {
        fault(Rule::OutOfBounds, "the config's basic block is %u by %u by %u, and the tiling's is %d by %d by %d",
              config.basicM, config.basicN, config.basicK, tiling.baseM, tiling.baseN, tiling.baseK);
    }
}

void check_input(const Performer& object, Role role, const Input& input) {
    if (role > kBias) return;
    const MatrixKind& matrix = object.kind.inputs[role];
    if ((role == kScaleA || role == kScaleB) && !object.kind.scaled)
        fatal(Rule::UnsupportedOnTarget, "A and B must be MatmulTypeWithScale to have scales");
    if (input.operand.data && (input.operand.space() >= Space::GM) != (matrix.space == Space::GM)) {
        fatal(Rule::UnsupportedOnTarget, "%s is in %s, and its MatmulType puts it in %s", kNames[role],
              name_of(input.operand.space()), name_of(matrix.space));
    }
    if (role > kB || !input.transposed) return;
    require(matrix.format != CubeFormat::VECTOR && (role != kA || matrix.type != DType::I4),
            "an A that is a VECTOR, or of int4b_t, cannot be transposed");
    if (matrix.may_transpose) return;
    const std::string message = format("%s is transposed, and its MatmulType does not set ISTRANS", kNames[role]);
    size_of(matrix.type) == 2 ? warn(Rule::UnsupportedOnTarget, message)
                              : fault(Rule::UnsupportedOnTarget, "%s", message.c_str());
}

void check_job(const Performer& object) {
    const Job& job = object.job;
    const Kind& kind = object.kind;
    for (Role role : {kA, kB, kScaleA, kScaleB, kIndex}) {
        const bool needed = role == kIndex ? kind.sparse : role <= kB ? !kind.copy_in[role] : kind.scaled;
        if (needed && !job.inputs[role].is_set) fatal(Rule::Uninitialized, "%s has not been set", kNames[role]);
    }
    require_range("singleCoreM", job.m, 1, kind.inputs[kA].format == CubeFormat::VECTOR ? 1 : INT32_MAX);
    require_range("singleCoreN", job.n, 1, INT32_MAX);
    require_range("singleCoreK", job.k, 1, INT32_MAX);
    check_row(object, kA);
    check_row(object, kB);
    check_steps(object);
    if (object.config.doBasicBlock || object.config.doSpecialBasicBlock) {
        require_multiple("with a basic block, singleCoreM", job.m, object.tiling.baseM);
        require_multiple("with a basic block, singleCoreN", job.n, object.tiling.baseN);
    }
    if (object.config.scheduleType == ScheduleType::OUTER_PRODUCT && (object.is_mdl() || object.is_batched()))
        require_range("with OUTER_PRODUCT, singleCoreK", job.k, 1, object.tiling.baseK);
    if (!job.inputs[kBias].is_set) return;
    const DType bias = kind.inputs[kBias].type;
    if (!object.tiling.isBias || !object.config.enableSetBias)
        fault(Rule::UnsupportedOnTarget, "a bias needs isBias in the tiling, and enableSetBias in the config");
    if (object.sum_type() == DType::I32
            ? bias != DType::I32
            : !is_among(bias, {DType::F32, DType::F16, chip().is_a5() ? DType::BF16 : DType::F16}))
        fatal(Rule::UnsupportedOnTarget, "a product of %s cannot take a bias of %s", name_of(kind.inputs[kA].type),
              name_of(bias));
    check_fit("a bias for baseN columns", std::min<int64_t>(object.tiling.baseN, job.n) * sizeof(float), Space::Bias);
}

void check_batches(const Performer& object, const Target& target, const Batches& batches) {
    const Kind& kind = object.kind;
    require(object.is_batched() && kind.c.layout != LayoutMode::NONE, "A, B and C each need a LayoutMode for a batch");
    require(kind.inputs[kA].type != DType::I4, "a batch cannot be of int4b_t");
    require(!target.sequential || !is_among(kind.c.layout, {LayoutMode::BSNGD, LayoutMode::SBNGD}),
            "the layouts BSNGD and SBNGD cannot be written in sequence");
    require_range("batchA", batches.a, 1, INT32_MAX);
    require_range("batchB", batches.b, 1, INT32_MAX);
    if (batches.a % batches.b && batches.b % batches.a)
        fatal(Rule::OutOfBounds, "batchA is %ld and batchB is %ld, and one must divide the other", batches.a,
              batches.b);
}

}  // namespace npuemu::matmul
