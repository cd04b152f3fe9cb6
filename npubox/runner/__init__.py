"""The program that takes one case through a bundle's entry point. It uses only ACL, so any box can build it."""

import math
from pathlib import Path

import jinja2
import numpy as np

from kernelsrc.bundle import MANIFEST, Bundle
from opspec.call import Call
from opspec.dtypes import numpy_dtype
from portio.atomic import write_atomically
from portio.errors import InputError

PROGRAM = "port_runner"
BUNDLE_FOLDER = "bundle"
BOX_FAILED = 69  # The runner's exit status when it, and not the bundle, could not go on.

_ACL_DTYPES = {
    **{"float32": 0, "float16": 1, "int8": 2, "int32": 3, "uint8": 4, "int16": 6, "uint16": 7, "uint32": 8},
    **{"int64": 9, "uint64": 10, "float64": 11, "bool": 12, "bfloat16": 27},
}


def project_files(bundle: Bundle) -> dict[str, str]:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    return {
        name: environment.get_template(f"{name}.j2").render(manifest=bundle.manifest, box_failed=BOX_FAILED)
        for name in ("CMakeLists.txt", "runner.cpp")
    }


def write_project(bundle: Bundle, folder: Path) -> None:
    for name in bundle.files:
        write_atomically(folder / BUNDLE_FOLDER / name, (bundle.root / name).read_bytes())
    for name, text in project_files(bundle).items():
        write_atomically(folder / name, text)


def _describe(dtype: str, shape: tuple[int, ...]) -> str:
    return " ".join(map(str, (_ACL_DTYPES[dtype], math.prod(shape) * numpy_dtype(dtype).itemsize, *shape)))


def stage_call(bundle: Bundle, call: Call, folder: Path) -> list[str]:
    """Write the inputs into `folder`, and return the runner's arguments."""
    arguments = []
    for parameter in bundle.manifest.parameters:
        name = parameter.name
        if name not in (call.outputs if parameter.kind == "output" else call.arguments):
            raise InputError(f"the operator has no {parameter.kind} parameter {name!r}", bundle.root / MANIFEST)
        value = call.arguments.get(name)
        if parameter.kind == "output":
            arguments.append(_describe(call.outputs[name].dtype, call.outputs[name].shape))
        elif isinstance(value, np.ndarray):
            value.tofile(folder / f"{name}.in")
            arguments.append(_describe(value.dtype.name, value.shape))
        else:
            arguments.append("-" if value is None else str(int(value) if isinstance(value, bool) else value))
    return arguments
