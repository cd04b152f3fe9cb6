// Runs a case through a program that has its own `main`, by the plan in the folder that NPUEMU_CASE names.
//
// Steps are launches and transfers, counted as in survey.cpp. Each line of the file `plan` is
// "STEP ACTION BUFFER CAPACITY BYTES NAME", and is carried out just before that step. The files are as in case.h.
//
//   begin                  count work from here
//   input, state           load NAME.in. Only a state may be written.
//   output, poison         name an output. `poison` fills it with NaN too.
//   tell                   this transfer is a part of the operator, and so is reported
//   save, end              write NAME.out; end the program. Both are carried out early if it frees BUFFER or exits.
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <optional>

#include "acl/acl.h"
#include "host/calls.h"
#include "machine/events.h"
#include "machine/marks.h"
#include "machine/report.h"
#include "npuemu/watch.h"

namespace npuemu {
namespace {

const char* const folder = std::getenv("NPUEMU_CASE");

struct Order {
    uint64_t step;
    std::string action;
    uint64_t buffer, capacity, bytes;
    std::string name;
};

[[noreturn]] void lose_track() {
    give_up("results", "on the case's data, the program does not take the steps that it takes on its own");
}

class Substitution : public Observer {
public:
    Substitution() {
        std::ifstream file(std::string(folder) + "/plan");
        for (Order each; file >> each.step >> each.action >> each.buffer >> each.capacity >> each.bytes >> each.name;)
            plan_.push_back(each);
    }

    void take_step(const Transfer* transfer) {
        if (has_ended_) return;
        for (; next_ < plan_.size() && plan_[next_].step == step_; ++next_) carry_out(plan_[next_], transfer);
        ++step_;
    }

private:
    void on_transfer(const Transfer& transfer) override { take_step(&transfer); }

    void on_free(Allocation& allocation) override {
        for (size_t at = next_; at < plan_.size() && !has_ended_; ++at) {
            if (plan_[at].action == "save" && plan_[at].buffer == arena_offset(allocation.data)) end_early(true);
        }
    }

    void on_exit() override {
        if (!has_ended_) end_early(false);
    }

    // A host that computes is reported whatever the program does next.
    void end_early(bool can_exit) {
        if (next_ == plan_.size() || (!has_told_ && (plan_[next_].action != "save" || plan_[next_].step != step_)))
            lose_track();
        for (const Order& order : plan_) {
            if (order.action == "save") save(order);
        }
        if (can_exit) std::exit(0);
        // The program's own verdict on foreign data means nothing. This runs after the other observers' last words.
        std::atexit([] { std::_Exit(0); });
    }

    void carry_out(const Order& order, const Transfer* transfer) {
        if (order.action == "begin") {
            npuemu_begin_operator();
            npuemu_end_operator();
        } else if (order.action == "tell") {
            transfer ? tell(*transfer) : lose_track();
        } else if (order.action == "save") {
            save(order);
        } else if (order.action == "end") {
            std::exit(0);
        } else {
            prepare(order);
        }
    }

    static uint8_t* buffer_of(const Order& order) {
        Allocation* owner = allocation_near(arena + order.buffer);
        if (!owner || owner->data != arena + order.buffer || owner->bytes != order.capacity) lose_track();
        return owner->data;
    }

    static void prepare(const Order& order) {
        uint8_t* data = buffer_of(order);
        GlobalAccess open;
        if (order.action == "poison") std::memset(data, 0xff, order.bytes);
        if (order.action == "input" || order.action == "state") {
            std::ifstream file(format("%s/%s.in", folder, order.name.c_str()), std::ios::binary);
            if (!file.read(reinterpret_cast<char*>(data), order.bytes))
                give_up("emulation", "the runner could not read " + order.name);
            std::memset(marks_of(data), kDefined, order.bytes);
        }
        npuemu_watch(order.name.c_str(), data, order.action != "poison", order.action != "input");
    }

    void save(const Order& order) {
        has_ended_ = true;
        const uint8_t* data = buffer_of(order);
        npuemu_report_output(order.name.c_str(), data, order.bytes);
        std::vector<char> host(order.bytes);
        aclrtMemcpy(host.data(), host.size(), data, host.size(), ACL_MEMCPY_DEVICE_TO_HOST);
        std::ofstream file(format("%s/%s.out", folder, order.name.c_str()), std::ios::binary);
        if (!file.write(host.data(), host.size()).flush())
            give_up("emulation", "the runner could not write " + order.name);
    }

    void tell(const Transfer& transfer) {
        has_told_ = true;
        Record("transfer")
            .text("direction", transfer.touch == Touch::Read ? "read" : "write")
            .text("call", current_host_call)
            .text("tensor", transfer.allocation.name)
            .number("size", transfer.bytes)
            .site("site", unwound_site());
    }

    std::vector<Order> plan_;
    size_t next_ = 0;
    uint64_t step_ = 0;
    bool has_ended_ = false, has_told_ = false;
};

// It hears of a launch before the other observers, so that none of them counts one that is no part of the case.
class Launches : public Observer {
    void on_launch(const Kernel&, Site) override { substitution_->take_step(nullptr); }

    Substitution* const substitution_ = new Substitution;
    const Enrolment enrolment_{substitution_};
};

const auto enrolment = folder ? std::make_optional<Enrolment>(new Launches, true) : std::nullopt;

}  // namespace
}  // namespace npuemu
