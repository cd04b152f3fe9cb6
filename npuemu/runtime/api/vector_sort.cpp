// Sorting and merging of records, highest score first. Equal scores keep their order.
#include <cstring>

#include "api/vector_walk.h"
#include "timing/vector_calls.h"

namespace npuemu::vec {
namespace {

struct Merged {
    uint16_t taken[kMergedLists] = {};
};

// NaN sorts above everything.
double score_at(DType type, const uint8_t* record) {
    uint32_t bits = 0;
    std::memcpy(&bits, record, size_of(type));
    const double score = decode(type, bits);
    return score != score ? __builtin_inf() : std::min(score, 0x1p200);
}

// One unwritten score makes the whole order unknown.
void taint(uint8_t* records, int64_t bytes, Mark lowest_score) {
    const Mark limit = after_use(lowest_score, Use::Compute);
    Mark* marks = marks_of(records);
    note_use(marks, bytes, Use::Copy);
    for (int64_t byte = 0; byte < bytes; ++byte) marks[byte] = std::min(marks[byte], limit);
}

void copy_marked(uint8_t* dst, const uint8_t* src, size_t bytes) {
    std::memmove(dst, src, bytes);
    std::memmove(marks_of(dst), marks_of(src), bytes);
}

void merge_once(const Vector& dst, const Merge& merge, int lists, int64_t skip) {
    Merged& merged = special_registers<Merged>() = {};
    const uint8_t* heads[kMergedLists];
    int64_t total = 0;
    for (int list = 0; list < lists; ++list) {
        const Operand records = (merge.lists[list].operand + skip).aligned_to(kRecordBytes);
        heads[list] = reach("a source list", Touch::Read, records, merge.lengths[list] * kRecordBytes);
        total += merge.lengths[list];
    }
    const Scratch staged(total * kRecordBytes);
    uint8_t* const out = staged.operand().data;
    int64_t bytes = 0;
    Mark lowest = kDefined;
    for (; bytes < total * kRecordBytes; bytes += kRecordBytes) {
        int best = -1;
        bool exhausted = false;
        for (int list = 0; list < lists; ++list) {
            if (merged.taken[list] == merge.lengths[list]) {
                exhausted = true;
            } else if (best < 0 || score_at(dst.type, heads[list]) > score_at(dst.type, heads[best])) {
                best = list;
            }
        }
        if (exhausted && merge.stops_early) break;
        lowest = std::min(lowest, range_of(marks_of(heads[best]), size_of(dst.type)).lowest);
        copy_marked(out + bytes, heads[best], kRecordBytes);
        heads[best] += kRecordBytes;
        ++merged.taken[best];
    }
    taint(out, bytes, lowest);
    const Operand to = skip ? dst.operand + skip : dst.operand;
    for (int list = 0; list < lists; ++list) {
        require_apart("dst", to, bytes, "a source list", merge.lists[list].operand + skip,
                      merge.lengths[list] * kRecordBytes);
    }
    move(Pipe::V, to, staged.operand(), bytes);
}

}  // namespace

void sort_records(const char* call, const Vector& dst, const Vector& scores, const Vector& indices, int64_t repeats,
                  const Vector& work) {
    const Call scope(call);
    if (on_cube() || repeats == 0) return;
    require_type("dst", dst.type, {kFloats, kFloats});
    require_range("repeatTime", repeats, 0, UINT8_MAX);
    require_in_ub("dst", dst.operand);
    const bool as_one = work.kind != Vector::Kind::Absent;
    const int64_t width = size_of(dst.type), count = repeats * kSortedAtOnce, group = as_one ? count : kSortedAtOnce;
    if (timing::is_on) timing::time_sort(count, group / kSortedAtOnce);
    const uint8_t* score = reach("src0", Touch::Read, scores.operand, count * width);
    const uint8_t* index = reach("src1", Touch::Read, indices.operand, count * 4);
    const Scratch staged(count * kRecordBytes);
    fill(Pipe::V, staged.operand(), 0, 1, count * kRecordBytes);
    std::vector<std::pair<double, int64_t>> order(group);
    for (int64_t first = 0; first < count; first += group) {
        for (int64_t at = 0; at < group; ++at)
            order[at] = {-score_at(dst.type, score + (first + at) * width), first + at};
        std::sort(order.begin(), order.end());
        uint8_t* records = staged.operand().data + first * kRecordBytes;
        for (int64_t at = 0; at < group; ++at) {
            copy_marked(records + at * kRecordBytes, score + order[at].second * width, width);
            copy_marked(records + at * kRecordBytes + 4, index + order[at].second * 4, 4);
        }
        taint(records, group * kRecordBytes, range_of(marks_of(score + first * width), group * width).lowest);
    }
    if (group > kSortedAtOnce) {
        require_apart("dst", dst.operand, count * kRecordBytes, "tmp", work.operand, count * kRecordBytes);
        spoil("tmp", work.operand, count * kRecordBytes);
    }
    move(Pipe::V, dst.operand, staged.operand(), count * kRecordBytes);
    vector_lanes += count;
}

void merge_records(const Vector& dst, const Merge& merge) {
    const Call scope("MrgSort");
    if (on_cube()) return;
    require_type("dst", dst.type, {kFloats, kFloats});
    require_in_ub("dst", dst.operand);
    if (merge.valid_bits != 3 && merge.valid_bits != 7 && merge.valid_bits != 15) {
        fatal(Rule::OutOfBounds, "validBit is %u, and must be 3, 7 or 15", merge.valid_bits);
    }
    const int lists = __builtin_popcount(merge.valid_bits);
    const int64_t first_bytes = merge.lengths[0] * kRecordBytes;
    bool regular = lists == kMergedLists && !merge.stops_early;
    for (int list = 0; list < lists; ++list) {
        require_range("an element of elementLengths", merge.lengths[list], 0, 4095);
        regular &= merge.lengths[list] == merge.lengths[0] &&
                   merge.lists[list].operand.data == merge.lists[0].operand.data + list * first_bytes;
    }
    if (merge.repeats > 1 && !regular) {
        fatal(Rule::UnsupportedOnTarget,
              "repeatTimes above 1 needs four adjacent lists of one length, and no ifExhaustedSuspension");
    }
    int64_t records = 0;
    for (int64_t repeat = 0; repeat < merge.repeats; ++repeat) {
        merge_once(dst, merge, lists, repeat * lists * first_bytes);
        for (int list = 0; list < lists; ++list) records += records_merged(list);
    }
    if (timing::is_on) timing::time_sort(records, 1);
}

uint16_t records_merged(int list) { return special_registers<Merged>().taken[list]; }

void split_records(const Vector& scores, const Vector& indices, const Vector& records, int64_t repeats) {
    const Call scope("Extract");
    if (on_cube() || repeats == 0) return;
    require_type("dstValue", scores.type, {kFloats, kFloats});
    require_range("repeatTime", repeats, 0, UINT8_MAX);
    require_in_ub("dstValue", scores.operand);
    require_in_ub("dstIndex", indices.operand);
    require_in_ub("sorted", records.operand);
    const int64_t width = size_of(scores.type), count = repeats * kSortedAtOnce;
    if (timing::is_on) timing::time_pass(ceil_div(count * kRecordBytes, kVectorBytes));
    move(Pipe::V, scores.operand, records.operand, width, {{count, width, kRecordBytes}});
    move(Pipe::V, indices.operand, records.operand + 4, 4, {{count, 4, kRecordBytes}});
}

}  // namespace npuemu::vec
