"""A case runs twice: once as far as its tiling, to learn which kernel to build, and then in full."""

from pathlib import Path

import numpy as np

from kb.platform import Platform
from kernelsrc.bundle import Bundle, Entry, Parameter
from npubox.harness.harness import describe_tensor, excusing_missing_headers, stage_tensor
from npubox.harness.registered.definitions import read_entries
from npubox.harness.registered.host import build_host
from npubox.harness.registered.kernel import kernel_for
from npubox.harness.registered.plan import Plan
from npuemu.build import Builder, BuildFailed
from npuemu.program import run_program
from opspec.call import Array, Call
from portio.sandbox import Sandbox

TILING_SECONDS = 60


class RegisteredHarness:
    def entries(self, bundle: Bundle, platform: Platform) -> tuple[Entry, ...]:
        return read_entries(bundle, platform.npu_arch)

    def build(self, bundle: Bundle, builder: Builder) -> Path:
        with excusing_missing_headers(bundle):
            return build_host(bundle, builder)

    def stage(self, bundle: Bundle, builder: Builder, built: Path, call: Call, folder: Path) -> list[str]:
        if call.earlier:
            (folder / "rehearse").touch()
        command = [str(built), bundle.manifest.entry]
        for parameter in bundle.manifest.parameters:
            command += (
                word for name, value in _stage(parameter, call, folder) for word in (parameter.kind, name, value)
            )
        sandbox = Sandbox(readable=(built,)) if builder.confinement else None
        run = run_program(
            [*command, "plan"],
            builder.toolchain,
            builder.platform,
            builder.tree,
            cwd=folder,
            seconds=TILING_SECONDS,
            sandbox=sandbox,
        )
        if run.stopped:
            raise BuildFailed(run.verdict, run.process.output)
        for plan in map(Plan.model_validate, run.all("plan")):
            with excusing_missing_headers(bundle):
                kernel = kernel_for(bundle, builder, plan)
            command += ["kernel" if kernel.has_branch else "kernel without branch", str(plan.key), str(kernel.library)]
        return command


def _stage(parameter: Parameter, call: Call, folder: Path) -> list[tuple[str, str]]:
    """The names and values that runner.cpp takes for one parameter."""
    name, value = parameter.name, call.arguments.get(parameter.name)
    if parameter.kind == "output":
        expected = call.outputs.get(name)
        return [(name, f"out {describe_tensor(expected.dtype, expected.shape)}" if expected else "-")]
    if value is None:
        return [(name, "-")]
    if parameter.kind not in ("input", "inputs"):
        members = (
            value.ravel().tolist() if isinstance(value, np.ndarray) else value if isinstance(value, list) else [value]
        )
        spelled = " ".join(str(int(each) if isinstance(each, bool) else each) for each in members)
        return [(name, "=" + spelled.partition("\0")[0])]
    earlier = call.earlier.get(name) if call.earlier else None
    is_list = parameter.kind == "inputs" and isinstance(value, list)
    now, before = (
        each if is_list and isinstance(each, list) else [each]
        for each in (value, value if earlier is None else earlier)
    )
    staged = []
    for at, (tensor, other) in enumerate(zip(now, before, strict=True)):
        member = f"{name}.{at}" if is_list else name
        alone = Call(call.case, {}, call.outputs, call.earlier and {member: _tensor(other)})
        staged.append((member, stage_tensor(member, _tensor(tensor), alone, folder)))
    return staged or [(name, "-")]


def _tensor(value: object) -> Array:
    """The generated API takes a number or a list for some inputs, and makes a tensor of it."""
    if isinstance(value, np.ndarray):
        return value
    made = np.atleast_1d(np.asarray(value))
    return made.astype(np.float32) if made.dtype == np.float64 else made
