// The TPipe framework: queues, buffers and pools.
#pragma once

#include "npuemu/api/tbuf_pool.h"
#include "npuemu/api/tpipe.h"
#include "npuemu/api/tque.h"
