#include "timing/traffic.h"

#include <cmath>
#include <deque>

#include "timing/figures.h"
#include "timing/hooks.h"
#include "timing/pipes.h"

namespace npuemu::timing {
namespace {

constexpr double kPieceBytes = 8192, kMostPieces = 32;

// A write-back cache that is filled by the sector and emptied by the page, least recently used first. Uses are
// told apart only by their era, in each of which a sixteenth of the cache is filled.
class Cache {
public:
    void touch(Demand& traffic, uint64_t number, uint32_t sectors, bool writes, bool past_l2) {
        Page& page = pages_[number];
        if (page.launch != launch) page.launch = launch, page.seen[0] = page.seen[1] = page.coming = 0;
        traffic.fresh += bytes_in(sectors & ~page.seen[writes]);
        page.seen[writes] |= sectors;
        const uint32_t lacked = sectors & ~page.held;
        if (!writes) traffic.fetched += bytes_in(lacked);
        if (writes && past_l2) traffic.written_back += bytes_in(sectors);
        if (past_l2) return;
        if (writes) page.dirty |= sectors;
        if (sectors & page.coming && tickets_ - page.ticket < kTickets && page.ticket != traffic.ticket &&
            (!traffic.awaited || arrival_of(page.ticket) > arrival_of(traffic.awaited)))
            traffic.awaited = page.ticket;
        if (!page.held || page.era != era_) order_.push_back({static_cast<uint32_t>(number), page.era = era_});
        if (!lacked) return;
        if ((filled_ += bytes_in(lacked)) * 16 > figures.l2_bytes) filled_ = 0, ++era_;
        if (!writes) note_fetch(traffic, page, lacked);
        page.held |= sectors;
        for (held_ += bytes_in(lacked); held_ > figures.l2_bytes;) evict(traffic);
    }

    double& arrival_of(uint32_t ticket) { return arrivals_[ticket % kTickets]; }

    uint16_t launch = 0;

private:
    static constexpr uint32_t kTickets = 1 << 16;

    struct Page {
        uint32_t held, dirty, seen[2];
        uint32_t coming, ticket;  // Of the latest fetch.
        uint16_t launch, era;
    };

    static int64_t bytes_in(uint32_t sectors) { return __builtin_popcount(sectors) * kSectorBytes; }

    void note_fetch(Demand& traffic, Page& page, uint32_t sectors) {
        if (!traffic.ticket) arrival_of(traffic.ticket = ++tickets_) = 0;
        page.coming = sectors | (page.ticket == traffic.ticket ? page.coming : 0);
        page.ticket = traffic.ticket;
    }

    void evict(Demand& traffic) {
        const auto [number, era] = order_.front();
        order_.pop_front();
        Page& page = pages_[number];
        if (page.era != era) return;
        traffic.written_back += bytes_in(page.dirty);
        held_ -= bytes_in(page.held);
        page.held = page.dirty = 0;
    }

    Page* pages_ = static_cast<Page*>(map_lazily(kArenaBytes / kPageBytes * sizeof(Page)));
    std::deque<std::pair<uint32_t, uint16_t>> order_;  // Each page with its era. Only its latest entry counts.
    int64_t held_ = 0, filled_ = 0;
    uint16_t era_ = 0;
    double arrivals_[kTickets] = {};
    uint32_t tickets_ = 0;
};

// How much of a bandwidth is booked in each stretch of time. Cores book in roughly the order of their times.
class Ledger {
public:
    explicit Ledger(double bytes_in_cycle) : room_(bytes_in_cycle * kCycles), buckets_(kBuckets) {}

    // Takes `bytes` from `start` on, no faster than would spread them over `cycles`.
    double book(double bytes, double start, double cycles) {
        if (bytes <= 0) return start;
        const double rate = bytes / std::max(cycles, 1.0);
        double now = start;
        for (uint64_t index = start / kCycles;; now = ++index * kCycles) {
            Bucket& bucket = buckets_[index % kBuckets];
            if (bucket.index != first_ + index) bucket = {first_ + index, 0};
            const double taken = std::min({bytes, room_ - bucket.used, rate * ((index + 1) * kCycles - now)});
            bucket.used += taken;
            if ((bytes -= taken) < 1e-3) return std::max(now + taken / rate, (index + bucket.used / room_) * kCycles);
        }
    }

