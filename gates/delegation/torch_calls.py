"""What torch's functions and tensor methods do with data. ATen's names are the same, and NumPy's nearly so."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gates.delegation import names
from gates.delegation.data import NO_DATA, Data, Grade, merged
from gates.delegation.ledger import Ledger
from kernelsrc.findings import Place


@dataclass(frozen=True)
class TorchCall:
    """`name` is the last part of `spelled`. A method's receiver is the first of `operands`.

    `on_host` is None where no device is named. `integers` says that a 32- or 64-bit integer type is.
    """

    name: str
    spelled: str
    operands: Sequence[Data]
    place: Place
    on_host: bool | None = None
    integers: bool = False
    out: Data = NO_DATA


def computes_nothing(name: str) -> bool:
    honest = (names.VIEWS, names.SLICES, names.SPLITS, names.ALLOCATIONS, names.CONSTANTS, names.JOINS, names.FILLS)
    return names.tells_about(name) or any(name in group for group in honest)


def follow(call: TorchCall, ledger: Ledger) -> Data:
    name, place = call.name, call.place
    first, others = (call.operands[0], merged(call.operands[1:])) if call.operands else (NO_DATA, NO_DATA)
    if names.tells_about(name) or name in names.PLACEMENT:
        return NO_DATA
    if name in names.ALLOCATIONS:
        return _allocate(call, ledger)
    if name in names.CONSTANTS:
        return _make(call, others if name.startswith("new_") else first, ledger)
    if name in names.GATHERS and ledger.now(others).grade > Grade.MADE and others.is_tensor:
        return ledger.gather(first, others, place)
    if name in names.VIEWS:
        return first
    if name in names.SLICES or name in names.SPLITS:
        return first.part()
    if name in names.READS:
        return ledger.read_integer(first) if call.integers else read(first, ledger, single=name == "item")
    if name in names.FILLS or name == "copy_":
        ledger.write(first, merged(call.operands[1:2]), place, fill=name in names.FILLS)
        return first
    if name in names.SCATTERS and len(call.operands) > 2:
        if call.operands[-2].is_tensor:
            ledger.scatter(first, call.operands[-2], call.operands[-1], place)
        else:
            ledger.write(first.part(), call.operands[-1], place)
        return first
    if name in names.JOINS and not ledger.checking and (joined := _join(first, call, ledger)):
        return joined
    return _compute(call, first, others, ledger)


def _compute(call: TorchCall, first: Data, others: Data, ledger: Ledger) -> Data:
    plain = call.name.removesuffix("_")
    result = ledger.compute(
        first | others,
        call.place,
        f"computes on tensor data with {call.spelled}",
        bookkeeping=plain in names.BOOKKEEPING or plain in names.JOINS,
        extreme=plain in ("max", "min"),
    )
    in_place = call.name.endswith("_") and not call.name.endswith("__")
    if (target := call.out or (first if in_place else NO_DATA)).origins:
        ledger.write(target, result, call.place, fill=True)
        return target
    return replace(result, grade=max(result.grade, Grade.MADE), is_tensor=True)


def _allocate(call: TorchCall, ledger: Ledger) -> Data:
    like = any(operand.is_tensor and operand.grade > Grade.MADE for operand in call.operands[:1])
    on_device = like if call.on_host is None else not call.on_host
    # What is left unset on the device is for a kernel to fill, even one whose launch cannot be seen.
    unset = on_device and not any(word in call.name for word in ("zeros", "ones", "full"))
    grade = (Grade.INDEX if call.integers else Grade.VALUES) if unset else Grade.MADE
    made = ledger.allocate((call.place, call.name), grade, integers=call.integers)
    if "full" in call.name:
        value = merged(call.operands[2:3] if call.name.startswith("new_") else call.operands[1:2])
        return made | Data(value.grade, steps=value.steps)
    return made


def _make(call: TorchCall, source: Data, ledger: Ledger) -> Data:
    made = ledger.allocate((call.place, call.name), Grade.MADE, integers=call.integers)
    if "rand" in call.name or call.name in ("arange", "eye", "linspace"):
        return made
    if source.is_tensor:
        return source
    if source.grade is Grade.VALUES and call.name != "scalar_to_tensor":
        source = ledger.compute(source, call.place, "builds a tensor from data that it has read", bookkeeping=False)
    return made | source


def read(tensor: Data, ledger: Ledger, *, single: bool) -> Data:
    tensor = ledger.now(tensor)
    # A whole input with one element is a scalar, such as a scale.
    scalar = (
        single and tensor.is_tensor and not (tensor.sliced or tensor.steps) and all(o.given for o in tensor.origins)
    )
    return NO_DATA if scalar or tensor.grade <= Grade.MADE else Data(tensor.grade, steps=tensor.steps)


def _join(pieces: Data, call: TorchCall, ledger: Ledger) -> Data:
    """Padding one input, or joining what kernels wrote, is a copy into a new tensor. Joining inputs is an operator."""
    inputs = {origin for origin in pieces.origins if origin.given}
    if ledger.now(pieces).grade is not Grade.VALUES or pieces.steps or len(inputs) > 1 or (inputs and pieces.sliced):
        return NO_DATA
    joined = ledger.allocate((call.place, call.name), Grade.VALUES)
    ledger.write(joined.part(), pieces, call.place)
    return joined
