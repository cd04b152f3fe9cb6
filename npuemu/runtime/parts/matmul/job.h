// What the Set calls say of the next product, and what every kind of Matmul object does with it.
#pragma once

#include <algorithm>

#include "machine/chip.h"
#include "machine/core.h"
#include "npuemu/matmul/object.h"

namespace npuemu::matmul {

struct Input {
    Operand operand;
    bool is_set = false, transposed = false;
    bool staged = false;  // It came from UB, so its rows are as long as this core's share, not as the whole matrix.
    int64_t bytes = 0;
    uint64_t scalar = 0;  // If there is no operand.
    int64_t pitch = 0;    // Of a matrix in a batch. Zero for any other.
};

struct Job {
    Input inputs[kRoles];
    int64_t whole_m = 0, whole_n = 0, whole_ka = 0, whole_kb = 0, whole_c = 0;
    int64_t m = 0, n = 0, k = 0;
    int64_t batch_a = 0, batch_b = 0;
    uint64_t user_info = 0, user_data = 0;
    uint8_t sub_block = 0;
    bool is_fresh = false;  // A or B has been set since the last product began.

    int64_t lines(Role side) const { return side == kA ? m : n; }
};

// The order of the base blocks of C. Counts are in base blocks.
class Walk {
public:
    Walk() = default;
    Walk(const Kind& kind, const TCubeTiling& tiling, const Job& job);

    bool next();
    bool has_next() const { return Walk(*this).next(); }
    bool has_begun() const { return turn_ >= 0; }
    int64_t row() const { return at_[0]; }
    int64_t column() const { return at_[1]; }
    int64_t part() const { return part_; }  // Along k, if each part is a result of its own.

private:
    int64_t counts_[2] = {}, at_[2] = {}, parts_ = 1, part_ = 0, step_ = 1, turn_ = -1;
    int banded_ = 0;  // The axis that is cut into bands of `step_` blocks.
    Policy policy_ = Policy::Plain;
};

class Performer {
public:
    explicit Performer(const Kind& given) : kind(given), config(given.constants.cfg) {}
    virtual ~Performer() = default;

    virtual void enrol(const TCubeTiling* given, uint32_t index) = 0;
    virtual void init(const TCubeTiling* given) = 0;
    virtual bool iterate(bool sync, bool accumulate, const Operand& l0c) = 0;
    virtual void fetch(const Target& target, bool sync) = 0;
    virtual void iterate_all(const Target& target, Completion completion, bool pretend) = 0;
    virtual void iterate_batch(const Target& target, const Batches& batches, Completion completion) = 0;
    virtual void end() = 0;
    virtual void set_hf32(bool on, int32_t rounding) = 0;
    virtual void wait() {}

    // A client passes some settings on at once, and the rest with its next product. `kRoles` stands for the shape.
    virtual void on_setting(Role) {}
    virtual void on_message() {}

    // Reads the tiling, with the constants laid over it, and starts the job from its shapes.
    void take_tiling(const TCubeTiling* given);
    void require_tiling() const;

    bool is_mdl() const { return config.doMultiDataLoad || config.doSpecialMDL; }
    bool is_batched() const { return kind.inputs[kA].layout != LayoutMode::NONE; }
    bool is_joint() const { return kind.inputs[kA].shared && kind.inputs[kB].shared; }
    bool has_constant_tiling() const { return kind.constants.singleCoreM != -1; }
    DType sum_type() const { return is_float(kind.inputs[kA].type) ? DType::F32 : DType::I32; }
    int64_t base(Role side) const { return side == kA ? tiling.baseM : tiling.baseN; }

    const Kind& kind;
    const MatmulConfig& config;
    TCubeTiling tiling;
    bool has_tiling = false;
    Job job;
    Operand workspace, local_workspace;
};

constexpr int64_t kScaledDepth = 64;  // The stretch of k that a pair of MX scales covers.

inline int64_t bytes_of(DType type, int64_t elements) { return ceil_div(elements * bits_in(type), 8); }
inline Operand advanced(Operand operand, int64_t bytes) { return operand.data += bytes, operand; }

// One pipe of the running core goes on only when another has finished what it has been given.
inline void order(Pipe first, Pipe second) { running_core().acquire(second, running_core().release(first)); }

// What the API reference asks of an object's types, of its tiling, of an input and of a product.
void check_kind(const Performer& object);
void check_tiling(const Performer& object);
void check_input(const Performer& object, Role role, const Input& input);
void check_job(const Performer& object);
void check_batches(const Performer& object, const Target& target, const Batches& batches);

}  // namespace npuemu::matmul
