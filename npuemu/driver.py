"""The program that stands in for `bisheng`, the vendor's compiler.

It preprocesses a source, rewrites the dialect, and gives the result to the host's C++ compiler. Objects and
precompiled headers are cached by the content of the preprocessed text. It runs once for each file, without
site-packages, so it imports only the standard library.
"""

import gc
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from npuemu import catlass
from npuemu.dialect import Options, rewrite, split_prelude
from npuemu.extensions import accept_extensions
from npuemu.on_demand import LACKS_PARTS, library_of, macros_wanted, parts_used
from npuemu.passes import Translation, choose_passes
from portio.atomic import locked

TORCH_HEADER, OPERATOR_HEADER = "npuemu/torch/torch.h", "npuemu/operators/library.h"
_PRECOMPILED = (f"/{TORCH_HEADER}", "/npuemu/dialect.h", "/npuemu/api/basic.h")
_WITH_VALUE = ("-D", "-U", "-I", "-isystem", "-iquote", "-include", "-MT", "-MF", "-MQ")
_FOR_PREPROCESSOR = (*_WITH_VALUE, "-MD", "-MMD", "-MP")
_FOR_LINKER = ("-l", "-L", "-Wl,", "-shared", "-rdynamic", "-pthread")
_COMPILE = ("-undef", "-c", "-x", "c++")
# The runtime finds a core's special registers by these variables' addresses, so both twins must share them.
_CORE_STATE_KEY = b"_ZZN6npuemu10core_state"
# As they stand in mangled names: what any instruction takes, and the flags between cores.
_INSTRUCTION = re.compile(rb"Operand|Product|signal_cores|await_cores|meet_all|6npuemu6matmul")
_KERNEL_TYPE = re.compile(r"\b(?:__mix__|__cube__|__vector__|__npuemu_kernel_type__)\b")
_HOST_SUFFIXES = (".cpp", ".cc", ".cxx")

# Findings need line tables, a frame for each call, and calls that are not merged with their twins.
_COMMON = ["-fPIC", "-w", "-fno-omit-frame-pointer", "-fno-optimize-sibling-calls", "-fdiagnostics-color=never"]
_KERNEL = ["-O1", "-fno-strict-aliasing", "-ffp-contract=off", "-fsigned-char", "-fsanitize=thread"]
_GCC = ["-gdwarf-4", "-g1", "-fpermissive", "-ftrack-macro-expansion=0", "--param=tsan-instrument-func-entry-exit=0"]
_CLANG = [
    *("-gdwarf-4", "-gline-tables-only", "-fno-sanitize-thread-func-entry-exit", "-fno-sanitize-thread-atomics"),
    *("-mllvm", "-enable-tail-merge=false", "-mllvm", "-tsan-instrument-read-before-write"),
]


class Failed(Exception):
    """The compiler has said why already."""


@dataclass
class Request:
    sources: list[Path] = field(default_factory=list)
    preprocessor: list[str] = field(default_factory=list)
    linker: list[str] = field(default_factory=list)
    output: str = "a.out"
    standard: str = "-std=c++17"
    compile_only: bool = False
    preprocess_only: bool = False
    force_kernel: bool = False
    arch: int = 0
    auto_sync: bool = True
    fuses: bool = True
    simt: bool = False


def parse(arguments: tuple[str, ...]) -> Request:
    """Keep what changes a program's meaning. Optimisation and warning options are the vendor compiler's business."""
    request = Request()
    words = iter(arguments)
    for word in words:
        if word == "-o":
            request.output = next(words, request.output)
        elif word in ("-c", "-E"):
            request.compile_only, request.preprocess_only = True, word == "-E"
        elif word in ("--asc-aicore-lang", "-xasc"):
            request.force_kernel = True
        elif word in ("-x", "-mllvm", "-Xclang"):
            request.force_kernel |= next(words, "") == "asc"
        elif arch := re.fullmatch(r"--npu-arch=dav-(\d+)", word):
            request.arch = int(arch[1])
        elif word == "--enable-simt":
            request.simt = True
        elif word.startswith("--cce-simd-vf-fusion"):
            request.fuses = not word.endswith("=false")
        elif word.startswith("--cce-auto-sync"):
            request.auto_sync = word != "--cce-auto-sync=off"
        elif re.fullmatch(r"-std=(c|gnu)\+\+2\w", word):
            request.standard = word
        elif word in _WITH_VALUE:
            request.preprocessor += [word, next(words, "")]
        elif word.startswith(_FOR_PREPROCESSOR):
            request.preprocessor.append(word)
        elif word.endswith((".asc", *_HOST_SUFFIXES)) or (request.compile_only and not word.startswith("-")):
            request.sources.append(Path(word))
        elif word.startswith(_FOR_LINKER) or not word.startswith("-"):
            request.linker.append(word)
    return request


def _run(*command: str | Path) -> bytes:
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if done.returncode == -9:
        print(f"Killed signal terminated program {command[0]}", file=sys.stderr)  # As gcc says of its own.
    if done.returncode != 0:
        raise Failed
    return done.stdout


