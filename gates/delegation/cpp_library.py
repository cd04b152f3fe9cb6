"""What a call does when its body is not in the bundle: ATen, ACL, the standard library."""

import re
from collections.abc import Collection, Sequence
from functools import cache

from gates.delegation import names, torch_calls
from gates.delegation.cpp_cells import Cell, Mark, contents, data_in, joined, memory_of, within
from gates.delegation.cpp_program import Program
from gates.delegation.data import NO_DATA, Data, Grade, merged
from gates.delegation.ledger import Ledger
from gates.delegation.names import words
from gates.delegation.surface import Surface
from gates.delegation.torch_calls import TorchCall
from kernelsrc.findings import Place

INTEGERS = re.compile(r"\b(u?int(32|64)_t|int|long|size_t)\b")
_REPORTS = re.compile(r"(\w*::)*(\w*printf|to_string|assert|\w*(CHECK|LOG|ASSERT|WARN|PRINT)\w*)")

_ATEN = re.compile(r"(at|torch)::(\w+::)*(?P<last>[a-z_]\w*)")
_ATEN_PLUMBING = words("""
    device dtype layout requires_grad pinned_memory memory_format device_of nullopt make_optional elementSize toString
    typeMetaToScalarType promote_types promoteTypes result_type isFloatingType isIntegralType dispatch schema
    parallel_for get_num_threads infer_size infer_size_dimvector maybe_wrap_dim globalContext manual_seed init class_
    checkSameType checkContiguous checkDim assert_no_internal_overlap assert_no_overlap fromIntArrayRef
""")
_ATEN_FAMILIAR = words("""
    add log_softmax gelu silu max min sort cat stack linear einsum conv1d conv2d layer_norm rms_norm
    scaled_dot_product_attention
""")
_ATEN_OPERATORS = re.compile(r".*::(functional|native|_ops|linalg|special|fft)::.*|torch::nn::[A-Z]\w+")
_PASSES_ON = words("""
    move forward ref cref as_const addressof bit_cast static_cast reinterpret_cast const_cast dynamic_cast
    make_optional optional begin end cbegin cend rbegin rend data next prev back_inserter vector Scalar
""")
_READING_ALGORITHMS = words("""
    transform_reduce accumulate reduce inner_product max_element min_element minmax_element count count_if all_of any_of
    none_of equal find find_if
""")
# With the position of the range that each writes.
_WRITING_ALGORITHMS = {
    **dict.fromkeys(words("sort stable_sort partial_sort nth_element qsort reverse rotate replace unique for_each"), 0),
    **dict.fromkeys(words("partial_sum inclusive_scan exclusive_scan adjacent_difference reverse_copy copy_if"), 2),
    "transform": -2,
}
_TILING_FUNCTIONS = words("min max abs clamp ceil floor gcd lcm accumulate reduce max_element min_element partial_sum")
_COPIES = re.compile(r"(acl)?rtMemcpy\w*|(__builtin_)?mem(cpy|move)(_s)?")
_RUNTIME = re.compile(r"(acl|rt)[a-zA-Z]\w*|free|memset\w*|(std|c10|c10_npu|at_npu|py|pybind11)::.*")
_LAUNCH = re.compile(
    r"aclrtlaunch_\w+|ACLRT_LAUNCH_KERNEL|(acl)?rt(Kernel)?Launch\w*|aclmdlRIExecute\w*|\w*_LAUNCHER_\w+"
)
_QUERY = re.compile(r"_*(is|get|check|has|ensure|require|validate|record|set)", re.IGNORECASE)
_UNQUALIFIED = ("npu_format_cast", "npu_dtype_cast", "scalar_to_tensor")
_LOADS = re.compile(r"f?read|\w*(Read|Load)\w*(File|Bin|Data)\w*")
_SAVES = re.compile(r"f?write|\w*(Write|Save)\w*")
_SYMBOL_LOOKUPS = {"dlsym": 1, "dlvsym": 1, "GetOpApiFuncAddr": 0}
_INTEGER_TYPES = words("kInt kLong kInt32 kInt64 kI32 kI64 Int Long")
_PLACEMENTS = {"kCPU": Mark.ON_HOST, "CPU": Mark.ON_HOST, "kPrivateUse1": Mark.ON_DEVICE, "PrivateUse1": Mark.ON_DEVICE}
_OPTIONS = int(Mark.ON_HOST | Mark.ON_DEVICE | Mark.INTEGER_TYPE)


@cache
def is_report(name: str) -> bool:
    return bool(_REPORTS.fullmatch(name))


@cache
def marks_of(name: str) -> int:
    last = name.rpartition("::")[2]
    return int(Mark.INTEGER_TYPE if last in _INTEGER_TYPES else _PLACEMENTS.get(last, 0))


