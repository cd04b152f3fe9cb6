// What every load and store of a register has to do besides moving bytes.
#pragma once

#include <cstring>

#include "machine/hazards.h"
#include "machine/marks.h"
#include "machine/streams.h"

namespace npuemu {

void require_ub(const Operand& operand);

inline uint32_t ub_offset(const void* address) { return arena_offset(address) % kSlotBytes - kSlotMargin; }

inline void copy_run(uint8_t* dst, const uint8_t* src, uint32_t bytes) {
    if (bytes == kVectorBytes) return copy_fixed<kVectorBytes>(dst, src);
    if (bytes == kBlockBytes) return copy_fixed<kBlockBytes>(dst, src);
    std::memcpy(dst, src, bytes);
}

// Inside a Call, for one run of the bytes of `operand`. `named` is the register that the kernel's source gives.
void read_run(const Operand& operand, const uint8_t* address, uint32_t bytes, Register& dst, uint32_t at,
              const void* named);
void write_run(const Operand& operand, uint8_t* address, uint32_t bytes, const Register& src, uint32_t at,
               const void* named);

}  // namespace npuemu
