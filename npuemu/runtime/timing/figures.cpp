// The model's constants and switches, which npuemu/timing/running.py writes as "name=value name=value".
#include "timing/figures.h"

#include <cstdlib>
#include <cstring>

#include "machine/report.h"

namespace npuemu::timing {
namespace {

const char* value_of(const char* name) {
    const char* text = std::getenv("NPUEMU_TIMING");
    const size_t length = std::strlen(name);
    for (const char* at = text; at && (at = std::strstr(at, name)); at += length) {
        if ((at == text || at[-1] == ' ') && at[length] == '=') return at + length + 1;
    }
    return nullptr;
}

}  // namespace

bool is_on = value_of("dry"), is_dry = is_on && figure("dry");
const CoreFigures figures;

double figure(const char* name) {
    const char* value = value_of(name);
    if (!value) give_up("timing", format("the platform's profile has no timing figure `%s`", name));
    return std::strtod(value, nullptr);
}

}  // namespace npuemu::timing
