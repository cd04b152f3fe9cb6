"""Chooses what is kept, and ports the host's side: launches, the runtime's calls, and memory that it sets up."""

from workers.translate.passes.host import (
    bounds,
    grids,
    launching,
    managed,
    parameters,
    runtime,
    samples,
    selecting,
    set_up,
    shared,
    sites,
    symbols,
    tuning,
)
from workers.translate.passes.host.leftovers import without_leftovers
from workers.translate.passes.host.needs import kernels_of, launchers_of
from workers.translate.step import Pass

__all__ = ["LAUNCHING", "SELECTING", "kernels_of", "launchers_of", "without_leftovers"]

SELECTING: tuple[Pass, ...] = (
    Pass("chevrons", "A launch's chevrons have no spaces.", sites.close_chevrons),
    Pass("spaces", "A device variable's qualifier is spelled out.", symbols.spell_out_qualifiers),
    Pass("samples", "The checks of NVIDIA's samples are the port's own.", samples.replace_sample_header),
    Pass("tuning", "Cache settings are dropped, and occupancy is worked out for A5.", tuning.port_tuning),
    Pass("selection", "What the chosen kernels do not need is left out.", selecting.select),
    Pass("libraries", "What only sets up one of NVIDIA's libraries is removed.", set_up.remove_set_up),
)
LAUNCHING: tuple[Pass, ...] = (
    Pass("parameters", "A kernel takes only what A5 allows.", parameters.check_parameters),
    Pass("managed", "Managed memory is copied to the device and back at each launch.", managed.lend_managed),
    Pass("bounds", "Launch bounds have one argument, and leave the most registers.", bounds.state_bounds),
    Pass("symbols", "Device variables are constants, or memory that kernels are given.", symbols.place_symbols),
    Pass("shared", "Shared memory that does not fit lies in global memory.", shared.move_shared),
    Pass("grids", "A kernel that may be launched in parts is told where its part lies.", grids.place_blocks),
    Pass("launches", "A launch names its stream, and a large grid is launched in parts.", launching.write_launches),
    Pass("runtime", "The runtime's calls go to ACL, in CUDA's order.", runtime.rename_runtime),
)
