"""The `aclrtlaunch_NAME` functions that CANN's `ascendc_library` generates, one for each kernel."""

import re
from dataclasses import dataclass

from kernelsrc.unit import Function
from npubox.harness.torch.calls import LAUNCHER, Functions, is_kernel, words_in
from npubox.harness.torch.signature import declared_parameters, name_and_type


@dataclass(frozen=True)
class Launcher:
    """`parameters` are as the host passes them, and `arguments` turn those into the kernel's."""

    kernel: Function
    parameters: tuple[str, ...]
    arguments: tuple[str, ...]
    is_called: bool

    @property
    def name(self) -> str:
        return LAUNCHER + self.kernel.name


def find_launchers(functions: Functions) -> list[Launcher]:
    hosts = [function for function in functions.all if not is_kernel(function)]
    words = {word for function in hosts for word in words_in(function.node)}
    written = {function.name for function in hosts}
    found: dict[tuple[str, str], Launcher] = {}
    for kernel in filter(is_kernel, functions.all):
        is_template = kernel.node.parent is not None and kernel.node.parent.type == "template_declaration"
        if not is_template and LAUNCHER + kernel.name not in written:
            is_called = LAUNCHER + kernel.name in words or {kernel.name, "ACLRT_LAUNCH_KERNEL"} <= words
            found.setdefault((kernel.name, kernel.unit.file), _launcher(kernel, is_called))
    return list(found.values())


def _launcher(kernel: Function, is_called: bool) -> Launcher:
    parameters, arguments = [], []
    for index, node in enumerate(declared_parameters(kernel.node)):
        spelled, name = " ".join(name_and_type(node)[1].split()), f"argument{index}"
        if re.search(r"\*|\bGM_ADDR\b", spelled):
            parameters.append(f"void* {name}")
            arguments.append(f"({spelled}){name}")
        elif re.findall(r"\w+", spelled)[-1] in kernel.unit.members:
            # The host passes a structure by its address, and the kernel gets a copy.
            parameters.append(f"void* {name}")
            arguments.append(f"*({spelled.rstrip('&')}*){name}")
        else:
            parameters.append(f"{spelled} {name}")
            arguments.append(name)
    return Launcher(kernel, tuple(parameters), tuple(arguments), is_called)
