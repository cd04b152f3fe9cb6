"""What the CUDA oracle needs to take a case through an original torch extension."""

import re
from collections.abc import Iterable
from pathlib import Path

from kb.platform import Platform
from kernelsrc.bundle import Bundle
from kernelsrc.parsed import parse_bundle
from npubox.harness.harness import FOLDER, render
from npubox.harness.torch.build import call_of
from npubox.harness.torch.calls import Functions
from npubox.harness.torch.entries import CUDA_KEYS, find_bindings
from npuemu.libraries import INCLUDE_FOLDERS
from portio.atomic import write_atomically

_OWN = FOLDER / "torch" / "cuda"
PROGRAM = _OWN / "program.cpp"
_TORCH_HEADER = re.compile(r"((ATen|c10|torch|THC|pybind11)(/\w[\w.-]*)+|Python\.h)")


def include_folders(included: Iterable[str], folder: Path) -> tuple[Path, ...]:
    """Writes into `folder` a stand-in for each of torch's headers that is `included`."""
    for name in filter(_TORCH_HEADER.fullmatch, included):
        write_atomically(folder / name, f'#include "{_OWN / "with_cuda.h"}"\n')
    return folder, _OWN, *INCLUDE_FOLDERS


def calling_unit(original: Bundle, entry: str, platform: Platform) -> tuple[Path, str] | None:
    """The source that has this entry point, and a unit that includes it and hands the function to PROGRAM."""
    functions = Functions(parse_bundle(original, platform.npu_arch).units)
    for binding in find_bindings(functions, original.layout.folder, CUDA_KEYS):
        if binding.entry.name == entry:
            call = call_of(binding, functions, original.root, original.layout)
            values = {"is_kernel": False, "launchers": (), "entry": call, "harness": FOLDER}
            return original.root / call.file, render("torch/unit.cpp.j2", source=original.root / call.file, **values)
    return None
