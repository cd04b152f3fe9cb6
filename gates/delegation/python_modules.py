"""A bundle's Python files, and which of them an import means."""

import ast
import posixpath
import sys
import warnings

from gates.delegation.charges import Charges
from gates.delegation.python_library import is_numeric
from kernelsrc.bundle import Bundle
from kernelsrc.findings import Place
from portio.errors import InputError
from portio.text import read_text


class Modules:
    def __init__(self, bundle: Bundle, charges: Charges) -> None:
        self._root, self._charges = bundle.root, charges
        self.files = [file for file in bundle.files if file.endswith(".py")]
        self.tests = set(bundle.manifest.tests) - set(bundle.manifest.binding)

    def tree(self, file: str) -> ast.Module:
        """A file that cannot be parsed is reported as not checked, and is empty."""
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(read_text(self._root / file))
        except SyntaxError as error:
            line, cause = error.lineno or 1, f"this is not Python that can be parsed: {error.msg}"
        except InputError as error:
            line, cause = 1, error.cause
        except (ValueError, RecursionError, MemoryError):
            line, cause = 1, "this is not Python that can be parsed"
        self._charges.cannot_check(Place(file=file, line=line), cause)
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
