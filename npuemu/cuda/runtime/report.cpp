#include "report.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdarg.h>
#include <unistd.h>

#include <map>

#include "buffers.h"

namespace cuda_oracle {

Running running;

const Plan& plan() {
    static const Plan* const read = [] {
        const auto variable = [](const char* name) { return getenv(name) ? getenv(name) : ""; };
        auto* plan =
            new Plan{variable("CUDA_ORACLE_FOLDER"), variable("CUDA_ORACLE_CAPTURE"), variable("CUDA_ORACLE_RESULTS")};
        sscanf(variable("CUDA_ORACLE_DEVICE"), "%d %d", &plan->multiprocessors, &plan->l2_bytes);
        plan->reverse = strstr(variable("CUDA_ORACLE_MODE"), "reverse");
        plan->dry = strstr(variable("CUDA_ORACLE_MODE"), "dry");
        plan->eager = strstr(variable("CUDA_ORACLE_MODE"), "eager");
        return plan;
    }();
    return *read;
}

std::string format(const char* pattern, ...) {
    va_list values;
    va_start(values, pattern);
    char* printed = nullptr;
    const int size = vasprintf(&printed, pattern, values);
    va_end(values);
    if (size < 0) abort();
    std::string text(printed, size);
    free(printed);
    return text;
}

std::string quoted(const std::string& text) {
    std::string result = "\"";
    for (const unsigned char each : text) {
        if (each < ' ' || each == '"' || each == '\\') {
            result += format("\\u%04x", each);
        } else {
            result += each;
        }
    }
    return result + '"';
}

static bool write_all(int file, const char* bytes, size_t size) {
    for (ssize_t done; size > 0; bytes += done, size -= done) {
        if ((done = write(file, bytes, size)) <= 0) return false;
    }
    return true;
}

void record(const char* kind, const std::string& fields) {
    static const int file =
        plan().folder.empty() ? -1 : open((plan().folder + "/records").c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600);
    const std::string line = format("{\"kind\":\"%s\"%s%s}\n", kind, fields.empty() ? "" : ",", fields.c_str());
    if (file >= 0 && !write_all(file, line.data(), line.size())) raise(SIGXFSZ);
}

static void* interrupted = nullptr;

Stack::Stack() : count(backtrace(addresses, std::size(addresses))) {}

std::string Stack::field() const {
    static const char* const program = realpath("/proc/self/exe", nullptr);

    std::string list;
    for (int at = 0; at < count; ++at) {
        Dl_info info;
        link_map* module = nullptr;
        if (!dladdr1(addresses[at], &info, (void**)&module, RTLD_DL_LINKMAP)) continue;
        if (strstr(module->l_name, "/libc.so") || strstr(module->l_name, "/libstdc++")) continue;
        // A return address lies after its call. That of an interrupted instruction is exact.

        const uintptr_t offset = uintptr_t(addresses[at]) - module->l_addr - (addresses[at] != interrupted);
        const char* name = *module->l_name || !program ? module->l_name : program;
        list += format("%s[%s,%zu]", list.empty() ? "" : ",", quoted(name).c_str(), offset);
    }
    return "\"frames\":[" + list + "]";
}

uint64_t checksum(const char* bytes, size_t size) {
    const auto mix = [](uint64_t sum, uint64_t word) {
        sum = (sum ^ word) * 0x9e3779b97f4a7c15;
        return (sum ^ sum >> 32) * 0xd6e8feb86659fd93 + (sum >> 61);
    };
    uint64_t sums[8] = {size, 1, 2, 3, 4, 5, 6, 7}, words[8];
    for (; size >= sizeof(words); size -= sizeof(words), bytes += sizeof(words)) {
        memcpy(words, bytes, sizeof(words));
        for (int at = 0; at < 8; ++at) sums[at] = mix(sums[at], words[at]);
    }
    memset(words, 0, sizeof(words));
    memcpy(words, bytes, size);
    uint64_t sum = 0;
    for (int at = 0; at < 8; ++at) sum = mix(sum, mix(sums[at], words[at]));
    return sum;
}

int save(const char* bytes, size_t size) {
    static auto& saved = *new std::map<uint64_t, int>;
    if (plan().folder.empty()) return 0;
    const auto [entry, is_new] = saved.emplace(checksum(bytes, size), saved.size());
    if (is_new) {
        const int file =
            open(format("%s/%d.bin", plan().folder.c_str(), entry->second).c_str(), O_WRONLY | O_CREAT, 0600);
        if (file < 0 || !write_all(file, bytes, size)) gap(format("a buffer cannot be saved: %s", strerror(errno)));
        close(file);
    }
    return entry->second;
}

const char* dtype_name(Dtype dtype) {
    static const char* const kNames[] = {"",       "bool",   "int8",   "int16",   "int32",    "int64",   "uint8",
                                         "uint16", "uint32", "uint64", "float16", "bfloat16", "float32", "float64"};
    return kNames[size_t(dtype)];
}

static std::string whereabouts() {
    // A queued launch runs inside some later call of the host's, which has nothing to do with it.
    if (!running.kernel) return Stack().field();
    return format("\"file\":%s,\"line\":%d", quoted(running.file).c_str(), running.line) +
           (running.in_thread ? "," + Stack().field() : "");
}

static void tell(const char* rule, const char* severity, std::string message) {
    if (running.in_thread) {
        message += format(" (%s, block %u,%u,%u, thread %u,%u,%u)", running.kernel, blockIdx.x, blockIdx.y, blockIdx.z,
                          threadIdx.x, threadIdx.y, threadIdx.z);
    }
    if (plan().folder.empty()) fprintf(stderr, "oracle: %s\n", message.c_str());
    record("finding",
           format("\"rule\":\"%s\",\"severity\":\"%s\",\"message\":%s,", rule, severity, quoted(message).c_str()) +
               whereabouts());
}

[[noreturn]] static void stop() {
    record("stopped", "");
    fflush(nullptr);
    _exit(70);
}

void warn(const char* rule, const std::string& message) { tell(rule, "warning", message); }

void fault(const char* rule, const std::string& message) {
    tell(rule, "error", message);
    stop();
}

void gap(const std::string& message) {
    if (plan().folder.empty()) fprintf(stderr, "oracle: %s\n", message.c_str());
    record("gap", "\"message\":" + quoted(message) + "," + whereabouts());
    stop();
}

void not_modelled(const char* what) { gap(format("the oracle does not model %s", what)); }
void trap() { gap(format("the original's kernel %s traps", running.kernel ? running.kernel : "code")); }

void left_out(const char* cause) {
    if (plan().folder.empty()) fprintf(stderr, "oracle: %s\n", cause);
    record("gap", "\"message\":" + quoted(cause));
    stop();
}

static void on_signal(int number, siginfo_t* info, void* context) {
    static bool in_handler = false;
    if (std::exchange(in_handler, true)) _exit(70);
#if defined(__x86_64__)
    interrupted = (void*)static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP];
#else
    interrupted = (void*)static_cast<ucontext_t*>(context)->uc_mcontext.pc;
#endif
    if (number == SIGXCPU) {
        record("late", whereabouts());
        stop();
    }
    if (number == SIGFPE) gap("the original divides an integer by zero, and the result is not defined");
    if (number == SIGABRT)
        gap(running.in_thread ? "an assertion fails in the original's kernel" : "the original aborts");
    if (number == SIGILL || number == SIGTRAP)
        gap("the original reaches a trap, or the end of a function that must return a value");
    // The processor gives no address when it refuses a vector access.
    if (info->si_code == SI_KERNEL) fault("OUT_OF_BOUNDS", "an access is misaligned, or its address is not valid");
    fault("OUT_OF_BOUNDS", "an access " + describe_address(static_cast<char*>(info->si_addr)));
}

void watch_signals() {
    void* unused;
    backtrace(&unused, 1);  // The first call loads the unwinder, which a handler cannot do.
    const stack_t stack = {malloc(1 << 18), 0, 1 << 18};
    sigaltstack(&stack, nullptr);
    struct sigaction action = {};
    action.sa_sigaction = on_signal;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGXCPU})
        sigaction(number, &action, nullptr);
}

}  // namespace cuda_oracle
