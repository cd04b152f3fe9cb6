// The cube: loads into its operands, products, and results out of L0C.
#pragma once

#include "npuemu/api/cube_loads.h"
#include "npuemu/api/cube_packed.h"
#include "npuemu/api/cube_windows.h"
#include "npuemu/api/fixpipe.h"
#include "npuemu/api/mmad.h"
#include "npuemu/api/type_tests.h"
