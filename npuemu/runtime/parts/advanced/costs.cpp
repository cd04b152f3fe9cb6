// On A5 an advanced call is a vector function that goes over its rows once or a few times. The counts here are rough
// ones of what the vendor's library does with one register of floats. None was checked against a card.
#include "parts/advanced/costs.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "timing/vector_calls.h"
#include "timing/vector_recall.h"

namespace npuemu::advanced {
namespace {

using namespace timing;

struct Cost {
    const char* calls;  // Each between spaces.
    int plain, special = 0, loads = 1, passes = 1;
    int folds = 0;  // For each row.
};

constexpr Cost kCosts[] = {
    {" Sigmoid Silu Swish FasterGelu ", 3, 2},
    {" Gelu FasterGeluV2 ", 7, 2},
    {" SwiGLU ", 4, 2, 2},
    {" GeGLU ", 8, 2, 2},
    {" Tanh Sinh Cosh Atanh ", 5, 2},
    {" Acosh Asinh Hypot ", 9, 2},
    {" Log Log2 Log10 ", 1, 1},
    {" Sin Cos Tan Asin Acos Atan Exp ", 28, 1},
    {" SinCos ", 45},
    {" Erf Erfc ", 24, 1},
    {" Lgamma Digamma ", 110, 12},
    {" Power Fmod ", 45, 2, 2},
    {" PhiloxRandom ", 24},
    {" Axpy Fma Where Clamp ReGlu Select SelectWithBytesMask DropOut ", 3, 0, 2},
    {" Xor BitwiseAnd BitwiseOr BitwiseXor LogicalAnd LogicalOr LogicalXor ", 2, 0, 2},
    {" SoftMax LogSoftMax SoftmaxFlash ", 3, 2, 3, 3, 2},
    {" SoftmaxFlashV2 SoftmaxFlashV3 ", 3, 1, 2, 2, 2},
    {" SimpleSoftMax ", 1, 2},
    {" SoftmaxGrad SoftmaxGradFront ", 4, 0, 4, 2, 1},
    {" RmsNorm ", 4, 0, 3, 2, 1},
    {" LayerNorm DeepNorm BatchNorm GroupNorm ", 8, 0, 5, 3, 2},
    {" LayerNormGrad ", 14, 0, 7, 3, 3},
    {" Normalize WelfordUpdate LayerNormGradBeta ", 5, 0, 3},
    {" WelfordFinalize ", 5, 0, 3, 2, 2},
    {" ReduceSum ReduceMean ReduceProd ReduceMax ReduceMin ReduceAny ReduceAll Sum Mean ReduceXorSum ", 1, 0, 1, 1, 1},
    {" CumSum Transpose ConfusionTranspose TransData ", 4, 0, 4},
    {" AscendQuant Quantize AscendDequant Dequantize AscendAntiQuant AntiQuantize ", 5, 0, 2},
    {" Broadcast BroadCast Pad UnPad ", 0},
};
constexpr Cost kUsual{"", 2};

const Cost& cost_of(const char* call) {
    const size_t length = std::strlen(call);
    for (const Cost& cost : kCosts) {
        for (const char* at = cost.calls; (at = std::strstr(at + 1, call));) {
            if (at[-1] == ' ' && at[length] == ' ') return cost;
        }
    }
    return kUsual;
}

int share(int whole, int pass, int passes) { return (whole + passes - 1 - pass) / passes; }

double cycles_of(const Cost& cost, DType type, int64_t rows, int64_t columns) {
    // Whatever computes takes narrow floats as floats.
    const bool widens = is_float(type) && size_of(type) < 4 && cost.plain > 0;
    const int64_t registers = ceil_div(columns * (widens ? 4 : size_of(type)), kVectorBytes);
    const Work plain = work_of(Op::Add, DType::F32);
    Listing listing;
    uint32_t offset = 0;
    for (int pass = 0; pass < cost.passes; ++pass) {
        const bool folds = pass < cost.folds;
        for (int64_t row = 0; row < rows; ++row) {
            Value total = 0;
            listing.begin_loop();
            for (int64_t turn = 0; turn < registers; ++turn) {
                Value value = 0, other = 0;
                for (int load = 0; load < share(cost.loads, pass, cost.passes); ++load) {
                    other = value, value = listing.add(dense_reach(false, offset += kVectorBytes, kVectorBytes));
                }
                for (int step = 0; step < share(cost.plain, pass, cost.passes) - folds + 2 * widens; ++step) {
                    value = listing.add(plain, {value, std::exchange(other, 0)});
                }
                for (int step = 0; step < share(cost.special, cost.passes - 1 - pass, cost.passes); ++step) {
                    value = listing.add(work_of(Op::Exp, DType::F32), {value});
                }
                if (folds) total = listing.add(plain, {total, value});
                if (!folds || pass > 0) listing.add(dense_reach(true, offset + kVectorBytes, kVectorBytes), {value});
            }
            listing.end_loop();
            if (!folds) continue;
            listing.add(dense_reach(true, 0, 1),
                        {listing.add(work_of_fold(Op::Add, DType::F32, kVectorBytes), {total})});
        }
        listing.add_barrier(kAfterStores | kBeforeLoads);
    }
    return listing.cycles();
}

}  // namespace

void time_call(const char* call, DType type, int64_t rows, int64_t columns) {
    note_blind("the advanced API, whose calls are timed by rough counts of their instructions");
    if (!std::strcmp(call, "Sort") || !std::strcmp(call, "TopK")) {
        return time_sort(rows * columns, ceil_div(columns, vec::kSortedAtOnce));
    }
    double& cycles =
        cycles_known_as(mixed(mixed(reinterpret_cast<uintptr_t>(call), rows << 8 | static_cast<int>(type)), columns));
    if (cycles == 0) cycles = cycles_of(cost_of(call), type, rows, columns);
    charge(Pipe::V, cycles);
}

}  // namespace npuemu::advanced
