// The machine operations. The API headers describe work in these terms, and never touch emulated memory themselves.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <new>

#include "npuemu/numbers.h"

namespace npuemu {

// ---- Cores and calls ----

enum class Pipe : uint8_t { S, V, M, MTE1, MTE2, MTE3, FIX, All };

struct Identity {
    bool is_cube;
    uint32_t block, blocks;  // As the launch counts them: one block is a cube core with its vector cores.
    uint32_t sub_block, sub_blocks;
};

const Identity& identity();
inline bool on_cube() { return identity().is_cube; }

// The running core's special registers, by the bit positions that the API reference gives for CTRL.
struct Settings {
    static constexpr uint64_t kKeepInfNan = 1ULL << 48, kGlobalSaturation = 1ULL << 60;
    uint64_t control = kGlobalSaturation;
};

Settings& settings();

// Storage that the running core keeps under `key` until its block ends. Sets `fresh` if it has none yet.
void* core_storage(const void* key, size_t bytes, bool is_register, bool& fresh);

// An API family's own state on the running core. InitSocState resets it if it stands for special registers.
template <typename State, bool IsRegister = false>
State& core_state() {
    static_assert(std::is_trivially_destructible_v<State>);
    static char key;
    bool fresh = false;
    void* storage = core_storage(&key, sizeof(State), IsRegister, fresh);
    return fresh ? *new (storage) State() : *static_cast<State*>(storage);
}

template <typename State>
State& special_registers() {
    return core_state<State, true>();
}

void reset_special_registers();

// Spans one API call. Findings name the outermost one, and the user's line that made it.
class Call {
public:
    explicit Call(const char* name);
    ~Call();
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
};

enum class Rule : uint8_t {
    Race,
    Deadlock,
    OutOfBounds,
    Misaligned,
    Uninitialized,
    Capacity,
    UnsupportedOnTarget,
    InputMutation
};

// A finding against the current call. The run goes on after `fault`, and ends at `fatal`.
void fault(Rule rule, const char* format, ...) __attribute__((format(printf, 2, 3)));
[[noreturn]] void fatal(Rule rule, const char* format, ...) __attribute__((format(printf, 2, 3)));

// Ends the run as unchecked, naming the current call and the `feature` of it that the emulator lacks.
[[noreturn]] void not_modelled(const char* feature);

// Limits that the API reference sets on a parameter.
void require_range(const char* parameter, int64_t value, int64_t low, int64_t high);
void require_multiple(const char* parameter, int64_t value, int64_t step);

// ---- Memory ----

// Scratch is the emulator's own: an API call stages values there, and no observer sees it.
enum class Space : uint8_t { UB, L1, L0A, L0B, L0C, Bias, Fixpipe, Scratch, GM, Host };

const char* name_of(Space space);
Space space_of(const void* address);
uint32_t capacity_of(Space space);

// The address of `bytes` bytes at `offset` in one of the running core's memories. Checks that they fit.
uint8_t* reserve(Space space, uint64_t offset, uint64_t bytes);
uint32_t offset_of(const void* address);

// Variables that a kernel declares in a core's memory. `key` stands for one declaration.
void* static_storage(Space space, const void* key, size_t bytes);
void* dynamic_storage(Space space);

// Gives each core its own value of a [[block_local]] variable.
struct BlockLocal {
    BlockLocal(const volatile void* variable, size_t bytes);
};

struct Operand {
    uint8_t* data = nullptr;
    uint8_t* begin = nullptr;  // The tensor that `data` was derived from, where that is known.
    uint8_t* end = nullptr;
    uint32_t alignment = 0;                              // Zero asks for the memory's usual alignment.
    bool reads_past_l2 = false, writes_past_l2 = false;  // Hints, which change only the modelled time.

