// The description of the chip that a tiling context holds. Most code only hands it to PlatformAscendC.
#pragma once

#include <cstdint>
#include <string>

namespace fe {

enum class LocalMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, RESERVED };

class PlatFormInfos {
public:
    uint32_t GetCoreNum() const;
    uint32_t GetCoreNumByType(const std::string& core_type);
    void GetLocalMemSize(const LocalMemType& mem_type, uint64_t& size);
    bool GetPlatformRes(const std::string& label, const std::string& key, std::string& value);
    bool GetPlatformResWithLock(const std::string& label, const std::string& key, std::string& value) {
        return GetPlatformRes(label, key, value);
    }
};

}  // namespace fe
