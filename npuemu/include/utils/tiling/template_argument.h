// Tiling keys that stand for a kernel's template arguments. The host packs them, and the kernel's build unpacks them.
#pragma once

#include "npuemu/operators/codes.h"

#define ASCENDC_TPL_AIV_ONLY 0
#define ASCENDC_TPL_AIC_ONLY 1
#define ASCENDC_TPL_MIX_AIV_1_0 4
#define ASCENDC_TPL_MIX_AIC_1_0 5
#define ASCENDC_TPL_MIX_AIC_1_1 6
#define ASCENDC_TPL_MIX_AIC_1_2 7

#define ASCENDC_TPL_1_BW 1
#define ASCENDC_TPL_2_BW 2
#define ASCENDC_TPL_4_BW 4
#define ASCENDC_TPL_8_BW 8

#define ASCENDC_TPL_UI_RANGE 0
#define ASCENDC_TPL_UI_LIST 1
#define ASCENDC_TPL_UI_MIX 2

#define ASCENDC_TPL_INPUT(index) (100000000 + (index))
#define ASCENDC_TPL_OUTPUT(index) (900000000 + (index))

#if defined(NPUEMU_SURVEY)

// The declarations stay in the preprocessed text, for the build to read.

#elif defined(__NPU_ARCH__)

#define ASCENDC_TPL_ARGS_DECL(...)
#define ASCENDC_TPL_SEL(...)

#else

#include "npuemu/operators/library.h"

namespace AscendC {}

constexpr uint64_t INVALID_TILING_KEY = ~0ULL;

namespace npuemu::op {

struct KeyField {
    const char* name;
    uint32_t bits;
    bool is_indexed;               // The key holds the value's place among `values`, and not the value.
    std::vector<uint64_t> values;  // If indexed, they start with the kind of list.
};

uint64_t pack_key(const std::vector<KeyField>& fields, std::initializer_list<uint64_t> values);

template <typename... Values>
uint64_t key_of(const std::vector<KeyField>& fields, Values... values) {
    return pack_key(fields, {static_cast<uint64_t>(values)...});
}

}  // namespace npuemu::op

// clang-format off
#define ASCENDC_TPL_DTYPE_DECL(name, ...) ::npuemu::op::KeyField{#name, 8, false, {__VA_ARGS__}}
#define ASCENDC_TPL_DATATYPE_DECL(name, ...) ::npuemu::op::KeyField{#name, 8, false, {__VA_ARGS__}}
#define ASCENDC_TPL_FORMAT_DECL(name, ...) ::npuemu::op::KeyField{#name, 8, false, {__VA_ARGS__}}
#define ASCENDC_TPL_KERNEL_TYPE_DECL(name, ...) ::npuemu::op::KeyField{#name, 8, false, {__VA_ARGS__}}
#define ASCENDC_TPL_BOOL_DECL(name, ...) ::npuemu::op::KeyField{#name, 1, false, {__VA_ARGS__}}
#define ASCENDC_TPL_UINT_DECL(name, bits, ...) ::npuemu::op::KeyField{#name, bits, true, {__VA_ARGS__}}
#define ASCENDC_TPL_ARGS_DECL(op_type, ...) static const std::vector<::npuemu::op::KeyField> g_tilingDeclareParams{__VA_ARGS__}
// clang-format on
#define ASCENDC_TPL_SEL(...)

#define GET_TPL_TILING_KEY(...) ::npuemu::op::key_of(g_tilingDeclareParams, __VA_ARGS__)
#define ASCENDC_TPL_SEL_PARAM(context, ...)                       \
    do {                                                          \
        (context)->SetTilingKey(GET_TPL_TILING_KEY(__VA_ARGS__)); \
    } while (0)

#endif
