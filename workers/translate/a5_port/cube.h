// Calls of the cube templates, which are built apart, under op_kernel/cube/.
// Provides: CubeProduct CubeWideProduct CubeAttention
#pragma once

#include <stdint.h>

#include "acl/acl.h"

namespace A5Port {

// c = a b + bias, for each of `batch` contiguous sets of matrices. They share the bias, which may be null.
struct CubeProduct {
    aclDataType dtype = ACL_FLOAT16;
    aclDataType biasDtype = ACL_FLOAT16;
    const void* a = nullptr;
    const void* b = nullptr;
    const void* bias = nullptr;
    void* c = nullptr;
    bool transposeA = false;
    bool transposeB = false;
    int64_t batch = 1;
    int64_t m = 0;
    int64_t n = 0;
    int64_t k = 0;
};

// The same, with an fp32 c.
struct CubeWideProduct : CubeProduct {};

// out = softmax(scale query key^T) value. Each of the `keyHeads` serves `group` heads of the query.
struct CubeAttention {
    enum Mask { NONE, TOP_LEFT, BOTTOM_RIGHT };

    aclDataType dtype = ACL_FLOAT16;
    const void* query = nullptr;
    const void* key = nullptr;
    const void* value = nullptr;
    void* out = nullptr;
    bool headsFirst = true;  // BNSD, or else BSND.
    Mask causal = NONE;
    int64_t batch = 1;
    int64_t keyHeads = 1;
    int64_t group = 1;
    int64_t queries = 0;
    int64_t keys = 0;
    int64_t headSize = 0;
    float scale = 0;  // Zero stands for 1 / sqrt(headSize).
};

// Each queues the work on `stream`. It returns false, and leaves the work to the caller, if the template does not take
// these sizes, if the result overlaps an input, or if there is no memory for a workspace.
bool RunOnCube(const CubeProduct& product, aclrtStream stream);
bool RunOnCube(const CubeWideProduct& product, aclrtStream stream);
bool RunOnCube(const CubeAttention& attention, aclrtStream stream);

}  // namespace A5Port
