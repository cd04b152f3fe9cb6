"""Finds the operators in a source tree, and the files and the form of each.

This reads words and not syntax, since it only decides what is looked at. The gates decide from syntax trees.
"""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from kb.platform import Platform
from kernelsrc.bundle import MANIFEST, Bundle, Form, Layout, Manifest, as_identifier, content_sha256, load_bundle
from kernelsrc.tree import SOURCES, SourceTree, is_cpp
from portio.errors import InputError
from portio.text import read_text

LARGEST_OTHER_FILE = 16 << 20

# Each branch begins with a literal, which makes a search many times faster than a leading word boundary does.
_KERNEL = re.compile(r"__global__\b")
_DEVICE_CODE = re.compile(r"__(?:global|aicore|simd_vf|simt_vf)__\b")
_LAUNCH = re.compile(r"<<<|aclrtlaunch_|ACLRT_LAUNCH_KERNEL\b")
_TORCH = re.compile(
    r"::Tensor\b(?:(?<=\bat::Tensor)|(?<=\btorch::Tensor))|TORCH_LIBRARY|using namespace (?:at|torch)\b"
)
_REGISTERED = re.compile(r"OpDef\b|TilingContext\b|GET_TILING_DATA")
_REGISTRY = re.compile(r"TORCH_LIBRARY\w*\s*\(|PYBIND11_MODULE\s*\(")
_MAIN = re.compile(r"main(?<!\wmain)\s*\(")
_TEST = re.compile(
    r"(^|/)(tests?|ut|st|utest\w*|examples?|benchmarks?)/|(^|/)(test_[^/]*|[^/]*_test\.\w+|conftest\.py)$"
)
_FOREIGN = re.compile(r"/(third_?party|3rd_?party)/", re.IGNORECASE)
_SIDES = ("op_kernel", "op_host")
# Folders that hold a part of an operator, and never name one.
_PART = re.compile(
    r"src|csrc|include|inc|kernels?|device|host|impl|arch\d\d|v\d\d|ascendc|cpp|bindings?", re.IGNORECASE
)
_ARCH_FOLDER = re.compile(r"/(?:arch|v)(20|22|32|35|38)(?=/)", re.IGNORECASE)
_ARCH_NUMBERS = {3510: {"35"}, 2201: {"22", "32"}}


@dataclass(frozen=True)
class Found:
    """An operator's folder, and its own files."""

    folder: str
    files: tuple[str, ...]


def find_operators(tree: SourceTree) -> list[Found]:
    inside = len(tree.folder)
    files = [file for file in tree.files if not _FOREIGN.search(file[inside:])]
    cpp = [file for file in files if is_cpp(file)]
    marks = (
        [file for file in cpp if file.lower().endswith(SOURCES) and _defines_kernel(tree, file)]
        or [file for file in cpp if tree.mentions(_KERNEL, [file])]
        or [file for file in cpp if tree.mentions(_DEVICE_CODE, [file])]
    )
    shipped = [file for file in marks if not re.search(r"/(tests?|ut|st)/", file[inside:])] or marks
    bundles = {file.rpartition("/")[0] for file in files if file.endswith(f"/{MANIFEST}") and _is_manifest(tree, file)}
    loose = (file for file in shipped if not _owner(file, bundles))
    folders = bundles | {_operator_folder(file, tree.folder) for file in loose}
    if len(folders) == 1 and not bundles and not _is_one_of_many(folders, tree.folder):
        folders = {tree.folder}
    own = defaultdict(list)
    for file in files:
        own[_owner(file, folders)].append(file)
    return [Found(folder, tuple(own[folder])) for folder in sorted(folders)]


def has_device_code(tree: SourceTree, file: str) -> bool:
    return file.lower().endswith(".asc") or tree.mentions(_DEVICE_CODE, tree.closure([file]).files)


def _defines_kernel(tree: SourceTree, file: str) -> bool:
    """A kernel's entry may be a macro in a shared header, and so belongs where that is used."""
    return file.lower().endswith(".asc") or tree.mentions(_KERNEL, tree.closure([file]).files)


def _is_manifest(tree: SourceTree, file: str) -> bool:
    """Other tools name a file bundle.json too."""
    return file == f"{tree.folder}/{MANIFEST}" or '"parameters"' in tree.code(file)


def _is_one_of_many(folders: Collection[str], limit: str) -> bool:
    """An operator that lies deep in a repository does not own the rest of it."""
    return all(Path(folder, "op_kernel").is_dir() and folder.count("/") > limit.count("/") + 1 for folder in folders)


def _owner(file: str, folders: Collection[str]) -> str | None:
    while "/" in file:
        file = file.rpartition("/")[0]
        if file in folders:
            return file
    return None


def enclosing_operator(path: Path) -> Path | None:
    """The operator or the bundle of which `path` is a part, such as its `op_kernel` folder or a file in that."""
    for inner in (path, *path.parents)[:5]:
        if (inner / MANIFEST).is_file():
            return inner
        if inner.name.lower() in _SIDES:
            return inner.parent
    return None


def _operator_folder(file: str, limit: str) -> str:
    parts = file[len(limit) :].split("/")[:-1]
    side = next((at for at, part in enumerate(parts) if part.lower() in _SIDES), None)
    if side is not None:
        return limit + "/".join(parts[:side])
    while len(parts) > 1 and _PART.fullmatch(parts[-1]):
        parts.pop()
    return limit + "/".join(parts)


def _for_another_chip(file: str, platform: Platform, numbers: Collection[str]) -> bool:
    """A tree that has no folder for the target is taken as it is."""
    ours = _ARCH_NUMBERS[platform.npu_arch]
    return not ours.isdisjoint(numbers) and any(number not in ours for number in _ARCH_FOLDER.findall(file))


