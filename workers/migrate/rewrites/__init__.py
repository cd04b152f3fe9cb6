"""One rewrite to a file. Where two would edit the same text, the earlier in this list has it."""

from workers.migrate.rewrite import Rewrite
from workers.migrate.rewrites import (
    barriers,
    bias_copy,
    build_files,
    built_ins,
    capacities,
    cross_core_waits,
    dropped_calls,
    fill_l0,
    fixpipe_units,
    gm_to_l0,
    guards,
    l0a_layout,
    load_3d,
    load_start,
    registration,
    renamed_calls,
    soc_checks,
    subnormals,
    transposed_load,
)

_MODULES = (
    *(guards, l0a_layout, transposed_load, gm_to_l0, fill_l0, load_start, load_3d, bias_copy, fixpipe_units),
    *(cross_core_waits, barriers, dropped_calls, built_ins, renamed_calls, subnormals),
    *(capacities, soc_checks, registration, build_files),
)
REWRITES: tuple[Rewrite, ...] = tuple(module.REWRITE for module in _MODULES)
