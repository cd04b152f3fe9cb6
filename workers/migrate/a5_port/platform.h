// Figures of the chip for host tiling. On A5 each asks the platform, and on any other chip it gives `before`.
#ifndef A5_PORT_PLATFORM_H
#define A5_PORT_PLATFORM_H

#include <cstdint>

#include "tiling/platform/platform_ascendc.h"

namespace A5Port {

using Platform = platform_ascendc::PlatformAscendC;

inline bool IsA5(const Platform& platform) {
    return platform.GetSocVersion() == platform_ascendc::SocVersion::ASCEND950;
}

template <typename T>
T MemoryBytes(const Platform& platform, platform_ascendc::CoreMemType memory, T before) {
    uint64_t bytes = before;
    if (IsA5(platform)) {
        platform.GetCoreMemSize(memory, bytes);
    }
    return static_cast<T>(bytes);
}

template <typename T>
T VectorCores(const Platform& platform, T before) {
    return IsA5(platform) ? static_cast<T>(platform.GetCoreNumAiv()) : before;
}

template <typename T>
T CubeCores(const Platform& platform, T before) {
    return IsA5(platform) ? static_cast<T>(platform.GetCoreNumAic()) : before;
}

template <typename T>
T UbBytes(const Platform& platform, T before) {
    return MemoryBytes(platform, platform_ascendc::CoreMemType::UB, before);
}

template <typename T>
T L0cBytes(const Platform& platform, T before) {
    return MemoryBytes(platform, platform_ascendc::CoreMemType::L0_C, before);
}

}  // namespace A5Port

#endif
