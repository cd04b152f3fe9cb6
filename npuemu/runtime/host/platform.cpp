// Answers host tiling's questions from the platform profile.
#include "machine/chip.h"
#include "machine/report.h"
#include "tiling/platform/platform_ascendc.h"

using namespace npuemu;

namespace platform_ascendc {

uint32_t PlatformAscendC::GetCoreNum() const { return chip().vector_cores; }
uint32_t PlatformAscendC::GetCoreNumAic() const { return chip().cube_cores; }
uint32_t PlatformAscendC::GetCoreNumAiv() const { return chip().vector_cores; }

SocVersion PlatformAscendC::GetSocVersion() const {
    return chip().is_a5() ? SocVersion::ASCEND950 : SocVersion::ASCEND910B;
}

void PlatformAscendC::GetCoreMemSize(const CoreMemType& memType, uint64_t& size) const {
    switch (memType) {
        case CoreMemType::UB: size = capacity_of(Space::UB); break;
        case CoreMemType::L1: size = capacity_of(Space::L1); break;
        case CoreMemType::L0_A: size = capacity_of(Space::L0A); break;
        case CoreMemType::L0_B: size = capacity_of(Space::L0B); break;
        case CoreMemType::L0_C: size = capacity_of(Space::L0C); break;
        case CoreMemType::BT: size = capacity_of(Space::Bias); break;
        case CoreMemType::FB: size = capacity_of(Space::Fixpipe); break;
        default: give_up("GetCoreMemSize", "the emulator does not model the size of L2 or HBM", unwound_site());
    }
}

PlatformAscendC* PlatformAscendCManager::GetInstance() {
    static PlatformAscendC platform;
    return &platform;
}

PlatformAscendC* PlatformAscendCManager::GetInstance(const char*) { return GetInstance(); }

}  // namespace platform_ascendc
