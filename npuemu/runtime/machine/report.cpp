#include "machine/report.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <set>
#include <tuple>

#include "machine/launch.h"

namespace npuemu {
namespace {

constexpr int kStoppedStatus = 70;

std::string format_list(const char* pattern, va_list arguments) {
    char text[2048];
    std::vsnprintf(text, sizeof(text), pattern, arguments);
    return text;
}

std::string quoted(const std::string& value) {
    std::string result = "\"";
    for (unsigned char letter : value) {
        if (letter < ' ' || letter == '"' || letter == '\\') {
            result += format("\\u%04x", letter);
        } else {
            result += static_cast<char>(letter);
        }
    }
    return result + '"';
}

std::string executable_path() {
    char path[4096];
    const ssize_t length = readlink("/proc/self/exe", path, sizeof(path));
    return std::string(path, length < 0 ? 0 : length);
}

std::string frames_of(Site site) {
    std::string list;
    if (site == kNoSite) return "[]";
    for (uintptr_t address : trace_of(site).returns) {
        const Module module = module_holding(address);
        if (!module.path) continue;
        // One byte back from a return address is inside the call.
        list += (list.empty() ? "[" : ",[") + quoted(*module.path ? module.path : executable_path()) +
                format(",%lu]", address - 1 - module.base);
    }
    return "[" + list + "]";
}

int report_file() {
    static const char* const path = std::getenv("NPUEMU_REPORT");
    static const int file = path ? open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666) : STDERR_FILENO;
    return file;
}

void report_call(Rule rule, const std::string& cause) {
    const Site site = current_site();
    if (is_new(rule, site)) report(rule, Severity::Error, site, call_at(site) + (": " + cause));
}

}  // namespace

std::string format(const char* pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    std::string text = format_list(pattern, arguments);
    va_end(arguments);
    return text;
}

Record::Record(const char* kind) : line_("{\"kind\":" + quoted(kind)) {}

Record::~Record() {
    // As a box's toolkit, the emulator has no reader, and must not drown the program's own words.
    if (report_file() == STDERR_FILENO && line_.find("\"reason\":") == line_.npos &&
        line_.find("\"rule\":") == line_.npos)
        return;
    line_ += "}\n";
    // A run whose findings cannot be told must not look clean.
    if (write(report_file(), line_.data(), line_.size()) != static_cast<ssize_t>(line_.size())) _exit(kStoppedStatus);
}

Record& Record::json(const char* key, const std::string& value) {
    line_ += "," + quoted(key) + ":" + value;
    return *this;
}

Record& Record::text(const char* key, const std::string& value) { return json(key, quoted(value)); }
Record& Record::number(const char* key, uint64_t value) { return json(key, std::to_string(value)); }
Record& Record::site(const char* key, Site value) { return json(key, frames_of(value)); }

bool is_new(Rule rule, Site site, Site other) {
    static auto& seen = *new std::set<std::tuple<Rule, Site, Site>>;
    return seen.emplace(rule, site, other).second;
}

void report(Rule rule, Severity severity, Site site, const std::string& message, const std::vector<Related>& related) {
    static const char* const kRules[] = {"RACE",          "DEADLOCK", "OUT_OF_BOUNDS",         "MISALIGNED",
                                         "UNINITIALIZED", "CAPACITY", "UNSUPPORTED_ON_TARGET", "INPUT_MUTATION"};
    std::string others;
    for (const Related& other : related) {
        others += others.empty() ? "{" : ",{";
        others += "\"note\":" + quoted(other.note) + ",\"site\":" + frames_of(other.site) + "}";
    }
    Record("finding")
        .text("rule", kRules[static_cast<int>(rule)])
        .text("severity", severity == Severity::Error ? "error" : "warning")
        .text("message", message)
        .site("site", site)
        .json("launch", "{\"site\":" + frames_of(current_core ? running_configuration().site : kNoSite) + "}")
        .json("related", "[" + others + "]");
}

const char* call_at(Site site) { return trace_of(site).call ? trace_of(site).call : "the program"; }

void stop() {
    Record{"stopped"};
    std::fflush(nullptr);
    _exit(kStoppedStatus);
}

void give_up(const std::string& check, const std::string& reason, Site site) {
    Record("unchecked").text("check", check).text("reason", reason).site("site", site);
    stop();
}

void fault(Rule rule, const char* pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    report_call(rule, format_list(pattern, arguments));
    va_end(arguments);
}

void fatal(Rule rule, const char* pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    report_call(rule, format_list(pattern, arguments));
    va_end(arguments);
    stop();
}

void not_modelled(const char* feature) {
    const Site site = current_site();
    give_up(call_at(site), format("the emulator does not model %s with %s", call_at(site), feature), site);
}

void require_range(const char* parameter, int64_t value, int64_t low, int64_t high) {
    if (value < low || value > high) {
        fatal(Rule::OutOfBounds, "%s is %ld, and must be from %ld to %ld", parameter, value, low, high);
    }
}

void require_multiple(const char* parameter, int64_t value, int64_t step) {
    if (value % step != 0) fatal(Rule::Misaligned, "%s is %ld, and must be a multiple of %ld", parameter, value, step);
}

}  // namespace npuemu
