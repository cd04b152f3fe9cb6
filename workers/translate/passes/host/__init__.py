"""Chooses what is kept, and ports the host's side: launches, the runtime's calls, and memory that it sets up."""

from workers.translate.passes.host import grids, launching, runtime, selecting, set_up, sites
from workers.translate.passes.host.needs import kernels_of, launchers_of
from workers.translate.step import Pass

__all__ = ["LAUNCHING", "SELECTING", "kernels_of", "launchers_of"]

SELECTING: tuple[Pass, ...] = (
    Pass("chevrons", "A launch's chevrons have no spaces.", sites.close_chevrons),
    Pass("selection", "What the chosen kernels do not need is left out.", selecting.select),
    Pass("libraries", "What only sets up one of NVIDIA's libraries is removed.", set_up.remove_set_up),
)
LAUNCHING: tuple[Pass, ...] = (
    Pass("grids", "A kernel that may be launched in parts is told where its part lies.", grids.place_blocks),
    Pass("launches", "A launch names its stream, and a large grid is launched in parts.", launching.write_launches),
    Pass("runtime", "The runtime's calls go to ACL, in CUDA's order.", runtime.rename_runtime),
)
