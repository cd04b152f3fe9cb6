#include "machine/marks.h"

namespace npuemu {
namespace {

Origin origins[kLastComputed + 1];

// When a range of marks is used up, its last stands for every further site, and names none.
Mark mark_for(Origin origin, Mark first, Mark last) {
    for (Mark mark = first; mark < last; ++mark) {
        if (origins[mark].read == kNoSite) origins[mark] = origin;
        const Origin& held = origins[mark];
        if (held.read == origin.read && held.computed == origin.computed && held.left_over == origin.left_over)
            return mark;
    }
    return last;
}

Mark highest_changed_by(Use use) { return use == Use::Copy ? kNeverWritten : kLastCopied; }

}  // namespace

Mark after_use(Mark mark, Use use) {
    if (mark > highest_changed_by(use)) return mark;
    const Site site = current_site();
    if (use == Use::Copy) return mark_for({site, kNoSite}, 1, kLastCopied);
    const Origin& from = origins[mark];
    return mark_for({from.read == kNoSite ? site : from.read, site, from.left_over}, kLastCopied + 1, kLastComputed);
}

Mark left_over_mark() { return mark_for({current_site(), kNoSite, true}, 1, kLastCopied); }

void note_undefined_use(Mark* marks, size_t count, Use use) {
    const Mark lowest = range_of(marks, count).lowest, limit = highest_changed_by(use);
    if (lowest > limit) return;
    const Mark used = after_use(lowest, use);
    for (size_t index = 0; index < count; ++index) marks[index] = marks[index] <= limit ? used : marks[index];
}

Origin origin_of(Mark mark) { return is_undefined(mark) ? origins[mark] : Origin{}; }

}  // namespace npuemu
