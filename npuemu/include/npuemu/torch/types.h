// Element types, scalars, devices, and the options that a tensor is made with.
#pragma once

#include <limits>
#include <type_traits>

#include "npuemu/torch/containers.h"

namespace c10 {

// clang-format off
enum class ScalarType : int8_t {
    Byte, Char, Short, Int, Long, Half, Float, Double, ComplexHalf, ComplexFloat, ComplexDouble, Bool,
    QInt8, QUInt8, QInt32, BFloat16, QUInt4x2, QUInt2x4, Bits1x8, Bits2x4, Bits4x2, Bits8, Bits16,
    Float8_e5m2, Float8_e4m3fn, Float8_e5m2fnuz, Float8_e4m3fnuz, UInt16, UInt32, UInt64,
    Float8_e8m0fnu = 44, Float4_e2m1fn_x2, Undefined, NumOptions
};
// clang-format on

const char* toString(ScalarType type);
size_t elementSize(ScalarType type);
bool isFloatingType(ScalarType type);
bool isIntegralType(ScalarType type, bool includeBool);
inline std::ostream& operator<<(std::ostream& stream, ScalarType type) { return stream << toString(type); }

}  // namespace c10

namespace npuemu::aten {

// Wide enough for every int64_t and every double.
using Number = long double;

Number load(c10::ScalarType type, const void* element);
void store(c10::ScalarType type, void* element, Number value);

template <c10::ScalarType Type, typename Bits>
struct ShortFloat {
    Bits x;

    ShortFloat() = default;
    ShortFloat(float value) { store(Type, &x, value); }
    operator float() const { return load(Type, &x); }
#ifdef NPUEMU_SHORT_FLOAT_EXTRAS
    NPUEMU_SHORT_FLOAT_EXTRAS
#endif
    ShortFloat& operator+=(float other) { return *this = *this + other; }
    ShortFloat& operator-=(float other) { return *this = *this - other; }
    ShortFloat& operator*=(float other) { return *this = *this * other; }
    ShortFloat& operator/=(float other) { return *this = *this / other; }
};

template <c10::ScalarType Type>
struct ElementOf;

}  // namespace npuemu::aten

namespace c10 {

using Half = npuemu::aten::ShortFloat<ScalarType::Half, uint16_t>;
using BFloat16 = npuemu::aten::ShortFloat<ScalarType::BFloat16, uint16_t>;
using Float8_e5m2 = npuemu::aten::ShortFloat<ScalarType::Float8_e5m2, uint8_t>;
using Float8_e4m3fn = npuemu::aten::ShortFloat<ScalarType::Float8_e4m3fn, uint8_t>;

template <typename T>
struct CppTypeToScalarType;

}  // namespace c10

#define NPUEMU_ELEMENT(name, element)                                                                             \
    template <>                                                                                                   \
    struct npuemu::aten::ElementOf<c10::ScalarType::name> {                                                       \
        using type = element;                                                                                     \
    };                                                                                                            \
    template <>                                                                                                   \
    struct c10::CppTypeToScalarType<element> : std::integral_constant<c10::ScalarType, c10::ScalarType::name> {}; \
    namespace c10 {                                                                                               \
    constexpr ScalarType k##name = ScalarType::name;                                                              \
    }
NPUEMU_ELEMENT(Byte, uint8_t)
NPUEMU_ELEMENT(Char, int8_t)
NPUEMU_ELEMENT(Short, int16_t)
NPUEMU_ELEMENT(Int, int32_t)
NPUEMU_ELEMENT(Long, int64_t)
NPUEMU_ELEMENT(UInt16, uint16_t)
NPUEMU_ELEMENT(UInt32, uint32_t)
NPUEMU_ELEMENT(UInt64, uint64_t)
NPUEMU_ELEMENT(Bool, bool)
NPUEMU_ELEMENT(Half, c10::Half)
NPUEMU_ELEMENT(BFloat16, c10::BFloat16)
NPUEMU_ELEMENT(Float, float)
NPUEMU_ELEMENT(Double, double)
NPUEMU_ELEMENT(Float8_e5m2, c10::Float8_e5m2)
NPUEMU_ELEMENT(Float8_e4m3fn, c10::Float8_e4m3fn)
#undef NPUEMU_ELEMENT

