"""What the host's steps decided for one case, as far as the kernel's build depends on it."""

from pydantic import BaseModel

from kb.catalogue import api_names
from kernelsrc.bundle import Identifier
from kernelsrc.findings import Place

KERNEL_TYPES = {
    **{"DT_FLOAT": "float", "DT_FLOAT16": "half", "DT_BF16": "bfloat16_t", "DT_DOUBLE": "double", "DT_BOOL": "bool"},
    **{f"DT_{sign}INT{bits}": f"{sign.lower()}int{bits}_t" for sign in ("", "U") for bits in (8, 16, 32, 64)},
    **{"DT_INT4": "int4b_t", "DT_HIFLOAT8": "hifloat8_t", "DT_COMPLEX32": "complex32", "DT_COMPLEX64": "complex64"},
    **{"DT_FLOAT8_E5M2": "fp8_e5m2_t", "DT_FLOAT8_E4M3FN": "fp8_e4m3fn_t", "DT_FLOAT8_E8M0": "fp8_e8m0_t"},
    **{"DT_FLOAT4_E2M1": "fp4x2_e2m1_t", "DT_FLOAT4_E1M2": "fp4x2_e1m2_t"},
}


class Field(BaseModel, frozen=True):
    """`count` is zero unless it is an array."""

    type: str
    name: str
    count: int
    nested: "Struct | None"


class Struct(BaseModel, frozen=True):
    name: str
    fields: tuple[Field, ...]

    @property
    def toolkit_parts(self) -> bool:
        """Whether it holds a tiling of the high-level API, which the toolkit's own header defines."""
        return any(field.nested and field.nested.name in api_names() for field in self.fields)

    def with_parts(self) -> list["Struct"]:
        """The structs inside it come first, but for the toolkit's."""
        own = [field.nested for field in self.fields if field.nested and field.nested.name not in api_names()]
        return [*(part for struct in own for part in struct.with_parts()), self]


class Typed(BaseModel, frozen=True):
    name: Identifier
    dtype: Identifier
    format: Identifier
    gives_shape: bool


class Plan(BaseModel, frozen=True):
    """`file` and `function` are what the OpDef says of the kernel, if anything. `site` is where the key was set.

    `classes` has the operator's tiling class under "", a key's own under "_KEY", and any others by their types.
    """

    key: int
    is_for_target: bool
    file: str
    function: str
    parameters: tuple[Typed, ...]
    classes: dict[str, Struct]
    site: tuple[Place, ...]

    @property
    def argument_count(self) -> int:
        """The tensors, the shapes that the kernel gives if it gives any, the workspace and the tiling data."""
        return len(self.parameters) + any(each.gives_shape for each in self.parameters) + 2

    def macros(self) -> list[str]:
        defined = {"TILING_KEY_VAR": f"{self.key}UL"}
        for each in self.parameters:
            name = each.name.upper() + "_REF" * (f"DTYPE_{each.name.upper()}" in defined)
            defined[f"DTYPE_{name}"] = KERNEL_TYPES.get(each.dtype, "void")
            defined[f"ORIG_DTYPE_{name}"] = each.dtype
            defined[f"FORMAT_{name}"] = f"FORMAT_{each.format}"
        return [f"-D{name}={value}" for name, value in defined.items()]
