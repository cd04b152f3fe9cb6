// Values that come from unwritten memory must not be used: by a scalar read, or as a result in global memory.
#include <map>
#include <utility>

#include "machine/events.h"
#include "machine/marks.h"
#include "machine/report.h"

namespace npuemu {
namespace {

class Uninitialised : public Observer {
    void on_access(const Access& access) override {
        if (access.pipe == Pipe::S && access.touch == Touch::Read) check_scalar(access);
        if (access.space != Space::GM) return;
        Allocation* owner = allocation_near(access.data);
        if (access.touch != Touch::Read) results_[owner->data] = access.site;
        if (access.touch == Touch::Read && owner->name.empty()) results_.erase(owner->data);
    }

    void on_transfer(const Transfer& transfer) override {
        if (transfer.touch != Touch::Read) return;
        const auto stored = results_.find(transfer.allocation.data);
        check_result(transfer.data, transfer.bytes, stored == results_.end() ? kNoSite : stored->second);
        results_.erase(transfer.allocation.data);
    }

    // What a kernel stored last, and neither a kernel nor the host read, is a result too.
    void on_free(Allocation& allocation) override {
        const auto stored = results_.find(allocation.data);
        if (stored == results_.end()) return;
        check_result(allocation.data, allocation.bytes, stored->second);
        results_.erase(stored);
    }

    void on_exit() override {
        while (!results_.empty()) on_free(*allocation_near(results_.begin()->first));
    }

    static std::vector<Related> trail(Origin origin, Site site) {
        std::vector<Related> related;
        if (origin.read != kNoSite && origin.read != site)
            related.push_back({origin.read, origin.left_over ? "overwritten here" : "first read here"});
        if (origin.computed != kNoSite && origin.computed != origin.read)
            related.push_back({origin.computed, "computed with here"});
        return related;
    }

    // A structure is copied whole, with the padding between its fields.
    static void check_scalar(const Access& access) {
        const MarkRange range = range_of(marks_of(access.data), access.bytes);
        if (!is_undefined(access.bytes > 8 ? range.highest : range.lowest) || !is_new(Rule::Uninitialized, access.site))
            return;
        const Origin origin = origin_of(range.lowest);
        report(Rule::Uninitialized, Severity::Error, access.site,
               format("%s reads %s, %s", call_at(access.site), describe(access.data).c_str(),
                      range.lowest == kNeverWritten ? "which nothing has written"
                      : origin.left_over            ? "whose value comes from memory that a call had used as scratch"
                                                    : "whose value comes from memory that nothing had written"),
               trail(origin, access.site));
    }

    // Copies work in whole blocks, so a block that is only partly written, and merely copied, is likely padding.
    static void check_result(const uint8_t* data, uint64_t bytes, Site stored) {
        const Mark* marks = marks_of(data);
        if (!is_undefined(range_of(marks, bytes).lowest)) return;
        bool told[2][kLastComputed + 1] = {};
        for (uint64_t byte = 0; byte < bytes; ++byte) {
            const Mark mark = marks[byte];
            if (mark == kNeverWritten || !is_undefined(mark) || told[false][mark]) continue;
            const uint64_t block = byte / kBlockBytes * kBlockBytes;
            const Mark best = range_of(marks + block, std::min<uint64_t>(kBlockBytes, bytes - block)).highest;
            const bool padding = mark <= kLastCopied && !is_undefined(best);
            if (!std::exchange(told[padding][mark], true)) report_result(data + byte, mark, padding, stored);
        }
    }

    static void report_result(const uint8_t* address, Mark mark, bool padding, Site stored) {
        const Origin origin = origin_of(mark);
        const Site site = origin.read == kNoSite ? stored : origin.read;
        if (!is_new(Rule::Uninitialized, site, padding)) return;
        std::vector<Related> related = trail(origin, site);
        if (stored != site && stored != kNoSite) related.push_back({stored, "the result is stored here"});
        report(Rule::Uninitialized, padding ? Severity::Warning : Severity::Error, site,
               format("%s %s reaches a result: %s", call_at(site),
                      origin.left_over ? "uses memory as scratch, and what it leaves there"
                                       : "reads memory that nothing has written, and the value",
                      describe(address).c_str()),
               related);
    }

    std::map<const uint8_t*, Site> results_;  // The last store to each allocation, while it is unread.
};

const Enrolment enrolment(new Uninitialised);

}  // namespace
}  // namespace npuemu