def _form(tree: SourceTree, host_and_kernels: Collection[str], sources: Collection[str]) -> Form:
    def anywhere(pattern: re.Pattern[str], files: Collection[str] = host_and_kernels) -> bool:
        return tree.mentions(pattern, files)

    launches = anywhere(_LAUNCH)
    if launches and anywhere(_TORCH):
        return "torch"
    if not launches and anywhere(_REGISTERED):
        return "registered"
    if anywhere(_MAIN, sources):
        return "program"
    return "registered" if anywhere(_REGISTERED) else "torch" if anywhere(_TORCH) else "kernel"


def _registries(tree: SourceTree, folder: str) -> list[str]:
    """A project often registers all its operators with torch in one file, in a folder above them."""
    above = (path for path in Path(folder).parents if path.is_relative_to(tree.top))
    beside = (str(file) for path in above for file in sorted(path.iterdir()) if file.suffix.lower() in SOURCES)
    return [file for file in beside if tree.mentions(_REGISTRY, [file]) and not tree.mentions(_KERNEL, [file])]


def _shared_sources(tree: SourceTree, folder: str, sources: Collection[str]) -> list[str]:
    """Host code may call what a header outside its folder declares, and the source of that name defines."""
    host = [file for file in sources if "/op_host/" in file and "/op_api/" not in file]
    headers = (file for file in sorted(tree.closure(host).files) if not file.startswith(f"{folder}/"))
    found = filter(None, map(tree.source_of, headers))
    outside = (file for file in found if not file.startswith(f"{folder}/") and not _TEST.search(file[len(tree.top) :]))
    return [file for file in outside if not _DEVICE_CODE.search(tree.code(file))]


def _build_files(tree: SourceTree, folder: str, sources: Collection[str]) -> list[str]:
    """The CMake files above an operator that say how its kernels are built."""
    words = ("ascendc_library", *(f"/{Path(file).name}" for file in sources))
    above = (path for path in Path(folder).parents if path.is_relative_to(tree.top))
    scripts = (file for path in above for file in (path / "CMakeLists.txt", *sorted(path.glob("cmake/*.cmake"))))
    return [str(file) for file in scripts if _says(file, words)]


def _says(file: Path, words: Collection[str]) -> bool:
    try:
        script = read_text(file)
    except InputError:
        return False
    return any(word in script for word in words)


def make_bundle(
    tree: SourceTree, found: Found, platform: Platform, defines: Mapping[str, str], not_source: Collection[str] = ()
) -> Bundle:
    """`not_source` are files that lie with the operator and are no part of it, such as its reference."""
    if f"{found.folder}/{MANIFEST}" in found.files:
        bundle = load_bundle(Path(found.folder))
        files = tuple(file for file in bundle.files if str(bundle.root / file) not in not_source)
        return bundle.model_copy(update={"files": files, "sha256": content_sha256(bundle.root, files)})

    inside = len(found.folder)
    own = [file for file in found.files if file not in not_source and _is_kept(file) and tree.holds(file)]
    numbers = {number for file in own for number in _ARCH_FOLDER.findall(file[inside:])}
    live = [file for file in own if not _for_another_chip(file[inside:], platform, numbers)]
    tests = {file for file in own if _TEST.search(file[inside:].lower())}
    if all(file in tests for file in live if is_cpp(file) and tree.mentions(_DEVICE_CODE, [file])):
        tests = {file for file in tests if not is_cpp(file)}
    cpp = [file for file in live if is_cpp(file) and file not in tests]
    included = {found for file in cpp for _, found in tree.includes(file)}
    sources = [file for file in cpp if file.lower().endswith(SOURCES) and file not in included]
    form = _form(tree, tree.closure(cpp).files, cpp)
    sources += _registries(tree, found.folder) if form == "torch" else []
    sources += _shared_sources(tree, found.folder, sources) if form == "registered" else []
    closure = tree.closure(dict.fromkeys([*sources, *cpp]))
    kernels = [file for file in sources if _defines_kernel(tree, file)]
    scripts = _build_files(tree, found.folder, kernels) if form == "torch" else []
    nearby = [file for file in (*closure.files, *scripts) if not tree.is_given(file)]
    root = os.path.commonpath([found.folder, *(file.rpartition("/")[0] or "/" for file in nearby)])

    def named(files: Collection[str]) -> tuple[str, ...]:
        return tuple("." if file == root else file.removeprefix(f"{root.rstrip('/')}/") for file in files)

    files = named(sorted({*own, *closure.files, *scripts}))
    name = Path(found.files[0]).stem if len(found.files) == 1 else Path(found.folder).name
    identifier = as_identifier(name)
    manifest = Manifest(
        **{"op": name, "target": platform.target, "cann": "", "library": identifier, "entry": identifier},
        parameters=(),
        binding=named([file for file in live if file.endswith(".py") and file not in tests]),
        tests=named(sorted(tests)),
    )
    layout = Layout(
        form=form,
        folder=os.path.relpath(found.folder, root),
        kernels=named(kernels),
        host=named([file for file in sources if file not in kernels]),
        include_folders=named(closure.folders),
        defines=dict(defines),
        missing=closure.missing,
    )
    return Bundle(
        root=Path(root), manifest=manifest, files=files, sha256=content_sha256(Path(root), files), layout=layout
    )


def _is_kept(file: str) -> bool:
    """Source that cannot be read stays, to be reported. Other files travel with it in case a build wants them."""
    if is_cpp(file) or file.endswith(".py"):
        return True
    return os.access(file, os.R_OK) and Path(file).stat().st_size <= LARGEST_OTHER_FILE
