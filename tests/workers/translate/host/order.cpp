// Prints the ACL calls that the port's runtime makes. The emulator runs work as it is queued, so it shows no order.
#include <cstdio>

#include "allocation.h"
#include "transfers.h"

static int device = -1, unnamed, named;
static aclError said(const char* call) { return std::printf("%s ", call), ACL_SUCCESS; }

aclError aclInit(const char*) { return said("init"); }
aclError aclrtGetDevice(int32_t* id) { return (*id = device) < 0 ? ACL_ERROR_FAILURE : ACL_SUCCESS; }
aclError aclrtSetDevice(int32_t id) { return device = id, said("device"); }
aclError aclrtGetLastError(aclrtLastErrLevel) { return ACL_SUCCESS; }
aclError aclrtCtxGetCurrentDefaultStream(aclrtStream* stream) { return *stream = &unnamed, ACL_SUCCESS; }
aclError aclrtSynchronizeDevice() { return said("wait"); }
aclError aclrtSynchronizeStream(aclrtStream) { return said("wait-stream"); }
aclError aclrtMemcpy(void*, size_t, const void*, size_t, aclrtMemcpyKind) { return said("copy"); }
aclError aclrtMemset(void*, size_t, int32_t, size_t) { return said("set"); }
aclError aclrtMemsetAsync(void*, size_t, int32_t, size_t, aclrtStream on) { return said(on == &named ? "B" : "A"); }
aclError aclrtFree(void*) { return said("free"); }

int main() {
    int data = 0;
    for (aclrtStream stream : {aclrtStream{}, aclrtStream{}, aclrtStream{&named}, aclrtStream{&named}, aclrtStream{}}) {
        A5Port::MemsetAsync(&data, 0, 4, stream);
    }
    A5Port::Memcpy(&data, &data, 4, ACL_MEMCPY_DEVICE_TO_HOST);
    A5Port::Memset(&data, 0, 4);
    return A5Port::Free(&data);
}
