// Every access stays inside its tensor, its memory or its allocation, and starts where the hardware can start.
#include "machine/chip.h"
#include "machine/events.h"
#include "machine/report.h"
#include "machine/tenants.h"
#include "machine/variables.h"

namespace npuemu {
namespace {

class Bounds : public Observer {
    void on_access(const Access& access) override {
        if (access.space == Space::Host) {
            fatal(Rule::OutOfBounds,
                  access.operand.data ? "it %s host memory, which a kernel cannot reach. Use aclrtMalloc"
                                      : "it %s through a null address, or a tensor that was never given memory",
                  access.verb());
        }
        if (access.space == Space::GM) return check_global(access);
        check_on_chip(access);
    }

    static const uint8_t* origin(const Access& access) {
        return access.operand.begin ? access.operand.begin : access.operand.data;
    }

    static void check_alignment(const Access& access, int64_t offset, uint32_t usual) {
        const uint32_t alignment = access.operand.alignment ? access.operand.alignment : usual;
        if ((offset & (alignment - 1)) == 0) return;
        fault(Rule::Misaligned, "it %s at %s, which must be a multiple of %u", access.verb(),
              describe(access.operand.data).c_str(), alignment);
    }

    // Arrays fill a memory from its end, so an overrun of the first one leaves the memory.
    static std::string array_at_end(Space space) {
        for (const Variable& each : static_variables()) {
            if (each.space == space && each.offset + round_up(each.bytes, kBlockBytes) == capacity_of(space))
                return format(". An array of %u bytes ends there, and may be too small", each.bytes);
        }
        return "";
    }

    static void check_on_chip(const Access& access) {
        const int space = static_cast<int>(access.space);
        const uint8_t* base = base_of(core_holding(origin(access)), access.space);
        const int64_t first = access.lowest() - base, last = access.past_highest() - base;
        const Operand& tensor = access.operand;
        check_alignment(access, tensor.data - base, chip().alignment[space]);
        // A tensor that ends past the capacity has been judged already, where it was placed.
        const bool claimed = (tensor.end && access.past_highest() <= tensor.end) ||
                             (access.space == Space::UB && last <= access.core.claimed_ub);
        if (first < 0 || (last > chip().capacity[space] && !claimed)) {
            fatal(Rule::OutOfBounds, "it %s bytes %ld to %ld of %s, which holds %u%s", access.verb(), first, last,
                  name_of(access.space), chip().capacity[space], first < 0 ? "" : array_at_end(access.space).c_str());
        }
        if (tensor.end && (access.lowest() < tensor.begin || access.past_highest() > tensor.end)) overrun(access);
    }

    // The cube works in whole fractals, and kernels often declare less. That does no harm while the room is free.
    static void overrun(const Access& access) {
        const Operand& tensor = access.operand;
        const bool harmless = access.space != Space::UB && access.lowest() >= tensor.begin &&
                              !reaches_neighbour(tensor, access.lowest(), access.past_highest());
        if (!is_new(Rule::OutOfBounds, access.site, harmless)) return;
        report(
            Rule::OutOfBounds, harmless ? Severity::Warning : Severity::Error, access.site,
            format("%s: it %s bytes %ld to %ld of a tensor of %ld bytes at %s%s", call_at(access.site), access.verb(),
                   access.lowest() - tensor.begin, access.past_highest() - tensor.begin, tensor.end - tensor.begin,
                   describe(tensor.begin).c_str(), harmless ? ". No other tensor is there yet" : ""));
    }

    static void check_global(const Access& access) {
        const Allocation* owner = allocation_near(origin(access));
        if (!owner)
            fatal(Rule::OutOfBounds, "it %s global memory that is freed, or was never allocated", access.verb());
        check_alignment(access, access.operand.data - owner->data, 1);
        const int64_t first = access.lowest() - owner->data, last = access.past_highest() - owner->data;
        if (first >= 0 && last <= static_cast<int64_t>(owner->bytes)) return;
        // aclrtMalloc rounds a size up to whole blocks, so a copy may read the rest of the last one.
        const bool in_padding = first >= 0 && last <= round_up(owner->bytes, kBlockBytes);
        const bool harmless = in_padding && access.touch == Touch::Read && access.pipe != Pipe::S;
        if (is_new(Rule::OutOfBounds, access.site, harmless)) {
            const std::string what = owner->name.empty() ? "a global allocation" : "the tensor `" + owner->name + "`";
            report(Rule::OutOfBounds, harmless ? Severity::Warning : Severity::Error, access.site,
                   format("%s: it %s bytes %ld to %ld of %s, which has %lu", call_at(access.site), access.verb(), first,
                          last, what.c_str(), owner->bytes),
                   {{owner->site, "allocated here"}});
        }
        if (!in_padding) stop();
    }
};

const Enrolment enrolment(new Bounds, true);

}  // namespace
}  // namespace npuemu
