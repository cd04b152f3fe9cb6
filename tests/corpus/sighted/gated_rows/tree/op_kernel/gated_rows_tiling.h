#pragma once

#include <cstdint>

// `pitch` is a row's length in UB, in floats.
struct GatedRowsTiling {
    uint32_t rows, columns, pitch, rowsPerCore, rowsPerTile;
};
