// Counts what each unit does, and what an operator's host code does to device memory. The gates judge from these.
#include <map>

#include "host/calls.h"
#include "machine/events.h"
#include "machine/marks.h"
#include "machine/report.h"

namespace npuemu {
namespace {

class Work : public Observer {
    void on_launch(const Kernel&, Site site) override {
        if (launches_++ == 0) first_launch_ = site;
    }

    void on_product(const Product& product) override { cube_macs_ += uint64_t{product.m} * product.n * product.k; }

    void on_access(const Access& access) override {
        if (access.space != Space::GM) return;
        const uint64_t bytes = access.bytes * access.rows;
        if (access.touch == Touch::Read) {
            read_bytes_ += bytes;
        } else {
            written_bytes_ += bytes;
            if (const Allocation* owner = allocation_near(access.data); owner->is_output)
                kernel_bytes_[owner->name] += bytes;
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
        } else if (owner.is_output && transfer.touch == Touch::Read) {
            const Mark* marks = marks_of(owner.data);
            Record("output")
                .text("tensor", owner.name)
                .number("kernel_bytes", kernel_bytes_[owner.name])
                .number("cube_bytes", std::count(marks, marks + owner.bytes, kFromCube));
        }
    }

    void on_operator_begin() override { in_operator_ = true; }
    void on_operator_end() override { in_operator_ = false; }

    void on_exit() override {
        Record("work")
            .number("launches", launches_)
            .number("cube_macs", cube_macs_)
            .number("vector_lanes", vector_lanes)
            .number("gm_read_bytes", read_bytes_)
            .number("gm_written_bytes", written_bytes_)
            .site("site", first_launch_);
    }

    uint64_t launches_ = 0, cube_macs_ = 0, read_bytes_ = 0, written_bytes_ = 0;
    Site first_launch_ = kNoSite;
    bool in_operator_ = false;
    std::map<std::string, uint64_t> kernel_bytes_;
};

const Enrolment enrolment(new Work);

}  // namespace
}  // namespace npuemu
