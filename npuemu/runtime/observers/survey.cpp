// With NPUEMU_SURVEY set, records each step of a program that has its own `main`: what it uploads, launches and reads
// back. With the value `spoiled`, it reads back nonsense, which shows what its host code makes of a kernel's results.
// A buffer is known by its place in the arena, which is the same in every run. npubox/harness/program_steps.py reads
// it.
#include <cstdlib>
#include <cstring>
#include <optional>
#include <set>
#include <string_view>
#include <utility>

#include "host/calls.h"
#include "machine/events.h"
#include "machine/report.h"
#include "npuemu/arguments.h"

namespace npuemu {
namespace {

const char* const setting = std::getenv("NPUEMU_SURVEY");

class Survey : public Observer {
public:
    void note(const char* name, const std::string& fields) {
        arguments_ += format("%s{\"name\":\"%s\",%s}", arguments_.empty() ? "" : ",", name, fields.c_str());
    }

private:
    void on_launch(const Kernel& kernel, Site) override {
        finish_step();
        step_.emplace("step").text("does", "launch").text("kernel", kernel.name);
        step_->json("arguments", "[" + std::exchange(arguments_, "") + "]");
        is_launch_ = true;
        if (!checks_are_on()) finish_step();  // No access will be shown, and a timed run may end with this launch.
    }

    void on_access(const Access& access) override {
        if (access.space != Space::GM) return;
        const Allocation* owner = allocation_near(access.data);
        if (!owner) return;
        if (access.touch != Touch::Write) read_.insert(arena_offset(owner->data));
        if (access.touch != Touch::Read) written_.insert(arena_offset(owner->data));
    }

    void on_transfer(const Transfer& transfer) override {
        finish_step();
        const Allocation& owner = transfer.allocation;
        const bool fills = std::string_view(current_host_call).rfind("aclrtMemset", 0) == 0;
        step_.emplace("step")
            .text("does", transfer.touch == Touch::Read ? "read"
                          : fills                       ? "fill"
                                                        : "upload")
            .number("buffer", arena_offset(owner.data))
            .number("capacity", owner.bytes)
            .number("end", transfer.data + transfer.bytes - owner.data);
        if (transfer.touch == Touch::Write) {
            uploaded_ = {reinterpret_cast<const char*>(transfer.data), transfer.bytes};
            return;
        }
        note_content({reinterpret_cast<const char*>(transfer.data), transfer.bytes});
        if (owner.kernel_bytes && !std::strcmp(setting, "spoiled"))
            spoil(const_cast<uint8_t*>(transfer.data), transfer.bytes);
    }

    void on_free(Allocation&) override { finish_step(); }
    void on_exit() override { finish_step(); }

    // Large and finite in every float type, since NaN slips through `fabs(a - b) > tolerance`.
    static void spoil(uint8_t* data, uint64_t bytes) {
        GlobalAccess open;
        for (uint64_t at = 0; at < bytes; ++at) data[at] = data[at] == 0x57 ? 0x6b : 0x57;
    }

    void note_content(std::string_view bytes) {
        GlobalAccess open;
        step_->number("content", std::hash<std::string_view>()(bytes));
    }

    // A step is announced before it happens, so its record is finished when the next begins.
    void finish_step() {
        if (!uploaded_.empty()) note_content(uploaded_);
        if (is_launch_) step_->json("reads", listed(read_)).json("writes", listed(written_));
        step_.reset();
        uploaded_ = {};
        is_launch_ = false;
        read_.clear();
        written_.clear();
    }

    static std::string listed(const std::set<uint64_t>& buffers) {
        std::string list;
        for (uint64_t buffer : buffers) list += (list.empty() ? "" : ",") + std::to_string(buffer);
        return "[" + list + "]";
    }

    std::optional<Record> step_;
    std::string arguments_;  // Of the launch that is about to begin.
    std::string_view uploaded_;
    bool is_launch_ = false;
    std::set<uint64_t> read_, written_;
};

Survey* const survey = setting ? new Survey : nullptr;
// A dry run has no checks, and its uploads are wanted all the same.
const auto enrolment = survey ? std::make_optional<Enrolment>(survey, !checks_are_on()) : std::nullopt;

}  // namespace

void note_pointer(const char* name, const void* address) {
    if (const Allocation* owner = survey && in_arena(address) ? allocation_near(address) : nullptr)
        survey->note(name, format(R"("buffer":%lu,"capacity":%lu,"offset":%ld)", arena_offset(owner->data),
                                  owner->bytes, static_cast<const uint8_t*>(address) - owner->data));
}

void note_number(const char* name, double value) {
    if (survey) survey->note(name, format(R"("value":"%.17g")", value));
}

}  // namespace npuemu
