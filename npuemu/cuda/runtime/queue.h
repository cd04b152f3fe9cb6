// The device's work. After the first copy to the host it waits until something could see it, so that a benchmark's
// launches, which nothing reads, need not run.
#pragma once

#include <cstddef>
#include <functional>

namespace cuda_oracle {

struct Cost {
    bool is_launch = false;
    size_t kept_bytes = 0;
};

// Work that touches memory which the host can see must be `urgent`.
void submit(std::function<void()> work, Cost cost = {}, bool urgent = false);
void drain();
// Ends a dry run, if anything was launched.
void before_readback();
bool kernels_print();

}  // namespace cuda_oracle
