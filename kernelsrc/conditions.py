"""The tests of `#if`, and the build flags that make them come out a given way."""

import re
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice, product

from kernelsrc.constants import BINARY, UNARY, integer

MAX_TRIALS = 5000

# The value of each macro that the source does not settle. None is undefined.
Flags = Mapping[str, int | None]
_Term = Callable[[Flags], int]

_TOKEN = re.compile(r"\w+|&&|\|\||[<>=!]=|<<|>>|\S")
_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {sign: level for level, signs in enumerate(_LEVELS, 1) for sign in signs.split()}
_WORDS = {"true": "1", "false": "0", "and": "&&", "or": "||", "not": "!"}
_ENUMERATOR = re.compile(r"\bDT_\w+|\b(?P<flag>(?!DT_)[A-Za-z_]\w*)(?P<sign>\s*[=!]=\s*)(?P<value>[A-Za-z_]\w*)")


class BadTest(Exception):
    pass


@dataclass(frozen=True, eq=False)
class Test:
    """`choices` gives each flag in the test the values that are worth trying."""

    value: _Term
    choices: Mapping[str, tuple[int | None, ...]]


@lru_cache(maxsize=4096)
def read_test(expanded: str) -> Test:
    """Every name that is left after expansion is a flag. Raises BadTest."""
    return _Reader(_ENUMERATOR.sub(_number_enumerator, expanded)).read()


def _number_enumerator(match: re.Match[str]) -> str:
    """In `DTYPE == DT_BF16` the right side is a constant of the build's. It need only differ from the others."""
    if not match["flag"]:
        return str(zlib.crc32(match[0].encode()))
    if match["flag"] == match["value"] or match["value"] in (*_WORDS, "defined"):
        return match[0]
    return f"{match['flag']}{match['sign']}{zlib.crc32(match['value'].encode())}"


class _Reader:
    def __init__(self, expanded: str) -> None:
        self._tokens = ["", *(_WORDS.get(token, token) for token in reversed(_TOKEN.findall(expanded)))]
        self._valued: dict[str, bool] = {}
        self._numbers: dict[int, None] = {}

    def read(self) -> Test:
        term = self._choice()
        self._expect("")
        near = (*self._numbers, *(number + step for number in self._numbers for step in (1, -1)))
        values = tuple(dict.fromkeys((None, 1, *near)))
        return Test(term, {name: values if valued else (None, 1) for name, valued in self._valued.items()})

    def _take(self) -> str:
        return self._tokens.pop() if len(self._tokens) > 1 else ""

    def _expect(self, wanted: str) -> None:
        if self._take() != wanted:
            raise BadTest

    def _choice(self) -> _Term:
        condition = self._binary(1)
        if self._tokens[-1] != "?":
            return condition
        self._take()
        yes = self._choice()
        self._expect(":")
        no = self._choice()
        return lambda flags: yes(flags) if condition(flags) else no(flags)

    def _binary(self, lowest: int) -> _Term:
        term = self._operand()
        while (level := _PRECEDENCE.get(self._tokens[-1], 0)) >= lowest:
            term = _apply(BINARY[self._take()], term, self._binary(level + 1))
        return term

    def _operand(self) -> _Term:
        token = self._take()
        if token == "(":
            inner = self._choice()
            self._expect(")")
            return inner
        if token in UNARY:
            operand = self._operand()
            return lambda flags: UNARY[token](operand(flags))
        if (number := integer(token)) is not None:
            self._numbers[number] = None
            return lambda flags: number
        if token == "defined":
            name = self._take()
            if not name.isidentifier():
                return lambda flags: name != "0"
            self._valued.setdefault(name, False)
            return lambda flags: flags.get(name) is not None
        if not token.isidentifier():
            raise BadTest
        flag = token + self._call()
        self._valued[flag] = True
        return lambda flags: flags.get(flag) or 0

    def _call(self) -> str:
        """A call of a macro that is not known, such as `__has_feature(x)`, is one flag."""
        spelled = ""
        while self._tokens[-1] == "(" or spelled.count("(") > spelled.count(")"):
            if not (token := self._take()):
                raise BadTest
            spelled += token
        return spelled


def _apply(operation: Callable[[int, int], int | None], left: _Term, right: _Term) -> _Term:
    return lambda flags: operation(left(flags), right(flags)) or 0


def flags_for(wanted: Sequence[tuple[Test, bool]], now: Flags) -> dict[str, int | None] | None:
    """Flags, near to `now`, under which each test has its outcome. All but the last have theirs already.

    None means that there are none. Raises BadTest if there are too many to try.
    """
    choices: dict[str, dict[int | None, None]] = {}
    for test, _ in reversed(wanted):
        for name, values in test.choices.items():
            choices.setdefault(name, {now.get(name): None}).update(dict.fromkeys(values))
    held = {name: now.get(name) for name in choices}
    last = wanted[-1][0].choices
    for varied in (last, choices):
        trials = product(*(choices[name] for name in varied))
        for trial in chain(islice(trials, MAX_TRIALS), [(1,) * len(varied), (None,) * len(varied)]):
            flags = held | dict(zip(varied, trial, strict=True))
            if all(bool(test.value(flags)) == outcome for test, outcome in reversed(wanted)):
                return flags
        if varied is last and next(trials, None):
            raise BadTest
    return None
