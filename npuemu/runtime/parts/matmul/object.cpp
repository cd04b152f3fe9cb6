// From a kernel's Matmul object to whichever performer its kind of core has for it.
#include <cstring>

#include "machine/memory.h"
#include "parts/matmul/client.h"

namespace npuemu::matmul {
namespace {

// A client's own calls do nothing on the cube core.
Client* client_of(Performer& performer) { return on_cube() ? nullptr : static_cast<Client*>(&performer); }

}  // namespace

void Performer::take_tiling(const TCubeTiling* given) {
    if (!given && !has_constant_tiling())
        fatal(Rule::Uninitialized, "the tiling is a null pointer, and the config has none");
    tiling = {};
    if (given && space_of(given) == Space::Host) tiling = *given;
    for (size_t at = 0; given && space_of(given) != Space::Host && at < sizeof tiling; at += sizeof(int32_t)) {
        const int32_t word = load_scalar(at_address(given) + at, sizeof(int32_t));
        std::memcpy(reinterpret_cast<char*>(&tiling) + at, &word, sizeof word);
    }
#define NPUEMU_FIELD(name) tiling.name = kind.constants.name == -1 ? tiling.name : kind.constants.name;
    NPUEMU_CUBE_TILING_FIELDS(NPUEMU_FIELD, NPUEMU_NO_FIELD)
#undef NPUEMU_FIELD
    if (on_cube() || kind.is_client) check_kind(*this), check_tiling(*this);
    has_tiling = true;
    job.whole_m = tiling.M, job.whole_n = tiling.N, job.whole_ka = tiling.Ka, job.whole_kb = tiling.Kb, job.whole_c = 0;
    job.m = tiling.singleCoreM, job.n = tiling.singleCoreN, job.k = tiling.singleCoreK;
    job.batch_a = job.batch_b = tiling.BatchNum;
    if (kind.inputs[kA].layout == LayoutMode::NORMAL)
        job.batch_a = tiling.ALayoutInfoB, job.batch_b = tiling.BLayoutInfoB;
}

void Performer::require_tiling() const {
    if (!has_tiling)
        fatal(Rule::Uninitialized, "this Matmul object has no tiling. Pass one to REGIST_MATMUL_OBJ, or to Init");
}

Performer& Object::performer() {
    Block& block = running_block();
    if (generation_ == block.generation) return *performer_;
    block.performers.push_back(!kind_->is_client ? std::make_unique<Engine>(*kind_)
                               : on_cube()       ? make_server(*kind_)
                                                 : make_client(*kind_));
    generation_ = block.generation;
    return *(performer_ = block.performers.back().get());
}

void Object::enrol(const TCubeTiling* tiling, uint32_t index) { performer().enrol(tiling, index); }
void Object::init(const TCubeTiling* tiling) { performer().init(tiling); }
void Object::end() { performer().end(); }
void Object::wait() { performer().wait(); }
void Object::drop_bias() { performer().job.inputs[kBias].is_set = false; }
void Object::set_hf32(bool on, int32_t rounding) { performer().set_hf32(on, rounding); }
void Object::set_user_data(uint64_t data) { performer().job.user_data = data; }
uint8_t& Object::sub_block() { return performer().job.sub_block; }

void Object::set_input(Role role, const Operand& operand, int64_t bytes, bool transposed) {
    Performer& self = performer();
    const bool has_callback = role <= kB && kind_->copy_in[role];
    if (!operand.data && !has_callback && (on_cube() != kind_->is_client))
        fatal(Rule::Uninitialized, "this tensor was never given memory");
    self.job.inputs[role] = {operand, true, transposed, false, bytes};
    check_input(self, role, self.job.inputs[role]);
    self.job.is_fresh |= role <= kB;
    self.on_setting(role);
}

void Object::set_scalar(Role role, uint64_t bits) {
    Performer& self = performer();
    if (role <= kB && kind_->inputs[role].format != CubeFormat::SCALAR)
        fatal(Rule::UnsupportedOnTarget, "a scalar needs CubeFormat::SCALAR in its MatmulType");
    self.job.inputs[role] = {{}, true, false, false, 0, bits};
    self.job.is_fresh |= role <= kB;
    self.on_setting(role);
}

void Object::set_whole_shape(int64_t m, int64_t n, int64_t ka, int64_t kb, int64_t kc) {
    Job& job = performer().job;
    job.whole_m = m, job.whole_n = n, job.whole_ka = ka, job.whole_kb = kb, job.whole_c = kc;
    performer().on_message();
}

void Object::set_shape(int64_t m, int64_t n, int64_t k) {
    Job& job = performer().job;
    const int64_t before[] = {job.m, job.n, job.k};
    job.m = m == -1 ? job.m : m, job.n = n == -1 ? job.n : n, job.k = k == -1 ? job.k : k;
    if (job.m != before[0] || job.n != before[1] || job.k != before[2]) performer().on_setting(kRoles);
}

void Object::set_batches(int64_t a, int64_t b) { performer().job.batch_a = a, performer().job.batch_b = b; }

void Object::set_user_info(uint64_t info) {
    performer().job.user_info = info;
    performer().on_message();
}

void Object::set_workspace(const Operand& workspace) {
    const bool is_local = workspace.data && workspace.space() == Space::UB;
    (is_local ? performer().local_workspace : performer().workspace) = workspace;
}

bool Object::iterate(bool sync, bool accumulate, const Operand& l0c) {
    return performer().iterate(sync, accumulate, l0c);
}
void Object::fetch(const Target& target, bool sync) { performer().fetch(target, sync); }

void Object::iterate_all(const Target& target, Completion completion, bool pretend) {
    performer().iterate_all(target, completion, pretend);
}

void Object::iterate_batch(const Target& target, const Batches& batches, Completion completion) {
    performer().iterate_batch(target, batches, completion);
}

void Object::iterate_batches(int64_t loops, const Target& target, const Batches& batches, Completion completion) {
    if (Client* client = client_of(performer())) client->iterate_batches(loops, target, batches, completion);
}

Operand Object::next_tile(int64_t& elements) {
    Client* client = client_of(performer());
    if (!client) return {};
    elements = client->tiling.baseM * client->tiling.baseN;
    return client->next_tile(Pipe::MTE2);
}

Operand Object::next_batch(int64_t a, int64_t b, int64_t& elements, const Target* into) {
    Client* client = client_of(performer());
    return client ? client->next_batch(a, b, elements, into) : Operand();
}

void Object::copy_next_tile(const Target& target) {
    if (Client* client = client_of(performer())) client->copy_tile(target, client->next_tile(Pipe::MTE2));
}

void Object::copy_back(const Target& target, const Operand& from) {
    Client* client = client_of(performer());
    if (client) client->copy_back(target, from, target.bytes), order(Pipe::MTE2, Pipe::V);
}

}  // namespace npuemu::matmul
