// Two cores that copy the same values to the same place race, but the result cannot depend on which wins.
#pragma once

#include <string>

#include "machine/events.h"
#include "machine/report.h"

namespace npuemu {

// Reports a race between the coming write and an earlier one, once it has happened: as a warning if it changed nothing.
void report_once_written(const Access& access, std::string message, Related earlier);

}  // namespace npuemu
