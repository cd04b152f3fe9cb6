#pragma once
#include <cstdint>

struct RowRmsTiling {
    uint32_t rows;
    uint32_t cols;
    uint32_t padded;
    uint32_t rowsPerBlock;
    float inverseCols;
    float epsilon;
};
