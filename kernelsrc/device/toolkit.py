"""What the toolkit's and the standard library's names mean, as far as the gates need it."""

import re
from functools import cache

from kb.catalogue import api_names
from kernelsrc.device.values import Memory, Named, Object, Value, same

# Members of TPosition and Hardware, as GetPhyType maps them in impl/basic_api/kernel_event.h.
MEMORIES: dict[str, Memory] = {
    **dict.fromkeys(("VECIN", "VECOUT", "VECCALC", "UB"), "UB"),
    **dict.fromkeys(("A1", "B1", "C1", "TSCM", "L1"), "L1"),
    **dict.fromkeys(("A2", "L0A"), "L0A"),
    **dict.fromkeys(("B2", "L0B"), "L0B"),
    **dict.fromkeys(("CO1", "L0C"), "L0C"),
    **dict.fromkeys(("C2", "BIAS"), "Bias"),
    "GM": "GM",
}
ADDRESS_SPACES: dict[bytes, Memory] = {
    b"__gm__": "GM",
    b"__ubuf__": "UB",
    b"__cbuf__": "L1",
    b"__ca__": "L0A",
    b"__cb__": "L0B",
    b"__cc__": "L0C",
}
CASTS = ("static_cast", "reinterpret_cast", "const_cast")
TENSORS = ("LocalTensor", "GlobalTensor")
SIZES = {
    **{f"{sign}int{bits}_t": bits // 8 for sign in ("", "u") for bits in (8, 16, 32, 64)},
    **{"bool": 1, "half": 2, "bfloat16_t": 2, "float": 4, "double": 8},
}

_SPELLINGS = {"int": "int32_t", "unsigned": "uint32_t", "unsignedint": "uint32_t", "float16_t": "half"}
_SPELLINGS |= {"short": "int16_t", "unsignedshort": "uint16_t", "long": "int64_t", "unsignedlong": "uint64_t"}
_SPELLINGS |= {"size_t": "uint64_t", "unsignedshortint": "uint16_t", "unsignedchar": "uint8_t"}
_SPELLINGS |= {"__bf16": "bfloat16_t"}
_ENUMERATIONS = ("TPosition", "QuePosition", "Hardware", "HardEvent", "CubeFormat", "RoundMode")
_UNCHANGED = re.compile(r"(remove_(cv|const|reference|cvref)|decay)(_t)?|PrimT")
_FLAG = re.compile(r"(?!(ORIG_)?DTYPE_|FORMAT_|DT_|TILING_KEY)[A-Z][A-Z0-9_]+")
_GIVES_TENSOR = ("AllocTensor", "DeQue", "Get", "GetWithOffset", "Alloc", "ReinterpretCast")


def named(name: str, arguments: tuple[Value, ...], qualifier: str = "") -> Value:
    """A name that the user's code does not declare."""
    first, second, third = (*arguments, None, None, None)[:3]
    if name == "is_same_v":
        return same(first, second)
    if name == "conditional_t":
        return (second if first else third) if isinstance(first, int) else None
    if name.endswith(("_t", "T")) and _UNCHANGED.fullmatch(name):
        return first
    name = _SPELLINGS.get(name, name)
    is_type = name in SIZES or name in (*TENSORS, "int4b_t", "void")
    return Named(name, arguments, settled=is_type or qualifier in _ENUMERATIONS or name.startswith("PIPE_"))


def build_flag(value: Value) -> Named | None:
    """`value`, if it is a macro that the user's build defines, and not the toolkit's."""
    if isinstance(value, Named) and not value.settled and not value.arguments and _FLAG.fullmatch(value.name):
        return None if value.name in plain_names() else value
    return None


def trait(of: Named, member: str) -> Value:
    if member == "value" and of.name in ("is_same", "IsSameType"):
        return named("is_same_v", of.arguments)
    if member == "type" and (of.name in ("conditional", "Conditional") or _UNCHANGED.fullmatch(of.name)):
        return named(f"{of.name.lower()}_t", of.arguments)
    return None


def memory_named(value: Value) -> Memory | None:
    if isinstance(value, Object):
        return value.memory
    return MEMORIES.get(value.name) if isinstance(value, Named) and value.settled else None


def made(kind: Named, arguments: list[Value]) -> Object:
    """An object of `kind`, as its constructor leaves it."""
    memories = [memory_named(argument) for argument in kind.arguments[:2]]
    if kind.path:
        return Object(kind)
    if kind.name == "GlobalTensor":
        return Object(kind, "GM")
    if kind.name == "LocalTensor":
        return Object(kind, memory_named(arguments[0]) if arguments else None)
    if kind.name == "TSCM":
        return Object(kind, "L1")
    if kind.name == "TQueBind":
        inner = [memory for memory in memories if memory != "GM"]
        return Object(kind, inner[0] if len(inner) == 1 else None)
    if kind.name in ("TQue", "TBuf", "LocalMemAllocator"):
        return Object(kind, memories[0] if memories else "UB")
    return Object(kind)


def called(name: str, types: tuple[Value, ...]) -> Value:
    """The result of a function."""
    if name == "SupportType" and types:
        matches = [same(types[0], other) for other in types[1:]]
        return True if any(matches) else None if None in matches else False
    return None


def method(receiver: Object, name: str, types: tuple[Value, ...]) -> Value:
    """The result of a method of a tensor, a queue or an allocator."""
    if name == "GetPhyAddr":
        return Object(None, receiver.memory)
    if name not in _GIVES_TENSOR or receiver.memory is None:
        return None
    elements = tuple(each for each in types if not memory_named(each))[:1]
    return Object(Named(TENSORS[receiver.memory == "GM"], elements, settled=True), receiver.memory)


@cache
def plain_names() -> frozenset[str]:
    """Every name in the catalogue, without its scopes."""
    return frozenset(name.rpartition("::")[2] for name in api_names())
