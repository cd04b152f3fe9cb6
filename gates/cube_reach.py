"""Whether any kernel entry can reach a call that multiplies on the cube."""

from dataclasses import dataclass

from kernelsrc.bundle import Bundle
from kernelsrc.device.missing import first_foreign_name, missing_headers
from kernelsrc.device.sites import Program
from kernelsrc.device.survey import Survey, entries
from kernelsrc.device.uses import Use
from kernelsrc.device.values import Named, Object
from kernelsrc.findings import Place
from kernelsrc.parsed import parse_bundle

MAX_STEPS = 200_000

_INSTRUCTIONS = frozenset(
    (
        *("Mmad", "MmadMx", "MmadWithSparse", "Gemm", "Conv2D"),
        *("mad", "mad_mx", "mad_s4", "mad_sp"),
        *(f"asc_mmad{kind}{wait}" for kind in ("", "_mx", "_s4", "_sparse") for wait in ("", "_sync")),
    )
)
# Methods of Matmul and of the convolutions. A vector core may call them, and its cube core then does the work.
_METHODS = frozenset(("Iterate", "IterateAll", "IterateBatch", "IterateNBatch"))
_WANTED = frozenset(name.encode() for name in (*_INSTRUCTIONS, *_METHODS, "Call"))


@dataclass(frozen=True)
class Reach:
    """`call` is a cube call that can run. If there is none, `unknown` says why there may be one all the same.

    `entry` is the first kernel entry.
    """

    entry: Place | None
    call: Place | None = None
    unknown: str | None = None

    @property
    def reaches(self) -> bool | None:
        return True if self.call else None if self.unknown else False


def reaches_cube(bundle: Bundle, npu_arch: int) -> Reach:
    parsed, tests = parse_bundle(bundle, npu_arch), bundle.manifest.tests
    units = [(unit, entries(unit)) for unit in parsed.units if unit.sides != {"host"} and unit.file not in tests]
    first = next((roots[0].piece.place(roots[0].node) for _, roots in units if roots), None)
    program = Program.of(parsed)
    try:
        for unit, roots in sorted(units, key=lambda each: "cube" not in each[0].sides):
            survey = Survey(program, unit, roots)
            sites = [site for site in survey.sites(_WANTED) if site.is_sound and site.arguments is not None]
            walk = survey.walk(sites, MAX_STEPS)
            if use := next(filter(_multiplies, walk), None):
                return Reach(first, use.place)
            if walk.steps < 0:
                return Reach(first, unknown=f"{unit.file}: its calls are too many to follow")
    except RecursionError:
        return Reach(first, unknown="the kernels' calls are nested too deeply to follow")
    if failure := next((failure for file, failure in parsed.failures.items() if file not in tests), None):
        return Reach(first, unknown=str(failure))
    if first is None:
        return Reach(None, unknown="no kernel entry was found")
    for unit, roots in units:
        if (missing := missing_headers(unit)) and (foreign := first_foreign_name(unit, roots)):
            place, name = foreign
            return Reach(
                first,
                unknown=f"{place.file}:{place.line}: {name} may come from {missing[0][1]}, which was not found."
                " Name its folder with --include, or as `include` in port.toml",
            )
    return Reach(first)


def _multiplies(use: Use) -> bool:
    if use.site.arguments is None:
        return False
    on_vector = use.running is not None and use.running.core == "vector"
    if not use.site.is_member:
        return use.word in _INSTRUCTIONS and not on_vector and len(use.site.arguments) >= 3
    receiver = use.receiver
    kind = receiver.type if isinstance(receiver, Object) else None
    if use.word == "Call":
        return isinstance(kind, Named) and kind.name == "MmadAtom" and not on_vector
    return use.word in _METHODS and not (kind and kind.name == "Hccl")
