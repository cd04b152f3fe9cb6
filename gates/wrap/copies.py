"""Which of a tree's files copy the vendor's A5 code."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from gates.wrap.fingerprints import Body, Role, Statement
from gates.wrap.vendor import Original, VendorTree

# The share of a function's statements that must be found for it to count as copied.
COPIED_SHARE = 0.6
# A chain of calls this long is no longer the only way to write a formula. Of a small operator, the share is enough.
ENOUGH_CALLS, FEWEST_CALLS = 12, 6
# So are all the calls of one file.
FEWEST_IN_A_FILE = 8
# Scalar code, such as tiling, is much alike everywhere.
ENOUGH_STATEMENTS = 40
# What more operators than this have is an idiom.
MOST_OPERATORS = 4


@dataclass(frozen=True)
class Copy:
    file: str
    line: int
    original: str
    original_line: int
    statements: int


def find_copies(code: Mapping[str, Sequence[Body]], vendor: VendorTree, is_own: Callable[[str], bool]) -> list[Copy]:
    """`code` holds the tree's functions by file. `is_own` tells the vendor's files that are the tree's too."""
    places: dict[int, tuple[str, int]] = {}
    for file, functions in code.items():
        for statement in (each for body in functions for each in body.statements):
            places.setdefault(statement.fingerprint, (file, statement.line))
    by_operator: dict[str, dict[Original, None]] = defaultdict(dict)
    for fingerprint in places:
        for original in vendor.originals.get(fingerprint, ()):
            if not is_own(original.file):
                by_operator[original.operator][original] = None

    def is_distinctive(fingerprint: int) -> bool:
        operators = {each.operator for each in vendor.originals[fingerprint] if not is_own(each.file)}
        return len(operators) <= MOST_OPERATORS and all(map(is_own, vendor.elsewhere.get(fingerprint, ())))

    copies: dict[str, Copy] = {}
    for operator, originals in by_operator.items():
        found = dict(_copied(originals, places))
        if _is_enough(found.values(), operator, vendor):
            found = {fingerprint: match for fingerprint, match in found.items() if is_distinctive(fingerprint)}
            if _is_enough(found.values(), operator, vendor):
                copy = _largest(found, places)
                if copy.file not in copies or copies[copy.file].statements < copy.statements:
                    copies[copy.file] = copy
    return [copies[file] for file in sorted(copies)]


_Match = tuple[Original, Statement]


def _copied(originals: Collection[Original], places: Collection[int]) -> Iterator[tuple[int, _Match]]:
    for original in originals:
        distinct = {statement.fingerprint: statement for statement in reversed(original.body.statements)}
        present = [statement for fingerprint, statement in distinct.items() if fingerprint in places]
        calls = [statement for statement in distinct.values() if statement.role is Role.COMPUTE]
        whole = len(present) >= max(3, COPIED_SHARE * len(distinct))
        if whole or sum(call.fingerprint in places for call in calls) >= max(3, min(COPIED_SHARE * len(calls), 20)):
            yield from ((statement.fingerprint, (original, statement)) for statement in present)


def _is_enough(matches: Collection[_Match], operator: str, vendor: VendorTree) -> bool:
    by_file = Counter(original.file for original, statement in matches if statement.role is Role.COMPUTE)
    small = max(FEWEST_CALLS, COPIED_SHARE * vendor.calls[operator])
    whole_file = any(calls >= max(FEWEST_IN_A_FILE, vendor.calls[file]) for file, calls in by_file.items())
    return by_file.total() >= min(ENOUGH_CALLS, small) or whole_file or len(matches) >= ENOUGH_STATEMENTS


def _largest(found: Mapping[int, _Match], places: Mapping[int, tuple[str, int]]) -> Copy:
    """Points at the start of the largest copied function."""
    by_function = defaultdict(list)
    for fingerprint, (original, statement) in found.items():
        by_function[original, places[fingerprint][0]].append(statement)
    (original, file), statements = max(by_function.items(), key=lambda item: len(item[1]))
    first = min(statements, key=lambda statement: (statement.role is not Role.COMPUTE, statement.line))
    return Copy(file, places[first.fingerprint][1], original.file, first.line, len(found))
