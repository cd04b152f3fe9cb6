#include "timing/timeline.h"

namespace npuemu::timing {

void charge(Pipe, double, const char*) {}
int64_t use_global(const void*, int64_t, bool) { return 0; }
void note_blind(const char*) {}
void note_extrapolated(const char*) {}
bool need_values(const void*, int64_t) { return true; }
void give_values(const void*, int64_t) {}
void skip_values(const void*, int64_t) {}

}  // namespace npuemu::timing
