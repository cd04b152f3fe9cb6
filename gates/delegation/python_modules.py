"""A bundle's Python files, and which of them an import means."""

import ast
import posixpath
import sys
import warnings

from gates.delegation.python_library import is_numeric
from kernelsrc.bundle import Bundle
from kernelsrc.findings import Place
from portio.errors import InputError
from portio.text import read_text


class Modules:
    def __init__(self, bundle: Bundle) -> None:
        self._root = bundle.root
        self.files = [file for file in bundle.files if file.endswith(".py")]
        self.tests = set(bundle.manifest.tests) - set(bundle.manifest.binding)
        self.failures: dict[str, tuple[Place, str]] = {}
        self._trees: dict[str, ast.Module] = {}
        self._texts: dict[str, str] = {}

    def text(self, file: str) -> str:
        if file not in self._texts:
            try:
                self._texts[file] = read_text(self._root / file)
            except InputError as error:
                self._texts[file], self.failures[file] = "", (Place(file=file, line=1), error.cause)
        return self._texts[file]

    def tree(self, file: str) -> ast.Module:
        """A file that cannot be parsed is empty, and is listed in `failures`."""
        if file not in self._trees:
            self._trees[file] = self._parse(file)
        return self._trees[file]

    def _parse(self, file: str) -> ast.Module:
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(self.text(file))
        except SyntaxError as error:
            line, cause = error.lineno or 1, f"this is not Python that can be parsed: {error.msg}"
        except (ValueError, RecursionError, MemoryError):
            line, cause = 1, "this is not Python that can be parsed"
        self.failures[file] = Place(file=file, line=line), cause
        return ast.Module([], [])

    def find(self, module: str, importer: str) -> str | None:
        """The file for a dotted name, which may begin with dots. Any folder may be on `sys.path`."""
        name = module.lstrip(".")
        level = len(module) - len(name)
        if not level and (is_numeric(name) or name.partition(".")[0] in sys.stdlib_module_names):
            # A folder named `torch` for the binding must not hide the real package.
            return None
        path = name.replace(".", "/")
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(importer), *[".."] * (level - 1), path))
        for candidate in (posixpath.normpath(f"{beside}/__init__.py"), f"{beside}.py"):
            if candidate in self.files:
                return candidate
        endings = () if level else (f"/{path}.py", f"/{path}/__init__.py")
        return next((file for file in self.files if f"/{file}".endswith(endings)), None)
