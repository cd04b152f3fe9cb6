#include "stacks.h"

#include <sys/mman.h>

#include "report.h"

// A saved stack holds the registers that calls preserve, and the address to go on from. `cuda_oracle_begin` calls the
// entry in the first of them, and marks the end of the stack for unwinders.
extern "C" void cuda_oracle_begin();
#if defined(__x86_64__)
constexpr int kFrameWords = 7, kResumeWord = 6;
asm(R"(
    .pushsection .text
    .globl cuda_oracle_switch, cuda_oracle_begin
    .hidden cuda_oracle_switch, cuda_oracle_begin
cuda_oracle_switch:
    .irp name, r15, r14, r13, r12, rbp, rbx
    push %\name
    .endr
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    .irp name, rbx, rbp, r12, r13, r14, r15
    pop %\name
    .endr
    ret
cuda_oracle_begin:
    .cfi_startproc
    .cfi_undefined rip
    call *%rbx
    ud2
    .cfi_endproc
    .popsection
)");
#else
constexpr int kFrameWords = 20, kResumeWord = 11;
asm(R"(
    .pushsection .text
    .globl cuda_oracle_switch, cuda_oracle_begin
    .hidden cuda_oracle_switch, cuda_oracle_begin
    .macro cuda_oracle_registers op
    \op x19, x20, [sp, 0]
    \op x21, x22, [sp, 16]
    \op x23, x24, [sp, 32]
    \op x25, x26, [sp, 48]
    \op x27, x28, [sp, 64]
    \op x29, x30, [sp, 80]
    \op d8, d9, [sp, 96]
    \op d10, d11, [sp, 112]
    \op d12, d13, [sp, 128]
    \op d14, d15, [sp, 144]
    .endm
    .balign 4
cuda_oracle_switch:
    sub sp, sp, 160
    cuda_oracle_registers stp
    mov x9, sp
    str x9, [x0]
    mov sp, x1
    cuda_oracle_registers ldp
    add sp, sp, 160
    ret
cuda_oracle_begin:
    .cfi_startproc
    .cfi_undefined x30
    blr x19
    brk 0
    .cfi_endproc
    .popsection
)");
#endif

namespace cuda_oracle {

void* new_stack(void (*entry)()) {
    // A thread may have 512 KiB of local memory. The system allows too few mappings to guard a whole grid's stacks.
    constexpr size_t kStackBytes = 640 << 10, kStackGuardBytes = 64 << 10, kMostGuarded = 2048;
    static size_t count = 0;
    void* mapped =
        mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED) gap("this machine cannot map the stacks of the original's threads");
    madvise(mapped, kStackBytes, MADV_NOHUGEPAGE);
    if (++count < kMostGuarded) mprotect(mapped, kStackGuardBytes, PROT_NONE);
    // Tops at one offset in their pages would compete for the same few lines of the cache.
    char* top = static_cast<char*>(mapped) + kStackBytes - count * 13 % 512 * 64;
    auto* frame = reinterpret_cast<void (**)()>(top) - kFrameWords;
    frame[0] = entry;
    frame[kResumeWord] = cuda_oracle_begin;
    return frame;
}

}  // namespace cuda_oracle