    Operand aligned_to(uint32_t bytes) const { return {data, begin, end, bytes, reads_past_l2, writes_past_l2}; }
    // A later part of the same operand, of which the hardware asks no alignment.
    Operand operator+(int64_t bytes) const { return {data + bytes, begin, end, 1, reads_past_l2, writes_past_l2}; }
    // `hint` is an instruction's field for L2. From 4 up, the copy takes no room there.
    template <typename Hint>
    Operand with_hint(Hint hint) const {
        const bool past = static_cast<int>(hint) >= 4;
        return {data, begin, end, alignment, past, past};
    }
    Space space() const { return space_of(begin ? begin : data); }
};

// An operand that is known only by its address.
inline Operand at_address(const void* address, uint32_t alignment = 0) {
    return {static_cast<uint8_t*>(const_cast<void*>(address)), nullptr, nullptr, alignment};
}

// The place in a sibling vector core's UB that has the same offset as `operand` has here.
Operand in_vector_core(const Operand& operand, uint32_t sub_block);

class Scratch {
public:
    explicit Scratch(size_t bytes);
    ~Scratch();
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
    Operand operand() const { return {data_, nullptr, nullptr, 1}; }

private:
    uint8_t* data_;
};

// ---- Moves ----

// One loop of a move. Strides are in bytes, from start to start.
struct Axis {
    int64_t count, dst_stride, src_stride;
};

// Copies `bytes` bytes at each point of `axes`, of which the first runs fastest.
void move(Pipe pipe, const Operand& dst, const Operand& src, int64_t bytes, std::initializer_list<Axis> axes = {});

// Likewise, but writes the `width`-byte value `bits` over and over.
void fill(Pipe pipe, const Operand& dst, uint64_t bits, uint32_t width, int64_t bytes,
          std::initializer_list<Axis> axes = {});

uint64_t load_scalar(const Operand& src, uint32_t bytes);
void store_scalar(const Operand& dst, uint64_t bits, uint32_t bytes);

// ---- The cube ----

constexpr uint32_t kBlockBytes = 32, kFractalRows = 16, kFractalBytes = kBlockBytes * kFractalRows;

struct Product {
    Operand c, a, b;
    DType a_type, b_type;
    uint32_t m, n, k;
    bool accumulate;
};

// ---- Synchronisation ----

void set_flag(Pipe from, Pipe to, int64_t id);
void wait_flag(Pipe from, Pipe to, int64_t id);
void barrier(Pipe pipe);
void lock(Pipe pipe, uint32_t id);
void unlock(Pipe pipe, uint32_t id);
void signal_cores(uint32_t mode, Pipe pipe, uint32_t id);
void await_cores(uint32_t mode, Pipe pipe, uint32_t id);

// ---- Launches ----

// What a kernel's qualifiers and compiler options say. The compiler driver writes one into each kernel.
struct Kernel {
    const char* name;
    uint32_t arch;
    uint32_t cubes, vectors;  // Cores in one block.
    bool mixed;               // A MIX type, which alone has the hardware that carries flags between cores.
    bool auto_sync;
    bool simt = false;                 // Pure SIMT: the body is one thread's.
    const char* unmodelled = nullptr;  // What keeps the emulator from running it.
};

// The arguments between `<<<` and `>>>`, for the kernel that is called next.
void configure(uint32_t blocks, uint32_t dynamic_ub = 0, void* stream = nullptr);
template <typename Null, typename = std::enable_if_t<std::is_null_pointer_v<Null>>>
void configure(uint32_t blocks, Null, void* stream = nullptr) {
    configure(blocks, 0U, stream);
}

void launch(const Kernel& kernel, void (*run)(const void*), const void* body);

// Every core runs a copy of `body`, so that each has the kernel's parameters to itself.
template <typename Body>
void launch(const Kernel& kernel, const Body& body) {
    launch(kernel, [](const void* original) { Body (*static_cast<const Body*>(original))(); }, &body);
}

constexpr int64_t ceil_div(int64_t value, int64_t step) { return (value + step - 1) / step; }
constexpr int64_t round_up(int64_t value, int64_t step) { return ceil_div(value, step) * step; }

}  // namespace npuemu
