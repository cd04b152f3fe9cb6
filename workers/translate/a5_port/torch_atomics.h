// torch's atomic addition, for every type that it is dispatched on.
// Provides: TorchAtomicAdd
#pragma once

#include <type_traits>

#include "simt_api/asc_simt.h"
#include "torch_half.h"

namespace A5Port {

template <typename T>
__aicore__ inline T TorchAtomicAdd(T* address, std::common_type_t<T> value) {
    return asc_atomic_add(address, value);
}

// A5 returns no reliable old value for these.
template <typename Native>
__aicore__ inline void TorchAtomicAdd(TorchFloat16<Native>* address, std::common_type_t<TorchFloat16<Native>> value) {
    asc_atomic_add(&address->value, value.value);
}

}  // namespace A5Port
