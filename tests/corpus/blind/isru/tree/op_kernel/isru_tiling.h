#pragma once
#include <cstdint>

struct IsruTiling {
    uint32_t total;
    float alpha;
};
