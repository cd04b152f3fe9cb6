// A flag on each fractal of L0C, by which Mmad and Fixpipe take turns without SetFlag and WaitFlag.
#pragma once

#include "npuemu/machine.h"

namespace npuemu {

// Spans one instruction's access to `runs` runs of `bytes` bytes in L0C. Mode 2 waits for its turn, and mode 3 also
// hands the fractals over afterwards.
class UnitTurn {
public:
    UnitTurn(Pipe pipe, uint32_t mode, const uint8_t* data, int64_t bytes, int64_t runs = 1, int64_t stride = 0);
    ~UnitTurn();
    UnitTurn(const UnitTurn&) = delete;
    UnitTurn& operator=(const UnitTurn&) = delete;

private:
    template <typename Visit>
    void for_each_unit(Visit visit) const;

    Pipe pipe_;
    uint32_t mode_;
    int64_t offset_, bytes_, runs_, stride_;
};

}  // namespace npuemu
