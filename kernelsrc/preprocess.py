"""Translation units: includes followed within a tree, macros expanded, dead `#if` branches removed."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from kernelsrc.compilers import Side, chip_macro, is_the_compilers, other_chip, predefined
from kernelsrc.conditions import BadTest, Flags, Test, flags_for, read_test
from kernelsrc.directives import Directive, Run, Unreadable, scan
from kernelsrc.findings import Place
from kernelsrc.includes import Includes
from kernelsrc.macros import Expander, Macro, MacroError, Unclosed, define
from kernelsrc.shield import shield, unshield, words

__all__ = ["Arm", "Expansion", "Memo", "Preprocessor", "Unreadable"]

MAX_CONFIGURATIONS = 512
MAX_INCLUDE_DEPTH = 100
MAX_INCLUDES = 50_000
MAX_UNIT_BYTES = 32 << 20

_DEFINED = re.compile(rb"\bdefined\s*(?:\(\s*(\w+)\s*\)|(\w+))")
_HAS_INCLUDE = re.compile(rb'\b__has_include\s*\(\s*["<]([^">]*)[">]\s*\)')
# Keeps a flag's name from the expander.
_FLAG = b"_0flag0_"
_INLINING = frozenset((b"inline", b"__inline", b"__inline__", b"__forceinline__", b"__attribute__", b"always_inline"))

Outcomes = list[tuple[Test, bool]]


@dataclass(frozen=True)
class Arm:
    """An arm of an `#if` that only one of the chips takes, because of `macro`. `code` is its text, unexpanded."""

    place: Place
    macro: str
    side: Side
    code: bytes = b""


@dataclass
class Expansion:
    """One unit in one configuration.

    `unresolved` holds the includes that name none of the files. `refusals` are the `#error` lines that no flag avoids.
    `skipped` are the other chip's arms where the target takes none, and `own` are those that name the target alone.
    `tested` has every name that a test says.
    """

    side: Side
    runs: list[Run] = field(default_factory=list)
    includes: list[tuple[Place, str]] = field(default_factory=list)
    unresolved: list[tuple[Place, str]] = field(default_factory=list)
    refusals: list[tuple[Place, str]] = field(default_factory=list)
    skipped: list[Arm] = field(default_factory=list)
    own: list[Arm] = field(default_factory=list)
    failures: list[Unreadable] = field(default_factory=list)
    tested: set[bytes] = field(default_factory=set)


@dataclass(frozen=True)
class _Expanded:
    """A run's expansion, which holds while `used` are defined as they were, and none of `plain` is."""

    used: dict[bytes, Macro]
    plain: frozenset[bytes]
    run: Run


@cache
def _toolkit_macros() -> dict[bytes, Macro]:
    items = scan("", Path(__file__).with_name("toolkit_macros.h").read_text("utf-8"))
    return dict(item.macro for item in items if isinstance(item, Directive) and item.macro)


@cache
def _given(name: str, body: str) -> tuple[bytes, Macro]:
    return define(shield(f"{name} {body}"))


@dataclass
class Memo:
    """Scans and expansions. They depend only on their text and macros, so operators that share a header share these."""

    scans: dict[tuple[str, str], list[Run | Directive]] = field(default_factory=dict)
    expanded: dict[Run, list[_Expanded]] = field(default_factory=lambda: defaultdict(list))
    joined: dict[tuple[Run, ...], Run] = field(default_factory=dict)


