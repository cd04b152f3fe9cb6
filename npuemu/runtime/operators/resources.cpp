// The older way to ask about the chip.
#include "machine/chip.h"
#include "machine/report.h"
#include "platform/platform_infos_def.h"
#include "tiling/platform/platform_ascendc.h"

using namespace npuemu;

namespace fe {

uint32_t PlatFormInfos::GetCoreNum() const { return chip().vector_cores; }

uint32_t PlatFormInfos::GetCoreNumByType(const std::string& type) {
    return type == "VectorCore" ? chip().vector_cores : chip().cube_cores;
}

void PlatFormInfos::GetLocalMemSize(const LocalMemType& type, uint64_t& size) {
    platform_ascendc::PlatformAscendC(this).GetCoreMemSize(static_cast<platform_ascendc::CoreMemType>(type), size);
}

bool PlatFormInfos::GetPlatformRes(const std::string& label, const std::string& key, std::string& value) {
    if (label != "version" || (key != "SoC_version" && key != "Short_SoC_version")) {
        give_up("GetPlatformRes", "the emulator does not model the platform's " + label + "." + key, unwound_site());
    }
    value = key == "SoC_version" ? chip().soc : chip().is_a5() ? "Ascend950" : "Ascend910_93";
    return true;
}

}  // namespace fe
