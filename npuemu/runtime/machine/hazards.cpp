#include "machine/hazards.h"

#include "machine/core.h"
#include "machine/report.h"
#include "machine/streams.h"
#include "timing/vector.h"

namespace npuemu {
namespace {

void report_hazard(Severity severity, Site site, bool stores, Site earlier, bool earlier_stores, uint32_t offset) {
    if (!is_new(Rule::Race, site, earlier)) return;
    const std::string barrier =
        std::string(call_at(site)).rfind("asc_", 0) == 0
            ? format("asc_mem_bar(%s_%s)", earlier_stores ? "VST" : "VLD", stores ? "VST" : "VLD")
            : format("Reg::LocalMemBar<Reg::MemType::VEC_%s, Reg::MemType::VEC_%s>()",
                     earlier_stores ? "STORE" : "LOAD", stores ? "STORE" : "LOAD");
    report(Rule::Race, severity, site,
           format("%s %s UB offset %u, which %s %s earlier in the same vector function, through another register. "
                  "Put %s between them",
                  call_at(site), stores ? "writes" : "reads", offset, call_at(earlier),
                  earlier_stores ? "wrote" : "read", barrier.c_str()),
           {{earlier, earlier_stores ? "written here" : "read here"}});
}

}  // namespace

Hazards hazards;

void Hazards::begin_function() {
    if (depth_++ > 0) return;
    end_streams();
    has_idle_lanes = false;
    first_serial_ = next_serial();
    log_.clear();
    if (first_serial_ >> 31) {
        first_serial_ = 1;
        std::fill_n(loads_, kBlocks, 0);
        std::fill_n(stores_, kBlocks, 0);
    }
    order(Traffic::Vector, Traffic::Vector);
}

void Hazards::order(Traffic earlier, Traffic later) {
    const bool all = earlier == Traffic::Vector && later == Traffic::Vector;
    const auto is = [&](Traffic first, Traffic second) { return all || (earlier == first && later == second); };
    if (is(Traffic::VectorStores, Traffic::VectorLoads)) stores_before_loads_ = next_serial();
    if (is(Traffic::VectorLoads, Traffic::VectorStores)) loads_before_stores_ = next_serial();
    if (is(Traffic::VectorStores, Traffic::VectorStores)) stores_before_stores_ = next_serial();
}

void Hazards::check_load(uint32_t block) const {
    const Entry &load = log_.back(), &store = entry(stores_[block]);
    if (store.named == load.named || store.begin >= load.end || load.begin >= store.end) return;
    report_hazard(Severity::Error, load.site, false, store.site, true, std::max(load.begin, store.begin));
}

void Hazards::check_store(uint32_t block, uint64_t lineage) const {
    // A load after a store was checked against it, so a store that follows the load follows both.
    const bool after_store = stores_[block] > loads_[block];
    const uint32_t serial = after_store ? stores_[block] : loads_[block];
    if (serial < (after_store ? stores_before_stores_ : loads_before_stores_)) return;
    const Entry &store = log_.back(), &earlier = entry(serial);
    if (store.named == earlier.named || store.begin >= earlier.end || earlier.begin >= store.end) return;
    if (!after_store && lineage >> serial % 64 & 1) return;
    // The value may have come by way of UB, across a barrier.
    if (lineage != 0 && serial < stores_before_loads_) return;
    // Loads into one register keep their order. Loads into two very likely do, but the reference does not say so.
    Severity severity = Severity::Error;
    for (uint32_t back = 2; !after_store && back <= 65 && back < next_serial() - serial; ++back) {
        const uint32_t later = next_serial() - back;
        if (!(lineage >> later % 64 & 1)) continue;
        if (entry(later).named == earlier.named) return;
        severity = Severity::Warning;
    }
    report_hazard(severity, store.site, true, earlier.site, after_store,
                  std::max({store.begin, earlier.begin, block * kBlockBytes}));
}

void Hazards::store(uint32_t offset, uint32_t bytes, uint32_t rows, uint32_t stride, const void* named,
                    uint64_t lineage, Site site) {
    if (depth_ == 0 || bytes == 0 || rows == 0) return;
    const uint32_t serial = next_serial(), floor = first_serial_;
    log_.push_back({offset, offset + (rows - 1) * stride + bytes, named, site});
    const uint32_t count = rows > 1 ? rows : (offset + bytes - 1) / kBlockBytes - offset / kBlockBytes + 1;
    const uint32_t step = rows > 1 ? stride / kBlockBytes : 1;
    for (uint32_t index = 0; index < count; ++index) {
        const uint32_t block = (offset / kBlockBytes + index * step) % kBlocks;
        if (std::max(loads_[block], stores_[block]) >= floor) check_store(block, lineage);
        stores_[block] = serial;
    }
}

VectorFunction::VectorFunction() {
    if (timing::is_on && !hazards.in_function()) may_skip_ = timing::begin_function();
    hazards.begin_function();
}

VectorFunction::~VectorFunction() {
    hazards.end_function();
    if (timing::is_on && !hazards.in_function()) timing::end_function();
}

void order_traffic(Traffic earlier, Traffic later) {
    hazards.order(earlier, later);
    if (timing::is_listing) timing::list_barrier(earlier, later);
    const auto pipe = [](Traffic traffic) {
        return traffic == Traffic::Vector || traffic <= Traffic::VectorLoads ? Pipe::V : Pipe::S;
    };
    if (pipe(earlier) == pipe(later)) return;
    const Call call("Reg::LocalMemBar");
    current_core->acquire(pipe(later), current_core->release(pipe(earlier)));
}

}  // namespace npuemu
