#include "parts/matmul/client.h"

#include <cstring>
#include <utility>

#include "machine/cube.h"
#include "machine/marks.h"
#include "machine/relay.h"

namespace npuemu::matmul {
namespace {

constexpr const char* kSetters[] = {"SetTensorA", "SetTensorB",       "SetTensorScaleA", "SetTensorScaleB",
                                    "SetBias",    "the quantisation", "SetSparseIndex",  "SetTail or SetSingleShape"};

}  // namespace

Link& Client::link() const {
    if (index_ == kMostObjects || !own_mailbox().is_open) {
        fatal(Rule::Uninitialized,
              "this Matmul object has no cube core to serve it. Use it within the scope of its REGIST_MATMUL_OBJ");
    }
    return own_mailbox().links[index_];
}

Client::Report Client::reporter() const {
    return [own = &link(),
            other = is_joint() && identity().sub_blocks == 2 ? &running_block().mailboxes[1].links[index_] : nullptr] {
        own->done.signal(Pipe::FIX);
        if (other) other->done.signal(Pipe::FIX);
    };
}

// With IBSHARE on both sides the first vector core speaks for both, and the second only has to arrive.
void Client::send(Work work, bool alternates) {
    link();
    if (config.enableMixDualMaster) return;
    const bool is_paired = identity().sub_blocks == 2;
    const Message::Manner manner = is_paired && is_joint()   ? Message::Joint
                                   : is_paired && alternates ? Message::Alternates
                                                             : Message::Plain;
    post({manner, index_, std::move(work)},
         kind.inputs[kA].from_ub || kind.inputs[kB].from_ub || kind.inputs[kBias].from_ub);
}

void Client::enrol(const TCubeTiling* given, uint32_t index) {
    count_object(index_ = index, config.enableMixDualMaster);
    if (given || has_constant_tiling()) take_tiling(given);
}

void Client::init(const TCubeTiling* given) {
    take_tiling(given);
    workspace = {};
    if (config.enableInit) send([copy = tiling](Engine& engine) { engine.init(&copy); });
}

// The settings since the last message share their place with the next one, unless there is an SSBuffer.
void Client::on_message() {
    if (!has_ssbuf() && !config.enableMixDualMaster) lost_ |= std::exchange(unsent_, 0);
}

void Client::set_hf32(bool on, int32_t rounding) {
    on_message();
    send([=](Engine& engine) { engine.set_hf32(on, rounding); });
}

void Client::end() {
    if (index_ != kMostObjects && own_mailbox().is_open && walk_.has_begun())
        send([](Engine& engine) { engine.end(); });
}

// Room in this core's part of the workspace that no input of the present job has.
Operand Client::stage(int64_t bytes) {
    Mailbox& mailbox = own_mailbox();
    const int64_t whole = round_up(bytes, kBlockBytes);
    for (int wraps = 0; wraps < 2;) {
        uint8_t* data = mailbox.ring.data + mailbox.ring_head;
        const Input* held = std::find_if(job.inputs, job.inputs + kRoles, [&](const Input& input) {
            return input.staged && input.operand.data < data + whole && data < input.operand.end;
        });
        if (held != job.inputs + kRoles) {
            mailbox.ring_head = held->operand.end - mailbox.ring.data;
        } else if (data + whole > mailbox.ring.end) {
            await_server(Pipe::MTE2);
            order(Pipe::MTE2, Pipe::MTE3);
            mailbox.ring_head = 0, ++wraps;
        } else {
            mailbox.ring_head += whole;
            std::memset(marks_of(data), kNeverWritten, whole);
            return {data, data, data + whole};
        }
    }
    not_modelled("inputs and results in UB that exceed 256 KiB together");
}

// Without a path from UB to L1, a tensor in UB is copied out as soon as it is set.
void Client::on_setting(Role role) {
    unsent_ |= 1 << role;
    lost_ &= ~(1 << role);
    if (role == kRoles && !config.enableSetTail)
        fault(Rule::UnsupportedOnTarget, "the config does not set enableSetTail, so the cube core ignores this shape");
    if (role == kFactors && !config.enableQuantVector)
        fault(Rule::UnsupportedOnTarget, "the config does not set enableQuantVector, so the cube core ignores this");
    if (role == kIndex || (kind.scaled && !has_ssbuf())) {
        fatal(Rule::UnsupportedOnTarget, role == kIndex
                                             ? "a sparse B needs ASCENDC_CUBE_ONLY"
                                             : "MX scales need ASCENDC_CUBE_ONLY, or ENABLE_CV_COMM_VIA_SSBUF");
    }
    if (role == kRoles || !is_in_ub(job.inputs[role].operand)) return;
    if (config.enableMixDualMaster || role == kFactors) fatal(Rule::UnsupportedOnTarget, "this input cannot be in UB");
    link();
    Input& input = job.inputs[role];
    if (has_ssbuf()) return void(input.staged = true);
    const Operand from = input.operand, to = stage(input.bytes);
    order(Pipe::V, Pipe::MTE3);
    move(Pipe::MTE3, to, from, input.bytes / kBlockBytes * kBlockBytes);
    input.operand = to;
    input.staged = true;
}

// Rows and columns that end inside a fractal are padded by the vector pipe, in the local workspace.
void Client::bring_from_ub(const Job& sent) {
    for (Role role : {kA, kB, kScaleA, kScaleB}) {
        const MatrixKind& matrix = kind.inputs[role];
        if (matrix.space != Space::UB || matrix.format != CubeFormat::ND) continue;
        const Role side = static_cast<Role>(role % 2);
        const bool k_inner = sent.inputs[role].transposed == (side == kB);
        const int64_t rows = k_inner ? sent.lines(side) : sent.k, row = k_inner ? sent.k : sent.lines(side);
        if (!kind.scaled && rows % kFractalRows) order(Pipe::MTE2, Pipe::MTE3);
        if (role == side && row % line_length(matrix.type) == 0 && !config.enVecND2NZ) continue;
        if (!local_workspace.data)
            fatal(Rule::Uninitialized, "this input in UB needs SetLocalWorkspace, to be rearranged");
        const int64_t bytes = role == side ? rows * kBlockBytes : sent.lines(side) * ceil_div(sent.k, kScaledDepth) * 2;
        fill(Pipe::V, local_workspace, 0, 1, bytes);
        std::memset(marks_of(local_workspace.data), kNeverWritten, bytes);
        order(Pipe::V, Pipe::MTE3);
    }
    link().l1_freed.await(Pipe::MTE3, "the cube core to free L1 for Matmul's inputs");
    link().engine->bring_from_ub(sent);
    link().l1_filled.signal(Pipe::MTE3);
}

// Posts the settings, and `work` to do with them. A bias holds for one product only.
void Client::start(IterateMode mode, Work work, bool pretend) {
    require_tiling();
    Link* own = &link();
    if (!(config.iterateMode & mode)) fatal(Rule::UnsupportedOnTarget, "the config's iterateMode leaves this call out");
    if (lost_) {
        fault(Rule::Uninitialized,
              "%s never reaches the cube core, since SetOrgShape, SetUserDefInfo or SetHF32 came after it. Call those "
              "first",
              kSetters[__builtin_ctz(std::exchange(lost_, 0))]);
    }
    if (!job.is_fresh && !pretend) fatal(Rule::Uninitialized, "each product starts with SetTensorA or SetTensorB");
    const bool from_ub =
        has_ssbuf() && !pretend &&
        std::any_of(job.inputs, job.inputs + kRoles, [](const Input& input) { return input.is_set && input.staged; });
    if (from_ub && is_joint()) not_modelled("an input in UB that both vector cores share");
    Job sent = job;
    sent.sub_block = identity().sub_block;
    send(
        [=, work = std::move(work), room = room_in(Space::L1)](Engine& engine) {
            if (!pretend) engine.job = sent;
            if (engine.l1_end() > room) {
                fatal(Rule::Capacity, "Matmul's buffers end at byte %ld of L1, and the TSCM queues start at %u",
                      engine.l1_end(), room);
            }
            if (from_ub) own->l1_freed.signal(Pipe::MTE1), own->l1_filled.await(Pipe::MTE1, "Matmul's inputs from UB");
            work(engine);
        },
        mode == ITERATE_MODE_ALL && (kind.inputs[kA].shared || kind.inputs[kB].shared));
    if (from_ub) bring_from_ub(sent);
    job.is_fresh = job.inputs[kBias].is_set = false;
    unsent_ = taken_ = 0;
}

std::unique_ptr<Performer> make_client(const Kind& kind) { return std::make_unique<Client>(kind); }

}  // namespace npuemu::matmul
