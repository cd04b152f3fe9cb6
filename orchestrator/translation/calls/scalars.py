"""What a type in a launcher's signature is, behind its macros and aliases."""

import re
from dataclasses import dataclass

from workers.translate.program import Program

# How CUDA and A5 spell each dtype.
SPELLINGS = {
    "float32": ("float", "float"),
    "float64": ("double", "double"),
    "float16": ("__half", "half"),
    "bfloat16": ("__nv_bfloat16", "bfloat16_t"),
    "bool": ("bool", "bool"),
    **{f"{sign}int{bits}": (f"{sign}int{bits}_t",) * 2 for sign in ("", "u") for bits in (8, 16, 32, 64)},
}
_NAMED = {name: dtype for dtype, names in SPELLINGS.items() for name in names} | {
    **{"nv_bfloat16": "bfloat16", "nv_half": "float16", "size_t": "uint64", "ptrdiff_t": "int64", "ssize_t": "int64"},
    **{"uint": "uint32", "uchar": "uint8", "ushort": "uint16", "ulong": "uint64"},
}
_INTEGER_WORDS = {"signed", "unsigned", "char", "short", "int", "long"}
_VECTOR = re.compile(r"(float|double|(?:__)?half|(?:__)?nv_bfloat16|u?(?:char|short|int|long|longlong))[1-4]")
_IGNORED = re.compile(r"\b(volatile|__restrict(__)?|struct|enum|class|typename|std\s*::)(?:\b|(?<=:))|\[\[.*?\]\]")
_MOST_ALIASES = 8


@dataclass(frozen=True)
class Type:
    """`base` is what is left without `const` and the `stars`."""

    base: str
    stars: int = 0
    is_const: bool = False

    @property
    def scalar(self) -> str | None:
        """Its dtype, if it is one number."""
        return _dtype(self.base)

    @property
    def element(self) -> str | None:
        """The dtype of its numbers, also for a short vector."""
        vector = _VECTOR.fullmatch(self.base)
        return _dtype(vector[1].replace("ulonglong", "ulong").replace("longlong", "long") if vector else self.base)


def _dtype(name: str) -> str | None:
    words = name.split()
    if not words or not _INTEGER_WORDS.issuperset(words):
        return _NAMED.get(name)
    bits = 8 if "char" in words else 16 if "short" in words else 64 if "long" in words else 32
    return f"{'u' * ('unsigned' in words)}int{bits}"


def _alias(program: Program, name: str) -> str | None:
    pattern = rf"\btypedef\s+([^;{{}}()]+?)\s*\b{name}\s*;|\busing\s+{name}\s*=\s*([^;]+);"
    found = {match[1] or match[2] for _, match in program.find(pattern)} if name.isidentifier() else set()
    return found.pop() if len(found) == 1 else None


def read_type(program: Program, spelled: str, own: frozenset[str] = frozenset()) -> Type:
    """`own` are a template's parameters, which no alias stands behind."""
    stars, is_const = 0, False
    for _ in range(_MOST_ALIASES):
        spelled = _IGNORED.sub(" ", program.branches.expand(spelled))
        if "*" in spelled:
            is_const = False
        is_const |= bool(re.search(r"\bconst\b", spelled.partition("*")[0]))
        stars += spelled.count("*")
        spelled = " ".join(re.sub(r"\bconst\b|\*", " ", spelled).split())
        if spelled in own or Type(spelled).element or not (meant := _alias(program, spelled)):
            break
        spelled = meant
    return Type(spelled, stars, is_const)
