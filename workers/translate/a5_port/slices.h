// Shared memory that does not fit A5's UB lies in global memory, in a slice for each block.
// Provides: Slices SlicedLaunches
#pragma once

#include "allocation.h"
#include "launches.h"

namespace A5Port {

// A slice has the static arrays first, and then the dynamic bytes.
struct Slices {
    uint8_t* address;
    uint64_t stride;
    uint64_t staticBytes;

    __aicore__ inline uint8_t* Own() const {
        return address + stride * ((blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x);
    }

    template <typename Array, uint64_t OFFSET, uint64_t ROOM>
    __aicore__ inline Array& Static() const {
        static_assert(sizeof(Array) <= ROOM, "The array has outgrown its room in the slice.");
        return *reinterpret_cast<Array*>(Own() + OFFSET);
    }

    template <typename Element>
    __aicore__ inline Element* Dynamic() const {
        return reinterpret_cast<Element*>(Own() + staticBytes);
    }
};

struct SlicedLaunch : Launch {
    Slices slices;
};

// The parts run one after another, so they all use the same slices.
class SlicedLaunches {
public:
    SlicedLaunches(size_t staticBytes, dim3 grid, dim3 threads, size_t dynamicBytes = 0, aclrtStream stream = nullptr)
        : launches_(grid, threads, 0, stream, BLOCKS_AT_ONCE),
          slices_{nullptr, (staticBytes + dynamicBytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT, staticBytes} {
        if (launches_.end().index == 0) return;
        const dim3 blocks = launches_.At(0).blocks;
        if (Malloc(&slices_.address, slices_.stride * blocks.x * blocks.y * blocks.z) != ACL_SUCCESS) return;
        count_ = launches_.end().index;
    }
    SlicedLaunches(const SlicedLaunches&) = delete;
    ~SlicedLaunches() { Free(slices_.address); }

    SlicedLaunch At(uint64_t index) const { return {launches_.At(index), slices_}; }
    Launches::Cursor<SlicedLaunches> begin() const { return {this, 0}; }
    Launches::Cursor<SlicedLaunches> end() const { return {this, count_}; }

private:
    static constexpr uint32_t BLOCKS_AT_ONCE = 512;
    static constexpr size_t ALIGNMENT = 512;  // No two blocks share a cache line.

    Launches launches_;
    Slices slices_;
    uint64_t count_ = 0;
};

}  // namespace A5Port
