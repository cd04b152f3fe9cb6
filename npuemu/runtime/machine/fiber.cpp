#include "machine/fiber.h"

#include <sys/mman.h>

#include <cstring>

#include "machine/memory.h"

// Saves the callee-saved registers on this stack, stores its top in `from`, and continues on the stack `to`.
extern "C" void npuemu_switch_stack(void** from, void* to);
// The first code on a new stack. It calls the function in a saved register, and tells unwinders that nothing is below.
extern "C" void npuemu_enter_stack();

#if defined(__x86_64__)
constexpr int kSavedWords = 7, kFunctionWord = 4, kReturnWord = 6;
asm(R"(
    .pushsection .text
    .hidden npuemu_switch_stack, npuemu_enter_stack
    .globl npuemu_switch_stack, npuemu_enter_stack
npuemu_switch_stack:
    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
    ret
npuemu_enter_stack:
    .cfi_startproc
    .cfi_undefined rip
    call *%rbx
    .cfi_endproc
    .popsection
)");
#elif defined(__aarch64__)
constexpr int kSavedWords = 20, kFunctionWord = 0, kReturnWord = 11;
asm(R"(
    .pushsection .text
    .balign 4
    .hidden npuemu_switch_stack, npuemu_enter_stack
    .globl npuemu_switch_stack, npuemu_enter_stack
npuemu_switch_stack:
    stp x19, x20, [sp, -160]!; stp x21, x22, [sp, 16]; stp x23, x24, [sp, 32]; stp x25, x26, [sp, 48]
    stp x27, x28, [sp, 64]; stp x29, x30, [sp, 80]
    stp d8, d9, [sp, 96]; stp d10, d11, [sp, 112]; stp d12, d13, [sp, 128]; stp d14, d15, [sp, 144]
    mov x2, sp
    str x2, [x0]
    mov sp, x1
    ldp d8, d9, [sp, 96]; ldp d10, d11, [sp, 112]; ldp d12, d13, [sp, 128]; ldp d14, d15, [sp, 144]
    ldp x27, x28, [sp, 64]; ldp x29, x30, [sp, 80]
    ldp x21, x22, [sp, 16]; ldp x23, x24, [sp, 32]; ldp x25, x26, [sp, 48]; ldp x19, x20, [sp], 160
    ret
npuemu_enter_stack:
    .cfi_startproc
    .cfi_undefined x30
    blr x19
    .cfi_endproc
    .popsection
)");
#else
#error "The emulator runs on x86-64 and AArch64."
#endif

namespace npuemu {

constexpr size_t kGuardBytes = 64 << 10;

Fiber* current_fiber = nullptr;

Fiber::Fiber(size_t stack_bytes, bool guarded) : stack_bytes_(stack_bytes) {
    auto* mapped = static_cast<uint8_t*>(map_lazily(kGuardBytes + stack_bytes));
    if (guarded) mprotect(mapped, kGuardBytes, PROT_NONE);
    stack_ = mapped + kGuardBytes;
}

void Fiber::start(void (*entry)()) {
    auto* saved = reinterpret_cast<uintptr_t*>(stack_ + stack_bytes_) - kSavedWords;
    std::memset(saved, 0, kSavedWords * sizeof(uintptr_t));
    saved[kFunctionWord] = reinterpret_cast<uintptr_t>(&Fiber::run);
    saved[kReturnWord] = reinterpret_cast<uintptr_t>(&npuemu_enter_stack);
    suspended_ = saved;
    entry_ = entry;
    finished_ = false;
}

void Fiber::resume() {
    Fiber* const outer = current_fiber;
    current_fiber = this;
    npuemu_switch_stack(&resumer_, suspended_);
    current_fiber = outer;
}

void Fiber::yield() { npuemu_switch_stack(&suspended_, resumer_); }

void Fiber::run() {
    Fiber& self = *current_fiber;
    self.entry_();
    self.finished_ = true;
    self.yield();
    __builtin_unreachable();
}

}  // namespace npuemu
