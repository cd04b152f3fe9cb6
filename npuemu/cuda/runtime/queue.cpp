#include "queue.h"

#include <unistd.h>

#include "buffers.h"
#include "report.h"

namespace cuda_oracle {

constexpr size_t kMostUnread = 32, kMostKeptBytes = 512 << 20, kMostQueued = 1 << 20;

static std::vector<std::function<void()>>& queued() {
    static auto& only = *new std::vector<std::function<void()>>;
    return only;
}
static size_t queued_launches = 0, queued_bytes = 0;
static bool has_launched = false, is_lazy = false, prints = false;

bool note_printing() { return prints = true; }
bool kernels_print() { return prints; }

void drain() {
    for (const auto& work : std::exchange(queued(), {})) work();
    queued_launches = queued_bytes = 0;
}

void submit(std::function<void()> work, Cost cost, bool urgent) {
    queued().push_back(std::move(work));
    has_launched |= cost.is_launch;
    queued_launches += cost.is_launch;
    queued_bytes += cost.kept_bytes;
    if (!is_lazy || urgent || queued_bytes > kMostKeptBytes || queued().size() > kMostQueued) drain();
}

void before_readback() {
    drain();
    is_lazy = has_launched && !plan().eager;
    if (plan().dry && has_launched) {
        fflush(nullptr);
        _exit(0);
    }
}

static void finish() {
    if (running.in_thread) not_modelled("exit inside a kernel");
    if (queued_launches > kMostUnread) {
        record("unread", format("\"launches\":%zu", queued_launches));
        queued().clear();
    }
    drain();
    for (Buffer* buffer : all_buffers()) buffer->close();
}

// Before the program's own constructors, so that `finish` comes after its destructors.
__attribute__((constructor(101))) static void start() {
    if (!plan().folder.empty()) setvbuf(stdout, nullptr, _IOLBF, 0);
    watch_signals();
    atexit(finish);
}

}  // namespace cuda_oracle
