// A crash, or the end of the time limit, becomes a finding at the line that was running.
#include "host/crash.h"

#include <execinfo.h>
#include <signal.h>
#include <ucontext.h>

#include <utility>

#include "machine/core.h"
#include "machine/memory.h"
#include "machine/report.h"
#include "observers/progress.h"

namespace npuemu {
namespace {

uintptr_t program_counter(const void* context) {
    const mcontext_t& machine = static_cast<const ucontext_t*>(context)->uc_mcontext;
#if defined(__x86_64__)
    return machine.gregs[REG_RIP];
#else
    return machine.pc;
#endif
}

std::string cause_of(int signal, const void* address) {
    const std::string who = current_core ? name_of(*current_core) : "the host program";
    if (signal == kStuckSignal)
        return who + format(" has run for %d s without reaching new global memory, so this loop seems never to end",
                            kStuckSeconds);
    if (signal == SIGXCPU) return who + " was still running here at the time limit";
    if (signal == SIGFPE) return who + " crashed: an integer was divided by zero";
    if (signal == SIGABRT)
        return who + " aborted: an assertion failed, an exception was not caught, or the heap is damaged";
    if (signal == SIGILL || signal == SIGTRAP)
        return who + " crashed on a trap, as a function does that ends without returning its value";
    if (!current_core && locate(address) == Space::GM) {
        return "host code reads or writes " + describe(address) +
               " through a pointer. It can reach device memory only with aclrtMemcpy";
    }
    return who + format(" crashed on an invalid address, %p", address);
}

void on_signal(int signal, siginfo_t* info, void* context) {
    if (signal == kStuckSignal && !note_second()) return;
    const Site site = interrupted_site(context);
    report(signal == SIGXCPU || signal == kStuckSignal ? Rule::Deadlock : Rule::OutOfBounds, Severity::Error, site,
           cause_of(signal, info->si_addr));
    stop();
}

#if defined(__x86_64__)
// The length of a DIV or IDIV of 32 or 64 bits, or zero for any other instruction.
int division_length(const uint8_t* code) {
    const int prefix = (code[0] & 0xF0) == 0x40;
    if (code[prefix] != 0xF7) return 0;
    const int mode = code[prefix + 1] >> 6, base = code[prefix + 1] & 7;
    const bool indexed = mode != 3 && base == 4;
    const bool absolute = mode == 0 && (indexed ? code[prefix + 2] & 7 : base) == 5;
    return prefix + 2 + indexed + (mode == 1 ? 1 : mode == 2 || absolute ? 4 : 0);
}

// The results are those of AArch64, which does not trap: a quotient of zero, and the dividend left over.
void on_division(int signal, siginfo_t* info, void* context) {
    greg_t* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
    const int length = division_length(reinterpret_cast<const uint8_t*>(registers[REG_RIP]));
    if (length == 0) return on_signal(signal, info, context);
    const Site site = interrupted_site(context);
    if (is_new(Rule::OutOfBounds, site)) {
        report(Rule::OutOfBounds, Severity::Error, site,
               "an integer is divided by zero. The result is undefined, and must not be used");
    }
    registers[REG_RDX] = std::exchange(registers[REG_RAX], 0);
    registers[REG_RIP] += length;
}
#endif

__attribute__((constructor)) void catch_signals() {
    // The first backtrace loads a library, which a signal handler must not do.
    void* frame;
    backtrace(&frame, 1);
    static char stack[1 << 18];
    const stack_t alternate{stack, 0, sizeof(stack)};
    sigaltstack(&alternate, nullptr);
    struct sigaction action = {};
    action.sa_sigaction = on_signal;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND;
    for (int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGXCPU}) sigaction(signal, &action, nullptr);
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
    sigaction(kStuckSignal, &action, nullptr);
}

}  // namespace

// A source that includes Catlass calls this as it is loaded: see npuemu/catlass.py.
bool outlive_division_by_zero() {
#if defined(__x86_64__)
    struct sigaction action = {};
    action.sa_sigaction = on_division;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    sigaction(SIGFPE, &action, nullptr);
#endif
    return true;
}

Site interrupted_site(const void* context) {
    Trace trace = trace_of(unwound_site());
    // Unlike the rest, this address is not a return address, so it is moved past the instruction's first byte.
    if (trace.returns[0] == program_counter(context)) ++trace.returns[0];
    return intern(trace);
}

}  // namespace npuemu
