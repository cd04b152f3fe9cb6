"""Turns a torch extension for CUDA into one for torch_npu. Any other source is left as it is."""

from collections.abc import Callable

from workers.translate.passes.binding import devices, elements, registrations
from workers.translate.passes.binding.headers import replace_headers, uses_torch
from workers.translate.program import Program
from workers.translate.step import Answers, Pass, Plan

__all__ = ["PASSES", "SELECTING", "uses_torch"]


def _for_torch(name: str, summary: str, apply: Callable[[Program], Answers], *, repeats: bool = False) -> Pass:
    return Pass(name, summary, lambda program, _: apply(program) if uses_torch(program) else (), repeats)


def _unregister(program: Program, plan: Plan) -> Answers:
    return registrations.unregister(program, plan.kernels) if plan.kernels and uses_torch(program) else ()


SELECTING: tuple[Pass, ...] = (Pass("registrations", "Only the chosen operator is registered.", _unregister),)
PASSES: tuple[Pass, ...] = (
    _for_torch("torch dispatch", "Dispatch on a tensor's dtype has no case for double.", elements.dispatch),
    _for_torch("torch data", "Kernels get a tensor's data in types that they can use.", elements.data, repeats=True),
    _for_torch("torch types", "torch's types in kernels have equivalents in a5_port/.", elements.types),
    _for_torch("torch device", "The device, its guards and its streams are torch_npu's.", devices.rename),
    _for_torch("torch launches", "A launch follows torch's own operators on the current stream.", devices.launches),
    _for_torch("torch headers", "torch's CUDA headers are gone.", replace_headers),
)
