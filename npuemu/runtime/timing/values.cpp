// Values in a dry run. A large copy into UB is put off until something reads what it brought, and memory that skipped
// work would have written is known as such. The cube core's memories hold nothing, since no scalar can read them.
#include <cstring>
#include <utility>

#include "machine/chip.h"
#include "timing/hooks.h"
#include "timing/traffic.h"

namespace npuemu::timing {
namespace {

// What each block of UB holds. Any other state is the number of a copy that is put off.
constexpr uint8_t kReal = 0, kUnknown = 1, kFirstCopy = 2, kMostCopies = 64;

constexpr int64_t kShortCopy = 512, kRegionBytes = 2 << 20;

// Beyond this much in one launch, or one call by the host, values are taken for data that steer nothing.
constexpr int64_t kMostRealBytes = 64 << 20;

// Uploads stay real for longer, since SIMT threads compute on them, and may divide by them.
constexpr int64_t kMostUploadedBytes = 1 << 30;

struct Copy {
    Operand dst, src;
    int64_t bytes = 0;
    Axes axes = {};
};

struct Postponed {
    Copy copies[kMostCopies];
    uint32_t turn = 0;
};

// How the running launch has written a region of global memory.
constexpr uint8_t kReally = 1, kAtAll = 2;

struct Books {
    uint8_t* blocks = static_cast<uint8_t*>(map_lazily(kGlobalBegin / kBlockBytes));
    uint32_t* unknown_sectors = static_cast<uint32_t*>(map_lazily(kArenaBytes / kPageBytes * sizeof(uint32_t)));
    std::vector<uint8_t> regions = std::vector<uint8_t>(kArenaBytes / kRegionBytes);
    std::vector<Postponed> by_core = std::vector<Postponed>(chip().cube_cores * kCoresInCluster);
    std::vector<uint8_t> staged = std::vector<uint8_t>(kSlotBytes);
    int64_t real_bytes = 0;
};

Books& books() {
    static Books& all = *new Books;
    return all;
}

uint8_t* state_of(const void* address) { return books().blocks + arena_offset(address) / kBlockBytes; }
uint8_t* state_after(const void* address, int64_t bytes) {
    return state_of(static_cast<const char*>(address) + bytes - 1) + 1;
}
uint8_t& region_of(const void* address) { return books().regions[arena_offset(address) / kRegionBytes]; }

// An index that is nonsense may lead anywhere.
Space space_of_all(const void* address, int64_t bytes) {
    const Space space = locate(address);
    return bytes > 0 && (space == Space::GM ? bytes < int64_t{kArenaBytes} : bytes <= int64_t{kSlotBytes}) &&
                   locate(static_cast<const char*>(address) + bytes - 1) == space
               ? space
               : Space::Host;
}

bool is_known(const Footprint& side) {
    bool known = true;
    side.for_each_run([&](const uint8_t* run, int64_t bytes) { known &= need_values(run, bytes); });
    return known;
}

// Carries out what is left of a copy: later writes may have taken some of its blocks.
void carry_out(uint32_t core, uint8_t number) {
    Copy& copy = books().by_core[core].copies[number - kFirstCopy];
    if (!copy.bytes) return;
    const auto [begin, end] = Footprint(copy.dst, copy.bytes, copy.axes, &Axis::dst_stride).extent();
    uint8_t* states = state_of(begin);
    if (std::memchr(states, number, (end - begin) / kBlockBytes)) {
        uint8_t* staged = books().staged.data();
        copy_values(staged + (copy.dst.data - begin), copy.src.data, copy.bytes, copy.axes);
        const uint8_t state = is_known({copy.src, copy.bytes, copy.axes, &Axis::src_stride}) ? kReal : kUnknown;
        for (int64_t at = 0; at < end - begin; at += kBlockBytes, ++states) {
            if (*states == number) *states = state, std::memcpy(begin + at, staged + at, kBlockBytes);
        }
    }
    copy.bytes = 0;
}

// A region that this launch has changed may change again before the copy is needed.
bool postpone(const Footprint& to, const Footprint& from, int64_t bytes, const Axes& axes) {
    if (to.run_bytes() * to.runs() <= kShortCopy || !to.is_in_whole_blocks()) return false;
    const auto [begin, end] = from.extent();
    if (std::any_of(&region_of(begin), &region_of(end - 1) + 1, [](uint8_t how) { return how & kReally; }))
        return false;
    const uint32_t core = core_holding(to.operand().data);
    Postponed& own = books().by_core[core];
    const uint8_t number = kFirstCopy + own.turn++ % kMostCopies;
    carry_out(core, number);
    own.copies[number - kFirstCopy] = {to.operand(), from.operand(), bytes, axes};
    to.for_each_run(
        [&](const uint8_t* run, int64_t count) { std::memset(state_of(run), number, count / kBlockBytes); });
    return true;
}

void before_global_write(const uint8_t* begin, int64_t bytes) {
    for (uint8_t* how = &region_of(begin); how <= &region_of(begin + bytes - 1); ++how) {
        if (std::exchange(*how, kReally | kAtAll) & kReally) continue;
        for (uint32_t core = 0; core < books().by_core.size(); ++core) {
            for (uint8_t index = 0; index < kMostCopies; ++index) {
                const Copy& copy = books().by_core[core].copies[index];
                if (!copy.bytes) continue;
                const auto [low, high] = Footprint(copy.src, copy.bytes, copy.axes, &Axis::src_stride).extent();
                if (&region_of(low) <= how && how <= &region_of(high - 1)) carry_out(core, kFirstCopy + index);
            }
        }
    }
}

// Only sectors that are written whole.
void make_known(const void* address, int64_t bytes) {
    const int64_t first = round_up(arena_offset(address), kSectorBytes);
    const int64_t whole = (arena_offset(address) + bytes) / kSectorBytes * kSectorBytes - first;
    if (whole <= 0) return;
    for_each_page(first, whole, [](uint64_t page, uint32_t sectors) {
        if (books().unknown_sectors[page]) books().unknown_sectors[page] &= ~sectors;
    });
}

bool is_all_unknown(const Footprint& side) {
    bool unknown = side.operand().space() == Space::UB;
    side.for_each_run([&](const uint8_t* run, int64_t bytes) {
        const uint8_t* first = state_of(run);
        unknown = unknown && *first == kUnknown && !std::memcmp(first, first + 1, state_after(run, bytes) - first - 1);
    });
    return unknown;
}

void require_memory(const Footprint& side) {
    const auto [begin, end] = side.extent();
    if (space_of_all(begin, end - begin) == Space::Host)
        fatal(Rule::OutOfBounds, "it reaches outside the chip's memories");
}

}  // namespace

bool need_values(const void* address, int64_t bytes) {
    const Space space = space_of_all(address, bytes);
    bool known = true;
    if (space == Space::GM) {
        for_each_page(arena_offset(address), bytes,
                      [&](uint64_t page, uint32_t sectors) { known &= !(books().unknown_sectors[page] & sectors); });
    } else if (space == Space::UB) {
        for (const uint8_t *state = state_of(address), *end = state_after(address, bytes); state < end; ++state) {
            if (*state >= kFirstCopy) carry_out(core_holding(address), *state);
            known &= *state == kReal;
        }
    }
    return known;
}

void give_values(const void* address, int64_t bytes) {
    const Space space = space_of_all(address, bytes);
    const auto* data = static_cast<const uint8_t*>(address);
    if (space == Space::GM) before_global_write(data, bytes), make_known(address, bytes);
    if (space != Space::UB) return;
    // The rest of a block that is written in part keeps its values.
    if (arena_offset(data) % kBlockBytes) need_values(data, 1);
    if (arena_offset(data + bytes) % kBlockBytes) need_values(data + bytes - 1, 1);
    std::fill(state_of(address), state_after(address, bytes), kReal);
}

void skip_values(const void* address, int64_t bytes) {
    const Space space = space_of_all(address, bytes);
    if (space == Space::UB) std::fill(state_of(address), state_after(address, bytes), kUnknown);
    if (space != Space::GM) return;
    region_of(address) |= kAtAll;
    for_each_page(arena_offset(address), bytes,
                  [](uint64_t page, uint32_t sectors) { books().unknown_sectors[page] |= sectors; });
}

bool skips_move(const Footprint& to, const Footprint* from, int64_t bytes, const Axes& axes) {
    const Space into = to.operand().space(), out_of = from ? from->operand().space() : Space::Scratch;
    require_memory(to);
    if (from) require_memory(*from);
    const bool is_cube = running_core().identity.is_cube;
    if (into != Space::UB && into != Space::GM && (is_cube || into != Space::Scratch)) return true;
    progress += out_of != Space::GM;
    if (!is_cube && into == Space::UB && out_of == Space::GM && postpone(to, *from, bytes, axes)) return true;
    const int64_t size = to.run_bytes() * to.runs();
    const bool skips = is_cube || (from && is_all_unknown(*from)) ||
                       (into == Space::GM && size > kShortCopy && (books().real_bytes += size) > kMostRealBytes);
    if (skips) return to.for_each_run(skip_values), true;
    const bool known = !from || is_known(*from);
    // Padding says nothing of the values before it in its block.
    const bool pads = into == Space::UB && out_of == Space::Scratch && to.run_bytes() < kBlockBytes;
    to.for_each_run([&](const uint8_t* run, int64_t count) {
        const bool stays_unknown = pads && !need_values(run, count);
        give_values(run, count);
        if (!known || stays_unknown) skip_values(run, count);
    });
    return false;
}

bool skips_transfer(void* dst, const void* src, int64_t bytes) {
    const bool uploads = src && !in_arena(src);
    const bool skips = bytes > (uploads ? kMostUploadedBytes : kMostRealBytes) && (in_arena(dst) || in_arena(src));
    if (in_arena(dst)) skips || (src && !need_values(src, bytes)) ? skip_values(dst, bytes) : make_known(dst, bytes);
    if (!in_arena(dst) && src && bytes <= kShortCopy && !need_values(src, bytes))
        note_blind("values that the host reads, and the dry run did not compute");
    return skips;
}

void retire_values(bool is_partial) {
    const Allocation* last = nullptr;
    for (size_t region = 0; is_partial && region < books().regions.size(); ++region) {
        const Allocation* owner = books().regions[region] ? allocation_near(arena + region * kRegionBytes) : nullptr;
        if (owner && std::exchange(last, owner) != owner) skip_values(owner->data, owner->bytes);
    }
    std::fill(books().regions.begin(), books().regions.end(), 0);
    books().real_bytes = 0;
    for (uint32_t core = 0; core < books().by_core.size(); ++core) {
        if (!std::exchange(books().by_core[core].turn, 0)) continue;
        for (Copy& copy : books().by_core[core].copies) copy.bytes = 0;
        std::memset(state_of(base_of(core, Space::UB) - kSlotMargin), kReal, kSlotBytes / kBlockBytes);
    }
}

}  // namespace npuemu::timing
