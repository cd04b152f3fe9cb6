// The types of SIMT code, which the compiler knows by itself.
#pragma once

#include "npuemu/dialect.h"
