// The way of A or B to the cube: from wherever it lies into L1, and from there into L0A or L0B.
//
// A line is a row of A or a column of B. L1 holds a matrix as it is stored, in slabs of 32 bytes of each stored row.
#pragma once

#include <vector>

#include "parts/matmul/job.h"

namespace npuemu::matmul {

// Some lines, and a stretch of k, in elements.
struct Patch {
    int64_t line, lines, k, depth;
};

// The buffers of L1 that one matrix takes turns in.
class Shelf {
public:
    struct Slot {
        Operand bytes;
        Patch patch = {-1, 0, -1, 0};
        Clock freed;
    };

    // Returns the offset after them.
    int64_t place(int64_t offset, int64_t count, int64_t bytes);
    void forget();

    // The slot that has `patch`. If none has, the next to be reused, once MTE2 has waited for it. Of a band of
    // patches that does not fit, the first keep their slots, and the rest pass through the last two.
    Slot& find(const Patch& patch, int64_t place_in_band, int64_t band, bool& is_stale);

    std::vector<Slot> slots;

private:
    int64_t turn_ = 0;
};

class Feed {
public:
    Feed(const Performer& owner, Role side) : owner_(owner), side_(side), matrix_(owner.kind.inputs[side]) {}

    // Cuts its buffers from `offset` on, and returns where they end.
    int64_t place(int64_t offset, bool reaches_ub);
    void forget();

    // With a path from UB to L1, a vector core brings a whole input there before the product starts.
    void bring_from_ub(const Job& job);

    // `padded` has as many lines, and as much of k, as the product will read.
    void load(const Operand& l0, const Patch& patch, const Patch& padded);

    int64_t bytes_in_l1(int64_t lines, int64_t depth, bool k_inner) const;
    bool is_k_inner(const Input& input) const;

private:
    // A matrix in slabs of `pitch` rows, whose first element is that of `origin`.
    struct View {
        Operand data;
        int64_t pitch;
        Patch origin;
    };

    Role scale_role() const { return side_ == kA ? kScaleA : kScaleB; }
    int64_t halving() const { return side_ == kB && owner_.kind.sparse ? 2 : 1; }
    int64_t padded_depth(int64_t depth, bool k_inner) const;
    int64_t slab_rows(int64_t lines, int64_t depth, bool k_inner) const;
    int64_t whole_depth() const { return side_ == kA ? owner_.job.whole_ka : owner_.job.whole_kb; }
    int64_t whole_lines() const { return side_ == kA ? owner_.job.whole_m : owner_.job.whole_n; }
    Shelf::Slot& slot_for(Shelf& shelf, const Patch& patch, bool& is_stale);

    void copy_in(Pipe pipe, const Operand& l1, const Job& job, const Patch& patch) const;
    void call_back(const Operand& l1, const Patch& patch) const;
    void copy_scales(Pipe pipe, const Operand& l1, const Job& job, const Patch& patch) const;
    void load_values(const Operand& l0, const View& view, const Patch& patch, bool k_inner) const;
    void load_scales(const Operand& l0, const Patch& patch);
    void load_index(const Operand& l0, const Patch& patch);

    const Performer& owner_;
    const Role side_;
    const MatrixKind& matrix_;
    int64_t chunk_lines_ = 0, chunk_depth_ = 0;  // What one copy into L1 brings.
    int64_t scaled_chunks_ = 1;                  // Along k, whose MX scales one copy brings.
    bool resident_ = false, scales_resident_ = false;
    Shelf values_, extras_;  // The second has the MX scales, or the sparse index.
};

// Runs a kernel's callback as its own code, so that findings name its lines.
class OutsideCall {
public:
    OutsideCall() : core_(running_core()), depth_(core_.call_depth), site_(current_site()) { core_.call_depth = 0; }
    ~OutsideCall() { core_.call_depth = depth_, core_.site = site_, ++core_.call_serial; }

private:
    Core& core_;
    int depth_;
    Site site_;
};

}  // namespace npuemu::matmul
