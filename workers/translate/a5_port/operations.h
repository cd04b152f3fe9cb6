// The operations that a reduction or a scan is given. With no type, they take their operands' own.
// Provides: Plus Lesser Greater BitAnd BitOr BitXor KeyValuePair ArgMax ArgMin
#pragma once

namespace A5Port {

#define A5_PORT_OPERATION(name, result)                            \
    template <typename T = void>                                   \
    struct name {                                                  \
        __aicore__ T operator()(T a, T b) const { return result; } \
    };                                                             \
    template <>                                                    \
    struct name<void> {                                            \
        template <typename T>                                      \
        __aicore__ T operator()(T a, T b) const {                  \
            return result;                                         \
        }                                                          \
    };
A5_PORT_OPERATION(Plus, a + b)
A5_PORT_OPERATION(Lesser, b < a ? b : a)
A5_PORT_OPERATION(Greater, a < b ? b : a)
A5_PORT_OPERATION(BitAnd, a& b)
A5_PORT_OPERATION(BitOr, a | b)
A5_PORT_OPERATION(BitXor, a ^ b)
#undef A5_PORT_OPERATION

template <typename K, typename V>
struct KeyValuePair {
    using Key = K;
    using Value = V;
    K key;
    V value;

    __host__ __aicore__ KeyValuePair() = default;
    __host__ __aicore__ KeyValuePair(K its_key, V its_value) : key(its_key), value(its_value) {}
};

// Of equal values, these keep the lower key.
struct ArgMax {
    template <typename Pair>
    __aicore__ Pair operator()(Pair a, Pair b) const {
        return b.value > a.value || (b.value == a.value && b.key < a.key) ? b : a;
    }
};

struct ArgMin {
    template <typename Pair>
    __aicore__ Pair operator()(Pair a, Pair b) const {
        return b.value < a.value || (b.value == a.value && b.key < a.key) ? b : a;
    }
};

}  // namespace A5Port
