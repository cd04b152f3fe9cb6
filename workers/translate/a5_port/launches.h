// A5 launches at most MOST_BLOCKS blocks at once, so a grid is launched in parts.
// Provides: Launches GridPart
#pragma once

#include <stdio.h>

#include "simt_api/asc_simt.h"
#include "streams.h"

namespace A5Port {

// Where the blocks of one launch lie in the whole grid.
struct GridPart {
    uint32_t first[3];
    uint32_t whole[3];

    __aicore__ inline dim3 BlockIdx() const {
        return dim3(first[0] + blockIdx.x, first[1] + blockIdx.y, first[2] + blockIdx.z);
    }
    __aicore__ inline dim3 GridDim() const { return dim3(whole[0], whole[1], whole[2]); }
};

struct Launch {
    dim3 blocks;
    dim3 threads;
    size_t sharedBytes;
    aclrtStream stream;
    GridPart part;
};

// The launches that cover a grid, in the order of its blocks. A configuration that CUDA refuses gives none, and sets
// the last error.
class Launches {
public:
    Launches(dim3 grid, dim3 threads, size_t sharedBytes = 0, aclrtStream stream = nullptr,
             uint32_t mostBlocks = MOST_BLOCKS)
        : grid_(grid), threads_(threads), sharedBytes_(sharedBytes), stream_(OnStream(stream)), step_(1, 1, 1) {
        if (Note(Check()) != ACL_SUCCESS) return;
        step_.x = Least(grid.x, mostBlocks);
        step_.y = Least(grid.y, mostBlocks / step_.x);
        step_.z = Least(grid.z, mostBlocks / (step_.x * step_.y));
        count_ = Steps(grid.x, step_.x) * Steps(grid.y, step_.y) * Steps(grid.z, step_.z);
    }

    Launch At(uint64_t index) const {
        const uint64_t alongX = Steps(grid_.x, step_.x), alongY = Steps(grid_.y, step_.y);
        const auto x = static_cast<uint32_t>(index % alongX * step_.x);
        const auto y = static_cast<uint32_t>(index / alongX % alongY * step_.y);
        const auto z = static_cast<uint32_t>(index / alongX / alongY * step_.z);
        const dim3 blocks(Least(step_.x, grid_.x - x), Least(step_.y, grid_.y - y), Least(step_.z, grid_.z - z));
        return {blocks, threads_, sharedBytes_, stream_, {{x, y, z}, {grid_.x, grid_.y, grid_.z}}};
    }

    template <typename Range>
    struct Cursor {
        const Range* range;
        uint64_t index;

        auto operator*() const { return range->At(index); }
        void operator++() { ++index; }
        bool operator!=(const Cursor& other) const { return index != other.index; }
    };
    Cursor<Launches> begin() const { return {this, 0}; }
    Cursor<Launches> end() const { return {this, count_}; }

private:
    static uint32_t Least(uint32_t a, uint32_t b) { return a < b ? a : b; }
    static uint64_t Steps(uint64_t extent, uint64_t step) { return (extent + step - 1) / step; }

    static bool Within(dim3 shape, uint32_t x, uint32_t y, uint32_t z) {
        return shape.x >= 1 && shape.x <= x && shape.y >= 1 && shape.y <= y && shape.z >= 1 && shape.z <= z;
    }

    aclError Check() const {
        const bool fits = Within(grid_, INT32_MAX, 65535, 65535) && Within(threads_, 1024, 1024, 64);
        if (!fits || threads_.x * threads_.y * threads_.z > 1024) return ERROR_INVALID_CONFIGURATION;
        if (sharedBytes_ <= MOST_SHARED_BYTES) return ACL_SUCCESS;
        // Some GPUs allow this much, so the caller may not look at the error.
        fprintf(stderr, "A launch asks for %zu bytes of shared memory, and A5 has %zu.\n", sharedBytes_,
                MOST_SHARED_BYTES);
        return ERROR_INVALID_VALUE;
    }

    dim3 grid_;
    dim3 threads_;
    size_t sharedBytes_;
    aclrtStream stream_;
    dim3 step_;
    uint64_t count_ = 0;
};

}  // namespace A5Port
