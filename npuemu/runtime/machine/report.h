// What a run tells `port`: one JSON object a line, in the file that NPUEMU_REPORT names. npuemu/program.py reads it.
#pragma once

#include <cstdint>

#include <string>
#include <vector>

#include "machine/site.h"
#include "npuemu/machine.h"

namespace npuemu {

std::string format(const char* pattern, ...) __attribute__((format(printf, 1, 2)));

// One line of the report, written when it goes out of scope.
class Record {
public:
    explicit Record(const char* kind);
    ~Record();
    Record& text(const char* key, const std::string& value);
    Record& number(const char* key, uint64_t value);
    Record& site(const char* key, Site value);
    Record& json(const char* key, const std::string& value);

private:
    std::string line_;
};

struct Related {
    Site site;
    std::string note;
};

enum class Severity { Error, Warning };

// A loop repeats its faults. This is true only the first time that it is asked about a rule at two sites.
bool is_new(Rule rule, Site site, Site other = kNoSite);

void report(Rule rule, Severity severity, Site site, const std::string& message,
            const std::vector<Related>& related = {});

// The name of the API call at `site`, for a message.
const char* call_at(Site site);

// Ends the process after a finding that the run cannot go past.
[[noreturn]] void stop();

// Ends the process because the emulator, not the program, cannot go on.
[[noreturn]] void give_up(const std::string& check, const std::string& reason, Site site = kNoSite);

}  // namespace npuemu
