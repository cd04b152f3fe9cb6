"""Calls the original launcher on the oracle, and learns what it writes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from npubox.box import Observation
from opspec.call import Array, Call, TensorSpec
from opspec.dtypes import numpy_dtype
from orchestrator.translation.calls.interface import Interface, shapes_of
from orchestrator.translation.calls.original import Driven
from orchestrator.translation.calls.rendering import FOLDER, render
from orchestrator.translation.calls.signature import RETURNED, Launcher
from orchestrator.translation.job import Job
from orchestrator.translation.unit.watching import Watch
from workers.translate.branches import PREDEFINED, Branches
from workers.translate.program import Program

# NaN in every float type, as in the port's outputs; and a finite number, which an addition to it does not hide.
POISON, FINITE = 0xFF, 0x3C
_LEAST_ROOM, _MOST_ROOM, _GROWTH = 1 << 12, 1 << 24, 16


def source_with(program: Program, name: str) -> str:
    """The source that is, or includes, this file."""
    for source in program.sources:
        branches = Branches(program.files, program.folders)
        branches.define(PREDEFINED | dict(program.defines))
        branches.read(source)
        if name in branches.dead:
            return source
    return program.sources[0]


def bits_of(observation: Observation, name: str, dtype: str) -> Array:
    return np.frombuffer(observation.outputs[name].read() or b"", f"u{numpy_dtype(dtype).itemsize}")


@dataclass(frozen=True)
class Launched:
    driven: Driven

    @classmethod
    def of(cls, job: Job, variants: Sequence[Launcher]) -> "Launched":
        source = source_with(job.program, variants[0].function.file.name)
        values = {"variants": variants, "source": job.root / source, "returned": RETURNED}
        return cls(Driven(job, source, render("driver.cu.j2", prelude=(FOLDER / "driver.h").read_text(), **values)))

    def run(
        self,
        interface: Interface,
        call: Call,
        *,
        fill: int | None = None,
        varied: bool = False,
        watch: Watch | None = None,
    ) -> Observation:
        """Outputs start with the byte `fill`, or else as the port's do."""
        folder, variant, scalars = self.driven.job.folder(), interface.variant(call), interface.scalars(call)
        words = [str(interface.variants.index(variant))]
        for formal in (each for each in variant.formals if each.kind != "stream"):
            name = interface.names[formal.name]
            if formal.kind != "tensor":
                words.append(repr(scalars[formal.name] + 0))
                continue
            if isinstance(given := call.arguments.get(name), np.ndarray):
                given.tofile(folder / f"{name}.in")
            elif tensor := call.outputs.get(name):
                start = fill if fill is not None else 0 if name in interface.zeroed else POISON
                size = math.prod(tensor.shape) * numpy_dtype(tensor.dtype).itemsize
                (folder / f"{name}.in").write_bytes(bytes([start]) * size)
            words.append(name if (folder / f"{name}.in").exists() else "-")
        seen = self.driven.run(call, words, folder, varied=varied, watch=watch)
        inputs = ((name, call.arguments.get(name), each) for name, each in seen.outputs.items())
        changed = [
            name for name, given, each in inputs if isinstance(given, np.ndarray) and given.tobytes() != each.read()
        ]
        outputs = {name: each for name, each in seen.outputs.items() if name in call.outputs}
        return seen.model_copy(update={"outputs": outputs, "changed_inputs": tuple(changed)})

    def with_room(self, interface: Interface, call: Call) -> tuple[Call, Observation]:
        """Outputs that have no shape yet get buffers that are large enough, and start as zeros."""
        missing = [each.name for each in interface.contract.outputs if each.name not in call.outputs]
        lengths = [math.prod(shape) for shape in shapes_of(call).values()]
        sizes = sorted(each for each in interface.scalars(call).values() if isinstance(each, int) and each > 0)
        room = max(2 * max(lengths, default=0), min(math.prod(sizes[-2:]), _MOST_ROOM // _GROWTH), _LEAST_ROOM)
        for length in (room, room * _GROWTH):
            spare = {name: TensorSpec(dtype=dtype_of(interface, call, name), shape=(length,)) for name in missing}
            roomy = replace(call, outputs=call.outputs | spare)
            seen = self.run(interface, roomy, fill=0)
            if seen.finished or not missing or room * _GROWTH > _MOST_ROOM:
                break
        return roomy, seen

    def written(self, interface: Interface, call: Call, zeroed: Observation) -> tuple[dict[str, Array], set[str]]:
        """Which elements of each output it writes, and the outputs whose result depends on what they held."""
        other, masks, dependent = self.run(interface, call, fill=FINITE), {}, set()
        for name in (each.name for each in interface.contract.outputs):
            dtype = call.outputs[name].dtype
            first = bits_of(zeroed, name, dtype)
            second = bits_of(other, name, dtype) if other.finished else np.full_like(first, 1)
            masks[name] = (first != 0) | (second != np.frombuffer(bytes([FINITE]) * first.itemsize, first.dtype)[0])
            length = _length(masks[name])
            dependent |= {name} if (first[:length] != second[:length]).any() else set()
        return masks, dependent

    def measured(self, interface: Interface, call: Call) -> Call:
        """An output that has no shape is as long as what the original writes, and shaped like a tensor that long."""
        if all(each.name in call.outputs for each in interface.contract.outputs):
            return call
        roomy, seen = self.with_room(interface, call)
        masks = self.written(interface, roomy, seen)[0] if seen.finished else {}
        outputs = dict(roomy.outputs)
        for name in masks.keys() - call.outputs.keys():
            length = _length(masks[name])
            alike = (each for shape in shapes_of(call).values() for each in (shape, shape[:-1]) if each)
            shape = next((each for each in alike if math.prod(each) == length), (length,))
            outputs[name] = TensorSpec(dtype=outputs[name].dtype, shape=shape)
        return replace(call, outputs=outputs)


def _length(mask: Array) -> int:
    return int(np.flatnonzero(mask).max(initial=-1)) + 1


def dtype_of(interface: Interface, call: Call, name: str) -> str:
    """An output's. Behind a `void*` it is the reference's, or else that of the first input."""
    formal = next(each for each in interface.variant(call).tensors if interface.names[each.name] == name)
    inputs = (each.dtype.name for each in call.arguments.values() if isinstance(each, np.ndarray))
    return formal.type.element or (call.outputs[name].dtype if name in call.outputs else next(inputs, "float32"))
