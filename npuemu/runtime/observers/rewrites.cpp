#include "observers/rewrites.h"

#include <set>
#include <vector>

namespace npuemu {
namespace {

struct Suspect {
    Epoch epoch;
    Site site;
    std::string message;
    Related earlier;
    const uint8_t* data;
    int64_t bytes, rows, stride;
    std::string before = {};

    std::string content() const {
        const GlobalAccess open;
        std::string all;
        for (int64_t row = 0; row < rows; ++row) all.append(reinterpret_cast<const char*>(data + row * stride), bytes);
        return all;
    }
};

class Rewrites : public Observer {
public:
    void hold(const Access& access, std::string message, Related earlier) {
        on_access(access);
        for (const Suspect& held : suspects_) {
            if (held.data == access.data) return;
        }
        Suspect& suspect =
            suspects_.emplace_back(Suspect{access.epoch, access.site, std::move(message), std::move(earlier),
                                           access.data, access.bytes, access.rows, access.stride});
        suspect.before = suspect.content();
    }

private:
    // An instruction has run by the time that another announces an access.
    void on_access(const Access& access) override {
        if (suspects_.empty()) return;
        if (suspects_[0].epoch.agent != access.epoch.agent || suspects_[0].epoch.time != access.epoch.time) judge();
    }

    void on_core_end(Core&) override { judge(); }
    void on_exit() override { judge(); }

    void judge() {
        for (const Suspect& suspect : suspects_) {
            if (suspect.content() != suspect.before) {
                if (is_new(Rule::Race, suspect.site, suspect.earlier.site))
                    report(Rule::Race, Severity::Error, suspect.site, suspect.message, {suspect.earlier});
            } else if (warned_.emplace(suspect.site, suspect.earlier.site).second) {
                report(Rule::Race, Severity::Warning, suspect.site,
                       suspect.message + ". Both wrote the same values this time", {suspect.earlier});
            }
        }
        suspects_.clear();
    }

    std::vector<Suspect> suspects_;
    std::set<std::pair<Site, Site>> warned_;
};

Rewrites& rewrites = *new Rewrites;
const Enrolment enrolment(&rewrites);

}  // namespace

void report_once_written(const Access& access, std::string message, Related earlier) {
    rewrites.hold(access, std::move(message), std::move(earlier));
}

}  // namespace npuemu
