"""The tokens of a preprocessed source, edited in place so that every line stays where it was."""

import re
from dataclasses import dataclass
from functools import lru_cache

_TOKEN = re.compile(
    r"""
      ^\#[^\n]*                                           # a line marker or a pragma
    | (?:u8|[uUL])?R"([^ ()\\\n]*)\((?s:.*?)\)\1"
    | "(?:[^"\\\n]|\\.)*" | '(?:[^'\\\n]|\\.)*'
    | \d(?:[eEpP][+-]|'\w|[\w.])* | \w+ | <<< | :: | -> | \S
    """,
    re.MULTILINE | re.VERBOSE,
)
MARKER = re.compile(r'# \d+ "(.*)"([ \d]*)')
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_SCOPES = ("namespace", "struct", "class", "union", "enum")
_AFTER_PARAMETERS = ("const", "noexcept", "mutable", "override", "final", "->", "&")
_NOT_FUNCTIONS = (
    "if",
    "constexpr",
    "for",
    "while",
    "switch",
    "catch",
    "return",
    "decltype",
    "alignas",
    "__attribute__",
)


@dataclass(frozen=True)
class Body:
    """The numbers are those of tokens: the parameters' opening parenthesis, and the two braces."""

    name: str
    parameters: int
    first: int
    last: int


@lru_cache(maxsize=4)
def _tokens(text: str) -> tuple[list[tuple[int, int]], list[str], dict[int, int]]:
    """Spans, words, and each bracket's partner. A source with a library in it is large, and is rewritten repeatedly."""
    found = (match.span() for start, end in user_regions(text) for match in _TOKEN.finditer(text, start, end))
    spans = [span for span in found if text[span[0]] != "#"]
    words = [text[start:end] for start, end in spans]
    partners: dict[int, int] = {}
    opened: dict[str, list[int]] = {closer: [] for closer in _CLOSERS.values()}
    for at, word in enumerate(words):
        if word in _CLOSERS:
            opened[_CLOSERS[word]].append(at)
        elif opened.get(word):
            partners[at] = opened[word].pop()
            partners[partners[at]] = at
    return spans, words, partners


class Source:
    """The user's tokens, and the edits made to them. System headers are passed over."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.spans, self.words, self.partners = _tokens(text)
        self.edited = list(self.words)

    def word(self, index: int) -> str:
        return self.words[index] if 0 <= index < len(self.words) else ""

    def closer(self, index: int) -> int:
        """The bracket that closes the one at `index`, or the last token when there is none."""
        return self.partners.get(index, len(self.words) - 1)

    def find(self, start: int, *wanted: str) -> int:
        """The next of `wanted` that is outside parentheses."""
        while start < len(self.words) and self.words[start] not in wanted:
            start = (self.closer(start) if self.words[start] == "(" else start) + 1
        return start

    def after_condition(self, keyword: int) -> int:
        return self.closer(self.find(keyword, "(")) + 1

    def end_of_simple(self, at: int) -> int:
        while (at := self.find(at, ";", "{", "}")) < len(self.words):
            if self.words[at] != "{":
                return at
            at = self.closer(at) + 1
        return at

    def end_of_try(self, keyword: int) -> int:
        last = self.closer(keyword + 1)
        while self.word(last + 1) == "catch":
            last = self.closer(self.closer(last + 2) + 1)
        return last

    def take(self, first: int, last: int) -> str:
        """Remove tokens, and return their text on one line."""
        taken = self.edited[first]
        for index in range(first + 1, last + 1):
            taken += " " * (self.spans[index][0] > self.spans[index - 1][1]) + self.edited[index]
        self.edited[first : last + 1] = [""] * (last + 1 - first)
        return taken

    def split(self, first: int, end: int) -> list[range]:
        """The tokens between commas that are outside all brackets, those of templates included."""
        parts, start, at, angles = [], first, first, 0
        while at < end:
            word = self.words[at]
            angles += (word == "<" and ">" in self.words[at:end]) - (word == ">" and angles > 0)
            if word == "," and not angles:
                parts.append(range(start, at))
                start = at + 1
            at = (self.closer(at) if word in _CLOSERS else at) + 1
        return [*parts, range(start, end)]

    def bodies(self) -> list[Body]:
        """Each function's and lambda's body, the outer ones first."""
        found = []
        for brace in (at for at, word in enumerate(self.words) if word == "{"):
            at = brace - 1
            while at > 0 and self.words[at] not in (")", ";", "{", "}", "=", ",", "(", *_SCOPES):
                at -= 1
            if self.word(at) != ")" or (at < brace - 1 and self.words[at + 1] not in _AFTER_PARAMETERS):
                continue
            parameters = self.partners.get(at, 0)
            name = parameters - 1
            if self.word(name) == "]":
                name = self.partners.get(name, 0) - 2
            elif self.word(name) == ">":
                name = next((each for each in reversed(range(name)) if self.words[each] == "<"), 0) - 1
            is_named = self.word(name).isidentifier() and self.word(name) not in _NOT_FUNCTIONS
            if is_named or self.word(parameters - 1) == "]" or "operator" in self.words[max(name - 3, 0) : parameters]:
                found.append(Body(self.word(name), parameters, brace, self.closer(brace)))
        return found

    def render(self) -> str:
        parts, done = [], 0
        for (start, end), before, after in zip(self.spans, self.words, self.edited, strict=True):
            if after != before:
                parts += [self.text[done:start], after]
                done = end
        return "".join([*parts, self.text[done:]])


def user_regions(text: str) -> list[tuple[int, int]]:
    """A line marker with flag 3 starts system text. Within a user's file it only marks a system macro's expansion."""
    regions, start, user_files = [], 0, set()
    is_user = True
    for marker in re.finditer(r"^" + MARKER.pattern, text, re.MULTILINE):
        if is_user:
            regions.append((start, marker.start()))
        if "3" not in marker[2].split():
            user_files.add(marker[1])
        start, is_user = marker.end(), marker[1] in user_files
    return [*regions, (start, len(text))] if is_user else regions
