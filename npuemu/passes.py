"""The vendor's compiler goes over a source once for the host and once for each kind of core, with macros to say which.

The emulator compiles it once. This picks the macros under which no code is lost, or says that there are none.
"""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from npuemu.dialect import Rewritten
from npuemu.tokens import MARKER

Translation = tuple[str, Rewritten]

_HOST = ("__NPU_HOST__", "__ASC_NPU_HOST__")
_DEVICE = ("__NPU_DEVICE__", "__CCE_IS_AICORE__")
_SERIES = {2201: "C220", 3510: "C310"}
_MACRO = re.compile(rb"\b__(?:DAV_\w*(?:CUBE|VEC)|(?:ASC_)?NPU_HOST|NPU_DEVICE|CCE_IS_AICORE)__\b")


def _macros_in_sources(text: str) -> set[str]:
    found: set[bytes] = set()
    for file in {marker[1] for marker in MARKER.finditer(text) if "3" not in marker[2].split()}:
        with suppress(OSError):
            found.update(_MACRO.findall(Path(file.encode("latin-1").decode(errors="surrogateescape")).read_bytes()))
    return {macro.decode() for macro in found}


def _lines(translation: Translation) -> Counter[str]:
    """Statements are numbered by token, so the numbers differ where the code does not."""
    lines = re.sub(r"at_statement\(\d+\)", "", translation[1].text).splitlines()
    return Counter(line.strip() for line in lines if line.strip() and not line.startswith("#"))


def choose_pass(translate: Callable[[tuple[str, ...], str | None], Translation], arch: int) -> Translation:
    """`translate` takes the macros to define, and what keeps the kernels from running, if anything does."""
    plain = translate((), None)
    named = _macros_in_sources(plain[1].text)
    if not named:
        return plain
    macros: tuple[str, ...] = ()
    unmodelled = None
    if by_core := sorted(macro for macro in named if macro.startswith("__DAV_")):
        cube, vector = ((f"__DAV_{kind}__", f"__DAV_{_SERIES.get(arch)}_{kind}__") for kind in ("CUBE", "VEC"))
        on_cube, on_vector = translate(cube, None), translate(vector, None)
        cores = on_cube[1].cores | on_vector[1].cores
        macros = cube if cores == {(True, False)} else vector
        if cores not in ({(True, False)}, {(False, True)}) and _lines(on_cube) != _lines(on_vector):
            unmodelled = (
                f"a source for both kinds of core that tests {by_core[0]}. Use ASCEND_IS_AIC and ASCEND_IS_AIV instead"
            )
    if by_side := sorted(named & {*_HOST, *_DEVICE}):
        host, device = (_lines(translate((*macros, *side), None)) for side in (_HOST, _DEVICE))
        both = _lines(translate((*macros, *_HOST, *_DEVICE), None))
        choices = ((_DEVICE, device), (_HOST, host), ((*_HOST, *_DEVICE), both))
        whole = next((side for side, lines in choices if lines == host | device), None)
        macros += whole or _HOST
        if not whole:
            unmodelled = f"a source that gives the host and the device different code, by testing {by_side[0]}"
    return translate(macros, unmodelled)
