// Counts what each unit does, and what an operator's host code does to device memory. The gates judge from these.
#include <unordered_map>

#include "host/calls.h"
#include "machine/events.h"
#include "machine/launch.h"
#include "machine/marks.h"
#include "machine/report.h"
#include "npuemu/watch.h"
#include "observers/recording.h"
#include "timing/timeline.h"

namespace npuemu {
namespace {

class Work : public Observer {
    void on_launch(const Kernel&, Site site) override {
        if (launches_++ == 0) first_launch_ = site;
        const auto [x, y, z] = running_configuration().grid;
        most_blocks_ = std::max(most_blocks_, uint64_t{x} * y * z);
    }

    void on_product(const Product& product) override { cube_macs_ += uint64_t{product.m} * product.n * product.k; }

    void on_access(const Access& access) override {
        if (access.space != Space::GM) return;
        const uint64_t bytes = access.bytes * access.rows;
        if (access.core.index >= core_bytes_.size()) core_bytes_.resize(access.core.index + 1);
        core_bytes_[access.core.index] += bytes;
        if (access.touch == Touch::Read) {
            read_bytes_ += bytes;
            const Allocation* owner = allocation_near(access.data);
            if (owner && !owner->name.empty()) {
                uint64_t& seen = read_of_[owner->data];
                const uint64_t fresh = std::min(bytes, owner->bytes - std::min(seen, owner->bytes));
                seen += fresh;
                input_bytes_ += fresh;
            }
        } else {
            written_bytes_ += bytes;
            if (access.touch == Touch::Atomic) atomic_bytes_ += bytes;
            if (Allocation* owner = allocation_near(access.data)) owner->kernel_bytes += bytes;
        }
    }

    void on_transfer(const Transfer& transfer) override {
        const Allocation& owner = transfer.allocation;
        if (in_operator_) {
            Record("transfer")
                .text("direction", transfer.touch == Touch::Read ? "read" : "write")
                .text("call", current_host_call)
                .text("tensor", owner.name)
                .number("size", transfer.bytes)
                .site("site", unwound_site());
        }
    }

    void on_operator_begin() override {
        in_operator_ = true;
        launches_ = cube_macs_ = read_bytes_ = written_bytes_ = atomic_bytes_ = input_bytes_ = vector_lanes = 0;
        read_of_.clear();
        core_bytes_.assign(1, 0);
    }

    void on_operator_end() override { in_operator_ = false; }

    void on_exit() override {
        Record("work")
            .number("launches", launches_)
            .number("cube_macs", cube_macs_)
            .number("vector_lanes", vector_lanes)
            .number("gm_read_bytes", read_bytes_)
            .number("input_bytes", input_bytes_)
            .number("gm_written_bytes", written_bytes_)
            .number("atomic_bytes", atomic_bytes_)
            .number("most_blocks", most_blocks_)
            .number("busy_cores", core_bytes_.size() - std::count(core_bytes_.begin(), core_bytes_.end(), 0))
            .number("busiest_core_bytes", *std::max_element(core_bytes_.begin(), core_bytes_.end()))
            .site("site", first_launch_);
    }

    uint64_t launches_ = 0, cube_macs_ = 0, read_bytes_ = 0, written_bytes_ = 0, atomic_bytes_ = 0, most_blocks_ = 0;
    uint64_t input_bytes_ = 0;
    std::unordered_map<const uint8_t*, uint64_t> read_of_;
    std::vector<uint64_t> core_bytes_{0};  // The global memory that each core moved.
    Site first_launch_ = kNoSite;
    bool in_operator_ = false;
};

const Enrolment enrolment(new Work);

}  // namespace
}  // namespace npuemu

void npuemu_report_output(const char* name, const void* data, size_t bytes) {
    using namespace npuemu;
    const Allocation* owner = bytes && in_arena(data) && !timing::is_dry ? allocation_near(data) : nullptr;
    record_output(name, data, bytes);
    Record("output")
        .text("tensor", name)
        .number("kernel_bytes", owner ? owner->kernel_bytes : 0)
        .number("cube_bytes", owner ? std::count(marks_of(data), marks_of(data) + bytes, kFromCube) : 0);
}
