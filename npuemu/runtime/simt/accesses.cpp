#include "simt/accesses.h"

#include <cstring>
#include <deque>
#include <map>

#include "machine/launch.h"
#include "machine/marks.h"
#include "machine/report.h"
#include "machine/variables.h"
#include "simt/data_cache.h"
#include "simt/shadow.h"

namespace npuemu::simt {
namespace {

constexpr uint32_t kAccessesInRun = 1 << 24;

// Half a gigabyte. Past this the shadows start afresh, so a race between accesses that far apart can be missed.
constexpr uint64_t kMostStamps = 1 << 26;
constexpr uint32_t kStampsAhead = 8;

// A thread that strides through global memory gives way after a few leaps. Its neighbours then find the same lines in
// the CPU's cache, as they do on a card.
constexpr int64_t kLeapBytes = 1024, kLeapsInTurn = 16;

// A load or a store in the code. It nearly always goes on in the variable or allocation that it was in.
struct Instruction {
    const void* address;
    uint32_t number;
    Site site;
    Touch touch;
    const uint8_t *begin = nullptr, *end = nullptr;
    Shadow* shadow = nullptr;
    bool in_ub = false;
    const uint8_t* last = nullptr;

    // What the observers have not been told yet.
    const uint8_t *run_begin = nullptr, *run_end = nullptr;
    uint64_t run_bytes = 0;

