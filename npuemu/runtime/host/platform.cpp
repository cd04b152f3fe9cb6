// Answers host tiling's questions from the platform profile.
#include "machine/chip.h"
#include "machine/report.h"
#include "npuemu/registers.h"
#include "tiling/platform/platform_ascendc.h"

using namespace npuemu;

namespace platform_ascendc {

uint32_t PlatformAscendC::GetCoreNum() const { return chip().vector_cores; }
uint32_t PlatformAscendC::GetCoreNumAic() const { return chip().cube_cores; }
uint32_t PlatformAscendC::GetCoreNumAiv() const { return chip().vector_cores; }

// Only the 310P has vector cores beside its AI cores.
uint32_t PlatformAscendC::GetCoreNumVector() const { return 0; }

uint32_t PlatformAscendC::CalcTschNumBlocks(uint32_t sliceNum, uint32_t aicCoreNum, uint32_t aivCoreNum) const {
    if (aicCoreNum == 0 || aivCoreNum < aicCoreNum) return sliceNum;
    const uint32_t vectors_in_block = aivCoreNum / aicCoreNum, blocks = ceil_div(sliceNum, vectors_in_block);
    return vectors_in_block == 2 && blocks > aicCoreNum ? 0 : blocks;
}

uint32_t PlatformAscendC::CalcTschBlockDim(uint32_t sliceNum, uint32_t aicCoreNum, uint32_t aivCoreNum) const {
    return CalcTschNumBlocks(sliceNum, aicCoreNum, aivCoreNum);
}

uint32_t PlatformAscendC::GetLibApiWorkSpaceSize() const { return 16 << 20; }
uint32_t PlatformAscendC::GetVecRegLen() const { return chip().is_a5() ? kVectorBytes : 0; }
NpuArch PlatformAscendC::GetCurNpuArch() const { return static_cast<NpuArch>(chip().arch); }
void PlatformAscendC::ReserveLocalMemory(ReservedSize size) { reserved_ub_ = 8192 << static_cast<int>(size); }

SocVersion PlatformAscendC::GetSocVersion() const {
    return chip().is_a5() ? SocVersion::ASCEND950 : SocVersion::ASCEND910B;
}

void PlatformAscendC::GetCoreMemSize(const CoreMemType& memType, uint64_t& size) const {
    // A3 keeps the last bytes of two memories for itself.
    const uint32_t kept = chip().is_a5() ? 0 : 256;
    switch (memType) {
        case CoreMemType::UB: size = capacity_of(Space::UB) - kept - reserved_ub_; break;
        case CoreMemType::L1: size = capacity_of(Space::L1) - kept; break;
        case CoreMemType::L0_A: size = capacity_of(Space::L0A); break;
        case CoreMemType::L0_B: size = capacity_of(Space::L0B); break;
        case CoreMemType::L0_C: size = capacity_of(Space::L0C); break;
        case CoreMemType::BT: size = capacity_of(Space::Bias); break;
        case CoreMemType::FB: size = capacity_of(Space::Fixpipe); break;
        case CoreMemType::L2: size = l2_size("GetCoreMemSize"); break;
        default: give_up("GetCoreMemSize", "the emulator does not model the size of HBM", unwound_site());
    }
}

PlatformAscendC* PlatformAscendCManager::GetInstance() {
    static PlatformAscendC platform(nullptr);
    return &platform;
}

PlatformAscendC* PlatformAscendCManager::GetInstance(const char*) { return GetInstance(); }

}  // namespace platform_ascendc
