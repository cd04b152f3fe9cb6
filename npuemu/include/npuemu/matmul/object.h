// A Matmul object with its types erased. The classes that kernels use are a thin front for this.
#pragma once

#include "npuemu/machine.h"
#include "npuemu/matmul/config.h"

namespace npuemu::matmul {

// What a MatmulType says of one matrix, or of its MX scales.
struct MatrixKind {
    DType type = DType::F32;
    Space space = Space::GM;
    CubeFormat format = CubeFormat::ND;
    bool may_transpose = false;
    LayoutMode layout = LayoutMode::NONE;
    bool shared = false;   // By the block's two vector cores.
    bool from_ub = false;  // A vector core writes it, wherever it then lies.
};

enum Role : uint8_t { kA, kB, kScaleA, kScaleB, kBias, kFactors, kIndex, kRoles };
enum class Policy : uint8_t { Plain, Scaled, Upper, Lower, NBuffer33, SplitM, SplitN, Custom };

// A kernel's own copies. The first takes a block's place and size in A or B, and the second a DataCopyOutParams.
struct CopyOut {
    uint16_t panels, burst;
    uint32_t pitch;
    uint16_t columns;
    bool unit_flag;
    int32_t row, column;
    uint8_t quantisation;
    uint64_t factor, factors;
};
using CopyIn = void (*)(const Operand& l1, const void* gm, const int (&block)[4], uint64_t info, uint64_t data);
using CopyResult = void (*)(const void* gm, const Operand& l0c, const CopyOut& shape, uint64_t info, uint64_t data);

// All of an object's template arguments.
struct Kind {
    MatrixKind inputs[kBias + 1], c;
    bool scaled, sparse;
    MatmulApiStaticTiling constants;
    Policy policy;
    CopyIn copy_in[2];
    CopyResult copy_out;
    bool is_client;  // Its vector cores ask the cube core to do the work.
    bool has_ssbuf;  // ENABLE_CV_COMM_VIA_SSBUF, on A5.
};

// Where results go. `bytes` is the size that a local tensor gives for itself.
struct Target {
    Operand operand;
    int64_t bytes = 0;
    uint8_t atomic = 0;
    bool sequential = false;
};

// Strides count elements, and zero asks for the layout's own. With no counts, those of SetBatchNum hold.
struct Batches {
    int64_t a, b, a_stride, b_stride;
    bool accumulate;
};

// A call returns when its results are there, or leaves that to a later wait, or does neither.
enum class Completion : uint8_t { Now, Later, Unreported };

constexpr Completion completion(bool sync, bool waited) {
    return sync ? Completion::Now : waited ? Completion::Later : Completion::Unreported;
}

class Performer;

// It is only a ticket for what the runtime keeps until the block ends, so a kernel may copy it or leave it behind.
class Object {
public:
    explicit constexpr Object(const Kind& kind) : kind_(&kind) {}

    void enrol(const TCubeTiling* tiling, uint32_t index);
    void init(const TCubeTiling* tiling);
    void set_input(Role role, const Operand& operand, int64_t bytes = 0, bool transposed = false);
    void set_scalar(Role role, uint64_t bits);
    void drop_bias();
    void set_whole_shape(int64_t m, int64_t n, int64_t ka, int64_t kb, int64_t kc);
    void set_shape(int64_t m, int64_t n, int64_t k);
    void set_batches(int64_t a, int64_t b);
    void set_hf32(bool on, int32_t rounding);
    void set_user_info(uint64_t info);
    void set_user_data(uint64_t data);
    void set_workspace(const Operand& workspace);
    uint8_t& sub_block();

    bool iterate(bool sync, bool accumulate, const Operand& l0c = {});
    void fetch(const Target& target, bool sync);
    void iterate_all(const Target& target, Completion completion, bool pretend);
    void iterate_batch(const Target& target, const Batches& batches, Completion completion);
    void end();

    // Only a client has these.
    void iterate_batches(int64_t loops, const Target& target, const Batches& batches, Completion completion);
    void wait();
    Operand next_tile(int64_t& elements);
    Operand next_batch(int64_t a, int64_t b, int64_t& elements, const Target* into = nullptr);
    void copy_next_tile(const Target& target);
    void copy_back(const Target& target, const Operand& from);

private:
    Performer& performer();

    const Kind* kind_;
    uint64_t generation_ = 0;
    Performer* performer_ = nullptr;
};

// What REGIST_MATMUL_OBJ leaves in a MIX kernel's scope. On the cube core `serve` returns once the others have left it.
class Session {
public:
    explicit Session(uint8_t* workspace, bool has_ssbuf);
    ~Session();
    Session(const Session&) = delete;

    // Whether this core has been a server, and so has nothing more to do.
    bool serve();
};

}  // namespace npuemu::matmul
