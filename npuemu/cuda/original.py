"""A CUDA program as its author wrote it, and its text after the preprocessor."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from kernelsrc.findings import NotChecked, Verdict
from npuemu.compiler import was_killed
from npuemu.cuda.kit import FLAGS, Kit
from npuemu.messages import compiler_errors, missing_header
from npuemu.places import TREE_ALIAS, Tree
from npuemu.toolchain import Toolchain
from portio.atomic import write_atomically
from portio.errors import KILLED
from portio.process import Finished, run_child
from portio.sandbox import clean_environment
from portio.text import decode

# As nvcc 12.4 defines them for an A100. The language's and the host compiler's macros are the compiler's own.
PREDEFINED = {
    "__CUDACC__": "1",
    "__NVCC__": "1",
    "__CUDA_ARCH__": "800",
    "__CUDACC_VER_MAJOR__": "12",
    "__CUDACC_VER_MINOR__": "4",
    "CUDART_VERSION": "12040",
    "CUDA_VERSION": "12040",
}
_BUILD_SECONDS = 300
_MOST_MISSING = 40
_END_OF_PRELUDE = "using cuda_oracle_prelude_ends = void;"
_INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">\n]+)[">]', re.MULTILINE)
# Only a library's header may be left out. One of the program's own could define a macro that changes the rest.
_LIBRARY = re.compile(
    r"(cu(da|blas|dnn|fft|rand|sparse|solver|tlass|te/|b/|Complex)|thrust/|nv|nccl|npp|mma\.|mpi\.|texture_)"
)


@dataclass(frozen=True)
class Original:
    """Places are named relative to `root`.

    `options` go to the compiler and `link` to the linker. `readable` are further folders that either needs.
    """

    root: Path
    sources: tuple[Path, ...]
    include: tuple[Path, ...] = ()
    defines: Mapping[str, str] = field(default_factory=dict)
    options: tuple[str, ...] = ()
    link: tuple[str, ...] = ()
    readable: tuple[Path, ...] = ()

    def path(self, name: Path) -> Path:
        return Path(os.path.normpath(self.root.absolute() / name))

    @property
    def visible(self) -> list[Path]:
        return [self.path(each) for each in (Path(), *self.sources, *self.include, *self.readable)]


class NotBuilt(Exception):
    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.verdict = Verdict(not_checked=(NotChecked(check="oracle", reason=reason),))


@dataclass(frozen=True)
class Preprocessed:
    """`missing` are the libraries' headers that were left out."""

    prelude: str
    text: str
    missing: tuple[str, ...]


def _is_cuda(source: Path) -> bool:
    """nvcc hands a plain C++ source to the host's compiler, which sees nothing of CUDA's unless it is included."""
    if source.suffix not in (".c", ".cc", ".cpp", ".cxx"):
        return True
    try:
        return bool(re.search("__global__|<<<", decode(source.read_bytes())))
    except OSError:
        return False


class Workshop:
    """Runs the compiler on an original, confined."""

    def __init__(self, original: Original, toolchain: Toolchain, folder: Path) -> None:
        self.original, self.toolchain, self.folder = original, toolchain, folder
        self.kit = Kit(toolchain)
        self.tree = Tree(original.path(Path()), (self.kit.home, toolchain.home, folder))

    def compile(self, *arguments: str | Path, cached: Iterable[Path] = ()) -> Finished:
        """Of the cache it sees only `cached`, and so nothing that was built for other trees."""
        sandbox = self.toolchain.confine((*self.original.visible, self.kit.include, *cached), (self.folder,))
        command = [self.toolchain.compiler.path, *arguments]
        environment = clean_environment() | {"LC_ALL": "C"}
        done = run_child(command, seconds=_BUILD_SECONDS, cwd=self.folder, env=environment, sandbox=sandbox)
        if done.timed_out or done.out_of_memory or was_killed(done):
            cause = f"did not end in {_BUILD_SECONDS} s" if done.timed_out else KILLED
            raise NotBuilt(f"the compiler {cause}")
        return done

    def _mirror(self, source: Path) -> Path | None:
        """A copy in UTF-8 of the files that a source reaches, if one of them is in another encoding."""
        visible = [folder.resolve() for folder in self.original.visible]
        texts, pending, is_needed = {}, [source], False
        while pending:
            file = Path(os.path.normpath(pending.pop()))
            if file in texts or not os.path.isfile(file) or not any(map(file.resolve().is_relative_to, visible)):  # noqa: PTH113
                continue
            try:
                data = file.read_bytes()
            except OSError:
                continue  # The compiler says so, if the file is needed.
            texts[file] = decode(data)
            is_needed |= data.decode(errors="ignore").encode() != data
            folders = (file.parent, *map(self.original.path, self.original.include))
            pending += [folder / name for name in _INCLUDE.findall(texts[file]) for folder in folders]
        if not is_needed:
            return None
        for file, text in texts.items():
            write_atomically(Path(f"{self.folder}/utf8{file}"), text)
        return self.folder / "utf8"

    def preprocess(self, source: Path) -> Preprocessed:
        source, root = self.original.path(source), self.tree.root
        mirror = self._mirror(source) or ""
        is_cuda = _is_cuda(source)
        defined = {name: value for name, value in PREDEFINED.items() if is_cuda or not name.startswith("__")}
        defines = (f"#define {name} {value}" for name, value in {**defined, **self.original.defines}.items())
        lines = ("#include <cuda_runtime.h>" * is_cuda, _END_OF_PRELUDE, *defines, "#include <assert.h>")
        top, output, stubs = self.folder / "top.cpp", self.folder / "top.ii", self.folder / "missing"
        write_atomically(top, "\n".join((*lines, f'#include "{mirror}{source}"\n')))
        folders = [
            f"-I{prefix}{self.original.path(each)}" for prefix in {mirror: 0, "": 0} for each in self.original.include
        ]
        options = [*FLAGS, "-w", "-isystem", str(self.kit.include), *folders, *self.original.options]
        options += ["-idirafter", str(stubs), f"-fmacro-prefix-map={mirror}{root}/="]
        missing: list[str] = []
        while (done := self.compile(*options, "-E", top, "-o", output)).status != 0:
            error = next(compiler_errors(done.output.replace(str(mirror), ""), self.tree), None)
            name = missing_header(error.text) if error else None
            if not name or not _LIBRARY.match(name) or ".." in name or len(missing) > _MOST_MISSING:
                where = f"{error.place.file}:{error.place.line}: " if error and error.place else ""
                cause = f"the header {name} was not found" if name else error.text if error else done.output[-2000:]
                raise NotBuilt(where + cause)
            missing.append(name)
            write_atomically(stubs / name, "")
        text = output.read_text("utf-8", "surrogateescape").replace(str(mirror), "")
        # With these names the text, and so the cached program, is the same wherever the tree lies.
        for folder, alias in ((self.folder, "/npuemu-generated"), (root, TREE_ALIAS)):
            text = re.sub(rf'^(# \d+ "){re.escape(str(folder))}/', rf"\1{alias}/", text, flags=re.MULTILINE)
        prelude, _, rest = text.partition(_END_OF_PRELUDE)
        # Flags in the markers would say that files are entered and left, across the cut.
        prelude, rest = (re.sub(r'^(# \d+ ".*") [12]\b', r"\1", part, flags=re.MULTILINE) for part in (prelude, rest))
        return Preprocessed(prelude, rest, tuple(missing))
