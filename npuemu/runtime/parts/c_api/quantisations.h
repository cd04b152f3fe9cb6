// Every mode of Fixpipe's quantisation, for a search by number or by types.
#pragma once

#include "npuemu/matrix.h"

namespace npuemu::c_api {

// clang-format off
constexpr QuantMode_t kQuantisations[] = {
    NoQuant, F322F16, F322BF16, DEQF16, VDEQF16, QF322B8_PRE, VQF322B8_PRE, REQ8, VREQ8,
    QF322FP8_PRE, VQF322FP8_PRE, QF322HIF8_PRE, VQF322HIF8_PRE, QF322HIF8_PRE_HYBRID, VQF322HIF8_PRE_HYBRID,
    QS322BF16_PRE, VQS322BF16_PRE, QF322F16_PRE, VQF322F16_PRE, QF322BF16_PRE, VQF322BF16_PRE, QF322F32_PRE, VQF322F32_PRE
};
// clang-format on
constexpr int kQuantisationsOnA3 = 9;

}  // namespace npuemu::c_api
