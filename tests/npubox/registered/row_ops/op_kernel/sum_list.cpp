// The entry for A3, which the OpDef does not choose for A5.
#include "kernel_operator.h"

extern "C" __global__ __aicore__ void sum_list(GM_ADDR, GM_ADDR, GM_ADDR, GM_ADDR, GM_ADDR, GM_ADDR) {}
