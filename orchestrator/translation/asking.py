"""Decides whether `--source` is CUDA, and checks what was given with it."""

import re
import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from kb.platform import Platform
from kernelsrc.bundle import MANIFEST
from kernelsrc.tree import SOURCES, SourceTree, list_files, project_top
from orchestrator.options import read_switches
from orchestrator.review.asking import located
from orchestrator.review.request import Review
from orchestrator.translation.request import Choices, Translation
from portio.errors import InputError, unknown_name
from portio.text import read_text
from workers.translate.reading import read_program

_CUDA = (".cu", ".cuh")
_MAIN = re.compile(r"\bmain\s*\(")
_BINDING = re.compile(r"\b(PYBIND11_MODULE|TORCH_LIBRARY\w*)\b")
_ASCENDC = re.compile(r"\b(__aicore__|AscendC|kernel_operator)\b")


def holds_cuda(source: Path) -> bool:
    if source.is_dir():
        return not (source / MANIFEST).is_file() and any(n.lower().endswith(".cu") for n in list_files(str(source)))
    return source.suffix.lower() in _CUDA and not _ASCENDC.search(SourceTree(source.parent).code(str(source)))


def _binding_beside(source: Path, tree: SourceTree) -> list[Path]:
    """A torch extension often registers its functions in a `.cpp` beside the kernels."""
    if tree.mentions(_MAIN, [str(source)]) or tree.mentions(_BINDING, [str(source)]):
        return []
    program = read_program([source])[1]
    own = {each.name for each in program.functions if each.space == "host" and each.file.name in program.sources}
    others = (path for path in sorted(source.parent.iterdir()) if path.suffix.lower() in (".cpp", ".cc", ".cxx"))
    bindings = (path for path in others if tree.mentions(_BINDING, [str(path)]))
    return [path for path in bindings if not own.isdisjoint(re.findall(r"\w+", tree.code(str(path))))][:1]


def _sources_of(source: Path, kernel: str | None) -> list[Path]:
    if not source.is_dir():
        read_text(source)
        return [source, *_binding_beside(source, SourceTree(source.parent))]
    tree = SourceTree(source)
    found = [file for file in tree.files if file.lower().endswith(SOURCES)]
    included = {name for file in found for _, name in tree.includes(file)}
    files = sorted((file for file in found if file not in included), key=lambda file: not file.lower().endswith(".cu"))
    mains = [file for file in files if tree.mentions(_MAIN, [file])]
    if len(mains) > 1:
        named = [file for file in mains if kernel and kernel in re.findall(r"\w+", tree.code(file))]
        if len(named) != 1:
            shown = ", ".join(Path(file).name for file in (named or mains)[:8])
            raise InputError(f"holds several CUDA programs ({shown}). Name one with --source", source)
        files = [file for file in files if file not in mains or file in named]
    return list(map(Path, files))


def ask_translation(
    source: Path,
    platform: Platform,
    parameters: Mapping[str, str],
    arguments: Sequence[str] = (),
    *,
    only: bool = False,
    **options: Any,
) -> Translation:
    """`options` are the fields of a Review."""
    if platform.target != "a5":
        raise InputError(f"CUDA is ported to a5, which has SIMT, and --target is {platform.target}")
    source = source.resolve()
    top = project_top(source if source.is_dir() else source.parent)
    review = Review(path=source, top=top, platform=platform, **{"seed": secrets.randbits(32)} | located(options))
    files = _sources_of(source, review.kernel)
    program = read_program(files, review.include, review.defines)[1]
    if review.kernel:
        kernels = [each.name for each in program.kernels]
        is_written = any(program.find(rf"\b{re.escape(review.kernel)}\b", everywhere=True))
        if review.kernel not in kernels and not is_written:
            raise InputError("--kernel: " + unknown_name("kernel", review.kernel, dict.fromkeys(kernels)), source)
    if arguments and "main" not in program.definitions:
        raise InputError("has no `main`, so it takes no arguments", source)
    choices = Choices(**read_switches(parameters, Choices.model_fields))
    return Translation(source=review, files=tuple(files), choices=choices, arguments=tuple(arguments), only=only)
