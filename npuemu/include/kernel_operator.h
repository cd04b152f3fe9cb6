// The AscendC kernel API, as far as the emulator models it.
#pragma once

#include "npuemu/api/basic.h"

// The families that this source names. The toolchain writes this header: see on_demand.py.
#include "npuemu/on_demand.h"