    void clear() { first_ += 1ULL << 40; }

private:
    static constexpr uint64_t kBuckets = 1 << 15;
    static constexpr double kCycles = 128;

    struct Bucket {
        uint64_t index;
        double used;
    };

    const double room_;
    std::vector<Bucket> buckets_;
    uint64_t first_ = 0;
};

// What L2 made of one line's copies while every team ran.
struct Habit {
    double port_bytes, fetched, written_back;
};

struct Shared {
    Cache cache;
    Ledger l2{figures.l2_rate}, hbm{figures.hbm_efficiency * figures.hbm_gb_per_s * 1e3 / figures.clock_mhz};
    std::vector<Habit> habits;  // By site.
};

Shared* shared = nullptr;

}  // namespace

void touch_l2(Demand& traffic, const void* address, int64_t bytes, bool writes, bool past_l2) {
    const uint64_t offset = arena_offset(address), last = offset + bytes - 1;
    if (bytes <= 0 || offset >= kArenaBytes || last >= kArenaBytes) return;
    traffic.bytes += bytes;
    traffic.port_bytes += (last / kSectorBytes - offset / kSectorBytes + 1) * kSectorBytes;
    traffic.requests += last / kRequestBytes - offset / kRequestBytes + 1;
    for_each_page(offset, bytes, [&](uint64_t page, uint32_t sectors) {
        shared->cache.touch(traffic, page, sectors, writes, past_l2);
    });
}

int64_t use_global(const void* address, int64_t bytes, bool writes) {
    Demand& traffic = time_of(running_core()).traffic;
    const double before = traffic.fetched;
    touch_l2(traffic, address, bytes, writes, false);
    return std::min<int64_t>(bytes, traffic.fetched - before);
}

// The teams that are left behind no longer fill L2 for the others, nor crowd them out of it.
void apply_habit(Demand& traffic, Site site) {
    if (totals.steps < figures.followed_steps / 2) return;
    if (site >= shared->habits.size()) shared->habits.resize(site + 1);
    Habit& habit = shared->habits[site];
    if (weight == 1) {
        habit = {habit.port_bytes + traffic.port_bytes, habit.fetched + traffic.fetched,
                 habit.written_back + traffic.written_back};
    } else if (habit.port_bytes) {
        const bool was_read = traffic.fetched > 0;
        traffic.fetched = traffic.port_bytes * habit.fetched / habit.port_bytes;
        traffic.written_back = traffic.port_bytes * habit.written_back / habit.port_bytes;
        if (was_read) traffic.fresh = std::min(traffic.fresh, traffic.fetched);
    }
}

double serve(const Demand& traffic, double start, double cycles) {
    totals.gm_bytes += weight * traffic.bytes;
    totals.hbm_bytes += weight * (traffic.fetched + traffic.written_back);
    totals.touched_bytes += weight * std::min(traffic.fresh, traffic.bytes);
    const double from_hbm = traffic.fetched + traffic.miss_share() * traffic.requests * figures.hbm_request_bytes +
                            traffic.written_back * figures.hbm_write_cost;
    // Cores take turns piece by piece, so that each has a fair share and none has to wait for another's whole copy.
    const int pieces = std::min(std::ceil(traffic.port_bytes / kPieceBytes), kMostPieces);
    const double share = weight / pieces, alone = cycles / pieces;
    double now = start;
    for (int piece = 1; piece <= pieces; ++piece) {
        keep_pace(now);
        // A fetch that is under way has only a guess at its arrival, so each piece looks again.
        const double wait = traffic.awaited ? (shared->cache.arrival_of(traffic.awaited) - start) / pieces : 0;
        const double fetched =
            std::max({now + alone, shared->hbm.book(share * from_hbm, now, alone), start + piece * wait});
        // What waits for HBM passes through L2 no faster than it comes.
        now = std::max(fetched, shared->l2.book(share * traffic.port_bytes, now, fetched - now));
        if (traffic.ticket) shared->cache.arrival_of(traffic.ticket) = start + (now - start) * pieces / piece;
    }
    totals.steps += pieces / 2;
    return now;
}

void reset_traffic() {
    if (!shared) shared = new Shared;
    ++shared->cache.launch;
    shared->l2.clear();
    shared->hbm.clear();
    shared->habits.clear();
}

}  // namespace npuemu::timing
