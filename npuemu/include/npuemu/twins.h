// A source that tests __DAV_CUBE__ or __DAV_VEC__ is compiled twice, and each kernel's body exists in both objects.
// The vector one launches the kernel, and finds its cube twin by name. npuemu/passes.py decides when that is needed.
#pragma once

#include <typeinfo>

#include "npuemu/machine.h"

namespace npuemu {

bool enrol_cube_twin(const char* name, void (*run)());
void (*cube_twin(const char* name))();

// It spells out the kernel with its template arguments, and in the same way in both compilations.
template <typename Twin>
const char* twin_name() {
    return typeid(Twin).name();
}

template <typename Twin>
struct CubeTwin {
    static inline const bool is_enrolled = enrol_cube_twin(twin_name<Twin>(), reinterpret_cast<void (*)()>(&Twin::run));
};

template <typename Twin>
auto own_twin() {
    return on_cube() ? reinterpret_cast<decltype(&Twin::run)>(cube_twin(twin_name<Twin>())) : &Twin::run;
}

}  // namespace npuemu
