// TORCH_CHECK and its kin.
#pragma once

#include <ostream>
#include <sstream>
#include <stdexcept>
#include <string>

namespace npuemu::aten {

// Ends the run as unchecked.
[[noreturn]] void lacks(const char* name);

}  // namespace npuemu::aten

namespace c10 {

class Error : public std::runtime_error {
public:
    explicit Error(const std::string& message) : std::runtime_error(message) {}
    const char* what_without_backtrace() const noexcept { return what(); }
    std::string msg() const { return what(); }
};

template <typename... Parts>
std::string str(const Parts&... parts) {
    std::ostringstream text;
    static_cast<void>((text << ... << parts));
    return text.str();
}

[[noreturn]] void fail_check(const char* condition, const std::string& message);

}  // namespace c10

// The real macro is an `if` too, and bindings leave out the semicolon after it.
#define TORCH_CHECK(condition, ...)                             \
    if (!(condition)) {                                         \
        ::c10::fail_check(#condition, ::c10::str(__VA_ARGS__)); \
    }
#define TORCH_CHECK_VALUE TORCH_CHECK
#define TORCH_CHECK_TYPE TORCH_CHECK
#define TORCH_CHECK_INDEX TORCH_CHECK
#define TORCH_CHECK_NOT_IMPLEMENTED TORCH_CHECK
#define TORCH_INTERNAL_ASSERT TORCH_CHECK
#define AT_ASSERT TORCH_CHECK
#define AT_ASSERTM TORCH_CHECK
#define TORCH_INTERNAL_ASSERT_DEBUG_ONLY(...)
#define TORCH_CHECK_EQ(a, b) TORCH_CHECK((a) == (b))
#define TORCH_CHECK_NE(a, b) TORCH_CHECK((a) != (b))
#define TORCH_CHECK_LT(a, b) TORCH_CHECK((a) < (b))
#define TORCH_CHECK_LE(a, b) TORCH_CHECK((a) <= (b))
#define TORCH_CHECK_GT(a, b) TORCH_CHECK((a) > (b))
#define TORCH_CHECK_GE(a, b) TORCH_CHECK((a) >= (b))
#define AT_ERROR(...) ::c10::fail_check("false", ::c10::str(__VA_ARGS__))
#define C10_THROW_ERROR(kind, message) throw ::c10::Error(message)
#define TORCH_WARN(...) static_cast<void>(::c10::str(__VA_ARGS__));
#define TORCH_WARN_ONCE TORCH_WARN

#define C10_LIKELY(condition) (condition)
#define C10_UNLIKELY(condition) (condition)
#define C10_UNUSED [[maybe_unused]]
#define C10_EXPORT
#define C10_API
#define TORCH_API
