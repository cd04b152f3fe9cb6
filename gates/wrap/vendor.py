"""The vendor's tree: which of its code is for A5, and which of that is distinctive."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from gates.wrap.fingerprints import Body, Role, bodies, without_comments
from kernelsrc.tree import is_cpp, list_files
from portio.errors import InputError
from portio.text import read_text

A5_MARK = re.compile(r"(?<![a-z0-9])(arch_?35|v35|apt)(?![a-z0-9])|reg_?base", re.IGNORECASE)

_OTHER_CHIP = re.compile(r"/(arch|v)(20|22|32)/", re.IGNORECASE)
_NOT_AN_OPERATOR = re.compile(r"/(tests?|ut|st|third_?party|3rd_?party|catlass)/")
_INSIDE_AN_OPERATOR = re.compile(r"/(op_kernel\w*|op_host|arch\d\d|v\d+|src|include|inc|impl|regbase)(?=/)")
_A5_WORD = re.compile(r"RegTensor|__VEC_SCOPE__|__sim[dt]_(?:vf|callee)__")
_DEFINED = re.compile(r"\b(?:class|struct)\s+(\w+)\s*(?::[^;{}()]*)?\{|\b__(?:aicore|global)__\b[^;{}()]*?\s(\w+)\s*\(")


@dataclass(frozen=True, eq=False)
class Original:
    """One of the vendor's functions. `operator` is its operator's folder."""

    file: str
    operator: str
    body: Body


class VendorTree:
    """Files are named by their absolute paths. Code that is not for A5 is read only once something matches."""

    def __init__(self, folder: Path) -> None:
        self.folder = str(folder)
        self.unreadable: list[str] = []
        files = [file for file in list_files(self.folder) if is_cpp(file)]
        self._texts = {file: self._read(file) for file in files if not _NOT_AN_OPERATOR.search(self.inner(file))}
        self._bodies: dict[str, list[Body]] = {}
        candidates = [file for file in self._texts if not _OTHER_CHIP.search(self.inner(file))]
        self._marked = {file for file in candidates if A5_MARK.search(folder.name + self.inner(file))}
        if not self._marked and not any("/op_kernel/" in file for file in files):
            # A plain folder of sources does not say which chip they are for. Whoever names it does.
            self._marked = set(candidates)
        self._mixed = {file for file in candidates if file not in self._marked and _A5_WORD.search(self._texts[file])}
        self.has_source, self.has_a5 = bool(self._texts), bool(self._marked or self._mixed)

    def inner(self, file: str) -> str:
        return file[len(self.folder) :]

    def holds(self, file: str) -> bool:
        return file.startswith(f"{self.folder}/")

    def is_a5(self, file: str) -> bool:
        return file in self._marked or file in self._mixed

    def a5_file(self, header: str) -> str | None:
        """The A5 file that an include of `header` would find, unless the name also fits other code."""
        tail = "/" + re.sub(r"^(\.\./|/)+", "", header)
        fitting = [file for file in self._by_name.get(tail.rpartition("/")[2], ()) if file.endswith(tail)]
        return fitting[0] if fitting and self._marked.issuperset(fitting) else None

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for file in self._texts:
            index[file.rpartition("/")[2]].append(file)
        return index

    @cached_property
    def originals(self) -> dict[int, list[Original]]:
        """The A5 functions that have each fingerprint."""
        index = defaultdict(list)
        for file in sorted(self._marked | self._mixed):
            for body in self._bodies_of(file):
                if file in self._marked or body.for_a5:
                    original = Original(file, operator_of(self.inner(file)), body)
                    for fingerprint in {statement.fingerprint for statement in body.statements}:
                        index[fingerprint].append(original)
        return dict(index)

    @cached_property
    def calls(self) -> Counter[str]:
        """How many distinct computing calls the A5 code of each operator has, and of each file."""
        computing = {
            (holder, statement.fingerprint)
            for original in {original for found in self.originals.values() for original in found}
            for statement in original.body.statements
            if statement.role is Role.COMPUTE
            for holder in (original.operator, original.file)
        }
        return Counter(holder for holder, _ in computing)

    @cached_property
    def elsewhere(self) -> dict[int, list[str]]:
        """For the fingerprints of A5 code, the files that have them in code for other chips."""
        index = defaultdict(list)
        for file in self._texts.keys() - self._marked:
            others = (body for body in self._bodies_of(file) if not (body.for_a5 and file in self._mixed))
            fingerprints = {statement.fingerprint for body in others for statement in body.statements}
            for fingerprint in fingerprints & self.originals.keys():
                index[fingerprint].append(file)
        return dict(index)

    @cached_property
    def definitions(self) -> dict[str, tuple[str, int]]:
        """The file and the line of each class and device function that only A5 files define."""
        found: dict[str, tuple[str, int]] = {}
        for file in sorted(self._marked):
            code = without_comments(self._texts[file])
            line, position = 1, 0
            for match in _DEFINED.finditer(code):
                line, position = line + code.count("\n", position, match.end()), match.end()
                found.setdefault(match[1] or match[2], (file, line))
        return found

    def _bodies_of(self, file: str) -> list[Body]:
        if file not in self._bodies:
            self._bodies[file] = bodies(self._texts[file])
        return self._bodies[file]

    def _read(self, file: str) -> str:
        try:
            return read_text(Path(file))
        except InputError:
            self.unreadable.append(file)
            return ""


def operator_of(inner: str) -> str:
    """The folder of the operator that a file belongs to. Both are given from the top of the vendor's tree."""
    sides = ("/op_kernel", "/op_host")
    if side := next((side for side in sides if side in inner), None):
        return inner.rpartition(side)[0]
    part = _INSIDE_AN_OPERATOR.search(inner, 1)
    return inner[: part.start()] if part else inner.rpartition("/")[0]


@lru_cache(maxsize=2)
def vendor_tree(folder: Path) -> VendorTree:
    """Raises InputError if the folder cannot be read."""
    return VendorTree(folder)
