"""Makes a translated launcher one of our bundles, with a C entry point over it."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from kernelsrc.bundle import Bundle, write_bundle
from kernelsrc.ported import PORTED
from opspec.call import Call, TensorSpec
from opspec.task import Task
from orchestrator.translation.calls.asked import has_reference
from orchestrator.translation.calls.building import build_values
from orchestrator.translation.calls.interface import Interface, shapes_of
from orchestrator.translation.calls.launched import source_with
from orchestrator.translation.calls.rendering import render
from orchestrator.translation.calls.scalars import SPELLINGS, Type
from orchestrator.translation.calls.signature import RETURNED, Formal, Launcher
from orchestrator.translation.job import Job
from orchestrator.translation.port import Port
from templates.scaffold import Scaffold
from templates.scaffold.allocation import Allocation
from templates.scaffold.sample import Sample, choose_sample
from workers.translate.file import File
from workers.translate.layout import FOLDER, ported_name, support_for

_ACL_NAMES = {"float32": "ACL_FLOAT", "bfloat16": "ACL_BF16", "float64": "ACL_DOUBLE"}
_MOST_CALLS = 8
_CANN = "9.1.0"  # As for any port from CUDA.


def _spelled(base: str) -> str:
    dtype = Type(base).scalar
    return SPELLINGS[dtype][1] if dtype and ("float" in dtype or " " not in base) and "long" not in base else base


def _argument(formal: Formal, name: str, is_optional: bool) -> str:
    if formal.kind == "stream":
        return "stream"
    if formal.kind != "tensor":
        # The vendor's 16-bit floats have no conversions on the host.
        cast = "A5Port::Convert" if formal.type.scalar in ("float16", "bfloat16") else "static_cast"
        return f"{cast}<{_spelled(formal.type.base)}>({name})"
    address = f"{name}OnHost.data()" if formal.on_host else f"{name}->data"
    address = f"{name} ? {address} : nullptr" if is_optional else address
    if not formal.type.scalar:
        return f"A5Entry::Untyped{{{address}}}"
    cast = "reinterpret_cast" if formal.on_host else "static_cast"
    return f"{cast}<{'const ' * formal.type.is_const}{_spelled(formal.type.base)}*>({address})"


def _dtype_test(name: str, dtype: str, is_optional: bool) -> str:
    alike = [dtype]
    if "float" not in dtype:
        signed = dtype.replace("bool", "int8").removeprefix("u")
        alike = [signed, f"u{signed}", *["bool"] * (signed == "int8")]
    tests = [f"!{name}"] * is_optional + [
        f"{name}->dtype == {_ACL_NAMES.get(each, f'ACL_{each.upper()}')}" for each in alike
    ]
    return tests[0] if len(tests) == 1 else f"({' || '.join(tests)})"


def _variant(interface: Interface, variant: Launcher) -> dict[str, object]:
    optional = {each.name for each in interface.contract.inputs if not each.required}
    named = [(each, interface.names[each.name]) for each in variant.formals]
    arguments = [_argument(each, name, name in optional) for each, name in named]
    result = "status = " * variant.returns_status
    if variant.formals[-1].name == RETURNED:
        result = f"*{arguments.pop()} = "
    tensors = [(name, each.type.element) for each, name in named if each.kind == "tensor" and each.type.element]
    at = interface.variants.index(variant)
    return {
        "title": "Typed" if len(interface.variants) == 1 else f"Form{at + 1}",
        "tests": [_dtype_test(name, dtype or "", name in optional) for name, dtype in tensors],
        "callee": variant.qualified + (f"<{', '.join(map(_spelled, variant.arguments))}>" if variant.arguments else ""),
        "arguments": arguments,
        "result": result,
    }


def _entry(interface: Interface, **values: object) -> str:
    launcher, names = interface.launcher, interface.names
    inputs = {each.name: each for each in interface.contract.inputs}
    on_host = [names[each.name] for each in launcher.tensors if each.on_host]
    integers = (each for each in launcher.scalars if each.kind == "int" and "64" not in (each.type.scalar or "64"))
    return render(
        "entry.asc.j2",
        launcher=launcher,
        variants=[_variant(interface, each) for each in interface.variants],
        sizes={names[formal]: extent for formal, extent in interface.sizes.items()},
        narrow={names[each.name]: _spelled(each.type.base) for each in integers},
        zeroed=sorted(interface.zeroed - set(on_host)),
        staged={name: (name in inputs, name not in inputs or inputs[name].mutable) for name in on_host},
        waits=bool(on_host) or all(each.kind != "stream" for each in launcher.formals),
        needs_untyped=any(not each.type.scalar for variant in interface.variants for each in variant.tensors),
        **values,
    )


def _shapes(name: str, calls: Sequence[Call]) -> Iterator[str]:
    """Python for the output's shape, where the inputs give it."""
    tensors = [
        each
        for each, value in calls[0].arguments.items()
        if all(isinstance(call.arguments.get(each), np.ndarray) for call in calls)
    ]
    yield from (form % each for form in ("%s.shape", "%s.shape[:-1]", "(*%s.shape[:-1], 1)") for each in tensors)
    wanted = [call.outputs[name].shape for call in calls]
    lengths = {
        f"{each}.shape[{axis}]": [np.shape(call.arguments[each])[axis] for call in calls]  # type: ignore[arg-type]
        for each in tensors
        for axis in range(-1, -1 - min(np.ndim(call.arguments[each]) for call in calls), -1)  # type: ignore[arg-type]
    }
    numbers = (each for each, value in calls[0].arguments.items() if type(value) is int)
    known = {**lengths, **{each: [call.arguments[each] for call in calls] for each in numbers}, "1": [1] * len(calls)}
    if len({len(shape) for shape in wanted}) == 1:
        axes = [
            next((code for code, values in known.items() if values == list(axis)), None)
            for axis in zip(*wanted, strict=True)
        ]
        if None not in axes:
            yield f"({''.join(f'{each}, ' for each in axes)})"


