// Loads with a cache hint.
// Provides: LoadCached LoadFresh
#pragma once

#include "simt_api/asc_bf16.h"

namespace A5Port {

template <typename T>
__aicore__ inline T LoadCached(const T* address) {
    return *address;
}

template <typename T>
__aicore__ inline T LoadFresh(const T* address) {
    return asc_ldcg(const_cast<T*>(address));
}

}  // namespace A5Port