class Preprocessor:
    """Scans each file once, and expands each run once for each meaning that it has, however many units hold it."""

    def __init__(
        self,
        includes: Includes,
        read: Callable[[str], str],
        npu_arch: int,
        defines: Mapping[str, str],
        memo: Memo | None = None,
    ) -> None:
        self.includes, self._read, self.npu_arch, self.defines = includes, read, npu_arch, defines
        self.flag_tests: dict[tuple[bytes, Side], Test] = {}
        self._items: dict[str, list[Run | Directive] | Unreadable] = {}
        self._memo = memo or Memo()

    def expansions(self, file: str, side: Side) -> Iterator[Expansion]:
        """Preprocess `file` often enough to take each branch that a build flag or an outside header could choose.

        Branches that do not exclude each other are taken together, so the count follows the longest `#elif` chain.
        """
        taken: set[tuple[Directive, bool]] = set()
        wanted: dict[tuple[Directive, bool], Flags] = {}
        flags: dict[str, int | None] = {}
        for _ in range(MAX_CONFIGURATIONS):
            one = _Pass(self, side, flags, taken, wanted)
            try:
                one.include(file, 0)
            except Unreadable as failure:
                one.result.failures.append(failure)
            yield one.result
            flags = {}
            values = Counter(name for name, _ in {each for needs in wanted.values() for each in needs.items()})
            if max(values.values(), default=0) > MAX_CONFIGURATIONS:
                break
            for branch, needs in list(wanted.items()):
                if branch in taken or all(flags.get(name, value) == value for name, value in needs.items()):
                    flags |= {} if branch in taken else needs
                    taken.add(branch)
                    del wanted[branch]
            if not flags:
                return
        cause = f"its #if branches make more than {MAX_CONFIGURATIONS} builds; settle some with `defines` in port.toml"
        yield Expansion(side, failures=[Unreadable(Place(file=file, line=1), cause)])

    def items(self, file: str) -> list[Run | Directive]:
        """Raises Unreadable."""
        if file not in self._items:
            try:
                if (key := (file, self._read(file))) not in self._memo.scans:
                    self._memo.scans[key] = scan(*key)
                self._items[file] = self._memo.scans[key]
            except Unreadable as failure:
                self._items[file] = failure
        if isinstance(found := self._items[file], Unreadable):
            raise found.with_traceback(None)
        return found

    def joined(self, runs: tuple[Run, ...]) -> Run:
        """Runs of one file as one, with empty lines for what stood between them."""
        if runs not in self._memo.joined:
            code, line = bytearray(), runs[0].line
            for run in runs:
                code += b"\n" * (run.line - line) + run.code
                line = run.line + run.code.count(b"\n")
            self._memo.joined[runs] = Run(runs[0].file, runs[0].line, bytes(code))
        return self._memo.joined[runs]

    def expand(self, run: Run, macros: Mapping[bytes, Macro]) -> Run:
        """Raises Unreadable."""
        known = self._memo.expanded[run]
        for each in known:
            if each.used.items() <= macros.items() and macros.keys().isdisjoint(each.plain):
                return each.run
        expander = Expander(macros)
        try:
            code = expander.expand(run.code)
        except MacroError as error:
            line = run.line + run.code.count(b"\n", 0, error.offset)
            raise Unreadable(Place(file=run.file, line=line), str(error)) from error
        used = {name: macros[name] for name in macros.keys() & expander.seen}
        made = next((each.run for each in known if each.run.code == code), None) or Run(run.file, run.line, code)
        known.append(_Expanded(used, frozenset(expander.seen.difference(used)), made))
        return made


