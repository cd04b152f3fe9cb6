// Matmul on the cube core: ordinary copies, products and Fixpipes, one base block after another.
#pragma once

#include "parts/matmul/feed.h"

namespace npuemu::matmul {

class Engine;

// What all of a cube core's objects use in turn.
struct CubeShare {
    Clock l0_freed[2], bias_freed;
    uint32_t l0_turn = 0;
    const Engine* last = nullptr;
};

CubeShare& cube_share();

// How many base blocks of C, or batches, a client has been told of one by one. The rest come with a single signal.
constexpr int64_t kSignalledOneByOne = 13;

class Engine : public Performer {
public:
    // A server's engine is `served`. It has a path from UB if its client has.
    explicit Engine(const Kind& given, bool served = false, bool reaches_ub = false)
        : Performer(given), served_(served), reaches_ub_(reaches_ub) {}

    void enrol(const TCubeTiling* given, uint32_t index) override;
    void init(const TCubeTiling* given) override;
    bool iterate(bool sync, bool accumulate, const Operand& l0c) override;
    void fetch(const Target& target, bool sync) override;
    void iterate_all(const Target& target, Completion completion, bool pretend) override;
    void iterate_batch(const Target& target, const Batches& batches, Completion completion) override;
    void end() override;
    void set_hf32(bool on, int32_t rounding) override;

    // Whether it has blocks to come, or a result that nobody has fetched.
    bool is_busy() const { return has_result_ || (walk_.has_begun() && walk_.has_next()); }
    int64_t l1_end() const { return l1_end_; }
    void bring_from_ub(const Job& given);

private:
    struct Result {
        Operand l0c;
        int64_t row = 0, column = 0, rows = 0, columns = 0;  // The first two count base blocks.
        int64_t padded_rows = 0, padded_columns = 0;
    };

    void take_over();
    bool advance(bool accumulate, const Operand& l0c);
    void multiply_block(bool accumulate, int64_t first_k, int64_t last_k);
    Operand after_inputs(int64_t offset, int64_t bytes, const char* what) const;
    void load_bias();
    Operand load_factors();
    void drain(const Target& target);

    const bool served_, reaches_ub_;
    Feed feeds_[2] = {{*this, kA}, {*this, kB}};
    int64_t l1_begin_ = 0, l1_end_ = 0, l0c_begin_ = 0, l0c_bytes_ = 0;
    Walk walk_;
    Result result_;
    bool has_result_ = false, is_overwritten_ = false;
    uint32_t l0c_turn_ = 0;
    Clock l0c_freed_[2], bias_freed_, factors_freed_;
};

// Where the matrices of one IterateBatch start within those of IterateNBatch, in bytes.
int64_t batch_offset(const Performer& object, Role role, int64_t first_matrix);
int64_t results_in_batch(const TCubeTiling& tiling, int64_t a, int64_t b);
int64_t result_row(const Performer& object);

}  // namespace npuemu::matmul
