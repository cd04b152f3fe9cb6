#include "machine/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "machine/chip.h"
#include "machine/core.h"
#include "machine/report.h"
#include "timing/timeline.h"

namespace npuemu {
namespace {

constexpr uint64_t kGap = 2 << 20;  // A multiple of every page size.
constexpr uint64_t kScratchBytes = kSlotBytes - kSlotMargin;

// Never destroyed: a program's own destructors may still free device memory.
auto& allocations = *new std::map<const uint8_t*, Allocation>;
uint64_t next_free = kGlobalBegin + kGap, highest = kGlobalBegin;
int open_depth = 0;

// A dry run opens all of it for good, since an index that is nonsense may lead anywhere.
void protect_global(int protection) {
    if (timing::is_dry && protection == PROT_NONE) return;
    mprotect(arena + kGlobalBegin, (timing::is_dry ? kArenaBytes : highest) - kGlobalBegin, protection);
}

uint8_t* map_arena() {
    auto* mapped =
        reinterpret_cast<uint8_t*>(round_up(reinterpret_cast<intptr_t>(map_lazily(2 * kArenaBytes + kGap)), kGap));
    mprotect(mapped + kGlobalBegin, kArenaBytes - kGlobalBegin, PROT_NONE);
    return mapped;
}

uint64_t footprint(uint64_t bytes) { return round_up(bytes, kGap) + kGap; }

// The first gap of `span` bytes at or after `from`.
uint64_t first_fit(uint64_t from, uint64_t span) {
    for (auto next = allocations.lower_bound(arena + from);
         next != allocations.end() && arena_offset(next->first) < from + span; ++next) {
        from = arena_offset(next->first) + footprint(next->second.bytes);
    }
    return from;
}

}  // namespace

uint8_t* arena = map_arena();

void* map_lazily(uint64_t bytes) {
    void* mapped = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED) {
        give_up("emulation",
                "the emulator could not reserve its address space. Lift `ulimit -v`, and allow overcommitted memory");
    }
    // Huge pages would turn each sparsely used slot into megabytes, and a core dump would walk all of it.
    madvise(mapped, bytes, MADV_NOHUGEPAGE);
    madvise(mapped, bytes, MADV_DONTDUMP);
    return mapped;
}

void discard(void* begin, uint64_t bytes) { madvise(begin, round_up(bytes, getpagesize()), MADV_DONTNEED); }

void forget_contents(uint32_t core) {
    discard(marks_of(base_of(core, Space::UB) - kSlotMargin), kOnChipSpaces * kSlotBytes);
}

uint8_t* allocate(uint64_t bytes) {
    if (bytes > kArenaBytes) return nullptr;
    const uint64_t span = footprint(bytes);
    uint64_t offset = first_fit(next_free, span);
    if (offset + span > kArenaBytes) offset = first_fit(kGlobalBegin + kGap, span);
    if (offset + span > kArenaBytes) return nullptr;
    next_free = offset + span;
    highest = std::max(highest, next_free);
    if (bytes >= kGap && !timing::is_dry) {
        for (uint8_t* plane : {arena + offset, marks_of(arena + offset)})
            madvise(plane, round_up(bytes, kGap), MADV_HUGEPAGE);
    }
    allocations.emplace(arena + offset, Allocation{arena + offset, bytes, current_site()});
    return arena + offset;
}

void release(Allocation& allocation) {
    discard(allocation.data, allocation.bytes);
    discard(marks_of(allocation.data), allocation.bytes);
    allocations.erase(allocations.find(allocation.data));
}

Allocation* allocation_near(const void* address) {
    const auto* byte = static_cast<const uint8_t*>(address);
    auto after = allocations.upper_bound(byte + kGap / 2);
    if (after == allocations.begin()) return nullptr;
    Allocation& found = (--after)->second;
    return byte < found.data + found.bytes + kGap / 2 ? &found : nullptr;
}

GlobalAccess::GlobalAccess() {
    if (open_depth++ == 0) protect_global(PROT_READ | PROT_WRITE);
}

GlobalAccess::~GlobalAccess() {
    if (--open_depth == 0) protect_global(PROT_NONE);
}

std::string describe(const void* address) {
    const auto* byte = static_cast<const uint8_t*>(address);
    const Space space = locate(address);
    if (space == Space::Host) return "host memory";
    if (space != Space::GM) return format("%s offset %ld", name_of(space), byte - base_of(core_holding(byte), space));
    const Allocation* owner = allocation_near(address);
    if (!owner) return "global memory that is not allocated";
    if (!owner->name.empty()) return format("byte %ld of the tensor `%s`", byte - owner->data, owner->name.c_str());
    return format("byte %ld of a global allocation of %lu bytes", byte - owner->data, owner->bytes);
}

const char* name_of(Space space) {
    static const char* const kNames[] = {"UB",
                                         "L1",
                                         "L0A",
                                         "L0B",
                                         "L0C",
                                         "the bias table",
                                         "the Fixpipe buffer",
                                         "scratch memory",
                                         "global memory",
                                         "host memory"};
    return kNames[static_cast<int>(space)];
}

Space space_of(const void* address) { return locate(address); }

uint32_t capacity_of(Space space) { return chip().capacity[static_cast<int>(space)]; }

uint32_t offset_of(const void* address) {
    return static_cast<const uint8_t*>(address) - base_of(core_holding(address), locate(address));
}

uint8_t* reserve(Space space, uint64_t offset, uint64_t bytes) {
    if (space >= Space::Scratch) not_modelled("a local tensor in global memory");
    if (offset + bytes > capacity_of(space)) {
        fatal(Rule::Capacity, "%lu bytes at offset %lu end at %lu, and %s holds %u", bytes, offset, offset + bytes,
              name_of(space), capacity_of(space));
    }
    // A block's vector cores name their cube core's memories. The cube core names its own, unused UB.
    const Core& core = running_core();
    return base_of(space == Space::UB ? core.index : core.cluster() * kCoresInCluster, space) + offset;
}

Operand in_vector_core(const Operand& operand, uint32_t sub_block) {
    const Core& core = running_core();
    if (sub_block >= running_kernel().vectors) {
        fatal(Rule::OutOfBounds,
              "the destination is vector core %u's UB, and this kernel's blocks have %u vector cores", sub_block,
              running_kernel().vectors);
    }
    const int64_t shift = base_of(core.index + 1 + sub_block, Space::UB) - base_of(core.index, Space::UB);
    const auto moved = [&](uint8_t* address) { return address ? address + shift : nullptr; };
    return {moved(operand.data), moved(operand.begin), moved(operand.end), operand.alignment};
}

Scratch::Scratch(size_t bytes) {
    Core& core = running_core();
    data_ = base_of(core.index, Space::Scratch) + core.scratch_used;
    core.scratch_used += round_up(bytes, kBlockBytes);
    if (core.scratch_used > kScratchBytes) not_modelled("operands of this size");
}

Scratch::~Scratch() { running_core().scratch_used = offset_of(data_); }

}  // namespace npuemu
