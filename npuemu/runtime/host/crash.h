// For the handlers of signals.
#pragma once

#include "machine/site.h"

namespace npuemu {

// The call stack from the instruction that a signal interrupted. `context` is the handler's third argument.
Site interrupted_site(const void* context);

}  // namespace npuemu
