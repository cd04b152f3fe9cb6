// The host functions of the advanced API.
#pragma once

namespace AscendC {}
