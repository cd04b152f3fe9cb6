"""A folder of source as it lies on disk: its files, what each includes, and the project around it."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from kb.catalogue import vendor_headers
from kernelsrc.bundle import MANIFEST
from kernelsrc.ported import PORTED
from kernelsrc.syntax import COMMENT, STRING
from portio.errors import InputError
from portio.text import read_text

SOURCES = (".asc", ".c", ".cc", ".cce", ".cpp", ".cu", ".cxx", ".c++")
HEADERS = (".h", ".hh", ".hpp", ".hxx", ".cuh", ".inc", ".inl", ".tpp")
MAX_FILES = 500_000

# Code, then the comment that ends it. What is not closed runs on to its end, so that nothing is scanned twice.
_CODE = re.compile(rf"""((?:[^/"']++|{STRING}|'(?:\\?.')?|/(?![/*]))*+)(?:{COMMENT})?""", re.DOTALL)
_INCLUDE = re.compile(r'#[ \t]*(?:include(?:_next)?[ \t]*|define[ \t]+\w+[ \t]+(?=\S+\.h\w*[">]))(["<])([^"<>\n]+)[">]')
_PROJECT_FILES = ("CMakeLists.txt", "setup.py", "pyproject.toml", "build.sh", "port.toml")
_GENERATED = ("__pycache__", "node_modules", "site-packages", "CMakeFiles", "build_out")
_TOOLKIT = re.compile(
    r"(acl|aclnn|aclnnop|ATen|c10|torch|torch_npu|pybind11|register|graph|exe_graph|opdev|hccl|runtime|toolchain|sys"
    r"|platform|experiment|ascendc|arpa|linux|mmpa)/.*|aclrtlaunch_.*|aclnn_\w+\.h|[^./]+"
    r"|(assert|ctype|dlfcn|errno|fcntl|float|inttypes|limits|math|omp|pthread|Python|securec|signal|std\w+|strings?"
    r"|time|unistd|tikicpulib|dirent|libgen|getopt)\.h"
    r"|(cub|thrust|cooperative_groups|nvtx3|crt)/.*|(cuda(_(runtime(_api)?|[bf][fp]\d+|profiler_api))?"
    r"|cublas(_v2|Lt)?|cu(rand(_kernel)?|fft|sparse|dnn)|nccl|mpi|mma|cooperative_groups|math_constants"
    r"|(vector|driver)_(types|functions)|device_(launch_parameters|(atomic_)?functions))\.h"
)
# How far above a folder its project's build files, or a header that it includes, are looked for.
_LEVELS_WITHOUT_BUILD_FILES, _LEVELS_FOR_HEADERS = 2, 4
_HEADER_FOLDERS = ("", "include", "inc", "common", "utils", "common/include", "common/inc")


def is_cpp(file: str) -> bool:
    return file.lower().endswith(SOURCES + HEADERS)


def is_toolkit_header(name: str) -> bool:
    """Whether CANN, CUDA, torch or the system supplies it."""
    return name in vendor_headers() or bool(_TOOLKIT.fullmatch(name))


def list_files(folder: str) -> list[str]:
    """Hidden folders and build products are left out, and links to folders are not followed."""
    found, pending = [], [folder]
    while pending:
        current = pending.pop()
        try:
            entries = list(os.scandir(current))
        except OSError as error:
            if current == folder:
                raise InputError(f"cannot be read: {error.strerror}", folder) from error
            continue
        if current != folder and any(entry.name in ("CMakeCache.txt", "pyvenv.cfg") for entry in entries):
            continue
        for entry in (entry for entry in entries if not entry.name.startswith(".")):
            if entry.is_dir(follow_symlinks=False):
                pending += [] if entry.name in _GENERATED else [entry.path]
            elif entry.is_file():
                found.append(entry.path)
        if len(found) > MAX_FILES:
            raise InputError(f"holds more files than the limit of {MAX_FILES:,}; name a folder inside it", folder)
    return sorted(found)


def project_top(folder: Path) -> Path:
    """The repository or ported tree that `folder` lies in, or else the highest folder that build files lead up to."""
    if (folder / MANIFEST).is_file():
        return folder
    top, misses = folder, 0
    for above in (folder, *folder.parents):
        if above == Path.home() or len(above.parts) <= 2:
            break
        if (above / ".git").exists() or (above / PORTED).is_file():
            return above
        misses += 1
        if misses <= _LEVELS_WITHOUT_BUILD_FILES + 1 and any((above / name).is_file() for name in _PROJECT_FILES):
            top, misses = above, 0
    return top


@dataclass(frozen=True)
class Closure:
    """What some files include, in any branch. `folders` is the include path that finds them all."""

    files: frozenset[str]
    folders: tuple[str, ...]
    missing: tuple[str, ...]


class SourceTree:
    """Every name here is an absolute path."""

    def __init__(self, folder: Path, include_paths: Iterable[Path] = ()) -> None:
        self.folder = str(folder)
        self.top = str(project_top(folder))
        self._include_paths = [str(path) for path in include_paths]
        self._code: dict[str, str] = {}
        self._mentions: dict[re.Pattern[str], dict[str, bool]] = defaultdict(dict)
        self._held: dict[str, bool] = {}
        self._includes: dict[str, list[tuple[str, str | None]]] = {}

    @cached_property
    def files(self) -> list[str]:
        return list_files(self.folder)

    def is_given(self, file: str) -> bool:
        """Whether a file was found outside the project, on an include path that the user gave."""
        return not file.startswith(f"{self.top}/") and file.startswith(
            tuple(f"{path}/" for path in self._include_paths)
        )

    def code(self, file: str) -> str:
        """A file's text without its comments. One that cannot be read is empty here, and reported when it is parsed."""
        if file not in self._code:
            try:
                self._code[file] = " ".join(_CODE.findall(read_text(Path(file))))
            except InputError:
                self._code[file] = ""
        return self._code[file]

    def mentions(self, pattern: re.Pattern[str], files: Iterable[str]) -> bool:
        """Whether the code of any of the files matches. Headers are shared, so each answer is kept."""
        known = self._mentions[pattern]
        return any(known[f] if f in known else known.setdefault(f, bool(pattern.search(self.code(f)))) for f in files)

    def includes(self, file: str) -> list[tuple[str, str | None]]:
        """Each name that a file includes, with the file that it means if there is one."""
        if file not in self._includes:
            names = dict.fromkeys(name.strip().replace("\\", "/") for _, name in _INCLUDE.findall(self.code(file)))
            self._includes[file] = [(name, self._resolve(name, file)) for name in names]
        return self._includes[file]

    def closure(self, files: Iterable[str]) -> Closure:
        pending = list(files)
        reached = set(pending)
        folders: dict[str, None] = {}
        missing: dict[str, None] = {}
        for file in pending:
            for name, found in self.includes(file):
                if found is None:
                    missing |= {} if is_toolkit_header(name) else {name: None}
                    continue
                if found != _beside(file, name):
                    folders[_search_folder(found, name)] = None
                if found not in reached:
                    reached.add(found)
                    pending.append(found)
        return Closure(frozenset(reached), tuple(folders), tuple(missing))

    def source_of(self, header: str) -> str | None:
        """The project's nearest source that has a header's name, and includes it."""
        stem = posixpath.splitext(header.rpartition("/")[2])[0]
        named = (file for suffix in SOURCES for file in self._far.get(stem + suffix, ()) if self.holds(file))
        fitting = (file for file in named if any(found == header for _, found in self.includes(file)))
        return max(fitting, key=lambda file: len(os.path.commonpath([file, header])), default=None)

    @cached_property
    def _near(self) -> dict[str, list[str]]:
        return _by_name(self.files)

    @cached_property
    def _far(self) -> dict[str, list[str]]:
        try:
            return self._near if self.top == self.folder else _by_name(list_files(self.top))
        except InputError:
            return {}

    def holds(self, file: str) -> bool:
        """Whether a file may be taken as source. A link or an include cannot bring in a stranger, such as a key."""
        if file not in self._held:
            real = file if is_cpp(file) and not Path(file).is_symlink() else os.path.realpath(file)
            self._held[file] = real.startswith(f"{self.top}/") or is_cpp(real)
        return self._held[file]

    def _resolve(self, name: str, includer: str) -> str | None:
        found = self._search(name, includer)
        return found if found and self.holds(found) else None

    def _search(self, name: str, includer: str) -> str | None:
        """The build's include path is not known, so of all the files that fit, the nearest is taken."""
        if "\0" in name:
            return None
        beside = _beside(includer, name)
        if beside != includer and os.path.isfile(beside):  # noqa: PTH113  (much faster than Path)
            return beside
        if name.startswith("/"):
            return None
        tail = "/" + re.sub(r"^(\.\./)+", "", posixpath.normpath(name))

        def nearest(index: dict[str, list[str]]) -> str | None:
            fitting = [file for file in index.get(tail.rpartition("/")[2], ()) if file.endswith(tail)]
            fitting = [file for file in fitting if file != includer]
            if len(fitting) == 1:
                return fitting[0]
            return max(
                fitting,
                key=lambda file: (len(os.path.commonpath([file, includer])), -file.count("/")),
                default=None,
            )

        # The toolkit's log/ and util/ have names that a project may well give to headers of its own.
        if is_toolkit_header(name) and not name.startswith(("log/", "util/")):
            # A repository may hold stand-ins for the toolkit's headers, or the headers themselves.
            return nearest(self._near) if name.startswith("aclnn_") else None
        given = (_beside(f"{folder}/", name) for folder in self._include_paths)
        return nearest(self._near) or _first_file(given) or nearest(self._far) or _first_file(self._above(name))

    def _above(self, name: str) -> Iterator[str]:
        return (posixpath.normpath(f"{folder}/{name}") for folder in self._folders_above)

    @cached_property
    def _folders_above(self) -> list[Path]:
        above = (path for path in Path(self.folder).parents[:_LEVELS_FOR_HEADERS] if len(path.parts) > 2)
        return [folder for path in above for inner in _HEADER_FOLDERS if os.path.isdir(folder := path / inner)]  # noqa: PTH112


def _beside(file: str, name: str) -> str:
    return posixpath.normpath(name if name.startswith("/") else f"{file.rpartition('/')[0]}/{name}")


def _first_file(paths: Iterable[str]) -> str | None:
    return next(filter(os.path.isfile, paths), None)


def _search_folder(found: str, name: str) -> str:
    """The folder in which `name` leads to `found`."""
    parts = posixpath.normpath(name).split("/")
    ups = parts.count("..")
    base = found.rsplit("/", len(parts) - ups)[0]
    if not ups:
        return base or "/"
    below = (folder for folder in Path(base).glob("*/" * ups) if folder.is_dir())
    return str(min(below, default=base))


def _by_name(files: Iterable[str]) -> dict[str, list[str]]:
    index = defaultdict(list)
    for file in files:
        index[file.rpartition("/")[2]].append(file)
    return index
