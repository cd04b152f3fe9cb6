// Stands in for every header of ATen, c10, torch, torch_npu and pybind11. The bodies are in runtime/torch.
//
// Bindings count on the standard headers that the real ones bring in. The driver precompiles all of this.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cassert>
#include <chrono>
#include <climits>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <iomanip>
#include <iostream>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <set>
#include <tuple>
#include <unordered_map>
#include <unordered_set>

#include "npuemu/torch/dispatch.h"
#include "npuemu/torch/operators.h"
#include "npuemu/torch/registration.h"
#include "npuemu/torch/tensor.h"
#ifndef NPUEMU_TORCH_CUDA
#include "npuemu/torch/npu.h"
#endif
