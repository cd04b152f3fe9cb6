// The parameters that end a vector built-in: the repeats, then each operand's stride between blocks and repeats.
#pragma once

#include "npuemu/builtins/operands.h"

#define NPUEMU_ONE_SOURCE                                                                     \
    uint8_t repeat, [[maybe_unused]] uint16_t dst_block, [[maybe_unused]] uint16_t src_block, \
        [[maybe_unused]] uint16_t dst_repeat, [[maybe_unused]] uint16_t src_repeat
#define NPUEMU_TWO_SOURCES                                                                      \
    uint8_t repeat, [[maybe_unused]] uint8_t dst_block, uint8_t src0_block, uint8_t src1_block, \
        [[maybe_unused]] uint8_t dst_repeat, uint8_t src0_repeat, uint8_t src1_repeat
#define NPUEMU_LANES(name) raw::lanes(name, name##_block, name##_repeat)
