"""Finds a case's tensors among a program's buffers, and writes the plan that `observers/substitution.cpp` follows."""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from npubox.harness.program_steps import Round, Step, rounds_of
from opspec.call import Call, TensorSpec
from opspec.dtypes import numpy_dtype

# An output's buffer may be rounded up to a whole block or cache line.
_BLOCK_BYTES, _LINE_BYTES = 32, 64
_MOST_DTYPE_CHOICES = 64
_AFFIXES = re.compile(r"^(d|gm|dev|p)_|_?(gm|global|device|dev|ptr|addr)$")


class Misfit(Exception):
    """The case is not one that the program runs. The text says how they differ."""


@dataclass
class _Buffer:
    """A buffer as one round uses it. `uploaded` and `read_back` are in bytes."""

    capacity: int = 0
    names: list[str] = field(default_factory=list)
    uploaded: int = 0
    read_back: int = 0
    is_set: bool = False
    is_written: bool = False
    is_used: bool = False

    def is_called(self, name: str) -> bool:
        return _plain(name) in map(_plain, self.names)

    def holds(self, size: int) -> bool:
        return any(
            -(-size // unit) * unit in (self.read_back, self.capacity) for unit in (1, _BLOCK_BYTES, _LINE_BYTES)
        )


def _plain(name: str) -> str:
    return _AFFIXES.sub("", name.lower()).replace("_", "") or name


def plan_case(steps: Sequence[Step], call: Call) -> tuple[str, dict[str, TensorSpec]]:
    """The plan, and the outputs as the program has them. Raises Misfit."""
    misfits = []
    for specs in itertools.islice(
        itertools.product(*(_forms(call, name) for name in call.outputs)), _MOST_DTYPE_CHOICES
    ):
        outputs = dict(zip(call.outputs, specs, strict=True))
        try:
            return _plan(steps, replace(call, outputs=outputs)), outputs
        except Misfit as misfit:
            misfits.append(misfit)
    raise misfits[0]


def _forms(call: Call, name: str) -> list[TensorSpec]:
    """A reference seldom says how wide a product or an index is, so the size of the program's buffer decides."""
    asked = call.outputs[name]
    given = {value.dtype.name for value in call.arguments.values() if isinstance(value, np.ndarray)}
    narrow = sorted(given & {"float16", "bfloat16"})[:1]
    others = {
        "float16": ["float32"],
        "bfloat16": ["float32"],
        "float32": narrow,
        "int32": ["int64"],
        "int64": ["int32"],
    }
    dtypes = () if name in call.arguments else others.get(asked.dtype, ())
    return [asked, *(TensorSpec(dtype=dtype, shape=asked.shape) for dtype in dtypes)]


def _plan(steps: Sequence[Step], call: Call) -> str:
    causes = []
    for round_ in rounds_of(steps):
        buffers = _buffers(steps, round_)
        try:
            inputs = _find_inputs(buffers, call)
            outputs = _find_outputs(buffers, inputs, call)
            _compare_numbers([steps[at] for at in round_.launches], call)
        except Misfit as misfit:
            causes.append(str(misfit))
            continue
        orders = sorted(_orders(steps, round_, buffers, inputs, outputs, call), key=lambda order: order[0])
        return "".join(" ".join(map(str, order)) + "\n" for order in orders)
    raise Misfit("; ".join(list(dict.fromkeys(causes))[:3]))


def _buffers(steps: Sequence[Step], round_: Round) -> dict[int, _Buffer]:
    """The round's buffers in the order of its kernels' parameters, then those that only the host touches."""
    launches = [steps[at] for at in round_.launches]
    found = {buffer: _Buffer(is_used=True) for launch in launches for buffer in launch.buffers}
    elsewhere = {buffer for step in steps if step.does == "launch" for buffer in step.buffers} - found.keys()
    for launch in launches:
        for argument in launch.arguments:
            if argument.buffer is not None:
                found[argument.buffer].names.append(argument.name)
                found[argument.buffer].capacity = argument.capacity
        for buffer in launch.writes:
            found[buffer].is_written = True
    fresh: set[int] = set()
    for at, step in enumerate(steps[: round_.stop]):
        if step.buffer is None or step.buffer in elsewhere or (at < round_.start and step.buffer not in found):
            continue
        entry = found.setdefault(step.buffer, _Buffer())
        entry.capacity = step.capacity
        if step.does == "read" and at > round_.launches[0]:
            entry.read_back = max(entry.read_back, step.end)
        elif step.does != "read" and at < round_.launches[-1] and not step.derived:
            entry.is_set = True
            if step.does == "upload":
                # What this round uploads takes the place of what an earlier one left.
                entry.uploaded = max(entry.uploaded if step.buffer in fresh or at < round_.start else 0, step.end)
                fresh |= {step.buffer} if at >= round_.start else set()
    return found


def _find_inputs(buffers: dict[int, _Buffer], call: Call) -> dict[str, int]:
    """By name, and then by order and size."""
    tensors = {name: value for name, value in call.arguments.items() if isinstance(value, np.ndarray)}
    for name, value in call.arguments.items():
        if isinstance(value, list) and any(isinstance(member, np.ndarray) for member in value):
            raise Misfit(f"{name} is a list of tensors, which cannot be found among a program's buffers")
    free = {key: buffer for key, buffer in buffers.items() if buffer.uploaded}
    named = {name: key for name in tensors for key in reversed(free) if free[key].is_called(name)}
    found: dict[str, int] = {}
    for name in sorted(tensors, key=lambda name: name not in named):
        keys = [named[name]] if name in named else list(free)
        fitting = [key for key in keys if key in free and free[key].uploaded == tensors[name].nbytes]
        if not fitting:
            sizes = _listed([(buffer, buffer.uploaded) for buffer in buffers.values() if buffer.uploaded])
            raise Misfit(f"{name} has {tensors[name].nbytes:,} bytes, and the program uploads {sizes}")
        found[name] = min(fitting, key=lambda key: free[key].is_written != (name in call.outputs))
        del free[found[name]]
    return found


def _find_outputs(buffers: dict[int, _Buffer], inputs: dict[str, int], call: Call) -> dict[str, int]:
    """A program may leave its result in an input's buffer, if that is where it fetches it from."""
    free = {
        key: buffer
        for key, buffer in buffers.items()
        if (buffer.is_written and buffer.read_back) or key not in inputs.values()
        if buffer.is_written or buffer.read_back or (buffer.is_used and not buffer.uploaded)
    }
    free |= {key: buffers[key] for name, key in inputs.items() if name in call.outputs}

    def is_named(name: str, key: int) -> bool:
        return free[key].is_called(name) or inputs.get(name) == key

    found: dict[str, int] = {}
    for name in sorted(call.outputs, key=lambda name: not any(is_named(name, key) for key in free)):
        size = _output_bytes(call, name)
        ranks = {
            key: (not buffer.read_back, not buffer.is_written, not is_named(name, key), key in inputs.values())
            for key, buffer in free.items()
            if buffer.holds(size)
        }
        # A buffer that nothing fetches is scratch, unless the program fetches nothing else.
        others = any(buffer.read_back and buffer.is_written for buffer in free.values())
        best = min(ranks, key=ranks.__getitem__, default=None)
        if best is None or (others and not free[best].read_back and not is_named(name, best)):
            sizes = _listed([(buffer, buffer.read_back or buffer.capacity) for buffer in free.values()])
            raise Misfit(f"the output {name} has {size:,} bytes, and the program's results have {sizes}")
        found[name] = best
        del free[best]
    return found


def _compare_numbers(launches: Sequence[Step], call: Call) -> None:
    for name, value in call.arguments.items():
        arguments = (argument for launch in launches for argument in launch.arguments)
        passed = [float(each.value) for each in arguments if each.value and _plain(each.name) == _plain(name)]
        if passed and isinstance(value, int | float) and not any(math.isclose(n, value, rel_tol=1e-6) for n in passed):
            raise Misfit(f"{name} is {value}, and the program passes {passed[0]:.7g}")


def _listed(sizes: Sequence[tuple[_Buffer, int]]) -> str:
    parts = (f"{size:,}{''.join(f' for {name}' for name in buffer.names[:1])}" for buffer, size in sizes[:8])
    return ", ".join(parts) or "nothing"


def _output_bytes(call: Call, name: str) -> int:
    return math.prod(call.outputs[name].shape) * numpy_dtype(call.outputs[name].dtype).itemsize


def _orders(
    steps: Sequence[Step],
    round_: Round,
    buffers: dict[int, _Buffer],
    inputs: dict[str, int],
    outputs: dict[str, int],
    call: Call,
) -> Iterator[tuple[int, str, int, int, int, str]]:
    first, last = round_.launches[0], round_.launches[-1]
    yield first, "begin", 0, 0, 0, "-"
    for name, key in inputs.items():
        action = "state" if key in outputs.values() else "input"
        is_stale = any(step.buffer == key and step.does == "upload" for step in steps[:first])
        for at in range(first, last + 1):
            is_stale |= steps[at].buffer == key and steps[at].does == "upload" and not steps[at].derived
            if is_stale and steps[at].does == "launch":
                yield at, action, key, buffers[key].capacity, buffers[key].uploaded, name
                is_stale = False
    for name, key in outputs.items():
        if key not in inputs.values():
            at = next(at for at in range(first, round_.stop) if key in steps[at].buffers)
            action = "output" if buffers[key].is_set else "poison"
            yield at, action, key, buffers[key].capacity, _output_bytes(call, name), name
            last = max(last, at)
    told = _operators_transfers(steps, round_, set(outputs.values()))
    yield from ((at, "tell", 0, 0, 0, "-") for at in told)
    end = max([last, *told]) + 1
    yield from (
        (end, "save", key, buffers[key].capacity, _output_bytes(call, name), name) for name, key in outputs.items()
    )
    yield end, "end", 0, 0, 0, "-"


def _operators_transfers(steps: Sequence[Step], round_: Round, outputs: set[int]) -> list[int]:
    """The transfers that take part in the result. The program's own uploads, and what it reads to check, do not."""
    first, last = round_.launches[0], round_.launches[-1]
    told, derived = [], first
    for at in range(first, round_.stop):
        step, later = steps[at], steps[at + 1 : round_.stop]
        if step.does in ("upload", "fill") and step.buffer in outputs:
            is_start_value = any(step.buffer in each.writes for each in later)
            is_fetched = any(each.does == "read" and each.buffer == step.buffer for each in later)
            told += [at] if step.derived or (is_fetched and not is_start_value) else []
        if step.derived and (at <= last or step.buffer in outputs):
            derived = at
    written = {buffer for at in round_.launches for buffer in steps[at].writes}
    return sorted(
        [*told, *(at for at in range(first, derived) if steps[at].does == "read" and steps[at].buffer in written)]
    )
