// AscendC::Std::tuple, and the type traits that layouts are built from.
#pragma once

#include "npuemu/dialect.h"

namespace npuemu {

template <size_t Index, typename T>
struct TupleSlot {
    T value;
};

template <typename Indices, typename... Ts>
struct TupleSlots;
template <size_t... Index, typename... Ts>
struct TupleSlots<std::index_sequence<Index...>, Ts...> : TupleSlot<Index, Ts>... {};

template <size_t Index, typename T>
TupleSlot<Index, T> slot_type(const TupleSlot<Index, T>&);

}  // namespace npuemu

namespace AscendC::Std {

using std::add_const, std::add_const_t, std::add_cv, std::add_cv_t, std::add_volatile, std::add_volatile_t;
using std::add_lvalue_reference, std::add_lvalue_reference_t, std::add_rvalue_reference, std::add_rvalue_reference_t;
using std::add_pointer, std::remove_pointer, std::remove_pointer_t, std::remove_reference;
using std::is_array, std::is_const, std::is_pointer, std::is_reference, std::is_void;
using std::remove_const, std::remove_const_t, std::remove_cv, std::remove_volatile, std::remove_volatile_t;

template <typename T>
using remove_cvref_t = std::remove_cv_t<std::remove_reference_t<T>>;

template <size_t v>
using Int = std::integral_constant<size_t, v>;

template <typename... Ts>
class tuple : public npuemu::TupleSlots<std::index_sequence_for<Ts...>, Ts...> {
    using Slots = npuemu::TupleSlots<std::index_sequence_for<Ts...>, Ts...>;

public:
    constexpr tuple() : Slots{} {}
    template <size_t Count = sizeof...(Ts), typename = std::enable_if_t<Count != 0>>
    constexpr tuple(const Ts&... values) : Slots{{values}...} {}

    // Assigns element by element, which is what `tie` needs.
    template <typename... Us>
    constexpr tuple& operator=(const tuple<Us...>& other) {
        assign(other, std::index_sequence_for<Ts...>());
        return *this;
    }

private:
    template <typename... Us, size_t... Index>
    constexpr void assign(const tuple<Us...>& other, std::index_sequence<Index...>) {
        ((this->npuemu::TupleSlot<Index, Ts>::value = static_cast<const npuemu::TupleSlot<Index, Us>&>(other).value),
         ...);
    }
};

template <size_t Index, typename T>
constexpr T& get(npuemu::TupleSlot<Index, T>& slot) {
    return slot.value;
}
template <size_t Index, typename T>
constexpr const T& get(const npuemu::TupleSlot<Index, T>& slot) {
    return slot.value;
}

template <typename... Ts>
constexpr tuple<std::decay_t<Ts>...> make_tuple(Ts&&... values) {
    return {values...};
}
template <typename... Ts>
constexpr tuple<Ts&...> tie(Ts&... values) {
    return {values...};
}

template <typename T>
struct is_tuple : std::false_type {};
template <typename... Ts>
struct is_tuple<tuple<Ts...>> : std::true_type {};
template <typename T>
constexpr bool is_tuple_v = is_tuple<remove_cvref_t<T>>::value;

template <typename T>
struct tuple_size : tuple_size<remove_cvref_t<T>> {};
template <typename... Ts>
struct tuple_size<tuple<Ts...>> : Int<sizeof...(Ts)> {};
template <typename T>
constexpr size_t tuple_size_v = tuple_size<T>::value;

template <size_t Index, typename Tuple>
struct tuple_element {
    using type = decltype(decltype(npuemu::slot_type<Index>(std::declval<Tuple>()))::value);
};

}  // namespace AscendC::Std
