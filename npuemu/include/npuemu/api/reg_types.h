// Vector and mask registers, and the calls that start a vector function.
#pragma once

#include "npuemu/api/modes.h"
#include "npuemu/register_unit.h"

// npuemu/dialect.py opens the scope inside each such function, since a kernel may call one without asc_vf_call.
#undef __simd_vf__
#define __simd_vf__ __npuemu_simd_vf__

#define __VEC_SCOPE__ if (const npuemu::VectorFunction npuemu_vector_function; !npuemu::on_cube())

template <auto function, typename... Args>
void asc_vf_call(Args&&... args) {
    static char site;
    __VEC_SCOPE__ {
        if (!npuemu_vector_function.is_known(&site, args...)) function(args...);
    }
}

namespace AscendC {

template <auto function, typename... Args>
void VF_CALL(Args&&... args) {
    static char site;
    __VEC_SCOPE__ {
        if (!npuemu_vector_function.is_known(&site, args...)) function(args...);
    }
}

namespace Reg {

enum class RegLayout { UNKNOWN = -1, ZERO, ONE, TWO, THREE };
enum class SatMode { UNKNOWN = -1, NO_SAT, SAT };
enum class MaskMergeMode { UNKNOWN, MERGING, ZEROING };
enum class HighLowPart { LOWEST, HIGHEST };
enum class PostLiteral { POST_MODE_NORMAL, POST_MODE_UPDATE };
enum class MemType { VEC_STORE, VEC_LOAD, SCALAR_STORE, SCALAR_LOAD, VEC_ALL, SCALAR_ALL };

struct DefaultType {};

struct RegTrait {
    int REG_NUM = 1;
};
inline constexpr RegTrait RegTraitNumOne = {1}, RegTraitNumTwo = {2};

// Aligned for the host's own vector loads.
struct alignas(32) VectorRegister : npuemu::Register {};

// With two registers, the first has the low or real half of every element, and the second has the rest.
template <typename T, const RegTrait& regTrait = RegTraitNumOne>
struct RegTensor {
    using ActualT = T;
    using RegType = VectorRegister;
    static constexpr RegTrait trait = regTrait;
    static constexpr int REG_NUM = trait.REG_NUM;
    static_assert(REG_NUM == 1 || sizeof(T) == 8 || npuemu::is_one_of<T, complex32>,
                  "RegTraitNumTwo is for 64-bit types and complex32");

    RegTensor() {}
    operator RegType&() { return reg[0]; }

    RegType reg[REG_NUM];
};

struct MaskReg : npuemu::Mask {};

struct AddrReg {
    int64_t offset_ = 0, step_ = 0;  // In bytes. The step is that of the innermost loop.
};

template <typename T, typename... More>
AddrReg CreateAddrReg(uint16_t index, uint32_t stride, More... more) {
    static_assert(sizeof...(More) % 2 == 0 && sizeof...(More) <= 6, "there are one to four pairs of index and stride");
    const int64_t step = static_cast<int32_t>(stride) * static_cast<int64_t>(sizeof(T));
    AddrReg inner{0, step};
    if constexpr (sizeof...(More) > 0) inner = CreateAddrReg<T>(more...);
    return {index * step + inner.offset_, inner.step_};
}

template <MemType src, MemType dst>
void LocalMemBar() {
    constexpr auto is = [](MemType type, MemType one, MemType other) { return type == one || type == other; };
    static_assert(src >= MemType::VEC_ALL || dst >= MemType::VEC_ALL
                      ? src >= MemType::VEC_ALL && dst >= MemType::VEC_ALL && is(MemType::VEC_ALL, src, dst)
                      : (is(MemType::VEC_STORE, src, dst) ||
                         (is(MemType::VEC_LOAD, src, dst) && is(MemType::SCALAR_STORE, src, dst))),
                  "there is no barrier between these two kinds of access");
    npuemu::order_traffic(static_cast<npuemu::Traffic>(src), static_cast<npuemu::Traffic>(dst));
}

}  // namespace Reg

namespace MicroAPI = Reg;

}  // namespace AscendC

