// The host functions of high-level Matmul.
#pragma once

namespace matmul_tiling {}
