"""The Harness interface, and the files through which a case reaches its program. `case.h` is the other side."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import jinja2
import numpy as np

from kb.platform import Platform
from kernelsrc.bundle import MANIFEST, Bundle, Entry
from kernelsrc.findings import NotChecked, Verdict
from kernelsrc.tree import is_cpp
from npuemu.build import Builder, BuildFailed
from opspec.call import Array, Call, TensorSpec
from opspec.cases import TensorInput
from opspec.draw import draw_tensor, is_blank
from opspec.dtypes import numpy_dtype
from portio.errors import InputError
from portio.text import decode

FOLDER = Path(__file__).parent
PROGRAM = "port_runner"
# The program's exit status when the operator turned the case down, and when the harness itself could not go on.
REFUSED, BOX_FAILED = 1, 69
# What it prints around each call. A hang outside them, or any failure before the first, is the box's fault.
CALLING, RETURNED = "port: calling the operator", "port: the operator has returned"
# A card draws less power on zeros, so a blank tensor is filled from so many values, over and over.
_PATTERN_ELEMENTS = 4099

ACL_DTYPES = {
    **{"float32": 0, "float16": 1, "int8": 2, "int32": 3, "uint8": 4, "int16": 6, "uint16": 7, "uint32": 8},
    **{"int64": 9, "uint64": 10, "float64": 11, "bool": 12, "bfloat16": 27},
}


class Harness(Protocol):
    """`builder.tree.root` holds a copy of the bundle's files, and `builder.folder` is the harness's own."""

    def entries(self, bundle: Bundle, platform: Platform) -> tuple[Entry, ...]:
        """The ways in which the operator can be called, read from its source. Nothing is executed."""

    def build(self, bundle: Bundle, builder: Builder) -> Path:
        """Build what every case of `bundle.manifest.entry` needs. Raises BuildFailed."""

    def stage(self, bundle: Bundle, builder: Builder, built: Path, call: Call, folder: Path) -> list[str]:
        """Write a case's files into `folder`, and return the command to run there. Raises BuildFailed.

        Several threads may call this at once.
        """


@contextmanager
def excusing_missing_headers(bundle: Bundle) -> Iterator[None]:
    """The operator's real build has an include path that is not known here."""
    try:
        yield
    except BuildFailed as failure:
        for finding in failure.verdict.findings:
            for header in bundle.layout.missing:
                if finding.message.startswith((f"{header}: No such file", f"'{header}' file not found")):
                    remedy = "Add its folder to `include` under [review] in port.toml"
                    gap = NotChecked(
                        check=header, reason=f"{finding.file}:{finding.line}: {header} was not found. {remedy}"
                    )
                    raise BuildFailed(Verdict(not_checked=(gap,)), failure.output) from failure
        raise


def is_inside_a_call(output: str) -> bool:
    return output.rfind(CALLING) > output.rfind(RETURNED)


def source_files(bundle: Bundle) -> dict[str, bytes]:
    """The files inside the bundle's folder, as a compiler is given them."""
    names = (name for name in bundle.files if not Path(name).is_absolute())
    return {name: for_the_compiler(name, (bundle.root / name).read_bytes()) for name in names}


def for_the_compiler(name: str, content: bytes) -> bytes:
    """A compiler cannot read UTF-16, and takes the last byte of some GBK characters for a backslash."""
    try:
        content.decode()
    except UnicodeDecodeError:
        return decode(content).encode() if is_cpp(name) else content
    return content


def render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER), undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    return environment.get_template(template).render(values)


def describe_tensor(dtype: str, shape: tuple[int, ...]) -> str:
    return " ".join(map(str, (ACL_DTYPES[dtype], math.prod(shape) * numpy_dtype(dtype).itemsize, *shape)))


def read_description(path: Path) -> TensorSpec | None:
    """The dtype and shape that an operator chose for an output, or None if it chose none that can be read."""
    try:
        code, _, *shape = map(int, path.read_text("ascii").split())
        return TensorSpec(dtype=next(name for name, known in ACL_DTYPES.items() if known == code), shape=tuple(shape))
    except (OSError, ValueError, StopIteration):
        return None


def stage_tensor(name: str, tensor: Array, call: Call, folder: Path) -> str:
    if is_blank(tensor):
        pattern = TensorInput(dtype=tensor.dtype.name, shape=(_PATTERN_ELEMENTS,))
        draw_tensor(pattern, 0, name).tofile(folder / f"{name}.pattern")
    else:
        tensor.tofile(folder / f"{name}.in")
    if call.earlier and isinstance(other := call.earlier.get(name), np.ndarray):
        other.tofile(folder / f"{name}.first")
    return f"{'inout' if name in call.outputs else 'in'} {describe_tensor(tensor.dtype.name, tensor.shape)}"


def stage_call(bundle: Bundle, call: Call, folder: Path) -> list[str]:
    """Write the inputs into `folder`, and return one argument for each parameter. `-` is an absent one."""
    if call.earlier:
        (folder / "rehearse").touch()
    arguments = []
    for parameter in bundle.manifest.parameters:
        name, value = parameter.name, call.arguments.get(parameter.name)
        if parameter.kind == "result":
            continue
        if name not in call.arguments and name not in call.outputs and parameter.required:
            raise InputError(f"the operator has no {parameter.kind} parameter {name!r}", bundle.root / MANIFEST)
        if isinstance(value, np.ndarray):
            arguments.append(stage_tensor(name, value, call, folder))
        elif name in call.outputs:
            arguments.append(f"out {describe_tensor(call.outputs[name].dtype, call.outputs[name].shape)}")
        elif isinstance(value, list):
            arguments.append(" ".join(_spelled(member) for member in value))
        else:
            arguments.append("-" if value is None else _spelled(value))
    return arguments


def _spelled(value: object) -> str:
    return str(int(value) if isinstance(value, bool) else value)