    const uint8_t* unwritten = nullptr;
    std::string unwritten_message = {};
    Origin unwritten_origin = {};
    bool has_raced = false;
};

// One asc_vf_call. Flags between cores order these, as they do any instruction.
struct Function {
    uint32_t time;
    Epoch epoch;
};

struct BlockHistory {
    uint32_t time = 0;
    std::vector<Function> functions;
    std::unique_ptr<Published> published;
};

struct Launch {
    bool is_pure = running_kernel().simt, is_checked = checks_are_on();
    std::deque<Instruction> instructions;
    std::array<Instruction*, 2 * kMostInstructions> by_address = {};
    std::map<const uint8_t*, Shadow> shadows;
    std::vector<BlockHistory> blocks;
    std::unique_ptr<DataCaches> caches;  // Only where blocks can hand data over.
    uint64_t accesses = 0, stamps = 0;
};

Launch* launch = nullptr;

struct Rivals {
    Instruction* instruction = nullptr;
    Stamp now, past;
    const uint8_t* address;
    uint64_t bytes;
    uint8_t before[32];
} unsettled;

std::string running_name() { return name_of(current_thread->rank, current_block->number); }
const char* verb_of(Touch touch) { return touch == Touch::Read ? "reads" : "writes"; }

__attribute__((noinline)) Instruction* enrol(const void* address, const char* call, Touch touch) {
    const Site site = site_of_caller(call);
    if (launch->instructions.size() == kMostInstructions)
        give_up("emulation", "the emulator does not model SIMT code with over 4,096 loads and stores", site);
    const uint32_t number = launch->instructions.size();
    return &launch->instructions.emplace_back(Instruction{address, number, site, touch});
}

Instruction& instruction_at(const void* address, const char* call, Touch touch) {
    for (size_t probe = reinterpret_cast<uintptr_t>(address);; ++probe) {
        Instruction*& slot = launch->by_address[probe % launch->by_address.size()];
        if (!slot) slot = enrol(address, call, touch);
        if (slot->address == address && slot->touch == touch) return *slot;
    }
}

// A pure kernel has no other pipe to race with, so only the amount matters, and its runs may have gaps.
__attribute__((noinline)) void announce_run(Instruction& at) {
    if (!at.run_begin) return;
    const uint8_t* begin = std::exchange(at.run_begin, nullptr);
    const uint64_t bytes = std::min<uint64_t>(at.run_end - begin, at.run_bytes), progress_before = progress;
    announce_at(at.site, Pipe::V, at.touch, at_address(begin, 1), begin, bytes, 1, 0);
    progress = progress_before;
}

void extend_run(Instruction& at, const uint8_t* data, uint64_t bytes) {
    if (!launch->is_pure && (data > at.run_end || data + bytes < at.run_begin)) announce_run(at);
    if (!at.run_begin) {
        at.run_begin = at.run_end = data;
        at.run_bytes = 0;
    }
    at.run_begin = std::min(at.run_begin, data);
    at.run_end = std::max(at.run_end, data + bytes);
    at.run_bytes += bytes;
}

// ---- Bounds ----

[[noreturn]] void refuse(const Instruction& at, const std::string& what, const std::vector<Related>& related = {}) {
    report(Rule::OutOfBounds, Severity::Error, at.site,
           format("%s: %s %s %s", call_at(at.site), running_name().c_str(), verb_of(at.touch), what.c_str()), related);
    stop();
}

void find_in_global(Instruction& at, const uint8_t* data, uint64_t bytes) {
    const Allocation* owner = allocation_near(data);
    if (!owner) refuse(at, "global memory that is freed, or was never allocated");
    // A dry run checks nothing, and a load that is a little out does no harm here.
    const bool is_excused = timing::is_dry && at.touch == Touch::Read;
    if (!is_excused && (data < owner->data || data + bytes > owner->data + owner->bytes)) {
        const std::string what = owner->name.empty() ? "a global allocation" : "the tensor `" + owner->name + "`";
        refuse(at,
               format("bytes %ld to %ld of %s, which has %lu", data - owner->data, data + bytes - owner->data,
                      what.c_str(), owner->bytes),
               {{owner->site, "allocated here"}});
    }
    at.begin = owner->data;
    at.end = owner->data + owner->bytes;
    at.shadow = &launch->shadows.try_emplace(owner->data, owner->data, owner->bytes).first->second;
}

void find_in_ub(Instruction& at, const uint8_t* data, uint64_t bytes) {
    const uint8_t* base = base_of(running_core().index, Space::UB);
    const int64_t first = data - base, last = first + bytes;
    // A hybrid kernel's TPipe takes what it needs, without the launch saying how much.
    int64_t begin = 0,
            end = launch->is_pure ? running_configuration().dynamic_ub : capacity_of(Space::UB) - kSimtReserve;
    const auto distance = [&](int64_t from, int64_t to) { return std::max({from - first, last - to, int64_t{0}}); };
    const char* what = launch->is_pure ? "the dynamic UB that the launch asks for" : "the UB that SIMT code can have";
    for (const Variable& each : static_variables()) {
        if (each.space != Space::UB || distance(each.offset, each.offset + each.bytes) > distance(begin, end)) continue;
        begin = each.offset;
        end = begin + each.bytes;
        what = "a __ubuf__ variable";
    }
    if (distance(begin, end))
        refuse(at, format("bytes %ld to %ld of %s, which has %ld", first - begin, last - begin, what, end - begin));
    at.begin = base + begin;
    at.end = base + end;
    at.shadow = &launch->shadows.try_emplace(base, base, capacity_of(Space::UB)).first->second;
}

__attribute__((noinline)) void find_memory(Instruction& at, const uint8_t* data, uint64_t bytes) {
    announce_run(at);
    const Space space = locate(data);
    at.in_ub = space == Space::UB;
    if (!at.in_ub && space != Space::GM) refuse(at, describe(data) + ", and can reach only UB and global memory");
    at.in_ub ? find_in_ub(at, data, bytes) : find_in_global(at, data, bytes);
}

__attribute__((noinline)) void report_misaligned(Site site, const void* address, uint64_t alignment) {
    if (!is_new(Rule::Misaligned, site)) return;
    report(Rule::Misaligned, Severity::Error, site,
           format("%s: %s is at %s, and its type needs a multiple of %lu", call_at(site), running_name().c_str(),
                  describe(address).c_str(), alignment));
}

// ---- Unwritten memory ----

// A read that comes too early for want of a barrier is a race, and that shows only when the write comes.
__attribute__((noinline)) void note_unwritten(Instruction& at, const uint8_t* data, uint64_t bytes) {
    const MarkRange range = range_of(marks_of(data), bytes);
    // A structure is copied whole, with the padding between its fields.
    if (!is_undefined(bytes > 4 ? range.highest : range.lowest)) return;
    at.unwritten = data;
    at.unwritten_origin = origin_of(range.lowest);
    at.unwritten_message =
        format("%s: %s reads %s, %s", call_at(at.site), running_name().c_str(), describe(data).c_str(),
               range.lowest == kNeverWritten ? "which nothing has written"
                                             : "whose value comes from memory that nothing had written");
}

// ---- Races ----

bool covers(const Published& published, const Stamp& past) {
    return past.time < published.all || past.time < published.warps[past.thread / kLanes];
}

// A hand-over is taken on trust once there is a fence after the first access, and a flag's read before the second.
__attribute__((noinline)) bool follows_block(const Stamp& past) {
    const BlockHistory& other = launch->blocks[past.block];
    if (current_thread->has_seen_flag && other.published && covers(*other.published, past)) return true;
    const auto function = std::upper_bound(other.functions.begin(), other.functions.end(), past.time,
                                           [](uint32_t time, const Function& each) { return time < each.time; });
    return function != other.functions.begin() && running_core().follows(Pipe::V, function[-1].epoch);
}

bool follows(const Stamp& past, bool in_ub) {
    if (past.time == kLastTime) return true;
    const Block& block = *current_block;
    const Thread& thread = *current_thread;
    if (past.block != block.number) return in_ub || follows_block(past);
    if (past.thread == thread.rank || past.time < block.barrier_time) return true;
    if (past.thread / kLanes == thread.rank / kLanes && past.time < thread.met_at) return true;
    return thread.has_seen_flag && covers(block.published, past);
}

bool may_meet(Order one, Order other) {
    return std::min(one, other) >= Order::Flag && std::max(one, other) == Order::Synchronising;
}

__attribute__((noinline)) void report_race(Instruction& at, Stamp now, Stamp past, const void* address) {
    Instruction& other = launch->instructions[past.instruction];
    if (at.has_raced && other.has_raced) return;
    at.has_raced = other.has_raced = true;
    const char* doing = other.touch == Touch::Read ? "reading" : "writing";
    const char* remedy = now.block != past.block
                             ? "Give each block its own bytes, use atomics, or hand the data over with "
                               "asc_threadfence and an atomic or volatile flag"
                             : "Put asc_syncthreads between them, or use atomics";
    const std::string first = name_of(past.thread, past.block);
    report(Rule::Race, Severity::Error, at.site,
           format("%s %s %s, while %s may be %s it. %s", name_of(now.thread, now.block).c_str(), verb_of(at.touch),
                  describe(address).c_str(), first.c_str(), doing, remedy),
           {{other.site, first + " is " + doing + " here"}});
}

__attribute__((noinline)) void meet_write(Instruction& at, Stamp now, Stamp past, const uint8_t* data, uint64_t bytes) {
    const bool are_stores = at.touch == Touch::Write && launch->instructions[past.instruction].touch == Touch::Write;
    if (!are_stores || bytes > sizeof(unsettled.before)) return report_race(at, now, past, data);
    unsettled = {&at, now, past, data, bytes, {}};
    std::memcpy(unsettled.before, data, bytes);
}

void check_order(Instruction& at, Order order, const uint8_t* data, uint64_t bytes) {
    const Stamp now{std::min(current_block->time, kLastTime), current_block->number, current_thread->rank, at.number,
                    order};
    const auto races_with = [&](const Stamp& past) {
        return past.order != Order::None && !may_meet(past.order, order) && !follows(past, at.in_ub);
    };
    const auto [writes, reads, count] = at.shadow->covering(data, bytes);
    // The threads that run next nearly always go on from here, in more places at once than the CPU follows by itself.
    __builtin_prefetch((at.touch == Touch::Read ? reads : writes) + kStampsAhead, 1);
    for (uint64_t element = 0; element < count; ++element) {
        Stamp &write = writes[element], &read = reads[element];
        launch->stamps += (at.touch == Touch::Read ? read : write).order == Order::None;
        if (races_with(write)) meet_write(at, now, write, data, bytes);
        if (at.touch != Touch::Read) {
            if (races_with(read)) report_race(at, now, read, data);
            std::memcpy(&write, &now, sizeof(now));
        } else if (read.order == Order::None || follows(read, at.in_ub)) {
            // Of two unordered reads the first is kept, since a later write by the second's thread must meet it.
            std::memcpy(&read, &now, sizeof(now));
        }
    }
}

__attribute__((noinline)) void check_freshness(Instruction& at, bool is_cached, const uint8_t* data, uint64_t bytes) {
    if (at.touch != Touch::Read) return launch->caches->store(data, bytes, at.touch == Touch::Atomic);
    const Site earlier = is_cached ? launch->caches->load(at.site, data, bytes) : kNoSite;
    if (earlier == kNoSite || std::exchange(at.has_raced, true)) return;
    report(Rule::Race, Severity::Error, at.site,
           format("%s reads %s, which another core has written, and may get a stale value from its own core's data "
                  "cache. Read it with asc_ldcg or through a volatile pointer, or call asc_dcci_entire once the flag "
                  "is seen",
                  running_name().c_str(), describe(data).c_str()),
           {{earlier, "this load brought the cache line in"}});
}

void limit_shadows() {
    if (launch->stamps < kMostStamps) return;
    for (auto& [data, shadow] : launch->shadows) shadow.forget();
    launch->stamps = 0;
}

void mark_written(Mark* marks, uint64_t bytes) {
    switch (bytes) {
        case 1: *marks = kDefined; break;
        case 2: std::memset(marks, kDefined, 2); break;
        case 4: std::memset(marks, kDefined, 4); break;
        default: std::memset(marks, kDefined, bytes);
    }
}

// The machine's own record of recent reads is too small for the flags of thousands of threads.
bool polls_again(Thread& thread, const void* address) {
    auto& flags = thread.flags;
    if (std::find(flags.begin(), flags.end(), address) != flags.end()) return true;
    std::rotate(flags.begin(), flags.begin() + 1, flags.end());
    flags.back() = address;
    return false;
}

}  // namespace

// Threads that store the same value, as in `found = true`, do no harm.
void settle_store() {
    Instruction* at = std::exchange(unsettled.instruction, nullptr);
    if (at && std::memcmp(unsettled.before, unsettled.address, unsettled.bytes) != 0)
        report_race(*at, unsettled.now, unsettled.past, unsettled.address);
}

void access(const void* instruction, const char* call, Touch touch, bool synchronises, const void* address,
            uint64_t bytes, uint32_t alignment, bool is_packed) {
    const auto* data = static_cast<const uint8_t*>(address);
    Instruction& at = instruction_at(instruction, call, touch);
    const bool leaps = !at.in_ub && !synchronises && data - std::exchange(at.last, data) >= kLeapBytes;
    if (leaps && ++current_thread->leaps % kLeapsInTurn == 0) give_way(call);
    if (timing::is_dry && timing::park()) current_block->has_parked = true, give_way(call);
    if (data < at.begin || data + bytes > at.end) find_memory(at, data, bytes);
    if (arena_offset(data) & (alignment - 1)) report_misaligned(at.site, data, alignment);
    if (touch == Touch::Read && !(synchronises && polls_again(*current_thread, data))) note_read(data);
    progress += touch == Touch::Write;
    if (timing::is_on) timing::time_access(touch, synchronises, data, bytes, is_packed);
    if (timing::is_dry) return;
    if (launch->is_checked) {
        if (touch != Touch::Read && unsettled.instruction) settle_store();
        const Mark* marks = marks_of(data);
        if (touch != Touch::Write && is_undefined(std::min(marks[0], marks[bytes - 1])) && !at.unwritten)
            note_unwritten(at, data, bytes);
        const bool is_flag = touch == Touch::Write && current_thread->has_fenced;
        check_order(at, synchronises ? Order::Synchronising : is_flag ? Order::Flag : Order::Plain, data, bytes);
        if (launch->caches && !at.in_ub) check_freshness(at, !synchronises, data, bytes);
    }
    if (touch != Touch::Read) mark_written(marks_of(data), bytes);
    current_core->memories_used |= at.in_ub;
    extend_run(at, data, bytes);
    if (++launch->accesses % kAccessesInRun == 0) announce_runs(), limit_shadows();
}

void access_by_pointer(const void* instruction, Touch touch, bool is_volatile, const void* address, uint64_t bytes,
                       bool is_packed) {
    const bool is_read = touch == Touch::Read;
    const char* call = is_read ? "a load" : "a store";
    if (is_volatile) {
        if (is_read) poll(call, address);
        // Code that relies on a warp's lanes being in step says so with volatile.
        if (!current_thread->place.empty()) meet(call, is_read ? Meeting::Load : Meeting::Store);
    }
    if (bytes) access(instruction, call, touch, is_volatile, address, bytes, 1, is_packed);
}

void require_own_memory(Touch touch, const void* address) {
    constexpr uintptr_t kPageBytes = 4096, kMostArgumentBytes = 32 << 10;
    static uintptr_t static_pages[64];
    const auto at = reinterpret_cast<uintptr_t>(address), page = at / kPageBytes;
    uintptr_t& known = static_pages[page % std::size(static_pages)];
    if (current_fiber->holds(address) || (page && known == page) || current_core->fiber.holds(address)) return;
    if (at - reinterpret_cast<uintptr_t>(current_block->body) < kMostArgumentBytes) return;
    if (module_holding(at).path) {
        known = page;
        return;
    }
    report(Rule::OutOfBounds, Severity::Error, site_of_caller("a load or a store"),
           format("%s %s %s", running_name().c_str(), verb_of(touch),
                  page ? "host memory, or another thread's, which it cannot reach. Use aclrtMalloc"
                       : "through a null pointer"));
    stop();
}

void watch_caches() {
    if (current_thread && launch->is_pure && !launch->caches) launch->caches = std::make_unique<DataCaches>();
}

void drop_cached(const void* address) {
    if (launch->caches) launch->caches->drop(address);
}

void announce_runs() {
    for (Instruction& at : launch->instructions) announce_run(at);
}

void begin_accesses(Block& block) {
    if (!launch) launch = new Launch;
    if (launch->blocks.size() <= block.number) launch->blocks.resize(block.number + 1);
    BlockHistory& history = launch->blocks[block.number];
    block.time = block.barrier_time = history.time + 1;
    if (!launch->is_pure) history.functions.push_back({block.time, running_core().issue(Pipe::V)});
}

void end_accesses(Block& block) {
    announce_runs();
    launch->blocks[block.number].time = block.time;
}

void publish(Block& block, const Thread& thread, bool beyond_block) {
    const auto include = [&](Published& published) {
        published.all = block.barrier_time;
        published.warps[thread.rank / kLanes] = block.time;
    };
    include(block.published);
    if (!beyond_block) return;
    if (timing::is_on) timing::follow_every_block();
    watch_caches();
    std::unique_ptr<Published>& published = launch->blocks[block.number].published;
    if (!published) published = std::make_unique<Published>();
    include(*published);
}

void retire_accesses() {
    timing::retire_blocks();
    if (!launch) return;
    for (const Instruction& at : launch->instructions) {
        if (!at.unwritten || at.has_raced || !is_new(Rule::Uninitialized, at.site)) continue;
        std::vector<Related> related;
        if (at.unwritten_origin.read != kNoSite) related.push_back({at.unwritten_origin.read, "first read here"});
        report(Rule::Uninitialized, Severity::Error, at.site, at.unwritten_message, related);
    }
    delete std::exchange(launch, nullptr);
}

// SIMT sources are compiled with -fsanitize=alignment, which alone knows that a float4 needs more than a float does.
struct TypeMismatch {
    const char* file;
    uint32_t line, column;
    const void* type;
    uint8_t log_alignment;
};

extern "C" void __ubsan_handle_type_mismatch_v1(const TypeMismatch* mismatch, const void* address) {
    if (current_thread && in_arena(address))
        report_misaligned(site_of_caller("a load or a store"), address, 1ULL << mismatch->log_alignment);
}

extern "C" void __ubsan_handle_alignment_assumption(const void*, uintptr_t, uintptr_t, uintptr_t) {}

}  // namespace npuemu::simt
