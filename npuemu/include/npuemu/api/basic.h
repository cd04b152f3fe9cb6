// The part of the API that every kernel gets. It is precompiled.
#pragma once

#include "npuemu/api/copy.h"
#include "npuemu/api/cube.h"
#include "npuemu/api/debug.h"
#include "npuemu/api/queue.h"
#include "npuemu/api/reg.h"
#include "npuemu/api/scalar.h"
#include "npuemu/api/shared_words.h"
#include "npuemu/api/simt.h"
#include "npuemu/api/sync.h"
#include "npuemu/api/system.h"
#include "npuemu/api/tensor.h"
#include "npuemu/api/vector.h"
