// The profile's `[timing]`, which says what each figure is.
#pragma once

#include "timing/timeline.h"

namespace npuemu::timing {

// Only a timed run has figures.
inline double figure_if_on(const char* name) { return is_on ? figure(name) : 0; }

struct CoreFigures {
#define NPUEMU_FIGURE(name) double name = figure_if_on(#name);
    // clang-format off
    NPUEMU_FIGURE(spans) NPUEMU_FIGURE(launches) NPUEMU_FIGURE(followed_steps)
    NPUEMU_FIGURE(clock_mhz) NPUEMU_FIGURE(hbm_gb_per_s) NPUEMU_FIGURE(l2_bytes)
    NPUEMU_FIGURE(launch) NPUEMU_FIGURE(dispatch) NPUEMU_FIGURE(block) NPUEMU_FIGURE(first_visit)
    NPUEMU_FIGURE(issue) NPUEMU_FIGURE(flag_issue) NPUEMU_FIGURE(queue_call) NPUEMU_FIGURE(queue_depth)
    NPUEMU_FIGURE(flag_latency) NPUEMU_FIGURE(cross_core_latency) NPUEMU_FIGURE(all_cores_latency)
    NPUEMU_FIGURE(scalar_access) NPUEMU_FIGURE(scalar_lookup) NPUEMU_FIGURE(scalar_cache_bytes)
    NPUEMU_FIGURE(matmul_step) NPUEMU_FIGURE(matmul_block)
    NPUEMU_FIGURE(copy_setup) NPUEMU_FIGURE(cube_port) NPUEMU_FIGURE(vector_port) NPUEMU_FIGURE(miss_port)
    NPUEMU_FIGURE(request) NPUEMU_FIGURE(missed_request)
    NPUEMU_FIGURE(l2_latency) NPUEMU_FIGURE(hbm_latency) NPUEMU_FIGURE(store_latency)
    NPUEMU_FIGURE(l2_rate) NPUEMU_FIGURE(hbm_efficiency) NPUEMU_FIGURE(hbm_request_bytes) NPUEMU_FIGURE(hbm_write_cost)
    NPUEMU_FIGURE(local_setup) NPUEMU_FIGURE(local_latency)
    NPUEMU_FIGURE(l0_rate) NPUEMU_FIGURE(table_rate) NPUEMU_FIGURE(ub_l1_rate)
    NPUEMU_FIGURE(fixpipe_rate) NPUEMU_FIGURE(fixpipe_results)
    NPUEMU_FIGURE(mmad_setup) NPUEMU_FIGURE(mmad_latency)
    // clang-format on
#undef NPUEMU_FIGURE
};

extern const CoreFigures figures;

}  // namespace npuemu::timing
