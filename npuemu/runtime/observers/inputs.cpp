// An operator's inputs belong to its caller, and neither its kernels nor its host code may write to them.
#include "host/calls.h"
#include "machine/events.h"
#include "machine/report.h"

namespace npuemu {
namespace {

class Inputs : public Observer {
    void on_access(const Access& access) override {
        if (access.space != Space::GM || access.touch == Touch::Read) return;
        if (const Allocation* owner = allocation_near(access.data); owner->is_read_only)
            accuse(*owner, call_at(access.site), access.site);
    }

    void on_transfer(const Transfer& transfer) override {
        if (in_operator_ && transfer.touch == Touch::Write && transfer.allocation.is_read_only)
            accuse(transfer.allocation, current_host_call, unwound_site());
    }

    void on_operator_begin() override { in_operator_ = true; }
    void on_operator_end() override { in_operator_ = false; }

    static void accuse(const Allocation& input, const char* call, Site site) {
        if (!is_new(Rule::InputMutation, site)) return;
        report(Rule::InputMutation, Severity::Error, site,
               format("%s writes to the input %s, which the caller still holds", call, input.name.c_str()));
    }

    bool in_operator_ = false;
};

const Enrolment enrolment(new Inputs);

}  // namespace
}  // namespace npuemu
