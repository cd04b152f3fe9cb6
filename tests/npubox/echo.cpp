// An entry point that writes what it was given into its output.
#include <acl/acl.h>

#include <cstdlib>
#include <cstring>

struct OpTensor {
    void* data;
    aclDataType dtype;
    int32_t rank;
    int64_t shape[8];
};

extern "C" int echo(const OpTensor* x, const OpTensor* absent, int64_t count, double ratio, bool flag, const char* deed,
                    const OpTensor* y, aclrtStream) {
    if (std::strcmp(deed, "clear") == 0) aclrtMemset(x->data, 4, 0, 4);
    if (std::strcmp(deed, "crash") == 0) std::abort();
    const double seen[] = {double(x->rank), double(x->shape[1]), double(x->dtype), double(!absent), double(count),
                           ratio,           double(flag)};
    aclrtMemcpy(y->data, sizeof(seen), seen, sizeof(seen), ACL_MEMCPY_HOST_TO_DEVICE);
    return 0;
}
