// The machine operations of SIMT code: launches, the order among a block's threads, and what a warp does together.
#pragma once

#include "npuemu/machine.h"

struct dim3 {
    unsigned int x, y, z;
    constexpr dim3(unsigned int along_x = 1, unsigned int along_y = 1, unsigned int along_z = 1)
        : x(along_x), y(along_y), z(along_z) {}
};

// An access is known by the address of its call, so a wrapper must not be shared among the lines that use it.
#define NPUEMU_IN_PLACE __attribute__((always_inline)) inline

// Clang would join the calls in two branches into one, which has no line.
#if __has_attribute(nomerge)
#define NPUEMU_UNMERGED __attribute__((nomerge))
#else
#define NPUEMU_UNMERGED
#endif

namespace npuemu::simt {

constexpr uint32_t kLanes = 32, kMostThreads = 2048;

// The driver makes these visible in a source that has SIMT code.
namespace builtins {
extern const dim3 threadIdx asm("npuemu_thread_index"), blockIdx asm("npuemu_block_index");
extern const dim3 blockDim asm("npuemu_block_shape"), gridDim asm("npuemu_grid_shape");
constexpr int32_t warpSize = kLanes;
}  // namespace builtins

// ---- Launches ----

void configure(dim3 grid, dim3 threads, uint64_t dynamic_ub = 0, void* stream = nullptr);

// Runs `body` once for each thread of a block, as an instruction of the running core's vector pipe.
void call(dim3 threads, void (*run)(const void*), const void* body);

// The driver starts each SIMT function with this. `origin` says what sets the bound.
void require_at_most(uint32_t threads, const char* origin);
constexpr uint32_t threads_for_registers(uint32_t registers) {
    return registers <= 16 ? 2048 : registers <= 32 ? 1024 : registers <= 64 ? 512 : 256;
}

// ---- Where a thread is ----
//
// A warp's lanes run one at a time here. Which of them would be at an instruction together is told from their places:
// the statement in each function that they are in, and the turn of each loop. npuemu/convergence.py marks those.

struct Level {
    Level();
    ~Level();
    Level(const Level&) = delete;
};

// One turn of the loop whose Level it is in.
struct Turn : Level {
    ~Turn();
};

void at_statement(uint32_t number);

// ---- What a thread computes, for the timing model ----

// What npuemu/operations.py finds in a statement.
struct Statement {
    // Instructions, then transcendental ones, divisions of 32 and 64 bits, library routines, and see count_angle.
    uint8_t plain, special, quotients, long_quotients, series, far_angles;
    bool waits : 1;     // It uses a value that was loaded.
    bool chains : 1;    // One of its loads gives the address of the next.
    bool discards : 1;  // It is an atomic update whose result is not used.
    bool streams : 1;   // Its store passes the data cache.
    uint8_t unused;
};

extern const bool is_counted asm("npuemu_counts_operations");
uint32_t record_statement(uint32_t position, uint64_t statement, uint32_t fresh) __attribute__((const));

// The call is declared to touch no memory, so that the code around it is optimised as if it were not there. The two
// empty instructions keep it in its place.
NPUEMU_IN_PLACE void count_now(uint32_t position, uint64_t statement) {
    uint32_t fresh;
    asm volatile("" : "=r"(fresh));
    asm volatile("" : : "r"(record_statement(position, statement, fresh)));
}

NPUEMU_IN_PLACE constexpr void count(uint32_t position, uint64_t statement) {
    if (!__builtin_is_constant_evaluated() && __builtin_expect(is_counted, false)) count_now(position, statement);
}

// The vendor's sine, cosine and tangent take a far slower path above this size.
template <typename T>
NPUEMU_IN_PLACE T count_angle(uint32_t position, T angle) {
    if constexpr (std::is_arithmetic_v<T>) {
        constexpr uint64_t kOneFarAngle = 1ULL << 8 * __builtin_offsetof(Statement, far_angles);
        if (is_counted && __builtin_fabsf(angle) > 71476) count_now(position, kOneFarAngle);
    }
    return angle;
}

// ---- Threads together. `call` names the API call for findings. ----

uint32_t lane();
NPUEMU_UNMERGED void barrier(const char* call);
void converge(const char* call);
void fence(const char* call, bool beyond_block);

// Lets other threads run, in what may be a loop that waits for them.
void pause(const char* call);

// Bits for the active lanes whose `predicate` holds.
uint32_t ballot(const char* call, bool predicate);

enum class Shuffle : uint8_t { Index, Up, Down, Xor };
uint64_t shuffle(const char* call, uint64_t bits, Shuffle kind, uint32_t operand, int32_t width);

enum class Update : uint8_t { Add, Subtract, Exchange, Max, Min, Increment, Decrement, Swap, And, Or, Xor };
uint64_t reduce(const char* call, Update update, DType type, uint64_t bits);

// ---- Memory ----

// `bytes` holds one value of `type`, or a pair. Swap stores `bits` if it finds `expected`. Returns the old value.
uint64_t update_atomically(const char* call, Update update, DType type, uint32_t bytes, void* address, uint64_t bits,
                           uint64_t expected);

// A load that passes the core's cache, and so can see what another block has stored.
void load_uncached(void* value, const void* address, uint32_t bytes);

// Empties the running core's data cache.
void refresh_cache();

// The driver starts with this each kernel that can reach a fence, so that only those pay for the check of stale loads.
void watch_caches();

// Whether a conversion to half or bfloat16 saturates, given what its name asks for.
bool saturates(bool name_asks);

}  // namespace npuemu::simt
