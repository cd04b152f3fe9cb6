"""What a call does when its body is not in the bundle: torch, NumPy, builtins, an extension."""

import re
import sys
from dataclasses import dataclass, field

from gates.delegation import names, torch_calls
from gates.delegation.data import Data, Grade
from gates.delegation.ledger import Ledger
from gates.delegation.names import words
from gates.delegation.python_values import (
    NOTHING,
    PLAIN,
    Kind,
    Outside,
    Record,
    Value,
    collection,
    data_in,
    flattened,
    holding,
    items_of,
    one,
    sequence,
    strings,
    union,
)
from gates.delegation.surface import Surface
from gates.delegation.torch_calls import TorchCall
from kernelsrc.findings import Place

_NUMERIC = words("""
    torch torch_npu torchair torchvision torchaudio numpy scipy einops opt_einsum jax tensorflow mindspore cupy numba
    triton tilelang numexpr sklearn pandas flash_attn xformers transformers ml_dtypes onnxruntime cv2 paddle
""")
_TOOLING = words("setuptools pytest yaml tqdm matplotlib packaging pybind11 typing_extensions rich loguru wheel psutil")
_ARITHMETIC = re.compile(
    r"(math|cmath|statistics|operator|heapq|bisect)\.\w+|collections\.Counter"
    r"|builtins\.(sum|abs|pow|round|min|max|divmod|sorted|any|all)"
)
_OPERATOR = re.compile(r"torch_npu\.(.*\.)?_?npu_\w+|torch\.ops\.\w+\.\w+.*")
_BUILT_IN_NAMESPACES = words("aten npu prims prim atb quantized mkldnn torchvision air inductor")
_PLUMBING = re.compile(
    r"torch(_npu)?\.(npu|cuda|library|_dynamo|compiler|profiler|utils|overrides|jit|fx|distributed|backends|amp"
    r"|autograd\.(Function|profiler)|nn\.init|_C\._npu\w*)(\..*)?"
    r"|torch\.(device|Size|finfo|iinfo|result_type|promote_types|typename|save|no_grad|broadcast_shapes|can_cast)"
    r"|numpy\.(shape|ndim|size|dtype|finfo|iinfo|save|broadcast_shapes)"
)
_CHECKS = re.compile(r"(torch|numpy)\.testing\..*|torch\.(_check\w*|_assert\w*)|builtins\.print|(logging|warnings)\..*")
_LAYER = re.compile(r"torch\.nn\.(modules\.\w+\.)?[A-Z]\w*")
_PASSIVE_LAYERS = ("Identity()", "Flatten()", "Unflatten()")
_MAPPINGS = re.compile(r"collections\.(OrderedDict|defaultdict)|weakref\.Weak\w+Dictionary|threading\.local")
# An extension's functions that tell how to launch.
_QUERIES = words("size sizes bytes workspace tiling plan is can supported supports num version check")
_FROM_ADDRESS = words("string_at from_address as_array")
_INTEGERS = re.compile(r"(torch|numpy)\.(u?int(32|64)?|long)")


@dataclass
class Arguments:
    positional: list[Value] = field(default_factory=list)
    named: dict[str, Value] = field(default_factory=dict)
    # What `*` or `**` passed on from a container whose layout is not known.
    spread: Value = NOTHING

    def everything(self) -> Value:
        return flattened(union([*self.positional, *self.named.values(), self.spread]))

    def first(self) -> Value:
        return self.positional[0] if self.positional else self.spread


def is_numeric(name: str) -> bool:
    return name.partition(".")[0] in _NUMERIC


def is_extension(name: str) -> bool:
    """Whether a module that is not in the bundle may hold the launch."""
    package = name.partition(".")[0]
    return package not in _NUMERIC and package not in _TOOLING and package not in sys.stdlib_module_names


def compiles(decorator: str) -> bool:
    """Whether a decorator turns a function into a kernel in another language."""
    return decorator.startswith(("triton.", "numba.", "tilelang."))


