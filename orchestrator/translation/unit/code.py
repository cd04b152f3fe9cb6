"""What a kernel's source says of whether it is worth trying, and of where its behaviour could change."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from kernelsrc.conditions import BadTest, read_test
from orchestrator.translation.unit.bounding import Numbers
from workers.translate.program import WORD, Program

_NUMBER = r"(?<![\w.])(0[xX][\da-fA-F]+|\d+)[uUlL]*(?![\w.])"
_CHAIN = re.compile(rf"{_NUMBER}(?:\s*(?:\*|<<)\s*{_NUMBER})*")
_SINGLED = re.compile(rf"(?:[=!]=|\bcase)\s*{_NUMBER}|{_NUMBER}\s*[=!]=")
_CONSTANT = r"\b(?:const|constexpr|enum)\b[^;(){}=]*?[{\s](\w+)\s*=([^;,{}]+)"
_LOOP_HEAD = re.compile(r"\bfor\s*\([^;]*;[^;]*;[^)]*\)")
_ACCUMULATES = re.compile(r"\+=|fma|hadd|dp4a|atomicAdd|\b(\w+)(?:\[[^;=]*\]|\.\w+)?\s*=(?!=)[^;]*\b\1\b")


def _value(expression: str, known: Mapping[str, int]) -> int | None:
    try:
        return read_test(WORD.sub(lambda word: str(known.get(word[0], word[0])), expression)).value({})
    except (BadTest, RecursionError):
        return None


@dataclass(frozen=True)
class Code:
    """`spelled` is the kernel with its template arguments. What it calls counts as its own."""

    program: Program
    spelled: str

    @cached_property
    def reach(self) -> set[str]:
        return self.program.reach(WORD.findall(self.spelled))

    @cached_property
    def text(self) -> str:
        places = (place for name in sorted(self.reach) for place in self.program.definitions.get(name, ()))
        return "\n".join([self.spelled, *(self.program.live(file)[slice(*span)] for file, span in places)])

    @property
    def sums_products(self) -> bool:
        """Whether it may: it has a loop, and adds to a total. Any product of matrices does, and attention too."""
        return bool(re.search(r"\b(for|while)\b", self.text) and _ACCUMULATES.search(_LOOP_HEAD.sub("", self.text)))

    @property
    def has_exponentials(self) -> bool:
        return any(re.fullmatch(r"_*h?2?exp2?f?", word) for word in self.reach)

    @property
    def side_effect(self) -> str | None:
        return next((f"it calls {name}" for name in ("printf", "__trap") if name in self.reach), None)

    def _named(self) -> Iterator[tuple[str, int]]:
        known: dict[str, int] = {}
        for _, found in self.program.find(_CONSTANT):
            if (value := _value(self.program.branches.expand(found[2]), known)) is not None:
                known[found[1]] = value
                yield found[1], value

    @cached_property
    def numbers(self) -> Numbers:
        named = [(name, value) for name, value in self._named() if name in self.reach]
        known = dict(named)
        text = WORD.sub(lambda word: str(known.get(word[0], word[0])), self.program.branches.expand(self.text))
        text = re.sub(r"\(\s*(\d+)\s*\)", r" \1 ", text)
        found = [*(value for _, value in named), *(_value(chain[0], {}) for chain in _CHAIN.finditer(text))]
        found += [_value(number[1], {}) for number in re.finditer(_NUMBER, text)]
        singled = (_value(each[1] or each[2], {}) for each in _SINGLED.finditer(text))
        return Numbers(
            {each for each in found if each and each > 0}, {each for each in singled if each and each < 1 << 30}
        )
