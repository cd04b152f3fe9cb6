#include "torch/provenance.h"

#include <cstring>
#include <map>

#include "host/calls.h"
#include "machine/events.h"
#include "machine/report.h"
#include "npuemu/torch/results.h"

namespace npuemu::aten {
namespace {

// As many as the delegation gate lets host code read of an input.
constexpr uint64_t kMostIntegersRead = 4096;

struct HostWrite {
    const char* call = nullptr;
    uint64_t bytes = 0;
    Site site = kNoSite;
};

struct History {
    std::string origin;  // The caller's tensor that this is a copy of, if of any.
    bool is_mixed = false;
    HostWrite host_write;
    HostWrite transposition = {};
};

auto& histories = *new std::map<const uint8_t*, History>;
uint64_t integers_read = 0;

Allocation& owner_of(Span span) {
    Allocation* owner = allocation_near(span.data);
    const auto* data = static_cast<const uint8_t*>(span.data);
    if (!owner || data < owner->data || data + span.count > owner->data + owner->bytes) {
        report(Rule::OutOfBounds, Severity::Error, unwound_site(),
               format("a tensor of %lu bytes at %s does not lie inside an allocation", span.count,
                      describe(data).c_str()));
        stop();
    }
    return *owner;
}

History history_of(const Allocation& owner) {
    return owner.name.empty() ? histories[owner.data] : History{owner.name, false, {}};
}

void announce_transfer(const char* call, Touch touch, Allocation& owner, Span span) {
    current_host_call = call;
    const auto* data = static_cast<const uint8_t*>(span.data);
    for (Observer* observer : observers()) observer->on_transfer({touch, owner, data, span.count});
}

// The memory has been used, so what else it holds is no result. Nothing has reached the host.
void announce_use(const char* call, Allocation& owner) { announce_transfer(call, Touch::Read, owner, {owner.data, 0}); }

class Provenance : public Observer {
    void on_transfer(const Transfer& transfer) override {
        const bool is_copy = std::strncmp(current_host_call, "aclrtMemcpy", 11) == 0;
        if (is_copy && transfer.touch == Touch::Write)
            histories[transfer.allocation.data].host_write = {current_host_call, transfer.bytes, unwound_site()};
    }

    void on_free(Allocation& allocation) override { histories.erase(allocation.data); }

    // A tensor that is kept from an earlier call was not written by this call's kernels.
    void on_operator_begin() override {
        integers_read = 0;
        for (auto& [data, history] : histories) {
            Allocation& kept = *allocation_near(data);
            history.is_mixed |= kept.kernel_bytes > 0;
            kept.kernel_bytes = 0;
        }
    }
};

const Enrolment enrolment(new Provenance);

}  // namespace

void note_allocation(const void* data) { histories[static_cast<const uint8_t*>(data)] = {}; }

void note_download(const char* call, Span from, uint64_t integers) {
    Allocation seen = owner_of(from);
    const History history = history_of(seen);
    if (seen.name.empty()) {
        const bool is_computed = seen.kernel_bytes > 0 || history.is_mixed;
        if (!is_computed && history.origin.empty()) return announce_use(call, seen);
        if (is_computed && integers && (integers_read += integers) <= kMostIntegersRead)
            return announce_use(call, seen);
        if (!is_computed) seen.name = history.origin;
    }
    announce_transfer(call, Touch::Read, seen, from);
}

void note_upload(const char* call, Span to) {
    Allocation& owner = owner_of(to);
    announce_transfer(call, Touch::Write, owner, to);
    histories[owner.data].host_write = {call, to.count, unwound_site()};
}

void note_fill(Span to) {
    Allocation& owner = owner_of(to);
    if (!owner.name.empty()) announce_transfer("aclrtMemset, for fill_ or zero_,", Touch::Write, owner, to);
    if (to.count < owner.bytes) return;
    owner.kernel_bytes = 0;
    histories[owner.data] = {};
}

void note_device_copy(const char* call, Span to, Span from, bool transposes) {
    Allocation &source = owner_of(from), &destination = owner_of(to);
    announce_use(call, source);
    const History given = history_of(source);
    // A kernel's result may be put back in the caller's tensor, and a whole input may be the start value of another.
    const bool is_result = source.kernel_bytes > 0 && !given.host_write.call;
    const bool is_start = !source.name.empty() && &source != &destination && !transposes &&
                          from.count == source.bytes && to.count == destination.bytes && destination.kernel_bytes == 0;
    if (!destination.name.empty() && (destination.is_read_only || !(is_result || is_start)))
        announce_transfer(call, Touch::Write, destination, to);
    History& history = histories[destination.data];
    history.is_mixed |= given.is_mixed || (!history.origin.empty() && given.origin != history.origin);
    if (history.origin.empty()) history.origin = given.origin;
    if (given.host_write.call) history.host_write = given.host_write;
    if (given.transposition.call && source.kernel_bytes < source.bytes) history.transposition = given.transposition;
    if (transposes && source.kernel_bytes == 0) history.transposition = {call, to.count, unwound_site()};
    if (source.kernel_bytes > 0) {
        destination.kernel_bytes += to.count;
    } else if (destination.kernel_bytes > 0) {
        history.host_write = {call, to.count, unwound_site()};
    }
}

void drop_result(const void* data) {
    if (Allocation* owner = in_arena(data) ? allocation_near(data) : nullptr) announce_use("return", *owner);
}

void name_result(const char* name, const void* data) {
    const Allocation* owner = in_arena(data) ? allocation_near(data) : nullptr;
    const History history = owner ? history_of(*owner) : History{};
    // A transposed input that kernels did not wholly replace is the library's result.
    const bool is_left = history.transposition.call && owner->kernel_bytes < owner->bytes;
    const HostWrite write = is_left ? history.transposition : history.host_write;
    if (!write.call) return;
    Record("transfer")
        .text("direction", "write")
        .text("call", write.call)
        .text("tensor", name)
        .number("size", write.bytes)
        .site("site", write.site);
}

}  // namespace npuemu::aten
