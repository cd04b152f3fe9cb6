// For threads that have nothing left to do, and stay only because A5's barriers wait for all.
// Provides: ValueOf
#pragma once

#include <type_traits>

namespace A5Port {

// Such a thread takes ValueOf<decltype(x)>{} in place of an x that it must not load.
template <typename T>
using ValueOf = std::decay_t<T>;

}  // namespace A5Port
