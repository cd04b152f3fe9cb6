// What the program that calls a binding tells the emulator, beside what npuemu/watch.h has.
#pragma once

namespace npuemu::aten {

// The tensor at `data` is returned as `name`. What the host wrote into it is now reported under that name.
void name_result(const char* name, const void* data);

// The tensor at `data` is a rehearsal's result, and is not judged.
void drop_result(const void* data);

}  // namespace npuemu::aten
