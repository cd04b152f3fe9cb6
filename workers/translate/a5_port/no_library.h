// Stands for a library's handle or status, where code still passes one on. As a status it reads as success.
// Provides: NoLibrary
#pragma once

namespace A5Port {

struct NoLibrary {
    constexpr NoLibrary(decltype(nullptr) = nullptr) {}
    constexpr operator int() const { return 0; }
};

}  // namespace A5Port
