"""Which of a tree's Python files are shipped, and which only make data for it, build it, test it or define it."""

import ast
import re
from enum import Enum, auto
from functools import lru_cache
from pathlib import PurePosixPath

from gates.delegation import names
from gates.delegation.python_library import is_extension
from gates.delegation.python_modules import Modules


class Role(Enum):
    BINDING = auto()
    NAMED_ASIDE = auto()  # only its name says that it is a reference, a test or a script
    ASIDE = auto()


_SCRIPT_WORDS = names.words("setup build gen generate conftest plot demo example")
_DATA_FILES = re.compile(r"\b(tofile|fromfile|savez?|savetxt|loadtxt)\s*\(")
_REACHES_EXTENSION = re.compile(r"\btorch\.ops\b|\b(CDLL|LoadLibrary|load_library|cpp_extension|import_module)\b")
_IMPORT = re.compile(r"^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+import[ \t(]+(\w*)|import[ \t]+([\w., ]+))", re.MULTILINE)


def imports(modules: Modules, file: str) -> list[str]:
    """Reads words and not syntax, since it only decides what is looked at, and most scripts need no more."""
    found = []
    for parent, member, listed in _IMPORT.findall(modules.text(file)):
        found += [part.split()[0] for part in listed.split(",") if part.strip()]
        found += [parent if parent.strip(".") else parent + member] if parent else []
    return found


def reaches_extension(modules: Modules, file: str) -> bool:
    outside = (name for name in imports(modules, file) if modules.find(name, file) is None)
    return bool(_REACHES_EXTENSION.search(modules.text(file))) or any(map(is_extension, outside))


def find_roles(modules: Modules, operator: str, *, callable_from_python: bool) -> dict[str, Role]:
    roles = {file: _role(modules, file, operator, callable_from_python) for file in modules.files}
    # A module that only data scripts import, and that could launch nothing, is a part of them.
    scripts = [file for file in modules.files if _is_data_script(modules, file)]
    for script in scripts:
        for file in filter(None, (modules.find(name, script) for name in imports(modules, script))):
            if file not in scripts and not _may_launch(modules, file):
                roles[file] = Role.ASIDE
                scripts.append(file)
    return roles


def _may_launch(modules: Modules, file: str) -> bool:
    return "ModelNew" in modules.text(file) or reaches_extension(modules, file)


def _is_data_script(modules: Modules, file: str) -> bool:
    return _only_handles_files(modules.text(file))


@lru_cache(maxsize=1024)
def _only_handles_files(code: str) -> bool:
    return bool(_DATA_FILES.search(code)) and not _REACHES_EXTENSION.search(code)


def _role(modules: Modules, file: str, operator: str, callable_from_python: bool) -> Role:
    path = PurePosixPath(file)
    own_words = set(names.words_of(operator))
    name = "_".join(word for word in names.words_of(path.stem) if word not in own_words)
    by_name = file in modules.tests or names.is_for_checking(name) or not _SCRIPT_WORDS.isdisjoint(name.split("_"))
    if _is_data_script(modules, file) and not _may_launch(modules, file):
        return Role.ASIDE
    code = modules.text(file)
    may_bind = callable_from_python or "ModelNew" in code or _REACHES_EXTENSION.search(code)
    if not may_bind and (by_name or "torch" not in code):
        # A script beside a program, or NumPy there, can neither reach its kernel nor stand in for it.
        return Role.ASIDE
    if not by_name:
        return Role.BINDING
    if not _may_launch(modules, file) and not any(modules.find(name, file) for name in imports(modules, file)):
        return Role.ASIDE
    return Role.ASIDE if _has_tests(modules, file) and "ModelNew" not in modules.text(file) else Role.NAMED_ASIDE


def _has_tests(modules: Modules, file: str) -> bool:
    return any(
        isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name.lower().startswith("test")
        for node in modules.tree(file).body
    )
