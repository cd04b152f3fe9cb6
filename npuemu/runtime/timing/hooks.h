// What the machine tells the timing model. As in timeline.h, none of it is called unless `is_on`.
#pragma once

#include "machine/footprint.h"
#include "machine/launch.h"
#include "npuemu/matrix.h"
#include "timing/timeline.h"

namespace npuemu::timing {

// ---- Launches ----

void begin_launch();
void begin_block(const Team& team, uint32_t block);
void end_core();
void end_launch(const Kernel& kernel, Site site, uint32_t blocks);

// A dry launch that is too long goes on with a few teams, which stand for all. This is how many each stands for.
extern double weight;

// Asked between the rounds of a launch. True once only, when it is time to leave teams behind.
bool is_too_long();
void follow_only(size_t followed, size_t teams);

// ---- Order ----

// When `pipe` will have finished all that it has been given.
Stamp stamp_of(Core& core, Pipe pipe);

// With `by_fractal`, as under unit flags, the next operation runs just behind the awaited one.
void await(Core& core, Pipe pipe, const Stamp& stamp, bool by_fractal = false);
void drain(Core& core, Pipe pipe);

// Work of the scalar pipe that is too small to show as an operation.
void spend_scalar(double cycles);

// ---- Operations ----

// A fill has no `from`. The vector pipe's moves are left to the vector unit's model.
void time_move(Pipe pipe, const Footprint& to, const Footprint* from, int64_t bytes, const Axes& axes);
void time_scalar(Touch touch, const void* address, int64_t bytes);
void time_product(const Product& product, const ProductMode& mode);
void time_scales(int64_t bytes);

// Between these two, moves make up one Fixpipe.
void begin_results();
void time_results(Space destination, const Drain& drain);

// ---- Values in a dry run ----

// Whether the move may be left out, or put off. If not, both of its sides are ready for it.
bool skips_move(const Footprint& to, const Footprint* from, int64_t bytes, const Axes& axes);

// Likewise for a copy or a fill by the host. A fill has no `src`.
bool skips_transfer(void* dst, const void* src, int64_t bytes);

// Copies that are still put off when a launch ends are never needed. A partial one leaves what it wrote unknown.
void retire_values(bool is_partial);

}  // namespace npuemu::timing
