// Which scalars a type holds. A plain struct is asked by initialising it from objects that note what they become.
#pragma once

namespace cuda_oracle {

enum class Dtype : uintptr_t {
    kUnknown,
    kBool,
    kInt8,
    kInt16,
    kInt32,
    kInt64,
    kUint8,
    kUint16,
    kUint32,
    kUint64,
    kFloat16,
    kBfloat16,
    kFloat32,
    kFloat64
};

template <class Type>
constexpr Dtype scalar_dtype() {
    if constexpr (std::is_same_v<Type, bool>) {
        return Dtype::kBool;
    } else if constexpr (std::is_enum_v<Type>) {
        return scalar_dtype<std::underlying_type_t<Type>>();
    } else if constexpr (std::is_integral_v<Type>) {
        const Dtype first = std::is_signed_v<Type> ? Dtype::kInt8 : Dtype::kUint8;
        return sizeof(Type) > 8 ? Dtype::kUnknown : Dtype(uintptr_t(first) + __builtin_ctz(sizeof(Type)));
    } else {
        return std::is_same_v<Type, float>    ? Dtype::kFloat32
               : std::is_same_v<Type, double> ? Dtype::kFloat64
                                              : Dtype::kUnknown;
    }
}
// Classes that stand for numbers specialise this.
template <class Type>
inline constexpr Dtype kDtypeOf = scalar_dtype<Type>();

template <class Type, class = void>
inline constexpr bool kIsPlainStruct = false;
template <class Type>
inline constexpr bool kIsPlainStruct<Type, std::enable_if_t<sizeof(Type) != 0 && std::is_class_v<Type>>> =
    std::is_aggregate_v<Type> && std::is_trivially_copyable_v<Type>;

template <class Type>
Dtype dtype_of();

// In a sample of a struct, each pointer holds this plus the dtype that it points to.
constexpr uintptr_t kSampleMark = 0x5a3c96e1d2b40000;

struct Census {
    Dtype dtype = Dtype::kUnknown;
    size_t bytes = 0;  // Of the members that have the first one's dtype.
};

template <bool kFollows>
struct Member {
    Census* census;

    template <class Type, class = std::enable_if_t<!std::is_aggregate_v<Type> && std::is_default_constructible_v<Type>>>
    operator Type() const {
        if (census->bytes == 0) census->dtype = kDtypeOf<Type>;
        if (census->dtype == kDtypeOf<Type>) census->bytes += sizeof(Type);
        if constexpr (kFollows && std::is_pointer_v<Type>) {
            return Type(kSampleMark + uintptr_t(dtype_of<std::remove_pointer_t<Type>>()));
        } else {
            return Type();
        }
    }
};

template <class Type, bool kFollows, size_t... kIndex>
auto fill(Census* census, std::index_sequence<kIndex...>)
    -> decltype(Type{(void(kIndex), Member<kFollows>{census})...}) {
    return Type{(void(kIndex), Member<kFollows>{census})...};
}
template <class Type, size_t kCount, class = void>
inline constexpr bool kTakes = false;
template <class Type, size_t kCount>
inline constexpr bool
    kTakes<Type, kCount, std::void_t<decltype(fill<Type, false>(nullptr, std::make_index_sequence<kCount>()))>> = true;

template <class Type, bool kFollows, size_t kCount = 0>
void take_census(Census& census, void* sample) {
    if constexpr (kCount < 48 && kTakes<Type, kCount + 1>) {
        take_census<Type, kFollows, kCount + 1>(census, sample);
    } else if constexpr (kCount > 0) {
        const Type filled = fill<Type, kFollows>(&census, std::make_index_sequence<kCount>());
        if (sample) memcpy(sample, &filled, sizeof(Type));
    }
}

template <class Type>
Dtype dtype_of() {
    using Plain = std::remove_cv_t<std::remove_all_extents_t<Type>>;
    if constexpr (kIsPlainStruct<Plain>) {
        Census census;
        take_census<Plain, false>(census, nullptr);
        return census.bytes == sizeof(Plain) ? census.dtype : Dtype::kUnknown;
    } else {
        return kDtypeOf<Plain>;
    }
}

}  // namespace cuda_oracle