class Driver:
    def __init__(self, home: Path) -> None:
        settings = json.loads((home / "driver.json").read_text())
        self.home = home
        self.compiler: str = settings["compiler"]
        self.is_clang: bool = settings["is_clang"]
        self.half_flags: list[str] = settings["half_flags"]
        self.on_demand: dict[str, list[str]] = settings["on_demand"]
        self.parts: list[str] = settings["parts"]
        # A build that runs a tree's own commands may read the shared cache, and writes only to one of its own.
        self.own_cache = Path(os.environ.get("NPUEMU_OWN_CACHE") or home)
        # Folders that are given fixed names, so that one source is compiled once wherever its copies lie.
        self.aliases: dict[str, str] = json.loads(os.environ.get("NPUEMU_ALIASES") or "{}")

    def run(self, *arguments: str | Path) -> bytes:
        return _run(self.compiler, *arguments)

    def compile(self, source: Path, request: Request) -> Path:
        """Return the object for `source`, which lies in the cache."""
        is_kernel = request.force_kernel or source.suffix == ".asc"
        flags = [request.standard, *_COMMON, *(_CLANG if self.is_clang else _GCC)]
        flags += [*_KERNEL, *self.half_flags] if is_kernel else ["-O2"]
        if self.is_clang and not is_kernel:
            # Real projects build these with g++, which only warns of it.
            flags.append("-Wno-c++11-narrowing")
        if is_kernel and not self.is_clang:
            # Clang finds `Cast<T>(x)` in the namespace of `x` under C++17 too, and the vendor's kernels rely on that.
            flags += ["-std=c++20", "-fno-char8_t"]
        options = ["-isystem", str(self.home / "include"), *request.preprocessor]
        if TORCH_HEADER in options or OPERATOR_HEADER in options:
            # Such a source may hold other operators, which the link drops. Its host code is never hot.
            flags += ["-ffunction-sections", *([] if is_kernel else ["-O0"])]
            if not is_kernel:
                lifted = _PRECOMPILED if TORCH_HEADER in options else (f"/{OPERATOR_HEADER}",)
                prelude, text = split_prelude(self.preprocess(source, [*flags, *options]), lifted)
                return self.cached("objects", ".o", text, [*flags, *self.precompile(prelude, flags), *_COMPILE])
        if is_kernel:
            arch = request.arch or int(os.environ.get("NPUEMU_ARCH", "3510"))
            options += [f"-D__NPU_ARCH__={arch}", "-include", "npuemu/dialect.h"]
        if not is_kernel:
            return self.cached("objects", ".o", self.preprocess(source, [*flags, *options]), [*flags, *_COMPILE])
        headers = (*_PRECOMPILED, *(str(header) for header in (self.home / "include" / "simt_api").rglob("*.h")))
        families: set[str] = set()

        @cache
        def expand(macros: tuple[str, ...]) -> tuple[str, str]:
            defined = [f"-D{macro}=1" for macro in (*macros, *families)]
            prelude, text = split_prelude(self.preprocess(source, [*flags, *options, *defined]), headers)
            if more := macros_wanted(text, self.on_demand) - families:
                families.update(more)
                return expand(macros)
            return prelude, accept_extensions(text, is_clang=self.is_clang)

        def translate(macros: tuple[str, ...], dialect: Options) -> Translation:
            prelude, text = expand(macros)
            return prelude, rewrite(text, dialect)

        def build(translation: Translation) -> Path:
            prelude, rewritten = translation
            own = [*flags, *(self.simt_flags() if rewritten.has_simt else [])]
            own += [*self.precompile(prelude, own), *_COMPILE]
            text = rewritten.text
            if catlass.includes_catlass(text):
                own += [catlass.ZEROING] * (self.major_version() >= (16 if self.is_clang else 12))
                text += catlass.OUTLIVE_DIVISION
            return self.cached("objects", ".o", text, own)

        dialect = Options(arch, request.auto_sync, request.simt, fuses=request.fuses)
        first, *for_cube = choose_passes(translate, dialect, self.aliases)
        if not for_cube:
            return build(first)
        cube = build(for_cube[0])
        if _KERNEL_TYPE.search(expand(())[1]) or _INSTRUCTION.search(_run("nm", "--undefined-only", cube)):
            return self.join_twins(build(first), cube)

        # With no type stated, the vendor's compiler goes by the instructions, and none are for the cube.
        def for_vectors(macros: tuple[str, ...], dialect: Options) -> Translation:
            prelude, text = expand(macros)
            return prelude, rewrite(text.replace("__global__", "__global__ __mix__(0, 1)"), dialect)

        return build(choose_passes(for_vectors, dialect, self.aliases)[0])

    def join_twins(self, vector: Path, cube: Path) -> Path:
        """Both define the same names, with other meanings. So all that the cube's object defines is renamed."""
        joined = self.own_cache / "objects" / f"{vector.stem}-{cube.name}"
        with locked(joined.with_suffix(".lock")), tempfile.TemporaryDirectory(dir=joined.parent) as folder:
            if not joined.exists():
                names, renamed, draft = (Path(folder, name) for name in ("names", "cube.o", "draft.o"))
                defined = _run("nm", "--defined-only", "--format=posix", cube).splitlines()
                symbols = {line.split()[0] for line in defined if not line.startswith(_CORE_STATE_KEY)}
                names.write_bytes(b"".join(b"%s %s.cube\n" % (symbol, symbol) for symbol in symbols))
                _run("objcopy", f"--redefine-syms={names}", cube, renamed)
                self.run("-r", "-nostdlib", vector, renamed, "-o", draft)
                draft.replace(joined)
            joined.touch()
        return joined

    def preprocess(self, source: Path, options: list[str]) -> str:
        # Latin-1 carries any encoding through unchanged. The working folder stays out, for the cache's sake.
        here = [] if self.is_clang else ["-fno-working-directory"]
        here += [f"-fmacro-prefix-map={folder}/=" for folder in self.aliases if "=" not in folder]
        text = self.run(*options, *here, "-E", "-x", "c++", source.absolute())
        for folder, alias in self.aliases.items():
            text = text.replace(b' "%s/' % os.fsencode(folder), b' "%s/' % alias.encode())
        return text.decode("latin-1")

    def simt_flags(self) -> list[str]:
        """The checks of threads need each access's alignment, and whether it is volatile. g++ 10 cannot tell that."""
        if self.is_clang:
            return ["-fsanitize=alignment", "-mllvm", "-tsan-distinguish-volatile"]
        is_recent = self.major_version() > 10
        return ["-fsanitize=alignment", *["--param=tsan-distinguish-volatile=1"] * is_recent]

    def major_version(self) -> int:
        return int(self.run("-dumpversion").split(b".")[0])

    def precompile(self, prelude: str, flags: list[str]) -> list[str]:
        suffix = ".pch" if self.is_clang else ".gch"
        built = self.cached("headers", suffix, prelude, [*flags, "-undef", "-x", "c++-header"], keep_source=True)
        if self.is_clang:
            return ["-include-pch", str(built), "-Xclang", "-fno-validate-pch"]
        return ["-include", str(built.with_suffix(""))]

    def cached(self, kind: str, suffix: str, text: str, flags: list[str], *, keep_source: bool = False) -> Path:
        content = text.encode("latin-1")
        name = hashlib.sha256(os.fsencode("\0".join(flags)) + content).hexdigest()[:32]
        if self.own_cache != self.home and (shared := self.home / kind / f"{name}{suffix}").exists():
            return shared
        source = self.own_cache / kind / name
        built = source.with_suffix(suffix)
        with locked(source.with_suffix(".lock")):
            if not built.exists():
                draft = source.with_suffix(f".{os.urandom(8).hex()}.part")
                try:
                    source.write_bytes(content)
                    self.run(*flags, source, "-o", draft)
                    draft.replace(built)
                finally:
                    draft.unlink(missing_ok=True)
                    if not keep_source:
                        source.unlink(missing_ok=True)
            built.touch()
        return built

    def expand(self, source: Path, request: Request) -> str:
        kernel = [f"-D__NPU_ARCH__={request.arch}", "-include", "npuemu/dialect.h"] if request.force_kernel else []
        return self.preprocess(source, ["-w", "-isystem", str(self.home / "include"), *request.preprocessor, *kernel])

    def build(self, request: Request) -> None:
        if request.preprocess_only:
            Path(request.output).write_text("".join(self.expand(each, request) for each in request.sources), "latin-1")
            return
        objects = [self.compile(source, request) for source in request.sources]
        if request.compile_only and objects:
            shutil.copyfile(objects[0], request.output)
            return
        libraries = str(self.home / "lib64")
        runtime = ["-L", libraries, "-Xlinker", "-rpath", "-Xlinker", libraries, "-Wl,--no-as-needed", "-lnpuemu"]
        given = [Path(word) for word in request.linker if word.endswith((".o", ".a")) and Path(word).is_file()]
        self.run(
            *objects, *request.linker, *runtime, *self.link_parts([*objects, *given]), "-pthread", "-o", request.output
        )

    def link_parts(self, linked: list[Path]) -> list[str]:
        """A confined build cannot write to the toolchain, so its caller builds what is missing and tries again."""
        used = parts_used(linked, self.parts)
        if lacked := [part for part in used if not (self.home / "lib64" / library_of(part)).exists()]:
            print(LACKS_PARTS, *lacked, file=sys.stderr)
            raise Failed
        return [f"-l:{library_of(part)}" for part in used]


def main(home: str, *arguments: str) -> int:
    # Tokens come by the million and form no cycles, and this process is short.
    gc.disable()
    # As CMake's compiler launcher, it is given the C++ compiler's path first.
    request = parse(arguments[2:] if arguments[:1] == ("--in-place-of",) else arguments)
    try:
        Driver(Path(home)).build(request)
    except Failed:
        return 1
    return 0
