"""Which calls a kernel can reach, and where their tensors lie. This follows macros, calls and templates."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from kernelsrc.bundle import Bundle
from kernelsrc.device.sites import Program, Site
from kernelsrc.device.survey import Survey, entries
from kernelsrc.device.uses import Use
from kernelsrc.device.values import Object
from kernelsrc.parsed import parse_bundle
from kernelsrc.unit import Unit

_STEPS = 100_000
_ON_THE_CUBE = ("LoadData", "LoadDataWithTranspose", "Fill", "InitConstValue")
_OF_A_BIAS = frozenset((b"C2", b"BIAS"))


@dataclass(frozen=True)
class Operands:
    """The memories of a call's first two arguments, the first's element, and the third's type. None is not known."""

    dst: str | None = None
    src: str | None = None
    element: str | None = None
    form: str | None = None


def _operands(use: Use) -> Operands:
    dst, src, third = (value if isinstance(value := use.argument(at), Object) else Object() for at in range(3))
    return Operands(dst.memory, src.memory, dst.element, third.type.name if third.type else None)


def _is_open(site: Site, seen: Operands, survey: Survey) -> bool:
    """Whether it matters where its tensors lie, and that depends on who calls it."""
    if site.word == "DataCopy":
        return seen.dst is None and survey.is_near(site.definition, _OF_A_BIAS)
    return site.word in _ON_THE_CUBE and (seen.dst is None or (site.word == "LoadData" and seen.src is None))


def _uses(program: Program, unit: Unit, words: Collection[bytes]) -> Iterator[tuple[Use, Operands]]:
    roots = entries(unit) or [each for piece in unit.pieces for each in piece.definitions if each.on_device]
    survey, undecided = Survey(program, unit, roots), {}
    for site in survey.sites(words):
        if site.is_sound and site.arguments is not None and not site.is_member:
            if site.word == "DataCopy" and survey.said.isdisjoint(_OF_A_BIAS) and not survey.symbols.says("C2"):
                continue
            use = survey.use(site)
            if use.running and use.is_toolkits:
                if _is_open(site, seen := _operands(use), survey):
                    undecided[site] = use, seen
                else:
                    yield use, seen
    if undecided:
        walk = survey.walk(undecided, _STEPS)
        yield from ((use, _operands(use)) for use in walk)
        # A walk that ran to its end has shown that no kernel reaches the others.
        yield from undecided.values() if walk.steps < 0 else ()


def _agreed(values: Iterable[str | None]) -> str | None:
    known = set(values) - {None}
    return known.pop() if len(known) == 1 else None


def find_operands(bundle: Bundle, npu_arch: int, names: Collection[str]) -> dict[tuple[str, int, str], Operands]:
    """By file, line and name. The build's own macros are also left open, so that the port serves its other builds."""
    words, found = [name.encode() for name in names], defaultdict(list)
    for defines in [bundle.layout.defines, {}] if bundle.layout.defines else [{}]:
        layout = bundle.layout.model_copy(update={"defines": defines})
        parsed = parse_bundle(bundle.model_copy(update={"layout": layout}), npu_arch)
        for unit in (unit for unit in parsed.units if unit.sides != {"host"}):
            for use, seen in _uses(Program.of(parsed), unit, words):
                found[use.place.file, use.place.line, use.word].append(seen)
    return {
        key: Operands(*(_agreed(getattr(each, part) for each in seen) for part in ("dst", "src", "element", "form")))
        for key, seen in found.items()
    }
