// What the race checker needs to know of the scalar data cache.
#pragma once

#include "machine/events.h"

namespace npuemu {

// Whether this is a scalar read of a line that its core has dropped from its cache in order to see another's store.
// Such a read is meant to race: it is how a core polls a flag.
bool is_poll(const Access& access);

}  // namespace npuemu
