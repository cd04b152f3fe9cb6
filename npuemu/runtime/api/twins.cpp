#include "npuemu/twins.h"

#include <map>
#include <string>

namespace npuemu {
namespace {

auto& twins = *new std::multimap<std::string, void (*)()>;

}  // namespace

bool enrol_cube_twin(const char* name, void (*run)()) {
    twins.emplace(name, run);
    return true;
}

void (*cube_twin(const char* name))() {
    if (twins.count(name) != 1) not_modelled("a kernel whose name or parameters depend on the kind of core");
    return twins.find(name)->second;
}

}  // namespace npuemu