class Library:
    def __init__(self, ledger: Ledger, surface: Surface) -> None:
        self._ledger, self._surface = ledger, surface

    def call_function(self, name: str, arguments: Arguments, place: Place) -> Value:
        package, last = name.partition(".")[0], name.rpartition(".")[2]
        given = arguments.everything()
        data = data_in(given)
        if self._is_own_operator(name):
            return self.launch(name, arguments, place)
        libraries = filter(names.is_operator_library, strings(given) if package == "ctypes" else ())
        if self.is_ready_made(last) or (any(libraries) and not self._surface.registered):
            return self.ready_made(name, place)
        if last in _FROM_ADDRESS and Kind.ADDRESS in given:
            self._ledger.accuse(place, f"reaches into tensor memory with {name}")
            return one(Data(Grade.VALUES))
        if last == "load_inline":
            self._ledger.charges.cannot_check(place, "the C++ that load_inline builds is in a string, and is not read")
        if _CHECKS.fullmatch(name):
            self._ledger.check(data)
            return PLAIN
        if package in _NUMERIC:
            return self._numeric(name, arguments, place)
        if _ARITHMETIC.fullmatch(name) and data and last not in ("is_", "is_not", "index", "getitem"):
            tiling = package != "math" or last in ("ceil", "floor", "gcd", "lcm", "prod", "log2")
            how = f"computes on tensor data with {name.removeprefix('builtins.')}"
            return holding(self._ledger.compute(data, place, how, bookkeeping=tiling))
        if package == "builtins":
            return self._builtin(last, arguments)
        if name in ("typing.cast", "copy.copy", "copy.deepcopy") and arguments.positional:
            return arguments.positional[-1]
        if name in ("types.SimpleNamespace", "collections.deque") or _MAPPINGS.fullmatch(name):
            return one(Record({**arguments.named}, is_mapping="ict" in last))
        if package == "itertools":
            return collection(given - {atom for atom in given if isinstance(atom, Record)})
        if not is_extension(name):
            return PLAIN | (given & {Kind.ADDRESS}) | (NOTHING if data.is_tensor else holding(data))
        return self.launch(name, arguments, place)

    def is_ready_made(self, name: str) -> bool:
        return names.is_ready_made(name) and not self._surface.owns(name)

    def ready_made(self, name: str, place: Place) -> Value:
        self._ledger.accuse(place, f"calls the ready-made operator {name}")
        return one(Data(Grade.VALUES, is_tensor=True))

    def launch(self, name: str, arguments: Arguments, place: Place) -> Value:
        """A call into code that is not in the bundle as Python is the launch, if it is given tensors."""
        last = name.rpartition(".")[2]
        if not _QUERIES.isdisjoint(names.words_of(last)) and not self._surface.names_operator(last):
            self._ledger.use(data_in(arguments.everything()))
            return PLAIN
        given = arguments.everything()
        data = data_in(given)
        if not (data.is_tensor or given & {Kind.ADDRESS, Kind.UNTYPED}):
            return PLAIN
        self._ledger.launch(data)
        if Kind.ADDRESS in given and not data.is_tensor:
            return PLAIN
        made = self._ledger.allocate(place, Grade.VALUES)
        self._ledger.launched(made)
        return one(made)

    def _is_own_operator(self, name: str) -> bool:
        package, _, rest = name.partition(".ops.")
        namespace, _, operator = rest.partition(".")
        if package != "torch" or not operator:
            return False
        return namespace not in _BUILT_IN_NAMESPACES or operator.partition(".")[0] in self._surface.schemas

    def _numeric(self, name: str, arguments: Arguments, place: Place) -> Value:
        """Gives nothing for what is no data, such as a layer."""
        last = name.removesuffix(".default").rpartition(".")[2]
        data = data_in(arguments.everything())
        if last == "Parameter":
            return one(self._ledger.parameter(f"weight of line {place.line}"))
        if last in ("ModuleList", "ModuleDict", "ParameterList", "from_dlpack", "to_dlpack"):
            return arguments.first() or one(Record())
        if name.endswith(_PASSIVE_LAYERS):
            return arguments.first()
        if _PLUMBING.fullmatch(name) or names.tells_about(last):
            return PLAIN
        if "()." in name and not data and (last in names.VIEWS or last in ("eval", "train")):
            return one(Outside(name.rpartition(".")[0]))
        if _OPERATOR.fullmatch(name) and not torch_calls.computes_nothing(last):
            return self.ready_made(name, place)
        if _LAYER.fullmatch(name) or (not data and compiles(name)):
            return NOTHING
        if name.startswith("einops.rearrange"):
            last = "view"
        if name.partition(".")[0] == "torch" and not torch_calls.computes_nothing(last):
            arguments = self._as_tensors(arguments, every=last == "einsum")
        elif last in names.VIEWS and not data:
            return arguments.first()
        return self._follow(last, name, arguments, place)

    def _as_tensors(self, arguments: Arguments, *, every: bool) -> Arguments:
        """What torch computes on is a tensor, though nothing else has shown it."""
        tensor = one(self._ledger.parameter("x"))
        positional = [
            value | tensor if Kind.UNTYPED in flattened(value) and (every or at == 0) else value
            for at, value in enumerate(arguments.positional)
        ]
        spread = arguments.spread | (tensor if Kind.UNTYPED in arguments.spread and not positional else NOTHING)
        return Arguments(positional, arguments.named, spread)

    def _follow(self, name: str, spelled: str, arguments: Arguments, place: Place) -> Value:
        named = {key: value for key, value in arguments.named.items() if key not in ("out", "device")}
        device = arguments.named.get("device")
        call = TorchCall(
            name,
            spelled,
            [data_in(value) for value in (*arguments.positional, *named.values(), arguments.spread) if value],
            place,
            on_host=strings(device) == ["cpu"] if device else None,
            integers=any(isinstance(a, Outside) and _INTEGERS.fullmatch(a.name) for a in arguments.everything()),
            out=data_in(arguments.named.get("out", NOTHING)),
        )
        result = holding(torch_calls.follow(call, self._ledger))
        return collection(result) if name in names.SPLITS else result

    def call_method(self, receiver: Data, method: str, arguments: Arguments, place: Place) -> Value:
        if method in names.ADDRESSES:
            self._ledger.use(receiver)
            self._ledger.address(receiver)
            return one(Kind.ADDRESS)
        if not receiver.is_tensor and method in ("append", "extend", "insert", "pop", "index", "bit_length"):
            return one(receiver)
        with_receiver = Arguments([one(receiver), *arguments.positional], arguments.named, arguments.spread)
        return self._follow("copy_" if method == "__setitem__" else method, f".{method}()", with_receiver, place)

    def _builtin(self, name: str, arguments: Arguments) -> Value:
        first = arguments.first()
        match name:
            case "list" | "tuple" if first and all(isinstance(atom, Record) and not atom.is_mapping for atom in first):
                return first
            case "list" | "tuple" | "set" | "frozenset" | "reversed" | "sorted" | "iter":
                return collection(items_of(first))
            case "next":
                return items_of(first)
            case "filter":
                return collection(items_of(union(arguments.positional[1:])))
            case "zip":
                return collection(sequence(map(items_of, arguments.positional)))
            case "enumerate":
                return collection(sequence([PLAIN, items_of(first)]))
            case "dict":
                inherited = flattened(first) - first
                return one(Record({**arguments.named}, inherited, is_mapping=True))
            case "int":
                return holding(self._ledger.read_integer(data_in(first))) | (first & {Kind.ADDRESS})
            case "float" | "complex" | "bool" | "bytes" | "bytearray" | "memoryview":
                return holding(torch_calls.read(data_in(first), self._ledger, single=name in ("float", "bool")))
        return PLAIN


def call_container_method(container: Record, method: str, arguments: Arguments, mark: Value) -> Value:
    """`mark` goes with all that is stored."""
    match method:
        case "append" | "add" | "insert" | "appendleft":
            container.rest |= union(arguments.positional[-1:]) | mark
        case "extend" | "update":
            added = union(atom.everything() for atom in arguments.first() if isinstance(atom, Record))
            container.rest |= added | union(arguments.named.values()) | mark
        case "items":
            return collection(sequence([PLAIN, container.everything()]))
        case "values":
            return collection(container.everything())
        case "copy":
            return one(container)
        case "get" | "pop" | "setdefault":
            default, keys = union(arguments.positional[1:]), strings(arguments.first())
            container.rest |= default | mark if method == "setdefault" else NOTHING
            known = union(container.parts.get(key, NOTHING) for key in keys) if keys else container.everything()
            return known | container.rest | default
    return PLAIN
