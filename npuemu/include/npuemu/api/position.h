// Logical positions, and the memories that they stand for.
#pragma once

#include "npuemu/dialect.h"

namespace AscendC {

enum class TPosition : uint8_t {
    GM,
    A1,
    A2,
    B1,
    B2,
    C1,
    C2,
    CO1,
    CO2,
    VECIN,
    VECOUT,
    VECCALC,
    LCM = VECCALC,
    SPM,
    SHM = SPM,
    TSCM,
    C2PIPE2GM,
    C2PIPE2LOCAL,
    MAX
};
using QuePosition = TPosition;

enum class Hardware : uint8_t { GM, UB, L1, L0A, L0B, L0C, BIAS, FIXBUF, MAX };

}  // namespace AscendC

namespace npuemu {

constexpr Space space_at(AscendC::TPosition position) {
    using AscendC::TPosition;
    switch (position) {
        case TPosition::GM:
        case TPosition::CO2: return Space::GM;
        case TPosition::A1:
        case TPosition::B1:
        case TPosition::C1:
        case TPosition::SPM:
        case TPosition::TSCM: return Space::L1;
        case TPosition::A2: return Space::L0A;
        case TPosition::B2: return Space::L0B;
        case TPosition::CO1: return Space::L0C;
        case TPosition::C2: return Space::Bias;
        case TPosition::C2PIPE2GM:
        case TPosition::C2PIPE2LOCAL: return Space::Fixpipe;
        default: return Space::UB;
    }
}

inline void require_space(const char* parameter, const Operand& operand, Space space) {
    if (operand.data == nullptr) fatal(Rule::Uninitialized, "%s is a tensor that was never given memory", parameter);
    if (operand.space() != space) {
        fatal(Rule::UnsupportedOnTarget, "%s must be in %s, and is in %s", parameter, name_of(space),
              name_of(operand.space()));
    }
}

// The card leaves such a tensor's address undefined, and kernels get by because it is often zero. The run goes on.
inline Operand or_at_start(const char* parameter, const Operand& operand, Space space) {
    const auto offset = reinterpret_cast<uintptr_t>(operand.data);
    if (operand.begin || offset >> 32 || !on_cube()) return operand;
    fault(Rule::Uninitialized, "%s is a tensor that was never given memory. The run takes it to start at %s offset 0",
          parameter, name_of(space));
    return at_address(reserve(space, 0, 0) + offset);
}

}  // namespace npuemu

namespace AscendC {

constexpr Hardware GetPhyType(TPosition pos) {
    const npuemu::Space space = npuemu::space_at(pos);
    return space == npuemu::Space::GM ? Hardware::GM : static_cast<Hardware>(static_cast<int>(space) + 1);
}

constexpr TPosition GetDefaultPosition(Hardware hard) {
    constexpr TPosition kUsual[] = {TPosition::MAX, TPosition::VECCALC,   TPosition::A1,
                                    TPosition::A2,  TPosition::B2,        TPosition::CO1,
                                    TPosition::C2,  TPosition::C2PIPE2GM, TPosition::MAX};
    return kUsual[static_cast<int>(hard)];
}

}  // namespace AscendC