namespace npuemu {

// A register's element type. `Stated` is the type that the call names, if it names one.
template <typename Stated, typename Tensor>
struct LaneOf {
    using type = typename Tensor::ActualT;
    static_assert(is_one_of<Stated, AscendC::Reg::DefaultType, type>, "the stated type is not the register's");
};

template <typename Stated, typename Tensor>
using Lane = typename LaneOf<Stated, Tensor>::type;

// For a call that does not take RegTraitNumTwo.
template <typename Stated, typename Tensor>
NPUEMU_INLINE Register& sole(Tensor& tensor) {
    static_assert(sizeof(Lane<Stated, Tensor>) && Tensor::REG_NUM == 1,
                  "this register call does not take RegTraitNumTwo");
    return tensor.reg[0];
}

// Sets of types, with a bit for each DType.
namespace lane_types {

template <typename... T>
constexpr uint32_t of = ((1U << static_cast<int>(dtype_of<T>())) | ...);

constexpr uint32_t k8 = of<int8_t, uint8_t>, k16 = of<int16_t, uint16_t>, k32 = of<int32_t, uint32_t>,
                   k64 = of<int64_t, uint64_t>, kIntegers = k8 | k16 | k32 | k64,
                   kSigned = of<int8_t, int16_t, int32_t, int64_t>, kFloats = of<half, float>, kBf16 = of<bfloat16_t>,
                   kReals = kIntegers | kFloats | kBf16, kComplex = of<complex32, complex64>, kAny = ~of<double>;

}  // namespace lane_types

// The tag of `T`, which a call takes only if it is among `Allowed`.
template <typename T, uint32_t Allowed>
constexpr DType lane_type() {
    static_assert(Allowed & lane_types::of<T>, "this register call does not take this element type");
    return dtype_of<T>();
}

template <AscendC::Reg::MaskMergeMode Mode, bool Merges = false>
NPUEMU_INLINE Active active(const Mask& mask, bool subnormals = false, bool refined = false) {
    using AscendC::Reg::MaskMergeMode;
    static_assert(Mode == MaskMergeMode::ZEROING || (Merges && Mode == MaskMergeMode::MERGING),
                  "this register call does not take this MaskMergeMode");
    return {&mask, Mode == MaskMergeMode::MERGING, subnormals, true, refined};
}

// A RegTensor of two registers, as the first and the second half of its elements.
struct Halves {
    Halves() = default;
    template <typename Tensor>
    explicit Halves(const Tensor& tensor) {
        const Staging staging;
        interleave(sizeof(typename Tensor::ActualT) / 2, half[0], half[1], tensor.reg[0], tensor.reg[1]);
    }

    template <typename Tensor>
    void put_in(Tensor& tensor) const {
        const Staging staging;
        deinterleave(sizeof(typename Tensor::ActualT) / 2, tensor.reg[0], tensor.reg[1], half[0], half[1]);
    }

    Register half[2];
};

inline Mask half_of(const Mask& mask, bool high) {
    const Staging staging;
    Mask result;
    unpack_mask(result, mask, high);
    return result;
}

// Calls `work(mask, dst, sources...)` on registers of whole elements: once, or twice for RegTraitNumTwo.
template <typename Work, typename Tensor, typename... Sources>
NPUEMU_INLINE void by_register(Work work, const Mask& mask, Tensor& dst, const Sources&... sources) {
    static_assert(((Sources::REG_NUM == Tensor::REG_NUM) && ...), "the operands differ in their RegTrait");
    if constexpr (Tensor::REG_NUM == 1) {
        work(mask, dst.reg[0], sources.reg[0]...);
    } else {
        Halves result(dst);
        for (int high : {0, 1}) work(half_of(mask, high), result.half[high], Halves(sources).half[high]...);
        result.put_in(dst);
    }
}

// Does `work` as part of the instruction that takes its result.
template <typename Work>
NPUEMU_INLINE void stage(Work work) {
    const Staging staging;
    work();
}

template <typename T>
NPUEMU_INLINE T* bytes_after(T* address, int64_t bytes) {
    return reinterpret_cast<T*>(reinterpret_cast<uintptr_t>(address) + bytes);
}

// The address that an access uses. With POST_MODE_UPDATE the pointer moves afterwards; otherwise `bytes` is an offset.
template <AscendC::Reg::PostLiteral Mode, typename T>
NPUEMU_INLINE T* stepped(T*& address, int64_t bytes) {
    T *const now = address, *const next = bytes_after(now, bytes);
    if constexpr (Mode == AscendC::Reg::PostLiteral::POST_MODE_NORMAL) return next;
    address = next;
    return now;
}

}  // namespace npuemu
