#include "api/route.h"

#include "machine/chip.h"
#include "machine/core.h"
#include "machine/memory.h"
#include "machine/relay.h"

namespace npuemu {
namespace {

// A host address is taken for global memory here, and reported when it is touched.
Space memory_of(const char* parameter, const Operand& operand) {
    if (!operand.data) fatal(Rule::Uninitialized, "%s is a tensor that was never given memory", parameter);
    const Space space = operand.space();
    return space == Space::Host ? Space::GM : space;
}

std::optional<Pipe> on(bool cube, Pipe pipe) { return on_cube() == cube ? std::optional(pipe) : std::nullopt; }

}  // namespace

std::optional<Pipe> route(const Operand& dst, const Operand& src) {
    // A mixed kernel may give a tensor memory only on the kind of core that uses it.
    if (on_cube() && ((dst.data && dst.space() == Space::UB) || (src.data && src.space() == Space::UB))) return {};
    const Space to = memory_of("dst", dst), from = memory_of("src", src);
    if (from == Space::GM && to == Space::UB) return Pipe::MTE2;
    if (from == Space::UB && to == Space::GM) return Pipe::MTE3;
    if (from == Space::UB && to == Space::UB) return Pipe::V;
    if (to == Space::L1 && (from == Space::GM || from == Space::UB) && relay_to_l1(from == Space::UB))
        return Pipe::MTE3;
    if (from == Space::GM && to == Space::L1) return on(true, Pipe::MTE2);
    if (from == Space::L1 && to == Space::Bias) return on(true, Pipe::MTE1);
    if (from == Space::L1 && to == Space::Fixpipe) return on(true, Pipe::FIX);
    if (from == Space::UB && to == Space::L1) {
        if (!chip().is_a5()) {
            fatal(Rule::UnsupportedOnTarget,
                  "A3 has no path from UB to L1, and asks the cube core that serves Matmul to make this copy. Call "
                  "REGIST_MATMUL_OBJ first, or go through global memory");
        }
        if (running_kernel().cubes == 0) {
            fatal(Rule::UnsupportedOnTarget, "a kernel without a cube core has no L1 to copy to. Make it a MIX kernel");
        }
        return Pipe::MTE3;
    }
    if (from == Space::L1 && to == Space::GM) {
        if (!chip().is_a5()) return on(true, Pipe::MTE3);
        fault(
            Rule::UnsupportedOnTarget,
            "A5 has no path from L1 to global memory, and drops this copy. Go through UB, or through Mmad and Fixpipe");
        return {};
    }
    const bool back_to_ub = from == Space::L1 && to == Space::UB && chip().is_a5();
    fault(Rule::UnsupportedOnTarget, "it has no path from %s to %s, and the card drops the copy%s", name_of(from),
          name_of(to), back_to_ub ? ". Use DataCopyL1ToUB" : "");
    return {};
}

void require_path(const Operand& dst, const Operand& src, Space to, Space from) {
    if (memory_of("dst", dst) == to && memory_of("src", src) == from) return;
    fatal(Rule::UnsupportedOnTarget, "this form copies from %s to %s, not from %s to %s", name_of(from), name_of(to),
          name_of(src.space()), name_of(dst.space()));
}

}  // namespace npuemu