#define NPUEMU_LIMITS(Type, largest, smallest, step)                                                            \
    template <>                                                                                                 \
    struct std::numeric_limits<Type> {                                                                          \
        static constexpr bool is_specialized = true, is_signed = true, is_integer = false, has_infinity = true; \
        static Type max() { return largest; }                                                                   \
        static Type lowest() { return -largest; }                                                               \
        static Type min() { return smallest; }                                                                  \
        static Type epsilon() { return step; }                                                                  \
        static Type infinity() { return __builtin_inff(); }                                                     \
        static Type quiet_NaN() { return __builtin_nanf(""); }                                                  \
    };
NPUEMU_LIMITS(c10::Half, 65504.0f, 0x1p-14f, 0x1p-10f)
NPUEMU_LIMITS(c10::BFloat16, 0x1.fep127f, 0x1p-126f, 0x1p-7f)
#undef NPUEMU_LIMITS

namespace caffe2 {

class TypeMeta {
public:
    explicit TypeMeta(c10::ScalarType type = c10::ScalarType::Undefined) : type_(type) {}
    c10::ScalarType toScalarType() const { return type_; }
    size_t itemsize() const { return elementSize(type_); }
    std::string_view name() const { return toString(type_); }

    friend bool operator==(TypeMeta left, TypeMeta right) { return left.type_ == right.type_; }
    friend bool operator==(TypeMeta left, c10::ScalarType right) { return left.type_ == right; }
    friend bool operator==(c10::ScalarType left, TypeMeta right) { return left == right.type_; }
    friend bool operator!=(TypeMeta left, TypeMeta right) { return left.type_ != right.type_; }
    friend bool operator!=(TypeMeta left, c10::ScalarType right) { return left.type_ != right; }
    friend bool operator!=(c10::ScalarType left, TypeMeta right) { return left != right.type_; }
    friend std::ostream& operator<<(std::ostream& stream, TypeMeta meta) { return stream << meta.type_; }

private:
    c10::ScalarType type_;
};

}  // namespace caffe2

namespace c10 {

inline ScalarType typeMetaToScalarType(caffe2::TypeMeta meta) { return meta.toScalarType(); }
inline caffe2::TypeMeta scalarTypeToTypeMeta(ScalarType type) { return caffe2::TypeMeta(type); }

class Scalar {
public:
    Scalar() : Scalar(0) {}
    template <typename T, typename = std::enable_if_t<std::is_arithmetic_v<T>>>
    Scalar(T value) : value_(value),
                      type_(std::is_same_v<T, bool> ? kBool
                            : std::is_integral_v<T> ? kLong
                                                    : kDouble) {}
    template <ScalarType Type, typename Bits>
    Scalar(npuemu::aten::ShortFloat<Type, Bits> value) : Scalar(static_cast<float>(value)) {}

