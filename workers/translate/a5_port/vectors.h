// Short vectors with CUDA's size and alignment. A5 pads three elements to four, and its `long` ones have 32 bits.
// These are plain structs, so the host can use them too, and they can have operators.
// Provides: Char1 Char2 Char3 Char4 Uchar1 Uchar2 Uchar3 Uchar4
// Provides: Short1 Short2 Short3 Short4 Ushort1 Ushort2 Ushort3 Ushort4
// Provides: Int1 Int2 Int3 Int4 Uint1 Uint2 Uint3 Uint4
// Provides: Long1 Long2 Long3 Long4 Ulong1 Ulong2 Ulong3 Ulong4
// Provides: Longlong1 Longlong2 Longlong3 Longlong4 Ulonglong1 Ulonglong2 Ulonglong3 Ulonglong4
// Provides: Float1 Float2 Float3 Float4 Double1 Double2 Double3 Double4
#pragma once

namespace A5Port {

template <typename T, int Count>
struct ShortVector;

template <typename T>
struct ShortVector<T, 1> {
    T x;
    __host__ __aicore__ static constexpr ShortVector Make(T x) { return {x}; }
};

template <typename T>
struct alignas(2 * sizeof(T)) ShortVector<T, 2> {
    T x, y;
    __host__ __aicore__ static constexpr ShortVector Make(T x, T y) { return {x, y}; }
};

template <typename T>
struct ShortVector<T, 3> {
    T x, y, z;
    __host__ __aicore__ static constexpr ShortVector Make(T x, T y, T z) { return {x, y, z}; }
};

template <typename T>
struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) ShortVector<T, 4> {
    T x, y, z, w;
    __host__ __aicore__ static constexpr ShortVector Make(T x, T y, T z, T w) { return {x, y, z, w}; }
};

#define A5_PORT_SHORT_VECTORS(name, T) \
    using name##1 = ShortVector<T, 1>; \
    using name##2 = ShortVector<T, 2>; \
    using name##3 = ShortVector<T, 3>; \
    using name##4 = ShortVector<T, 4>;
A5_PORT_SHORT_VECTORS(Char, signed char)
A5_PORT_SHORT_VECTORS(Uchar, unsigned char)
A5_PORT_SHORT_VECTORS(Short, short)
A5_PORT_SHORT_VECTORS(Ushort, unsigned short)
A5_PORT_SHORT_VECTORS(Int, int)
A5_PORT_SHORT_VECTORS(Uint, unsigned int)
A5_PORT_SHORT_VECTORS(Long, long)
A5_PORT_SHORT_VECTORS(Ulong, unsigned long)
A5_PORT_SHORT_VECTORS(Longlong, long long)
A5_PORT_SHORT_VECTORS(Ulonglong, unsigned long long)
A5_PORT_SHORT_VECTORS(Float, float)
A5_PORT_SHORT_VECTORS(Double, double)
#undef A5_PORT_SHORT_VECTORS

}  // namespace A5Port