def _allocations(interface: Interface, calls: Sequence[Call]) -> dict[str, Allocation] | None:
    """Each must hold on every call."""

    def holds(allocation: Allocation, name: str) -> bool:
        try:
            return all(allocation.gives(_described(call)) == call.outputs[name] for call in calls)
        except ValueError:
            return False

    found = {}
    for name in (each.name for each in interface.contract.outputs):
        dtypes = [
            f"torch.{calls[0].outputs[name].dtype}",
            *(f"{each.name}.dtype" for each in interface.contract.inputs),
        ]
        tried = (Allocation(shape=shape, dtype=dtype) for shape in _shapes(name, calls) for dtype in dtypes)
        if (allocation := next((each for each in tried if holds(each, name)), None)) is None:
            return None
        found[name] = allocation
    return found


def _described(call: Call) -> dict[str, object]:
    return {
        name: TensorSpec(dtype=each.dtype.name, shape=each.shape) if isinstance(each, np.ndarray) else each
        for name, each in call.arguments.items()
    }


def _sample(task: Task, calls: Sequence[Call]) -> Sample | None:
    """A test needs a golden for every output."""
    has_goldens = has_reference(task) and calls[0].outputs.keys() <= task.spec.golden(calls[0]).keys()
    return choose_sample(task.spec, task.cases) if has_goldens else None


def write_launcher_bundle(job: Job, port: Port, interface: Interface, task: Task) -> Bundle:
    seed, name = job.request.source.seed, job.name
    cases = [*sorted(task.cases, key=lambda case: case.elements)[:_MOST_CALLS]]
    # Lengths that are equal in the user's cases differ in these.
    added = task.spec.final_cases(seed, task.cases) if task.reference else ()
    cases += islice((case for case in added if case.derived == "edge" and case.name.startswith("tail")), 2)
    calls = [task.spec.draw(case, seed) for case in cases]
    scaffold = Scaffold(name, job.platform, interface.contract, _allocations(interface, calls), _sample(task, calls))
    made = scaffold.around([])
    manifest = made.manifest.model_copy(update={"cann": _CANN})
    source = ported_name(source_with(job.program, interface.launcher.function.file.name))
    entry, values = f"op_host/{name}_entry.asc", build_values(job, port)
    ranked = {extent.tensor for extent in interface.sizes.values() if not extent.suits_any_rank}
    by_rank = {tuple(len(each.shape) for each in case.tensors().values()): case for case in task.cases}
    shapes = [shapes_of(task.spec.draw(case, seed)) for case in by_rank.values()] if ranked else []
    ranks = {tensor: sorted({len(each[tensor]) for each in shapes}) for tensor in sorted(ranked)}
    about = {"name": name, "manifest": manifest, "source": source}
    values["sources"] = [entry, *(each for each in map(ported_name, job.program.sources) if each != source)]
    files = made.files | {
        f"include/{name}.h": render("entry.h.j2", manifest=manifest),
        entry: _entry(interface, ranks=ranks, **about),
        "CMakeLists.txt": render("launcher.cmake.j2", target=manifest.library, tests=manifest.tests, **values),
        "README.md": render(
            "README.md.j2", launcher=interface.launcher, contract=interface.contract, platform=job.platform, **about
        ),
    }
    support = support_for([*port.translated.program.files.values(), File.of(entry, files[entry])], job.platform)
    files |= {f"{FOLDER}/{header}": text for header, text in support.items()}
    (port.root / PORTED).unlink(missing_ok=True)
    return write_bundle(port.root, manifest, files)
