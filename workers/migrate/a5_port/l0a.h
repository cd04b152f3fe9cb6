// Loads of a tile of A on A5. A3 keeps the fractals of L0A row by row (ZZ), and A5 column by column (NZ).
//
// Each function takes the arguments of the first load of an A3 loop, and what each round of that loop adds to them.
// It then loads the whole tile. `m` and `k` are the Mmad's, or 0 if it takes just what is loaded. Where several Mmads
// take `m` rows each, every slice starts where it did on A3.
#ifndef A5_PORT_L0A_H
#define A5_PORT_L0A_H
#if defined(__NPU_ARCH__) && __NPU_ARCH__ == 3510

#include "kernel_operator.h"

namespace A5Port {

struct Rounds {
    __aicore__ inline Rounds(int64_t countIn = 1, int64_t dstIn = 0, int64_t srcIn = 0, int64_t startIn = 0)
        : count(countIn), dst(dstIn), src(srcIn), startIndex(startIn) {}
    int64_t count, dst, src, startIndex;  // dst and src are in elements.
};

// One direction of a tile. Its steps are in fractals.
struct TileAxis {
    int64_t count, dst, src;
};

template <typename T>
__aicore__ constexpr int64_t FractalSize() {
    return 512 / sizeof(T);
}

template <typename T>
__aicore__ inline void LoadGrid(const AscendC::LocalTensor<T>& dst, int64_t to, const AscendC::LocalTensor<T>& src,
                                int64_t from, int64_t mStep, int64_t kStep, int64_t srcStride, int64_t dstStride,
                                bool transpose) {
    // This load takes no 16-bit integers.
    using Bits = typename AscendC::Conditional<sizeof(T) == 2, half, T>::type;
    AscendC::LoadData(dst[to * FractalSize<T>()].template ReinterpretCast<Bits>(),
                      src[from * FractalSize<T>()].template ReinterpretCast<Bits>(),
                      AscendC::LoadData2DParamsV2(0, 0, mStep, kStep, srcStride, dstStride, transpose, 0));
}

// One slice, whose columns lie `pitch` fractals apart. A transposed load moves squares: two fractals one above the
// other for 8 bits, and two side by side for 32.
template <typename T>
__aicore__ inline void LoadSlice(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& src,
                                 const TileAxis& rows, const TileAxis& columns, int64_t pitch, bool transpose) {
    if (!transpose && rows.src == 1) {
        LoadGrid(dst, 0, src, 0, rows.count, columns.count, columns.src, pitch, false);
    } else if (!transpose) {
        for (int64_t row = 0; row < rows.count; ++row) {
            LoadGrid(dst, row, src, row * rows.src, 1, columns.count, columns.src, pitch, false);
        }
    } else if (sizeof(T) == 2 && columns.src == 1) {
        LoadGrid(dst, 0, src, 0, columns.count, rows.count, rows.src, pitch, true);
    } else {
        // If the pitch is odd, each column overwrites the padding of the one before it.
        for (int64_t column = 0; column < columns.count; ++column) {
            const int64_t from = column * columns.src;
            if (sizeof(T) < 4) {
                LoadGrid(dst, column * pitch, src, from, 2 / sizeof(T), rows.count, rows.src, pitch, true);
                continue;
            }
            for (int64_t row = 0; row < rows.count; ++row) {
                LoadGrid(dst, 2 * column * pitch + row, src, from + row * rows.src, 1, 2, 1, pitch, true);
            }
        }
    }
}

// `outer` is the A3 loop, and `inner` the repeats of its load.
template <typename T>
__aicore__ inline void LoadTile(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& src, TileAxis outer,
                                TileAxis inner, bool transpose, int64_t m, int64_t k) {
    if (outer.count <= 0 || inner.count <= 0) {
        return;
    }
    const int64_t high = transpose && sizeof(T) == 1 ? 2 : 1;
    const int64_t wide = transpose && sizeof(T) == 4 ? 2 : 1;
    if (outer.dst == 0 && inner.dst == wide) {
        // One load with no gap goes on from row to row.
        const int64_t across = (k * sizeof(T) + 32 * wide - 1) / (32 * wide);
        const int64_t length = across > 0 && inner.count % across == 0 ? across : inner.count;
        outer = {inner.count / length, length * wide, length * inner.src};
        inner.count = length;
    }
    // In ZZ, the longer step leads to the next row.
    const bool innerIsRows = inner.dst > outer.dst || (inner.dst == outer.dst && inner.count > 1);
    const TileAxis rows = innerIsRows ? inner : outer;
    const TileAxis columns = innerIsRows ? outer : inner;
    const int64_t pitch = m > 0 ? (m + 15) / 16 : rows.count * high;
    const int64_t slice = (pitch + high - 1) / high;
    for (int64_t first = 0; first < rows.count; first += slice) {
        const int64_t count = rows.count - first < slice ? rows.count - first : slice;
        LoadSlice(dst[first * rows.dst * FractalSize<T>()], src[first * rows.src * FractalSize<T>()],
                  {count, rows.dst, rows.src}, columns, first > 0 && count < slice ? count * high : pitch, transpose);
    }
}

template <typename T>
__aicore__ inline void LoadTileA(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& src,
                                 const AscendC::LoadData2DParams& load, const Rounds& rounds, int64_t m = 0,
                                 int64_t k = 0) {
    constexpr int64_t fractal = FractalSize<T>();
    LoadTile(dst, src[load.startIndex * fractal],
             {rounds.count, rounds.dst / fractal, rounds.src / fractal + rounds.startIndex},
             {load.repeatTimes, load.dstGap + 1, load.srcStride}, load.ifTranspose, m, k);
}

template <typename T>
__aicore__ inline void LoadTransposedTileA(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& src,
                                           const AscendC::LoadData2dTransposeParams& load, const Rounds& rounds,
                                           int64_t m = 0, int64_t k = 0) {
    constexpr int64_t fractal = FractalSize<T>();
    constexpr int64_t square = sizeof(T) == 2 ? 1 : 2;
    LoadTile(dst, src[load.startIndex * square * fractal],
             {rounds.count, rounds.dst / fractal, rounds.src / fractal + rounds.startIndex * square},
             {load.repeatTimes, load.dstGap + 1, load.srcStride * square}, true, m, k);
}

}  // namespace A5Port

#endif
#endif
