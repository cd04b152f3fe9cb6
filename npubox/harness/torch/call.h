// Calls a binding with a case's arguments, each converted to the type that the function declares.
#pragma once

#include <npuemu/torch/torch.h>

namespace port_torch {

// A tensor or a list of them, or else the text of an attribute.
struct Argument {
    bool is_present = false;
    std::string text;
    std::vector<at::Tensor> tensors;

    std::vector<at::Scalar> numbers() const;
    at::ScalarType dtype() const;
};

// Holds a parameter's value for as long as the call takes.
template <typename T, typename = void>
struct Held {
    explicit Held(const Argument&) {}
    T& get() { npuemu::aten::lacks("the type of one of the binding's parameters"); }
};

template <typename T>
struct Value {
    T value;
    T& get() { return value; }
};

template <>
struct Held<at::Tensor> : Value<at::Tensor> {
    explicit Held(const Argument& given) : Value{given.tensors.empty() ? at::Tensor() : given.tensors[0]} {}
};

template <typename T>
T number_as(const at::Scalar& number) {
    if constexpr (std::is_same_v<T, at::Scalar>) {
        return number;
    } else {
        return number.to<std::conditional_t<std::is_arithmetic_v<T>, T, int64_t>>();
    }
}

template <typename T>
constexpr bool kIsNumber = std::is_arithmetic_v<T> || std::is_same_v<T, at::Scalar> || std::is_same_v<T, at::SymInt>;

template <typename T>
struct Held<T, std::enable_if_t<kIsNumber<T>>> : Value<T> {
    explicit Held(const Argument& given) : Value<T>{number_as<T>(given.is_present ? given.numbers().at(0) : 0)} {}
};

template <typename T>
struct Held<T, std::enable_if_t<std::is_same_v<T, std::string> || std::is_same_v<T, std::string_view> ||
                                std::is_same_v<T, const char*>>> : Value<T> {
    explicit Held(const Argument& given) : Value<T>{given.text.c_str()} {}
};

template <>
struct Held<at::ScalarType> : Value<at::ScalarType> {
    explicit Held(const Argument& given) : Value{given.dtype()} {}
};

template <typename T>
struct Held<T, std::enable_if_t<std::is_base_of_v<std::vector<typename T::value_type>, T>>> : Value<T> {
    explicit Held(const Argument& given) : Value<T>{} {
        if constexpr (std::is_same_v<typename T::value_type, at::Tensor>) {
            this->value.assign(given.tensors.begin(), given.tensors.end());
        } else if constexpr (kIsNumber<typename T::value_type>) {
            for (const at::Scalar& number : given.numbers())
                this->value.push_back(number_as<typename T::value_type>(number));
        } else {
            npuemu::aten::lacks("lists of anything but tensors and numbers");
        }
    }
};

template <typename T, size_t Length>
struct Held<std::array<T, Length>> : Value<std::array<T, Length>> {
    explicit Held(const Argument& given) {
        Held<std::vector<T>> list(given);
        TORCH_CHECK(list.get().size() == Length, "a list of ", Length, " was expected");
        std::copy_n(list.get().begin(), Length, this->value.begin());
    }
};

template <typename T>
struct Held<at::ArrayRef<T>> : Value<at::ArrayRef<T>> {
    explicit Held(const Argument& given) : list(given) { this->value = list.get(); }
    Held<std::vector<T>> list;
};

template <typename T>
struct Held<T, std::enable_if_t<std::is_base_of_v<std::optional<typename T::value_type>, T>>> : Value<T> {
    explicit Held(const Argument& given) : Value<T>{} {
        if (given.is_present) this->value.emplace(inner.emplace(given).get());
    }
    std::optional<Held<typename T::value_type>> inner;
};

class Frame {
public:
    std::vector<Argument> arguments;
    std::vector<at::Tensor> results;

    template <typename Result, typename... Parameters>
    void call(Result (*function)(Parameters...)) {
        call_with(function, std::index_sequence_for<Parameters...>());
    }

    template <typename Lambda>
    void call(Lambda lambda) {
        call(+lambda);
    }

private:
    template <typename Result, typename... Parameters, size_t... Index>
    void call_with(Result (*function)(Parameters...), std::index_sequence<Index...>) {
        if (arguments.size() != sizeof...(Index)) npuemu::aten::lacks("a binding whose parameters depend on a macro");
        if constexpr (std::is_void_v<Result>) {
            function(static_cast<Parameters>(Held<std::decay_t<Parameters>>(arguments[Index]).get())...);
        } else {
            keep(function(static_cast<Parameters>(Held<std::decay_t<Parameters>>(arguments[Index]).get())...));
        }
    }

    template <typename T>
    void keep(const T& value) {
        if constexpr (std::is_convertible_v<T, std::optional<at::Tensor>>) {
            results.push_back(std::optional<at::Tensor>(value).value_or(at::Tensor()));
        } else if constexpr (std::is_convertible_v<T, at::TensorList>) {
            for (const at::Tensor& member : value) results.push_back(member);
        }
    }

    template <typename... Members>
    void keep(const std::tuple<Members...>& members) {
        std::apply([this](const auto&... member) { (keep(member), ...); }, members);
    }

    template <typename First, typename Second>
    void keep(const std::pair<First, Second>& pair) {
        keep(pair.first);
        keep(pair.second);
    }
};

// Defined in the source that has the binding. See unit.cpp.j2.
void call_entry(Frame& frame);

}  // namespace port_torch
