// Loads and stores with a cache hint. A5's own take neither a pointer to const, nor every type.
// Provides: LoadCached LoadFresh StoreCached StoreUncached
#pragma once

#include "bits.h"
#include "simt_api/asc_simt.h"

namespace A5Port {

template <typename T>
__aicore__ inline auto AsWord(const T* address) {
    T* place = const_cast<T*>(address);
    if constexpr (sizeof(T) == 1) {
        return reinterpret_cast<uint8_t*>(place);
    } else if constexpr (sizeof(T) == 2) {
        return reinterpret_cast<uint16_t*>(place);
    } else if constexpr (sizeof(T) == 4) {
        return reinterpret_cast<uint32_t*>(place);
    } else if constexpr (sizeof(T) == 8) {
        return reinterpret_cast<uint64_t*>(place);
    } else {
        static_assert(sizeof(T) == 16, "a hinted access has 1, 2, 4, 8 or 16 bytes");
        return reinterpret_cast<uint4*>(place);
    }
}

// A plain load is asc_ldca: it goes through the core's data cache.
template <typename T>
__aicore__ inline T LoadCached(const T* address) {
    return *address;
}

// Passes the data cache, and so sees what another block has stored.
template <typename T>
__aicore__ inline T LoadFresh(const T* address) {
    return BitCast<T>(asc_ldcg(AsWord(address)));
}

template <typename T>
__aicore__ inline void StoreCached(T* address, Like<T> value) {
    auto* word = AsWord(address);
    asc_stwt(word, BitCast<std::remove_pointer_t<decltype(word)>>(value));
}

template <typename T>
__aicore__ inline void StoreUncached(T* address, Like<T> value) {
    auto* word = AsWord(address);
    asc_stcg(word, BitCast<std::remove_pointer_t<decltype(word)>>(value));
}

}  // namespace A5Port
