// The scratch of each kind of softmax, and how its rows are split to fit. A kernel may work these out at compile time.
#pragma once

#include "npuemu/advanced/tiling_data.h"

namespace npuemu::advanced {

// In floats, for SoftmaxFlashV2 on A3. A basic block is eight rows or more, of a multiple of 64 elements.
constexpr uint32_t flash_row_floats(uint32_t length, uint32_t width, uint32_t statistic_width, bool basic_block) {
    const uint32_t block = 32 / statistic_width, sums = basic_block && length == 1024 ? 128 : 64;
    return block + sums + (width == 2 ? length + (basic_block ? 0 : block) : 0);
}

// Takes as many rows at once as `fitting`, in whole `units` if that is not all of them.
template <typename Tiling>
constexpr Tiling split_rows(uint32_t rows, uint32_t length, uint32_t statistic_width, uint32_t fitting,
                            uint32_t unit = 8) {
    const uint32_t block = 32 / statistic_width;
    const uint32_t part = fitting >= rows ? rows : fitting > unit ? fitting / unit * unit : fitting;
    const uint32_t whole = part ? rows / part : 0, tail = part ? rows % part : 0;
    return {rows,          length, rows * length, rows,         block, rows * block, part,          length,
            part * length, part,   block,         part * block, whole, tail,         tail * length, tail * block};
}

// The most rows, up to `fitting`, that divide `rows` into basic blocks.
constexpr uint32_t basic_block_rows(uint32_t rows, uint32_t length, uint32_t fitting) {
    if (fitting <= 8 || rows % 8 || length % 64) return fitting;
    uint32_t part = (fitting < rows ? fitting : rows) / 8 * 8;
    while (part > 8 && (rows % part || part * length >= 64 * 256)) part -= 8;
    return part;
}

constexpr SoftMaxTiling split_flash_rows(uint32_t rows, uint32_t length, uint32_t width, uint32_t statistic_width,
                                         uint32_t bytes, bool basic_block, bool narrow_statistics) {
    basic_block = basic_block && rows % 8 == 0 && length % 64 == 0;
    const uint32_t fitting = bytes / 4 / flash_row_floats(length, width, statistic_width, basic_block);
    return split_rows<SoftMaxTiling>(rows, length, statistic_width,
                                     basic_block ? basic_block_rows(rows, length, fitting) : fitting,
                                     narrow_statistics ? 32 / width : 8);
}

}  // namespace npuemu::advanced
