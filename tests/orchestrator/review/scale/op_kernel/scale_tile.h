#pragma once

#include <cstdint>

constexpr uint32_t TILE = 256;
