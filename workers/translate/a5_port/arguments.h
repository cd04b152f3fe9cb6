// Provides: DefaultArguments
#pragma once

#include <initializer_list>
#include <vector>

namespace A5Port {

// A program that is given no arguments goes on as if it had been given these.
template <typename Word>
void DefaultArguments(int& count, Word*& words, std::initializer_list<const char*> defaults) {
    if (count > 1) return;
    static std::vector<char*> all{const_cast<char*>(words[0])};
    for (const char* word : defaults) all.push_back(const_cast<char*>(word));
    count = static_cast<int>(all.size());
    all.push_back(nullptr);
    words = const_cast<Word*>(all.data());
}

}  // namespace A5Port
