// Data that one block hands to another. A plain load takes what its core's data cache holds, however old that is.
// Provides: Acquire Latest
#pragma once

#include <cstdint>
#include <type_traits>

#include "bits.h"
#include "simt_api/device_functions.h"
#include "simt_api/device_sync_functions.h"

namespace A5Port {

// Gives `seen`, which was read from `flag`, and makes the block's later loads at least as new as that read.
template <typename T>
__aicore__ inline T Acquire(const volatile void* flag, T seen) {
    void* address = const_cast<void*>(flag);
    if (__isGlobal(address)) {
        asc_threadfence_block();  // The flag is read before the cache is emptied.
        asc_dcci_entire(address);
    }
    return seen;
}

// Reads past the cache a word that other threads may be changing.
template <typename T>
__aicore__ inline T Latest(const T& word) {
    if constexpr (std::is_arithmetic_v<T> || std::is_pointer_v<T> || std::is_enum_v<T>) {
        return *static_cast<const volatile T*>(&word);
    } else {
        constexpr bool has_words = alignof(T) % 4 == 0, has_halves = alignof(T) % 2 == 0;
        using Piece = std::conditional_t<has_words, uint32_t, std::conditional_t<has_halves, uint16_t, uint8_t>>;
        Piece pieces[sizeof(T) / sizeof(Piece)];
        for (uint32_t index = 0; index < sizeof(T) / sizeof(Piece); ++index) {
            pieces[index] = reinterpret_cast<const volatile Piece*>(&word)[index];
        }
        T value;
        CopyBytes(&value, pieces, sizeof(T));
        return value;
    }
}

}  // namespace A5Port
