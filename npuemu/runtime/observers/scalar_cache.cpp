// Scalar accesses to global memory go through a write-back cache that is private to the core and not coherent.
// Copies go past it. The emulator's memory is coherent, so this finds what a card could lose or read stale.
#include "observers/scalar_cache.h"

#include <map>
#include <vector>

#include "machine/handoff.h"
#include "machine/report.h"

namespace npuemu {
namespace {

// One core's copy of a line. The masks have a bit for each byte.
struct Copy {
    uint32_t core;
    bool cached = false, dropped = false;
    uint64_t dirty = 0, outdated = 0;
    Site loaded_at = kNoSite, stored_at = kNoSite, outdated_at = kNoSite;
    Epoch stored = {};
};

using Line = std::vector<Copy>;

constexpr char kClean[] = "DataCacheCleanAndInvalid";

class ScalarCache : public Observer {
public:
    bool polls(const Access& access) {
        if (access.space != Space::GM || access.pipe != Pipe::S || access.touch != Touch::Read) return false;
        return copy_of(lines_[arena_offset(access.data) / kCacheLineBytes], access.core).dropped;
    }

    void clean(Core& core, const void* address) {
        if (address) return clean(core, arena_offset(address) / kCacheLineBytes, true);
        for (uint64_t line : held_[core.index]) clean(core, line, true);
        held_[core.index].clear();
    }

private:
    void on_launch(const Kernel&, Site) override {
        lines_.clear();
        held_.clear();
    }

    // A core writes its cache back when its block ends.
    void on_core_end(Core& core) override {
        for (uint64_t line : held_[core.index]) clean(core, line, false);
        held_[core.index].clear();
    }

    void on_access(const Access& access) override {
        if (access.space != Space::GM) return;
        const bool cached = access.pipe == Pipe::S && access.touch != Touch::Atomic;
        if (!cached && lines_.empty()) return;
        for (int64_t row = 0; row < access.rows; ++row) {
            const uint64_t begin = arena_offset(access.data + row * access.stride), end = begin + access.bytes;
            const uint64_t first = begin / kCacheLineBytes, last = (end - 1) / kCacheLineBytes;
            for (uint64_t line = first; cached && line <= last; ++line) lines_[line];
            for (auto line = lines_.lower_bound(first); line != lines_.end() && line->first <= last; ++line) {
                const uint64_t start = line->first * kCacheLineBytes, from = std::max(begin, start) - start;
                const uint64_t bytes =
                    ~0ULL >> (start + kCacheLineBytes - std::min(end, start + kCacheLineBytes) + from) << from;
                cached ? through_cache(access, line->first, line->second, bytes)
                       : past_cache(access, line->second, bytes);
            }
        }
    }

    void through_cache(const Access& access, uint64_t index, Line& line, uint64_t bytes) {
        Copy& own = copy_of(line, access.core);
        if (!own.cached) {
            own.cached = true;
            own.loaded_at = access.site;
            held_[access.core.index].push_back(index);
            if (own.dropped) subscribe(access.core, access.data);
        }
        for (const Copy& other : line) {
            if (&other == &own || other.stored_at == kNoSite) continue;
            if (access.touch == Touch::Write && (other.dirty || !access.core.follows(Pipe::S, other.stored))) {
                accuse(access, other.stored_at, name_of(core_at(other.core)) + " stores to the same line here",
                       "two cores store to one 64-byte cache line, and each writes all of it back, so one store can be "
                       "lost. Give each core its own lines, or use DataCopyPad");
            } else if (access.touch == Touch::Read && (other.dirty & bytes) && !own.dropped) {
                accuse_unwritten(access, other);
            }
        }
        if (access.touch == Touch::Read && (own.outdated & bytes)) {
            accuse(
                access, own.outdated_at, "it was changed here",
                format("this core's cache may still hold the value from before it was changed. Call %s first", kClean));
        }
        if (access.touch == Touch::Write) {
            own.dirty |= bytes;
            own.outdated &= ~bytes;
            own.stored_at = access.site;
            own.stored = access.epoch;
            outdate(line, &own, bytes, access.site);
        }
    }

    static void past_cache(const Access& access, Line& line, uint64_t bytes) {
        for (const Copy& copy : line) {
            if (copy.dirty & bytes) accuse_unwritten(access, copy);
        }
        if (access.touch == Touch::Write || access.pipe != Pipe::S) {
            if (access.touch != Touch::Read) outdate(line, nullptr, bytes, access.site);
        }
    }

    static void outdate(Line& line, const Copy* writer, uint64_t bytes, Site site) {
        for (Copy& copy : line) {
            if (&copy == writer || !copy.cached) continue;
            copy.outdated |= bytes;
            copy.outdated_at = site;
        }
    }

    void clean(Core& core, uint64_t index, bool by_call) {
        Copy& own = copy_of(lines_[index], core);
        if (own.dirty && by_call) publish(core, arena + index * kCacheLineBytes);
        own.cached = false;
        own.dropped = by_call;
        own.dirty = own.outdated = 0;
    }

    static Copy& copy_of(Line& line, const Core& core) {
        for (Copy& copy : line) {
            if (copy.core == core.index) return copy;
        }
        return line.emplace_back(Copy{core.index});
    }

    static void accuse_unwritten(const Access& access, const Copy& holder) {
        accuse(access, holder.stored_at, "the scalar store is here",
               format("a scalar store to it may still be in the cache of %s. Call %s after that store",
                      name_of(core_at(holder.core)).c_str(), kClean));
    }

    static void accuse(const Access& access, Site other, const std::string& note, const std::string& cause) {
        if (!is_new(Rule::Race, access.site, other)) return;
        report(Rule::Race, Severity::Error, access.site,
               format("%s %s %s, and %s", call_at(access.site), access.verb(), describe(access.data).c_str(),
                      cause.c_str()),
               {{other, note}});
    }

    std::map<uint64_t, Line> lines_;
    std::map<uint32_t, std::vector<uint64_t>> held_;  // By core.
};

ScalarCache& cache = *new ScalarCache;
const Enrolment enrolment(&cache);

}  // namespace

bool is_poll(const Access& access) { return cache.polls(access); }

void clean_cache(const void* address) {
    if (!address || locate(address) == Space::GM) cache.clean(running_core(), address);
}

}  // namespace npuemu
