"""The macros and options that a project's CMake files give each source. The files are read, and never run.

Conditions are not evaluated. So a setting counts only if it applies whenever its target is built.
"""

import fnmatch
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count

from kernelsrc.bundle import Bundle
from portio.errors import InputError
from portio.text import read_text

MOST_VALUES = 10_000

_TOKEN = re.compile(
    r'#\[(=*)\[.*?\]\1\]|#[^\n]*|"(?P<quoted>(?:\\.|[^"\\])*+)"?|(?P<plain>[()]|[^\s()#"]+(?:"[^"\n]*")?)', re.DOTALL
)
_VARIABLE = re.compile(r"\$(?:ENV)?\{(\w*)\}")
_FOR_KERNELS = re.compile(r"\$<\$<COMPILE_LANGUAGE:[^>]*>:([^<>]*)>")
_DEFINITION = re.compile(r"(?:-D)?([A-Za-z_]\w*(?:=[^*$]*)?)")
_OPTION = re.compile(r"-D[A-Za-z_]\w*(=[^*$]*)?|--cce-auto-sync(=\w+)?|--enable-simt")
_TARGETS = ("ascendc_library", "ascendc_fatbin_library", "add_library", "pybind11_add_module", "python3_add_library")
_SCOPES = ("PRIVATE", "PUBLIC", "INTERFACE")

Branches = tuple[int, ...]


@dataclass
class _Target:
    sources: list[str]
    branches: Branches
    options: list[str] = field(default_factory=list)


def _commands(source: str) -> Iterator[tuple[str, list[str]]]:
    name, depth = "", 0
    arguments: list[str] = []
    for token in _TOKEN.finditer(source):
        word = token["plain"] or token["quoted"]
        if token["plain"] in ("(", ")"):
            depth = max(depth + (1 if word == "(" else -1), 0)
            if depth == 0:
                yield name, arguments
                arguments = []
        elif word is not None and depth:
            arguments.append(word.replace('\\"', '"'))
        elif word:
            name = word.lower()


class BuildOptions:
    def __init__(self, bundle: Bundle) -> None:
        self._root = str(bundle.root)
        self._variables: dict[str, list[str]] = defaultdict(list)
        self._targets: list[tuple[str, _Target]] = []
        self._by_folder: list[tuple[str, list[str]]] = []
        self._as_asc: list[str] = []
        self._numbers = count()
        scripts = [
            name for name in bundle.files if name.endswith(".cmake") or posixpath.basename(name) == "CMakeLists.txt"
        ]
        for name in sorted(scripts, key=lambda name: (name.endswith(".cmake"), str(bundle.root / name).count("/"))):
            with suppress(InputError):
                self._read(read_text(bundle.root / name), str((bundle.root / name).parent))

    def of(self, file: str) -> list[str]:
        """The compiler's options for a source, by its name in the bundle."""
        path = posixpath.join(self._root, file)
        everywhere = [option for folder, given in self._by_folder if path.startswith(f"{folder}/") for option in given]
        building = (each for _, each in self._targets if any(fnmatch.fnmatchcase(path, form) for form in each.sources))
        return everywhere + next((target.options for target in building), [])

    def is_asc(self, file: str) -> bool:
        """Whether the build gives this source to the vendor's compiler, whatever its suffix."""
        return any(fnmatch.fnmatchcase(posixpath.join(self._root, file), form) for form in self._as_asc)

    def _expand(self, word: str) -> list[str]:
        """A variable holds every value that it is given anywhere. One that is not known matches anything."""
        if whole := _VARIABLE.fullmatch(word):
            return self._variables[whole[1]] or ["*"]
        spelled = _VARIABLE.sub(lambda match: known[0] if len(known := self._variables[match[1]]) == 1 else "*", word)
        return _FOR_KERNELS.sub(r"\1", spelled[:MOST_VALUES]).split(";")

    def _read(self, source: str, folder: str) -> None:
        self._variables["CMAKE_CURRENT_SOURCE_DIR"] = self._variables["CMAKE_CURRENT_LIST_DIR"] = [folder]
        branches: Branches = ()
        for command, written in _commands(source):
            words = [value for word in written for value in self._expand(word)][:MOST_VALUES]
            if command in ("endif", "endfunction", "endmacro", "else", "elseif"):
                branches = branches[:-1]
            if command in ("if", "function", "macro", "else", "elseif"):
                branches += (next(self._numbers),)
            elif words:
                self._obey(command, words, folder, branches)

    def _obey(self, command: str, words: list[str], folder: str, branches: Branches) -> None:
        if command in ("list", "file") and words[0] in ("APPEND", "GLOB", "GLOB_RECURSE"):
            command, words = "set", words[1:] or [""]
        if command == "set":
            values = words[1 : words.index("CACHE")] if "CACHE" in words else words[1:]
            self._variables[words[0]] = list(dict.fromkeys([*self._variables[words[0]], *values]))[:MOST_VALUES]
        elif command in _TARGETS:
            self._targets.append((words[0], _Target(_patterns(words[1:], folder), branches)))
        elif command == "set_source_files_properties" and words[-3:] == ["PROPERTIES", "LANGUAGE", "ASC"]:
            self._as_asc += _patterns(words[:-3], folder)
        elif command in ("add_definitions", "add_compile_definitions", "add_compile_options") and not branches:
            self._by_folder.append((folder, _options(command, words)))
        elif re.fullmatch(r"(ascendc|target)_(compile_(definitions|options)|sources)", command):
            for name, target in self._targets:
                if name == words[0] and command.endswith("sources"):
                    target.sources += _patterns(words[1:], folder)
                elif name == words[0] and target.branches[: len(branches)] == branches:
                    target.options += _options(command, words[1:])


def _patterns(words: list[str], folder: str) -> list[str]:
    """A word that is only an unknown variable could be any source, and so is taken to be none."""
    paths = (word if word.startswith("*/") else posixpath.join(folder, word) for word in words if word != "*")
    return [re.sub(r"^(\.\./)+", "*/", posixpath.normpath(path)).replace("[", "[[]") for path in paths]


def _options(command: str, words: list[str]) -> list[str]:
    if command.endswith("definitions"):
        return [f"-D{match[1]}" for word in words if word not in _SCOPES and (match := _DEFINITION.fullmatch(word))]
    return [part for word in words for part in word.removeprefix("SHELL:").split() if _OPTION.fullmatch(part)]
