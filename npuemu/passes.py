"""The vendor's compiler goes over a source once for the host and once for each kind of core, with macros to say which.

The emulator compiles it once if it can. This picks the macros under which no code is lost, or says that none are.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from npuemu.dialect import Options, Rewritten
from npuemu.tokens import MARKER

Translation = tuple[str, Rewritten]

_HOST = ("__NPU_HOST__", "__ASC_NPU_HOST__")
_DEVICE = ("__NPU_DEVICE__", "__CCE_IS_AICORE__")
_SERIES = {2201: "C220", 3510: "C310"}
_MACRO = re.compile(rb"\b__(?:DAV_\w*(?:CUBE|VEC)|(?:ASC_)?NPU_HOST|NPU_DEVICE|CCE_IS_AICORE)__\b|\bg_coreType\b")


def _macros_in_sources(text: str, aliases: Mapping[str, str]) -> set[str]:
    found: set[bytes] = set()
    for file in {marker[1] for marker in MARKER.finditer(text) if "3" not in marker[2].split()}:
        path = Path(file.encode("latin-1").decode(errors="surrogateescape"))
        real = (
            Path(folder, path.relative_to(alias)) for folder, alias in aliases.items() if path.is_relative_to(alias)
        )
        with suppress(OSError):
            found.update(_MACRO.findall(next(real, path).read_bytes()))
    return {macro.decode() for macro in found}


def _lines(translation: Translation) -> Counter[str]:
    """Statements are numbered by token, so the numbers differ where the code does not."""
    lines = re.sub(r"at_statement\(\d+\)|simt::count\w*\(\d+", "", translation[1].text).splitlines()
    return Counter(line.strip() for line in lines if line.strip() and not line.startswith("#"))


def choose_passes(
    translate: Callable[[tuple[str, ...], Options], Translation], options: Options, aliases: Mapping[str, str]
) -> list[Translation]:
    """`translate` takes the macros to define. A second result is for the cube cores alone.

    `aliases` gives the name that line markers have for a folder.
    """
    plain = translate((), options)
    named = _macros_in_sources(plain[1].text, aliases)
    if not named:
        return [plain]
    passes: list[tuple[str, ...]] = [()]
    unmodelled = None
    if by_core := sorted(macro for macro in named if macro.startswith(("__DAV_", "g_"))):
        series = _SERIES.get(options.arch)
        cube, vector = ((f"__DAV_{kind}__", f"__DAV_{series}_{kind}__") for kind in ("CUBE", "VEC"))
        on_cube, on_vector = translate(cube, options), translate(vector, options)
        cores = on_cube[1].cores | on_vector[1].cores
        passes = [cube if cores == {(True, False)} else vector]
        if cores not in ({(True, False)}, {(False, True)}) and _lines(on_cube) != _lines(on_vector):
            if not cores:
                unmodelled = f"a source that tests {by_core[0]}, and is compiled apart from its kernel"
            elif all("static_storage(::npuemu::Space::UB" in each[1].text for each in (on_cube, on_vector)):
                unmodelled = f"__ubuf__ variables that both kinds of core declare, in a source that tests {by_core[0]}"
            else:
                passes.append(cube)
    if by_side := sorted(named & {*_HOST, *_DEVICE}):
        sides = {side: _lines(translate((*passes[0], *side), options)) for side in (_DEVICE, _HOST, _HOST + _DEVICE)}
        whole = next((side for side, lines in sides.items() if lines == sides[_HOST] | sides[_DEVICE]), None)
        passes = [macros + (whole or _HOST) for macros in passes]
        if not whole:
            unmodelled = f"a source that gives the host and the device different code, by testing {by_side[0]}"
    options = replace(options, unmodelled=unmodelled)
    if len(passes) == 1:
        return [translate(passes[0], options)]
    return [translate(passes[0], replace(options, twin="vector")), translate(passes[1], replace(options, twin="cube"))]
