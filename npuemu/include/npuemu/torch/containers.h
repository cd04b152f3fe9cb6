// The lists and optionals that torch's signatures are written with.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <optional>
#include <string_view>
#include <vector>

#include "npuemu/torch/errors.h"

namespace c10 {

using std::make_optional;
using std::nullopt;
using std::nullopt_t;
using std::optional;
using std::string_view;

template <typename T, typename Make>
T value_or_else(const optional<T>& given, Make&& make) {
    return given ? *given : make();
}

template <typename T>
class ArrayRef {
public:
    using value_type = T;
    using iterator = const T*;
    using const_iterator = const T*;

    constexpr ArrayRef() = default;
    constexpr ArrayRef(const T& one) : ArrayRef(&one, 1) {}
    constexpr ArrayRef(const T* data, size_t size) : data_(data), size_(size) {}
    template <typename End, typename = std::enable_if_t<std::is_pointer_v<End>>>
    constexpr ArrayRef(const T* first, End end) : ArrayRef(first, static_cast<size_t>(end - first)) {}
    constexpr ArrayRef(const std::initializer_list<T>& list) : ArrayRef(std::data(list), list.size()) {}
    ArrayRef(const std::vector<T>& list) : ArrayRef(list.data(), list.size()) {}
    template <size_t N>
    constexpr ArrayRef(const std::array<T, N>& list) : ArrayRef(list.data(), N) {}
    template <size_t N>
    constexpr ArrayRef(const T (&list)[N]) : data_(list), size_(N) {}

    constexpr const T* begin() const { return data_; }
    constexpr const T* end() const { return data_ + size_; }
    constexpr const T* cbegin() const { return begin(); }
    constexpr const T* cend() const { return end(); }
    auto rbegin() const { return std::make_reverse_iterator(end()); }
    auto rend() const { return std::make_reverse_iterator(begin()); }
    constexpr const T* data() const { return data_; }
    constexpr size_t size() const { return size_; }
    constexpr bool empty() const { return size_ == 0; }
    constexpr const T& operator[](size_t index) const { return data_[index]; }
    const T& front() const { return at(0); }
    const T& back() const { return at(size_ - 1); }
    std::vector<T> vec() const { return {begin(), end()}; }
    bool equals(ArrayRef other) const { return std::equal(begin(), end(), other.begin(), other.end()); }
    ArrayRef slice(size_t first) const { return slice(first, size_ - first); }

    const T& at(size_t index) const {
        TORCH_CHECK(index < size_, "index ", index, " is outside a list of ", size_);
        return data_[index];
    }

    ArrayRef slice(size_t first, size_t count) const {
        TORCH_CHECK(first <= size_ && count <= size_ - first, "the slice is outside a list of ", size_);
        return ArrayRef(data_ + first, count);
    }

    friend bool operator==(ArrayRef left, ArrayRef right) { return left.equals(right); }
    friend bool operator!=(ArrayRef left, ArrayRef right) { return !left.equals(right); }

private:
    const T* data_ = nullptr;
    size_t size_ = 0;
};

template <typename T>
std::ostream& operator<<(std::ostream& stream, ArrayRef<T> list) {
    stream << '[';
    for (const T& member : list) stream << (&member == list.begin() ? "" : ", ") << member;
    return stream << ']';
}

template <typename T>
class OptionalArrayRef : public optional<ArrayRef<T>> {
public:
    using optional<ArrayRef<T>>::optional;
    OptionalArrayRef(const std::initializer_list<T>& list) : optional<ArrayRef<T>>(ArrayRef<T>(list)) {}
};

template <typename T, unsigned Inline = 0>
class SmallVector : public std::vector<T> {
public:
    using std::vector<T>::vector;
    SmallVector(ArrayRef<T> list) : std::vector<T>(list.begin(), list.end()) {}
    template <typename Iterator>
    void append(Iterator first, Iterator end) {
        this->insert(this->end(), first, end);
    }
};

template <typename T>
class List : public std::vector<T> {
public:
    using std::vector<T>::vector;
    T get(size_t index) const { return this->at(index); }
    std::vector<T> vec() const { return *this; }
};

// Sizes are always known here.
class SymInt {
public:
    SymInt(int64_t value = 0) : value_(value) {}
    operator int64_t() const { return value_; }
    int64_t expect_int() const { return value_; }
    int64_t guard_int(const char*, int64_t) const { return value_; }

private:
    int64_t value_;
};

using IntArrayRef = ArrayRef<int64_t>;
using SymIntArrayRef = IntArrayRef;
using OptionalIntArrayRef = OptionalArrayRef<int64_t>;
using DimVector = SmallVector<int64_t>;
using SymDimVector = DimVector;

template <typename T>
struct IntegerRange {
    struct Position {
        T value;
        T operator*() const { return value; }
        void operator++() { ++value; }
        bool operator!=(Position other) const { return value < other.value; }
    };
    T first, last;
    Position begin() const { return {first}; }
    Position end() const { return {last}; }
};

template <typename First, typename T>
IntegerRange<T> irange(First first, T end) {
    return {static_cast<T>(first), end};
}

template <typename T>
IntegerRange<T> irange(T end) {
    return {T(), end};
}

int64_t multiply_integers(IntArrayRef factors);
int64_t maybe_wrap_dim(int64_t dim, int64_t rank);

}  // namespace c10