    template <typename T>
    T to() const {
        return static_cast<T>(value_);
    }
    float toFloat() const { return value_; }
    double toDouble() const { return value_; }
    int32_t toInt() const { return value_; }
    int64_t toLong() const { return value_; }
    bool toBool() const { return value_ != 0; }
    Half toHalf() const { return toFloat(); }
    BFloat16 toBFloat16() const { return toFloat(); }
    ScalarType type() const { return type_; }
    bool isFloatingPoint() const { return type_ == kDouble; }
    bool isIntegral(bool includeBool) const { return isIntegralType(type_, includeBool); }
    bool isBoolean() const { return type_ == kBool; }

private:
    npuemu::aten::Number value_;
    ScalarType type_;
};

enum class DeviceType : int8_t { CPU = 0, CUDA = 1, XLA = 9, Meta = 14, PrivateUse1 = 20 };
constexpr DeviceType kCPU = DeviceType::CPU, kCUDA = DeviceType::CUDA, kXLA = DeviceType::XLA, kMeta = DeviceType::Meta,
                     kPrivateUse1 = DeviceType::PrivateUse1;
using DeviceIndex = int8_t;

class Device {
public:
    Device(DeviceType type, DeviceIndex index = -1) : type_(type), index_(index) {}
    Device(const std::string& name);
    DeviceType type() const { return type_; }
    DeviceIndex index() const { return index_; }
    bool has_index() const { return index_ >= 0; }
    bool is_cpu() const { return type_ == kCPU; }
    bool is_cuda() const { return type_ == kCUDA; }
    bool is_meta() const { return type_ == kMeta; }
    bool is_privateuseone() const { return type_ == kPrivateUse1; }
    std::string str() const;
    bool operator==(const Device& other) const { return type_ == other.type_ && index_ == other.index_; }
    bool operator!=(const Device& other) const { return !(*this == other); }

private:
    DeviceType type_;
    DeviceIndex index_;
};

inline std::ostream& operator<<(std::ostream& stream, const Device& device) { return stream << device.str(); }
inline std::ostream& operator<<(std::ostream& stream, DeviceType type) { return stream << Device(type).str(); }

enum class Layout : int8_t { Strided };
constexpr Layout kStrided = Layout::Strided;
enum class MemoryFormat : int8_t { Contiguous, Preserve };

// What is not set is taken from the tensor that a new one is like, or else is float on the CPU.
class TensorOptions {
public:
    TensorOptions() = default;
    TensorOptions(ScalarType type) : type_(type) {}
    TensorOptions(caffe2::TypeMeta meta) : type_(meta.toScalarType()) {}
    TensorOptions(Device device) : device_(device) {}
    TensorOptions(DeviceType type, DeviceIndex index = -1) : device_(Device(type, index)) {}
    TensorOptions(const char* device) : device_(Device(device)) {}
    TensorOptions(MemoryFormat format) : format_(format) {}
    TensorOptions(Layout) {}

    TensorOptions dtype(optional<ScalarType> type) const { return with(&TensorOptions::type_, type); }
    TensorOptions dtype(caffe2::TypeMeta meta) const { return dtype(meta.toScalarType()); }
    TensorOptions device(optional<Device> device) const { return with(&TensorOptions::device_, device); }
    TensorOptions device(DeviceType type, DeviceIndex index) const { return device(Device(type, index)); }
    TensorOptions device(const char* name) const { return device(Device(name)); }
    TensorOptions memory_format(optional<MemoryFormat> format) const { return with(&TensorOptions::format_, format); }
    TensorOptions layout(optional<Layout>) const { return *this; }
    TensorOptions requires_grad(optional<bool>) const { return *this; }
    TensorOptions pinned_memory(optional<bool>) const { return *this; }
    TensorOptions merge_in(const TensorOptions& other) const;

    caffe2::TypeMeta dtype() const { return caffe2::TypeMeta(type_.value_or(kFloat)); }
    Device device() const { return device_.value_or(kCPU); }
    Layout layout() const { return kStrided; }
    optional<MemoryFormat> memory_format_opt() const { return format_; }

private:
    template <typename T>
    TensorOptions with(T TensorOptions::* field, const T& value) const {
        TensorOptions changed = *this;
        changed.*field = value;
        return changed;
    }

    optional<ScalarType> type_;
    optional<Device> device_;
    optional<MemoryFormat> format_;
};

inline TensorOptions dtype(ScalarType type) { return type; }
inline TensorOptions dtype(caffe2::TypeMeta meta) { return meta; }
inline TensorOptions device(Device device) { return device; }

}  // namespace c10

namespace at {
using namespace c10;
}

namespace torch {

using namespace at;
using Dtype = ScalarType;
constexpr Dtype kUInt8 = kByte, kInt8 = kChar, kInt16 = kShort, kInt32 = kInt, kInt64 = kLong, kFloat16 = kHalf,
                kFloat32 = kFloat, kFloat64 = kDouble;
constexpr Dtype kU8 = kByte, kI8 = kChar, kI16 = kShort, kI32 = kInt, kI64 = kLong, kF16 = kHalf, kF32 = kFloat,
                kF64 = kDouble;

}  // namespace torch
