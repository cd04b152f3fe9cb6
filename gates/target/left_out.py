"""Code under a test for A3, which A5's compiler leaves out with no error.

An extra, such as a barrier, may well be for A3 alone. The fault is certain only where a kernel loses a whole kind of
work, or where an empty template takes the place of a specialisation that did the work.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from gates.target.cautions import WRITTEN_FOR_A5
from gates.target.report import Report
from kernelsrc.device import toolkit
from kernelsrc.device.missing import first_foreign_name, missing_headers
from kernelsrc.device.sites import Program, Site
from kernelsrc.device.survey import Survey, entries
from kernelsrc.device.uses import Use
from kernelsrc.device.values import Named, Value, same
from kernelsrc.pieces import Definition
from kernelsrc.preprocess import Arm
from kernelsrc.shield import words
from kernelsrc.unit import Unit, parameters_of

MAX_STEPS = 200_000

_PRODUCT = re.compile(rb"Mmad\w*|Gemm|Iterate(All|N?Batch)?|mad(_\w+)?|asc_mmad\w*")
_COPY = re.compile(rb"DataCopy(Pad)?|Fixpipe|(asc_)?copy_\w*gm\w*|IterateAll|GetTensorC")
_ARITHMETIC = re.compile(
    rb"(Add|Sub|Mul|Div|Max|Min)s?|Exp|Ln|Sqrt|Rsqrt|Abs|Relu|Axpy|Cast|Select|(Whole|Block)?Reduce(Sum|Max|Min)"
    rb"|v((add|sub|mul|div|max|min)s?|exp|ln|sqrt|abs|relu|cadd|cmax|conv_\w+)"
)
# What a kernel may do in the place of a copy or of vector arithmetic.
_STORE = re.compile(rb"SetValue|Atomic[A-Z]\w*|WriteGmByPassDCache|Copy|asc_\w+")
_ASSIGNS = re.compile(rb"(?:\]|[;{})]\s*\*[^;=]+)\s*[-+]?=(?!=)")
_CALLED = re.compile(rb"\b([A-Za-z_]\w*)\s*(?:<[^;{}()]*>\s*)?\(")
_SPECIALISED = re.compile(rb"\b(?:struct|class)\s+(\w+)\s*<([^;{}]*)>\s*[{:]")
_KEYWORDS = frozenset((b"if", b"for", b"while", b"switch", b"return", b"sizeof", b"constexpr"))
_AWARE = (b"__NPU_ARCH__", b"__DAV_C310", b"__DAV_CUBE", b"__DAV_VEC")


def warn(unit: Unit, report: Report) -> None:
    if not any(name.startswith(_AWARE) for name in unit.tested):
        for arm in (arm for arm in unit.skipped if arm.macro.endswith(("CUBE__", "VEC__"))):
            report.warn(arm.place, "skipped", f"{_cause(arm)}, so this code is left out, with no error. {_remedy(arm)}")


def judge(program: Program, unit: Unit, builds: Sequence[Unit], report: Report) -> bool:
    """`builds` are the units of the same source. False if the calls were too many to follow."""
    return all([_Kernel(program, unit, builds, entry).judge(report) for entry in entries(unit)])  # noqa: C419


def _cause(arm: Arm) -> str:
    is_flag = arm.macro.startswith("__DAV")
    return f"A5's compiler does not define {arm.macro}" if is_flag else f"This test of {arm.macro} fails on A5"


def _remedy(arm: Arm) -> str:
    if arm.macro.endswith(("CUBE__", "VEC__")):
        return f"Test {'__DAV_CUBE__' if arm.side == 'cube' else '__DAV_VEC__'}, which both chips define."
    return "Let __NPU_ARCH__ == 3510 in too, or add a branch for it."


def _having(pattern: re.Pattern[bytes], said: Collection[bytes]) -> set[bytes]:
    return set(filter(pattern.fullmatch, said))


def _holder(unit: Unit, arm: Arm) -> tuple[Definition, int] | None:
    """The function in which an arm stands, and where."""
    for piece in (piece for piece in unit.pieces if arm.place.file in piece.files and piece.definitions):
        if (offset := piece.offset_of(arm.place)) is not None:
            inside = (each for each in piece.definitions if each.node.start_byte < offset < each.node.end_byte)
            return next(((each, offset) for each in inside), None)
    return None


class _Kernel:
    """One entry. What it still does is gathered from all its builds, the cube's and the vector core's among them."""

    def __init__(self, program: Program, unit: Unit, builds: Sequence[Unit], entry: Definition) -> None:
        self._program, self._unit, self._builds, self._entry = program, unit, builds, entry
        self._survey = Survey(program, unit, [entry])
        self._finished = True
        self._done: dict[re.Pattern[bytes], bool] = {}

    def judge(self, report: Report) -> bool:
        faults: dict[Site, list[tuple[Arm, str]]] = {}
        for arm, (definition, offset) in ((arm, holder) for arm, holder in self._holders.items() if holder):
            if definition in self._survey.reachable and (loss := self._loss(arm, definition)):
                site = self._program.block(definition, offset)
                faults.update({site: [(arm, loss)]} if site else {})
        for use in self._certain(faults):
            for arm, loss in faults[use.site]:
                message = f"{_cause(arm)}, so this code is left out, with no error, and {loss}. {_remedy(arm)}"
                report.error(arm.place, message)
        for arm in (arm for arm in self._unit.skipped if not self._holders[arm]):
            self._judge_specialisations(arm, report)
        return self._finished

    @cached_property
    def _holders(self) -> dict[Arm, tuple[Definition, int] | None]:
        return {arm: _holder(self._unit, arm) for arm in self._unit.skipped}

    @cached_property
    def _surveys(self) -> list[Survey]:
        named = ((unit, [each for each in entries(unit) if each.path == self._entry.path]) for unit in self._builds)
        return [Survey(self._program, unit, roots) for unit, roots in named if roots]

    def _certain(self, sites: Collection[Site]) -> Iterator[Use]:
        if sites:
            walk = self._survey.walk(sites, MAX_STEPS)
            yield from (use for use in walk if use.running and not use.running.doubt)
            self._finished &= walk.steps >= 0

    def _loss(self, arm: Arm, holder: Definition) -> str | None:
        if self._is_replaced(arm):
            return None
        said = self._leads_to(arm.code)
        copies, multiplies = _having(_COPY, said), _having(_PRODUCT, said)
        if not (copies or multiplies) or self._runs_foreign_code:
            return None
        node = holder.node
        stores = _ASSIGNS.search(holder.piece.code, node.start_byte, node.end_byte) or self._does(_STORE)
        by_hand = stores or any(not WRITTEN_FOR_A5.isdisjoint(survey.said) for survey in self._surveys)
        if not by_hand and not self._does(_COPY):
            return "the kernel writes no output"
        if arm.code.rstrip().endswith(b"return;"):
            return None  # What follows is the other chips' way.
        if multiplies and arm.side == "cube" and not self._does(_PRODUCT):
            return "the kernel's cube core multiplies nothing"
        computes = copies and _having(_ARITHMETIC, said) and arm.macro.endswith("VEC__")
        if computes and not by_hand and not self._does(_ARITHMETIC):
            return "the kernel's vector cores compute nothing"
        return None

    def _leads_to(self, code: bytes) -> set[bytes]:
        """The names that some code may call, through the unit's functions and through those that are left out too."""
        outside = [arm.code for arm, holder in self._holders.items() if not holder]
        found, pending = set[bytes](), [code]
        for text in pending:
            fresh = set(_CALLED.findall(text)) - found - _KEYWORDS
            found |= fresh
            for each in (each for name in fresh for each in self._survey.symbols.functions.get(name.decode(), ())):
                pending.append(each.piece.code[each.node.start_byte : each.node.end_byte])
            own = {name for name in fresh if name.decode() not in toolkit.plain_names() or text is code}
            pending += (defining := [other for other in outside if _defines(other, own)])
            outside = [other for other in outside if other not in defining]
        return {name for name in found if not self._survey.symbols.functions.get(name.decode())}

    def _is_replaced(self, arm: Arm) -> bool:
        """Whether the kernel has code for A5 alone, for the same core, that may do the work."""
        for survey in self._surveys:
            unit = survey.symbols.unit
            holders = (
                _holder(unit, own) for own in unit.own if own.side == arm.side or not own.macro.endswith("VEC__")
            )
            if any(holder and holder[0] in survey.reachable for holder in holders):
                return True
        return False

    @cached_property
    def _runs_foreign_code(self) -> bool:
        units = (survey.symbols.unit for survey in self._surveys)
        return any(missing_headers(unit) and first_foreign_name(unit, entries(unit)) for unit in units)

    def _does(self, kind: re.Pattern[bytes]) -> bool:
        """Whether the kernel may still make a call of this kind on A5."""
        if kind not in self._done:
            self._done[kind] = any(self._reaches(survey, kind) for survey in self._surveys)
        return self._done[kind]

    def _reaches(self, survey: Survey, kind: re.Pattern[bytes]) -> bool:
        sites = [site for site in survey.sites(_having(kind, survey.said)) if site.is_sound and site.arguments]
        walk = survey.walk(sites, MAX_STEPS)
        if any(walk):
            return True
        self._finished &= walk.steps >= 0
        return walk.steps < 0

    def _judge_specialisations(self, arm: Arm, report: Report) -> None:
        matches = list(_SPECIALISED.finditer(arm.code)) if any(name in arm.code for name in self._empty) else []
        for match, after in zip(matches, (*matches[1:], None), strict=False):
            if match[1] not in self._empty or not any(map(_element, match[2].split(b","))):
                continue
            body = arm.code[match.end() : after.start() if after else None]
            for use in self._certain(self._replaced_methods(match[1], body)):
                if use.frame.owner and _fits(match[2], use.frame.owner.type) and not self._runs_foreign_code:
                    message = (
                        f"{_cause(arm)}, so this form of {match[1].decode()} is left out, and the kernel runs the empty"
                        f" template in its place. {_remedy(arm)}"
                    )
                    report.error(arm.place, message, (use.place.model_copy(update={"note": "this runs instead"}),))
                    break

    @cached_property
    def _empty(self) -> dict[bytes, list[Site]]:
        """The bodies of the methods of each class template that take arguments and do nothing."""
        found: dict[bytes, list[Site]] = {}
        for each in self._survey.symbols.definitions:
            if each.inside and each.inside.templates:
                *_, before, body = each.node.children
                is_empty = not body.named_child_count and before.type != "field_initializer_list"
                if is_empty and parameters_of(each.node) and (site := self._program.block(each, body.start_byte)):
                    found.setdefault(each.inside.path[-1].encode(), []).append(site)
        return found

    def _replaced_methods(self, name: bytes, body: bytes) -> list[Site]:
        """The empty methods of a class template, if `body` has them and moves or multiplies data."""
        empty = [site for site in self._empty[name] if site.definition.name.encode() in words(body) | {b"operator()"}]
        said = self._leads_to(body) if empty else set()
        return empty if _having(_COPY, said) or _having(_PRODUCT, said) else []


def _defines(code: bytes, names: Collection[bytes]) -> bool:
    return any(re.search(rb"(?:\b(?!return\b|else\b)\w+\s+|::)%s\s*\(" % name, code) for name in names if name in code)


def _element(argument: bytes) -> Value:
    """A template argument, if it is a type of elements."""
    named = toolkit.named(argument.strip().decode(errors="replace").rpartition("::")[2], ())
    return named if isinstance(named, Named) and named.name in toolkit.SIZES else None


def _fits(pattern: bytes, kind: Named) -> bool:
    """Whether the element types that a specialisation names are those of `kind`."""
    wanted = map(_element, pattern.split(b","))
    return all(same(each, given) for each, given in zip(wanted, kind.arguments, strict=False) if each)
