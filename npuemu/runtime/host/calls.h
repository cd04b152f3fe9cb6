// The runtime call that is moving data.
#pragma once

namespace npuemu {

inline const char* current_host_call = "";

}  // namespace npuemu
