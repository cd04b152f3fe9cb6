#include "timing/vector_recall.h"

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "machine/core.h"
#include "machine/memory.h"
#include "timing/vector_listing.h"

namespace npuemu::timing {
namespace {

// A word of the arguments is ignored once this many of its values have changed nothing: more than a register has
// lanes, so that no count passes. One call in kAudited then still runs, to see whether that holds.
constexpr uint32_t kAgreements = 300, kAudited = 512;
constexpr size_t kMostWords = 256;

struct Function {
    std::unordered_map<uint64_t, Known> known;
    std::unordered_map<uint64_t, std::vector<uint64_t>> first_words;  // By fingerprint.
    std::vector<uint32_t> agreements;
    uint32_t calls = 0;
    bool ignores_words = false, is_fickle = false;
};

std::vector<uint64_t> words;
Function* running;
uint64_t key;

// Joins runs across the padding between rows too, since each costs time at every call.
void join(std::vector<Run>& written) {
    std::sort(written.begin(), written.end(), [](Run a, Run b) { return a.begin < b.begin; });
    const uint32_t gap = written.size() > 16 ? kVectorBytes : 0;
    size_t kept = 0;
    for (const Run run : written) {
        const bool joins = kept > 0 && run.begin <= written[kept - 1].end + gap;
        joins ? void(written[kept - 1].end = std::max(written[kept - 1].end, run.end)) : void(written[kept++] = run);
    }
    written.resize(kept);
}

void learn_from(Function& function, uint64_t fingerprint) {
    const auto [first, is_new] = function.first_words.try_emplace(fingerprint, words);
    function.agreements.resize(words.size());
    for (size_t at = 0; !is_new && !function.is_fickle && at < std::min(words.size(), first->second.size()); ++at) {
        if (words[at] != first->second[at]) function.ignores_words |= ++function.agreements[at] >= kAgreements;
    }
}

// False for the address of something that the body may read, and that is not among the arguments.
bool add_word(uint64_t word, bool is_address) {
    const auto* address = reinterpret_cast<const uint8_t*>(word);
    const bool in_ub = in_arena(address) && locate(address) == Space::UB;
    words.push_back(in_ub ? address - base_of(current_core->index, Space::UB) : word);
    return in_ub || !is_address || word >> 32 == 0;
}

}  // namespace

bool take_arguments(std::initializer_list<VectorArgument> arguments) {
    using Kind = VectorArgument::Kind;
    words.clear();
    for (const VectorArgument& argument : arguments) {
        if (argument.kind != Kind::Structure && !add_word(argument.value, argument.kind == Kind::Address)) return false;
        if (argument.bytes > kMostWords * sizeof(uint64_t)) return false;
        for (uint32_t at = 0; at < argument.bytes; at += sizeof(uint64_t)) {
            uint64_t word = 0;
            std::memcpy(&word, reinterpret_cast<const uint8_t*>(argument.value) + at,
                        std::min(argument.bytes - at, 8U));
            add_word(word, false);
        }
    }
    return true;
}

const Known* look_up(const void* site) {
    static auto& functions = *new std::unordered_map<const void*, Function>;
    Function& function = *(running = &functions[site]);
    key = 0;
    for (size_t at = 0; at < words.size(); ++at) {
        const bool is_ignored = function.ignores_words && function.agreements[at] >= kAgreements;
        key = mixed(key + 1, is_ignored ? ~0ULL : words[at]);
    }
    const auto known = function.known.find(key);
    if (known == function.known.end() || (function.ignores_words && ++function.calls % kAudited == 0)) return nullptr;
    if (known->second.makes_indices && !known->second.ran_on[current_core->index % 256]) return nullptr;
    return &known->second;
}

void remember(Known fresh) {
    Function& function = *running;
    join(fresh.written);
    for (const Run run : fresh.written)
        fresh.fingerprint = mixed(fresh.fingerprint, uint64_t{run.begin} << 32 | run.end);
    const auto [known, is_new] = function.known.try_emplace(key, fresh);
    known->second.ran_on[current_core->index % 256] = true;
    if (is_new) return learn_from(function, fresh.fingerprint);
    if (known->second.fingerprint == fresh.fingerprint || !function.ignores_words) return;
    function = {};
    function.is_fickle = true;
}

double& cycles_known_as(uint64_t key) {
    static auto& cycles = *new std::unordered_map<uint64_t, double>;
    return cycles[key];
}

}  // namespace npuemu::timing