def is_aten(name: str, opened: Collection[str]) -> bool:
    """Whether an unqualified name, called on a tensor, is ATen's. Argument-dependent lookup needs no `using`."""
    if any(
        name in group for group in (names.ARITHMETIC, names.VIEWS, names.ALLOCATIONS, names.CONSTANTS, _ATEN_FAMILIAR)
    ):
        return True
    passes = name in _PASSES_ON or name in ("make_tuple", "make_pair") or "launch" in name or name.endswith("_do")
    return name.islower() and not passes and bool({"at", "torch"} & {*opened})


class Library:
    """`program` is set while a program's `main` is followed."""

    def __init__(self, ledger: Ledger, surface: Surface) -> None:
        self._ledger, self._surface = ledger, surface
        self.program: Program | None = None

    def is_ready_made(self, name: str) -> bool:
        """A program may use a library on the CPU for its golden."""
        known = names.is_vendor_operator(name) if self.program else names.is_ready_made(name)
        return known and not self._surface.owns(name)

    def is_operator(self, name: str) -> bool:
        """Whether naming this function is delegation, whatever it is given."""
        if name.startswith(("at::", "torch::")) and _ATEN_OPERATORS.fullmatch(name):
            return not self.program and not torch_calls.computes_nothing(name.rpartition("::")[2])
        return self.is_ready_made(name) and not name.startswith("EXEC_NPU")

    def ready_made(self, name: str, place: Place) -> Cell:
        self._ledger.accuse(place, f"calls the ready-made operator {name}")
        return Cell()

    def launch(self, arguments: Sequence[Cell]) -> Cell:
        self._ledger.launch(merged(map(data_in, arguments)))
        return Cell()

    def call_function(self, name: str, arguments: Sequence[Cell], place: Place) -> Cell:
        last = name.rpartition("::")[2]
        given = joined(arguments)
        operators = [callee for callee in given.callees if isinstance(callee, str) and self._surface.owns(callee)]
        if _LAUNCH.fullmatch(last) or self._surface.owns(last) or operators:
            self.launch(arguments)
            return Cell(callees=frozenset([last]))
        if self.is_ready_made(name):
            return self.ready_made(name, place)
        if _ATEN.fullmatch(name) or last in names.ALLOCATIONS or last.startswith(_UNQUALIFIED):
            if last in _ATEN_PLUMBING:
                return given if last == "make_optional" else Cell(marks=given.marks & _OPTIONS, texts=given.texts)
            return self._torch(last, name, "", arguments, place)
        if last in _SYMBOL_LOOKUPS:
            return self._look_up(last, joined(arguments[_SYMBOL_LOOKUPS[last] :][:1]).texts, place)
        if last in ("findSchemaOrThrow", "findOp", "getOperatorForLiteral"):
            spaces = (text.split("::", 1) for text in given.texts if text.startswith(("aten::", "npu::")))
            if any(operator not in self._surface.schemas for _, operator in spaces):
                self._ledger.accuse(place, "looks up a ready-made operator in torch's dispatcher")
        elif _COPIES.fullmatch(last) and len(arguments) >= 3:
            direction = next((str(name) for name in given.callees if "MEMCPY_" in str(name)), "")
            self._copy(arguments[0], arguments[1 if len(arguments) == 3 else 2], direction, place)
        elif last in ("copy", "copy_n") and len(arguments) == 3:
            self._copy(arguments[2], arguments[0], "", place)
        elif last.startswith("aclrtMalloc") and arguments:
            contents(arguments[0].contents())
        elif last in _PASSES_ON or last.endswith(("Ref", "span", "string")):
            return given
        elif last in ("make_tuple", "make_pair", "tie", "forward_as_tuple"):
            return Cell(members={str(index): argument for index, argument in enumerate(arguments)})
        elif last == "get":
            return joined(given.members.values() or [given])
        elif last[:1].isupper() and (_ATEN.match(name.lower()) or name.startswith("c10::")):
            # A constructor: Tensor, TensorOptions, Device, Slice.
            return given
        else:
            return self._unknown(name, arguments, given, place)
        return Cell()

    def _unknown(self, name: str, arguments: Sequence[Cell], given: Cell, place: Place) -> Cell:
        last = name.rpartition("::")[2]
        if self.program:
            return self._in_program(self.program, name, arguments, place)
        if last in ("aclFloat16ToFloat", "aclFloatToFloat16"):
            return given  # Unlike the rest of the runtime, these hand their data on.
        if is_report(name):
            self._ledger.check(data_in(given))
            return Cell()
        ranged = last in _READING_ALGORITHMS or last in _WRITING_ALGORITHMS
        numbers = merged(cell.operand for cell in (given, *(given.targets if ranged else ())) if not cell.is_tensor)
        if numbers and not _RUNTIME.fullmatch(name.removeprefix("std::")):
            how = f"computes on tensor data with {name}"
            tiling = last in _TILING_FUNCTIONS or not ranged
            result = Cell(self._ledger.compute(numbers, place, how, bookkeeping=tiling))
            for target in self._written_range(last, arguments):
                self.store(target, result, place)
            return result
        takes_tensor = any(cell.data.is_tensor or cell.owner for cell in within(given))
        if takes_tensor and not _RUNTIME.fullmatch(name) and not _QUERY.match(last):
            self.launch(arguments)
        return Cell(targets=[Cell()])

    def _written_range(self, algorithm: str, arguments: Sequence[Cell]) -> list[Cell]:
        position = _WRITING_ALGORITHMS.get(algorithm)
        return [] if position is None else contents(arguments[position:][:1])

    def _in_program(self, program: Program, name: str, arguments: Sequence[Cell], place: Place) -> Cell:
        last = name.rpartition("::")[2]
        buffers = [target for argument in arguments for target in argument.targets if target.is_buffer]
        if _LOADS.fullmatch(last):
            program.load(contents(arguments))
        elif last.startswith(("aclrtFree", "free", "memset", "aclrtMemset")):
            pass
        elif last in _WRITING_ALGORITHMS and "sort" not in last:
            written = self._written_range(last, arguments)
            result = program.combine(contents(arguments[:-2] if last == "transform" else arguments[:1]), place)
            for target in written:
                self.store(target, result, place)
        elif buffers:
            program.show(buffers)
            program.compare(*() if is_report(name) else buffers)
            if _SAVES.fullmatch(last):
                program.save(buffers)
            elif not _RUNTIME.fullmatch(name) and not is_report(name) and not names.is_ready_made(name):
                self._ledger.launch(NO_DATA)
        if last.startswith(("to_", "acl")) or "Half" in last or "Float" in last:
            return joined(cell for cell in arguments if not cell.targets)
        result = program.combine([*arguments, *(buffers if last in _READING_ALGORITHMS else ())], place)
        result.contents()
        return result

    def _look_up(self, function: str, symbols: Collection[str], place: Place) -> Cell:
        for symbol in sorted(filter(self.is_ready_made, symbols)):
            self._ledger.accuse(place, f"loads the ready-made operator {symbol}")
        if not symbols:
            self._ledger.charges.cannot_check(place, f"the name given to {function} is not known before the run")
        return Cell(callees=frozenset(symbol for symbol in symbols if not self.is_ready_made(symbol)))

    def store(self, target: Cell, value: Cell, place: Place) -> None:
        """An assignment to one element, or to each."""
        if self.program:
            self.program.store(target, value, place)
        elif target.owner.grade is Grade.VALUES:
            self._ledger.accuse(place, "writes a tensor's elements")
        elif target.owner:
            self._ledger.write(target.owner.part(), value.operand, place)
        elif target.is_buffer and value.data.grade is Grade.VALUES and not value.data.is_tensor:
            self._ledger.accuse(place, "rearranges tensor data")
        target.absorb([value])

    def _copy(self, destination: Cell, source: Cell, direction: str, place: Place) -> None:
        lost = not destination.targets
        targets, origins = destination.contents(), source.contents()
        if program := self.program:
            if "HOST_TO_DEVICE" in direction:
                program.upload(targets, origins)
            elif "DEVICE_TO_HOST" in direction:
                program.download(targets, origins)
                # What becomes of a buffer that is not known cannot be seen, so it may well be used.
                program.show(targets if lost else ())
            for target in () if "DEVICE" in direction else targets:
                for origin in origins:
                    program.copy(target, origin)
            return
        whole, numbers = merged(cell.owner for cell in origins), merged(cell.operand for cell in origins)
        if "DEVICE_TO_HOST" in direction and not whole:
            numbers |= Data(Grade.VALUES)
        for target in targets:
            if target.owner:
                self._ledger.write(target.owner, whole or numbers, place)
            elif target.members or not numbers:
                continue
            else:
                target.data |= self._ledger.read_integer(numbers) if target.integers else numbers
                if target.lasting:
                    target.lasting.written.add(self._ledger.call)

    def _torch(self, name: str, spelled: str, types: str, arguments: Sequence[Cell], place: Place) -> Cell:
        given = joined(arguments)
        operands = [data_in(argument) for argument in arguments]
        on_device = given.marks & Mark.ON_DEVICE or any(text.startswith("npu") for text in given.texts)
        on_host = True if given.marks & Mark.ON_HOST else False if on_device else None
        integers = bool(INTEGERS.search(types) if name == "item" else given.marks & Mark.INTEGER_TYPE)
        out = NO_DATA
        if name.endswith("_out") and operands:
            name, out, operands = name.removesuffix("_out"), operands[0], operands[1:]
        if name == "from_blob" and arguments:
            # It sees the memory as it is, which may be a tensor's.
            operands = [merged(cell.owner or cell.operand for cell in arguments[0].targets)]
        plain = torch_calls.computes_nothing(name) or name in names.READS or name in names.PLACEMENT
        if not plain and not any(operands):
            familiar = name in names.ARITHMETIC or name in _ATEN_FAMILIAR
            return self.ready_made(spelled, place) if familiar and not self.program else Cell()
        call = TorchCall(name, spelled, operands, place, on_host, integers, out)
        result = torch_calls.follow(call, self._ledger)
        return Cell(result) if result else Cell(marks=given.marks & _OPTIONS, texts=given.texts)

    def call_method(
        self, receiver: Cell, method: str, types: str, arguments: Sequence[Cell], place: Place
    ) -> list[Cell]:
        """`types` are its template arguments."""
        given = joined(arguments)
        if receiver.is_tensor:
            return [self._tensor_method(receiver, method, types, arguments, place)]
        if receiver.marks & Mark.COMMAND:
            return [self._command(receiver, method, given, place)]
        if method in ("at", "front", "back", "value", "value_or"):
            return [*receiver.contents(), *(arguments if method == "value_or" else ())]
        if method in _PASSES_ON or method in ("get", "c_str", "release", "vec", "subspan", "find"):
            return [Cell(targets=list(receiver.contents()), texts=receiver.texts, recalls=receiver.recalls)]
        if method in ("push_back", "emplace_back", "emplace", "try_emplace", "insert_or_assign", "insert", "assign"):
            self._insert(receiver, method, arguments, place)
        elif method == "reset":
            receiver.absorb(arguments)
        elif method in ("findSchemaOrThrow", "findOp") or (self.program and method in ("read", "write", "sgetn")):
            return [self.call_function("read" if method == "sgetn" else method, arguments, place)]
        elif method in ("GetData", "GetAddr") and not arguments:
            values = re.search(r"float|double|half|fp16|bf16|int(8|16)_t", types) or (not types and method == "GetAddr")
            pointer = memory_of(self._ledger.parameter("input"), integers=not values)
            pointer.marks = int(Mark.SCALAR)
            return [pointer]
        elif names.is_ready_made(method):
            return [self.call_function(method, arguments, place)]
        elif method.startswith("set_") or method == "SetData":
            self._ledger.use(data_in(given))
        marks = (receiver.marks | given.marks) & _OPTIONS
        if method == "device" and given.marks & Mark.ON_HOST:
            marks &= ~Mark.ON_DEVICE
        return [Cell(NO_DATA if method in ("size", "empty") else receiver.operand, marks, recalls=receiver.recalls)]

    def _insert(self, container: Cell, method: str, arguments: Sequence[Cell], place: Place) -> None:
        if container.lasting:
            container.lasting.written.add(self._ledger.call)
        last = joined(arguments[-1:])
        if method in ("insert", "assign") and len(arguments) > 1 and last.targets:
            self._copy(container, last, "", place)
            return
        for target in container.contents():
            self.store(target, last.members.get("1", last) if method == "insert" else last, place)

    def _command(self, command: Cell, method: str, given: Cell, place: Place) -> Cell:
        """Given a handler it only queues that. Given inputs, it runs the operator that it names."""
        if method == "Name":
            command.texts |= given.texts
        elif method in ("Input", "Output"):
            if any(name.lower() in self._surface.registered for name in command.texts):
                self.launch([given])
            else:
                self.ready_made(min(command.texts, default="that OpCommand names"), place)
        return command

    def _tensor_method(self, tensor: Cell, method: str, types: str, arguments: Sequence[Cell], place: Place) -> Cell:
        if method in names.PLACEMENT:
            return Cell(marks=int(Mark.ON_DEVICE) if tensor.data.grade > Grade.MADE else 0)
        if method in names.ADDRESSES:
            self._ledger.address(tensor.data)
            pointer = memory_of(self._ledger.now(tensor.data), integers=bool(INTEGERS.search(types)))
            if pointer.targets[0].data.steps:
                self._ledger.use(tensor.data)
            return pointer
        if method in ("at", "value", "value_or", "front", "back", "toTensor", "get", "begin", "end"):
            return tensor
        if method in ("push_back", "emplace_back"):
            return tensor.absorb(arguments)
        if method == "empty" or method == "find":
            return Cell()
        return self._torch(method, f".{method}()", types, [tensor, *arguments], place)
