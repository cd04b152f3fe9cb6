"""Runs an operator that a torch binding launches, against our stand-ins for ATen and torch_npu."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from kb.platform import Platform
from kernelsrc.bundle import Bundle, Entry, Parameter
from kernelsrc.findings import NotChecked, Verdict
from kernelsrc.parsed import parse_bundle
from kernelsrc.unit import Unit
from npubox.harness.harness import describe_tensor, excusing_missing_headers, stage_tensor
from npubox.harness.torch.build import Project
from npubox.harness.torch.calls import Functions
from npubox.harness.torch.cmake import BuildOptions
from npubox.harness.torch.entries import find_bindings
from npuemu.build import Builder, BuildFailed
from opspec.call import Call
from portio.errors import InputError


class TorchHarness:
    def entries(self, bundle: Bundle, platform: Platform) -> tuple[Entry, ...]:
        functions = Functions(_units(bundle, platform))
        return tuple(binding.entry for binding in find_bindings(functions, bundle.layout.folder))

    def build(self, bundle: Bundle, builder: Builder) -> Path:
        units = _units(bundle, builder.platform)
        functions = Functions(units)
        for binding in find_bindings(functions, bundle.layout.folder):
            if binding.entry.name == bundle.manifest.entry:
                with excusing_missing_headers(bundle):
                    return Project(bundle, builder, functions, units).build(binding)
        gap = NotChecked(check="build", reason=f"no function on at::Tensor is registered as {bundle.manifest.entry}")
        raise BuildFailed(Verdict(not_checked=(gap,)), "")

    def stage(self, bundle: Bundle, builder: Builder, built: Path, call: Call, folder: Path) -> list[str]:
        return [str(built), *stage_binding(bundle, call, folder)]


def stage_binding(bundle: Bundle, call: Call, folder: Path) -> list[str]:
    """Write the inputs into `folder`, and return the arguments of main.cpp."""
    if call.earlier:
        (folder / "rehearse").touch()
    triples = (each for parameter in bundle.manifest.parameters for each in _stage(parameter, call, folder))
    return [word for triple in triples for word in triple]


def _units(bundle: Bundle, platform: Platform) -> list[Unit]:
    """A macro from the build files may name a kernel."""
    layout, options = bundle.layout, BuildOptions(bundle)
    given = (option[2:].partition("=") for file in layout.kernels for option in options.of(file) if option[:2] == "-D")
    defines = {name: value for name, sign, value in given if sign} | layout.defines
    defined = bundle.model_copy(update={"layout": layout.model_copy(update={"defines": defines})})
    return parse_bundle(defined, platform.npu_arch).units


def _stage(parameter: Parameter, call: Call, folder: Path) -> Iterator[tuple[str, str, str]]:
    """A parameter as main.cpp reads it."""
    name, role = parameter.name, "writable" if parameter.mutable else "tensor"
    value = call.arguments.get(name, parameter.default)
    if parameter.kind == "result":
        yield "result", name, ""
    elif isinstance(value, np.ndarray):
        yield role, name, stage_tensor(name, value, call, folder)
    elif name in call.outputs:
        yield role, name, f"out {describe_tensor(call.outputs[name].dtype, call.outputs[name].shape)}"
    elif value is None:
        if parameter.required and name not in call.arguments:
            raise InputError(f"the case {call.case} gives no value for the operator's parameter {name!r}")
        yield "absent", name, ""
    elif parameter.kind == "inputs" and isinstance(value, list):
        yield "list", name, ""
        earlier = call.earlier.get(name) if call.earlier else None
        for index, tensor in enumerate(value):
            member = f"{name}[{index}]"
            if isinstance(earlier, list):
                earlier[index].tofile(folder / f"{member}.first")
            yield (
                "writable-member" if parameter.mutable else "member",
                member,
                stage_tensor(member, tensor, call, folder),
            )
    else:
        members = value if isinstance(value, list | tuple) else [value]
        yield "text", name, " ".join(str(int(each) if isinstance(each, bool) else each) for each in members)
