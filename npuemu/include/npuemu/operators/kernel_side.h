// What the toolkit's build puts before a registered operator's kernel. It builds one kernel for each tiling key.
//
// It defines TILING_KEY_VAR, and NPUEMU_TILING_STRUCT if there is one. It learns which by a pass with NPUEMU_SURVEY.
#pragma once

#include "npuemu/operators/kernel_codes.h"

#ifdef NPUEMU_SURVEY

// Under #if the mark is zero. The other macros are left undefined, so they stay in the text.
#define TILING_KEY_IS(key) (TILING_KEY_VAR + __npuemu_key__ == (key))
#define TILING_KEY_LIST(...) (__npuemu_keys__(__VA_ARGS__))

#else

namespace npuemu::op {

void read_tiling(void* copy, const void* tiling, size_t bytes);

// No constructor runs, as on the card.
template <typename T>
struct TilingCopy {
    explicit TilingCopy(const void* tiling, size_t offset = 0) {
        read_tiling(bytes, static_cast<const uint8_t*>(tiling) + offset, std::is_empty_v<T> ? 0 : sizeof(T));
    }
    T& value() { return *reinterpret_cast<T*>(bytes); }

    alignas(T) uint8_t bytes[sizeof(T)];
};

template <typename... Keys>
constexpr bool is_among(uint64_t key, Keys... keys) {
    return ((key == static_cast<uint64_t>(keys)) || ...);
}

}  // namespace npuemu::op

#define TILING_KEY_IS(key) (TILING_KEY_VAR == (key))
#define TILING_KEY_LIST(...) (::npuemu::op::is_among(TILING_KEY_VAR, __VA_ARGS__))

#define REGISTER_TILING_DEFAULT(type)
#define REGISTER_TILING_FOR_TILINGKEY(condition, type)
#define REGISTER_NONE_TILING
#define KERNEL_TASK_TYPE(key, type)

#define GET_TILING_DATA_WITH_STRUCT(type, name, tiling)          \
    ::npuemu::op::TilingCopy<type> __npuemu_copy_##name(tiling); \
    type& name = __npuemu_copy_##name.value();

#define GET_TILING_DATA_MEMBER(type, member, name, tiling)                                        \
    ::npuemu::op::TilingCopy<decltype(static_cast<type*>(nullptr)->member)> __npuemu_copy_##name( \
        tiling, __builtin_offsetof(type, member));                                                \
    auto& name = __npuemu_copy_##name.value();

#ifdef NPUEMU_TILING_STRUCT
#define GET_TILING_DATA(name, tiling) GET_TILING_DATA_WITH_STRUCT(NPUEMU_TILING_STRUCT, name, tiling)
#else
#define GET_TILING_DATA(name, tiling)                                                             \
    static_assert(false,                                                                          \
                  "GET_TILING_DATA has no struct: use REGISTER_TILING_DEFAULT in the kernel, or " \
                  "REGISTER_TILING_DATA_CLASS on the host");
#endif

#define __tiling_data_ptr__ const
#define GET_TILING_DATA_PTR_WITH_STRUCT(type, name, tiling) const type* name = (const type*)(tiling);

#define COPY_TILING_WITH_STRUCT(type, source, name)              \
    ::npuemu::op::TilingCopy<type> __npuemu_copy_##name(source); \
    const type* name = &__npuemu_copy_##name.value();

#define COPY_TILING_WITH_ARRAY(type, count, source, name)               \
    ::npuemu::op::TilingCopy<type[count]> __npuemu_copy_##name(source); \
    const type(*name)[count] = &__npuemu_copy_##name.value();

#endif