class _Pass:
    """`taken` and `wanted` are the branches that some pass took, and those that the next ones should."""

    def __init__(
        self,
        source: Preprocessor,
        side: Side,
        flags: Flags,
        taken: set[tuple[Directive, bool]],
        wanted: dict[tuple[Directive, bool], Flags],
    ) -> None:
        self._source, self._taken, self._wanted = source, taken, wanted
        self._assumed, self._flags = flags, dict(flags)
        given = {**predefined(source.npu_arch, side), **source.defines}
        self._macros = _toolkit_macros() | dict(_given(name, body) for name, body in given.items())
        self._undefined: set[bytes] = set()
        self._defaults: set[bytes] = set()
        self._once: set[str] = set()
        self._outcomes: Outcomes = []
        self._bytes = 0
        self.result = Expansion(side)

    def include(self, file: str, depth: int) -> None:
        """A file that cannot be read is left out. Raises Unreadable where the unit cannot go on."""
        try:
            items = self._source.items(file)
        except Unreadable as failure:
            self.result.failures.append(failure)
            return
        marks: list[int] = []
        begun: list[Run] = []
        index = 0
        while index < len(items):
            item = items[index]
            if isinstance(item, Run):
                begun = self._emit([*begun, item])
            elif item.keyword == "endif":
                del self._outcomes[marks.pop() :]
            elif item.keyword.startswith("if") and item.next_arm >= 0:
                marks.append(len(self._outcomes))
                index = self._choose(items, index)
                continue
            elif item.next_arm >= 0:
                index = item.next_arm
                continue
            else:
                self._obey(item, depth)
            index += 1
        if begun:
            self._source.expand(begun[0], self._macros)

    def _emit(self, runs: list[Run]) -> list[Run]:
        """Gives back the runs that hold the start of a macro's arguments, since directives may stand among those."""
        if len(runs) > 1 and sum(run.code.count(b"(") - run.code.count(b")") for run in runs) > 0:
            return runs
        run = runs[0] if len(runs) == 1 else self._source.joined(tuple(runs))
        try:
            made = self._source.expand(run, self._macros)
        except Unreadable as failure:
            if isinstance(failure.__cause__, Unclosed):
                return [run]
            raise
        self._bytes += len(made.code)
        if self._bytes > MAX_UNIT_BYTES:
            cause = f"with what it includes, this source is larger than the limit of {MAX_UNIT_BYTES >> 20} MiB"
            self.result.runs.clear()
            raise Unreadable(Place(file=run.file, line=run.line), cause)
        self.result.runs.append(made)
        return []

    def _choose(self, items: list[Run | Directive], index: int) -> int:
        """The index at which a conditional goes on: within its live arm, or at its `#endif`."""
        passed, open_tests = [], len(self._outcomes)
        while isinstance(arm := items[index], Directive) and arm.keyword != "endif":
            try:
                if arm.keyword == "else" and arm.next_arm == index + 1:
                    pass  # An empty arm puts nothing in the place of the others.
                elif arm.keyword == "else":
                    return index + 1
                elif self._enters(arm, items, index):
                    if (macro := self._chip_macro(arm)) and not self._holds_on_other_chip(arm):
                        self.result.own.append(Arm(arm.place, macro, self.result.side))
                    return index + 1
                else:
                    passed.append((arm, index))
            except (BadTest, MacroError, RecursionError):
                self.result.failures.append(Unreadable(arm.place, f"this #{arm.keyword} cannot be evaluated"))
            index = arm.next_arm
        for arm, at in passed if len(self._outcomes) == open_tests else ():
            if (macro := self._chip_macro(arm)) and self._holds_on_other_chip(arm):
                code = b"".join(self._text(items[at + 1 : arm.next_arm], set()))
                self.result.skipped.append(Arm(arm.place, macro, self.result.side, code))
                break
        return index

    def _chip_macro(self, arm: Directive) -> str | None:
        """What a test says of the chip, itself or through a macro of the source."""
        if self.result.side == "host" or (arm.keyword.endswith("def") and not arm.rest.startswith(b"__")):
            return None
        bodies = (self._macros[name].body for name in self._macros.keys() & arm.words)
        return chip_macro(arm.words.union(*map(words, bodies)))

    def _holds_on_other_chip(self, arm: Directive) -> bool:
        ours, side = self._source.npu_arch, self.result.side
        kept, replaced = self._macros, {name.encode() for name in predefined(ours, side)}
        self._macros = {name: macro for name, macro in kept.items() if name not in replaced}
        self._macros.update(_given(*each) for each in predefined(other_chip(ours), side).items())
        prefix = b"!" * arm.keyword.endswith("ndef") + b"defined " * arm.keyword.endswith("def")
        try:
            return bool(read_test(self._settle(prefix + arm.rest, arm.file)).value(self._flags))
        except (BadTest, MacroError):
            return False
        finally:
            self._macros = kept

    def _text(self, items: list[Run | Directive], seen: set[str]) -> Iterator[bytes]:
        """The code of every branch among `items`, and of the files that they include."""
        for item in items:
            if isinstance(item, Run):
                yield item.code
            elif item.keyword == "include":
                name = item.rest.strip(b'"<>').decode(errors="surrogateescape")
                file = self._source.includes.resolve(name, item.file)
                if file and file not in seen and len(seen) < MAX_INCLUDE_DEPTH:
                    seen.add(file)
                    with suppress(Unreadable):
                        yield from self._text(self._source.items(file), seen)

    def _enters(self, arm: Directive, items: list[Run | Directive], index: int) -> bool:
        if not arm.keyword.endswith("def"):
            return self._holds(arm, arm.rest, items, index)
        name = arm.rest.split()[0] if arm.rest else b""
        negated = arm.keyword.endswith("ndef")
        if negated and (macro := _defines(items[index + 1], name)):
            # An include guard, or a default that the build may replace.
            if name not in self._macros and macro.body[:1].isdigit() and arm.next_arm == index + 2:
                self._defaults.add(name)
            self.result.tested.add(name)
            return name not in self._macros
        return self._holds(arm, b"!" * negated + b"defined " + name, items, index)

    def _holds(self, arm: Directive, spelled: bytes, items: list[Run | Directive], index: int) -> bool:
        test = self._test(spelled, arm.file)
        outcome = bool(test.value(self._flags))
        if test.choices:
            self._taken.add((arm, outcome))
            other = (arm, not outcome)
            following = items[arm.next_arm + 1 : arm.next_arm + 2] if outcome else items[index + 1 : index + 2]
            closes = outcome and getattr(items[arm.next_arm], "keyword", "") != "else"
            refuses = not closes and any(getattr(item, "keyword", "") == "error" for item in following)
            if other not in self._taken and other not in self._wanted and not refuses:
                needs = flags_for([*self._outcomes, (test, not outcome)], self._flags)
                if needs is not None:
                    self._wanted[other] = {n: value for n, value in self._assumed.items() if value is not None} | needs
            self._outcomes.append((test, outcome))
        return outcome

    def _test(self, spelled: bytes, file: str) -> Test:
        names = words(spelled)
        self.result.tested |= names
        only_flags = self._macros.keys().isdisjoint(names) and self._undefined.isdisjoint(names)
        if only_flags and (known := self._source.flag_tests.get((spelled, self.result.side))):
            return known
        try:
            test = read_test(self._settle(spelled, file))
        except BadTest:
            # A macro that the source defines as empty, for want of the toolkit's value, is a flag like any other.
            test = read_test(_DEFINED.sub(rb"defined \1\2", unshield(spelled)).decode())
        if only_flags and b"__has_include" not in names:
            self._source.flag_tests[spelled, self.result.side] = test
        return test

    def _settle(self, spelled: bytes, file: str) -> str:
        """Put in what the source and the compiler settle, so that only flags are left."""

        def is_undefined(name: bytes) -> bool:
            return name in self._undefined or is_the_compilers(name, self._source.npu_arch, self.result.side)

        def definedness(match: re.Match[bytes]) -> bytes:
            name = match[1] or match[2]
            return b"1" if name in self._macros else b"0" if is_undefined(name) else b"defined " + name + _FLAG

        def presence(match: re.Match[bytes]) -> bytes:
            name = unshield(match[1])
            return b"1" if self._source.includes.resolve(name.decode(), file) else re.sub(rb"\W", b"_", b"has " + name)

        spelled = _DEFINED.sub(definedness, _HAS_INCLUDE.sub(presence, spelled))
        for name in self._defaults & words(spelled):
            if (macro := self._macros.get(name)) and not (default := read_test(unshield(macro.body).decode())).choices:
                self._flags.setdefault(name.decode(), default.value({}))
                spelled = re.sub(rb"\b" + name + rb"\b", name + _FLAG, spelled)
        expander = Expander(self._macros)
        # A macro may itself expand to `defined`.
        spelled = _DEFINED.sub(lambda match: b"defined " + (match[1] or match[2]), expander.expand(spelled))
        self.result.tested |= expander.seen
        spelled = re.sub(rb"\w+", lambda word: b"0" if is_undefined(word[0]) else word[0], spelled)
        spelled = re.sub(rb"'([\x80-\xff])'", lambda match: b"%d" % (match[1][0] & 0x7F), spelled)
        return unshield(spelled.replace(_FLAG, b"")).decode()

    def _obey(self, directive: Directive, depth: int) -> None:
        if directive.macro:
            name, macro = directive.macro
            # A stronger `inline` changes nothing that is judged, and would make a second copy of every function.
            if name != b"inline" or not words(macro.body) <= _INLINING:
                self._macros[name] = macro
        elif directive.keyword == "include":
            self._follow(directive, depth)
        elif directive.keyword == "undef":
            self._macros.pop(directive.rest, None)
            self._defaults.discard(directive.rest)
            self._undefined.add(directive.rest)
        elif directive.keyword == "pragma" and directive.rest == b"once":
            self._once.add(directive.file)
        elif directive.keyword == "error" and not self._outcomes:
            self.result.refusals.append((directive.place, unshield(directive.rest).decode().strip('"')))

    def _follow(self, directive: Directive, depth: int) -> None:
        spelled = directive.rest
        if depth >= MAX_INCLUDE_DEPTH or len(self.result.includes) > MAX_INCLUDES:
            self.result.runs.clear()
            raise Unreadable(directive.place, "includes are nested too deeply")
        if not spelled.startswith((b'"', b"<")):
            spelled = unshield(self._source.expand(Run(directive.file, directive.line, spelled), self._macros).code)
        name = spelled.strip().strip(b'"<>').decode(errors="surrogateescape").strip()
        found = self._source.includes.resolve(name, directive.file)
        if found is None:
            self.result.unresolved.append((directive.place, name))
            return
        self.result.includes.append((directive.place, found))
        if found not in self._once:
            self.include(found, depth + 1)


def _defines(item: Run | Directive, name: bytes) -> Macro | None:
    return item.macro[1] if isinstance(item, Directive) and item.macro and item.macro[0] == name else None
