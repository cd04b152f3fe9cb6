// printf, DumpTensor and assertions.
#pragma once

#include "npuemu/api/tensor.h"
#include "npuemu/printed.h"

namespace npuemu {

template <typename... Args>
void check_assertion(bool holds, const char* text, const char* format = "", Args... args) {
    if (holds) return;
    print("[ASSERT] %s ", {Printed::of(text)});
    print(format, {Printed::of(args)...});
    fail_assertion();
}

// The first of a macro's arguments is the condition, and the rest are a message.
template <typename Condition, typename... Args>
void assert_that(const char* text, const Condition& condition, Args... args) {
    check_assertion(static_cast<bool>(condition), text, args...);
}

}  // namespace npuemu

#define ascendc_assert(...) ::npuemu::assert_that(#__VA_ARGS__, __VA_ARGS__)
#undef assert
#define assert(...) ascendc_assert(__VA_ARGS__)

// These two check nothing in a build for the card.
#define ASCENDC_ASSERT(...)
#define ASSERT(...)

#define NPUEMU_DUMP_POINTER(name)                                    \
    template <typename T>                                            \
    void name(T* input, uint32_t desc, uint32_t dump_size) {         \
        npuemu::Call call(#name);                                    \
        npuemu::dump(input, npuemu::dtype_of<T>(), dump_size, desc); \
    }
NPUEMU_DUMP_POINTER(asc_dump)
NPUEMU_DUMP_POINTER(asc_dump_gm)
NPUEMU_DUMP_POINTER(asc_dump_ubuf)
NPUEMU_DUMP_POINTER(asc_dump_cbuf)
NPUEMU_DUMP_POINTER(asc_dump_l1buf)
#undef NPUEMU_DUMP_POINTER

#if __NPU_ARCH__ == 3510
template <typename T, typename U>
void asc_dump_reg(U& input, uint32_t desc, uint32_t dump_size) {
    npuemu::Call call("asc_dump_reg");
    npuemu::require_range("dump_size", dump_size, 0, npuemu::kVectorBytes / sizeof(T));
    npuemu::dump(&input, npuemu::dtype_of<T>(), dump_size, desc);
}

template <typename T, typename U, typename = std::enable_if_t<std::is_class_v<U>>>
void asc_dump(U& input, uint32_t desc, uint32_t dump_size) {
    asc_dump_reg<T>(input, desc, dump_size);
}
#endif

namespace AscendC {

template <typename... Args>
int printf(const char* format, Args... args) {
    return npuemu::print(format, {npuemu::Printed::of(args)...});
}

template <typename... Args>
void PRINTF(const char* format, Args... args) {
    npuemu::print(format, {npuemu::Printed::of(args)...});
}

inline void Trap() { npuemu::assert_that("Trap", false); }

// `Shape` is ShapeInfo.
template <template <typename> class Tensor, typename T, typename... Shape>
void DumpTensor(const Tensor<T>& tensor, uint32_t desc, uint32_t dumpSize, const Shape&... shapeInfo) {
    npuemu::Call call("DumpTensor");
    npuemu::dump(tensor.operand_.data, npuemu::dtype_of<T>(), dumpSize, desc, shapeInfo.shape...,
                 shapeInfo.shapeDim...);
}

template <template <typename> class Tensor, typename T>
void DumpAccChkPoint(const Tensor<T>& tensor, uint32_t index, uint32_t countOff, uint32_t dumpSize) {
    DumpTensor(tensor[countOff], index, dumpSize);
}

// Marks for a profiler, which has nothing to measure here.
inline void PrintTimeStamp(uint32_t) {}
inline void MetricsProfStart() {}
inline void MetricsProfStop() {}

}  // namespace AscendC
