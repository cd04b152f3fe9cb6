"""Unpacks a tiling key into a kernel's template arguments. utils/tiling/template_argument.h packs it."""

from dataclasses import dataclass

from npubox.harness.registered.plan import KERNEL_TYPES
from npubox.harness.registered.survey import Survey, Use, integer

_RANGES, _LIST = 0, 1
_MOST_VALUES = 1 << 16
_DTYPES = {
    **{0: "FLOAT", 1: "FLOAT16", 2: "INT8", 3: "INT32", 4: "UINT8", 6: "INT16", 7: "UINT16", 8: "UINT32", 9: "INT64"},
    **{10: "UINT64", 11: "DOUBLE", 12: "BOOL", 16: "COMPLEX64", 27: "BF16", 29: "INT4", 33: "COMPLEX32"},
    **{34: "HIFLOAT8", 35: "FLOAT8_E5M2", 36: "FLOAT8_E4M3FN", 40: "FLOAT4_E2M1", 41: "FLOAT4_E1M2"},
}
_KERNEL_TYPES = {0: "AIV_ONLY", 1: "AIC_ONLY", 4: "MIX_AIV_1_0", 5: "MIX_AIC_1_0", 6: "MIX_AIC_1_1", 7: "MIX_AIC_1_2"}


class NotDeclared(Exception):
    """No kernel is built for the key."""


class NotUnderstood(Exception):
    """A declaration holds something other than literals."""


@dataclass(frozen=True)
class Instance:
    arguments: tuple[str, ...] = ()
    kernel_type: str | None = None
    struct: str | None = None


def _numbers(survey: Survey, parts: list[range]) -> list[int]:
    """ASCENDC_TPL_INPUT and ASCENDC_TPL_OUTPUT, which are sums, only say where a type comes from."""
    words = [survey.words(part) for part in parts]
    values = [integer(each) for each in words if each[1:3] not in (["100000000", "+"], ["900000000", "+"])]
    if None in values:
        raise NotUnderstood(", ".join("".join(each) for each in words))
    return [value for value in values if value is not None]


def _spelled_out(numbers: list[int]) -> list[int]:
    if len(numbers) < 2 or numbers[0] == _LIST:
        return numbers[1:]
    kind, count, *rest = numbers
    ranges = zip(rest[0 : 2 * count : 2], rest[1 : 2 * count : 2], strict=False)
    values = [value for first, last in ranges for value in range(first, last + 1)[:_MOST_VALUES]]
    return values + ([] if kind == _RANGES else rest[2 * count :])


def _inside(use: Use) -> range:
    return range(use.at + 1, use.arguments[-1].stop if use.arguments else use.at + 2)


def _kernel_type(code: int) -> str | None:
    return f"KERNEL_TYPE_{_KERNEL_TYPES[code]}" if code in _KERNEL_TYPES else None


def _selects(survey: Survey, selection: Use, values: dict[str, int]) -> bool:
    for use in survey.uses(r"ASCENDC_TPL_(DTYPE|DATATYPE|FORMAT|UINT|BOOL|SHARED_KERNEL_TYPE)_SEL", _inside(selection)):
        numbers = _numbers(survey, use.arguments[1:])
        allowed = _spelled_out(numbers) if "UINT" in use.name else numbers
        name = "".join(survey.words(use.arguments[0])) if use.arguments else ""
        if allowed and name in values and values[name] not in allowed:
            return False
    return True


def instance_for(survey: Survey, key: int) -> Instance:
    declaration = next(survey.uses("ASCENDC_TPL_ARGS_DECL"), None)
    if declaration is None:
        raise NotDeclared("the kernel is a template, and no ASCENDC_TPL_ARGS_DECL gives its arguments")
    values, arguments, kernel_type, rest = {}, [], None, key
    for use in survey.uses(r"ASCENDC_TPL_\w+_DECL", _inside(declaration)):
        kind, numbers = use.name[len("ASCENDC_TPL_") : -len("_DECL")], _numbers(survey, use.arguments[1:])
        name = "".join(survey.words(use.arguments[0])) if use.arguments else ""
        rest, value = divmod(
            rest, 1 << min(numbers[0] if kind == "UINT" and numbers else 1 if kind == "BOOL" else 8, 64)
        )
        if kind == "UINT":
            if value >= len(declared := _spelled_out(numbers[1:])):
                raise NotDeclared(f"its value for {name} is not among those that ASCENDC_TPL_UINT_DECL lists")
            value = declared[value]
        values[name] = value
        kernel_type = _kernel_type(value) if kind == "KERNEL_TYPE" else kernel_type
        arguments.append(KERNEL_TYPES.get(f"DT_{_DTYPES.get(value)}", "void") if kind == "DATATYPE" else str(value))
    chosen = next((use for use in survey.uses("ASCENDC_TPL_ARGS_SEL") if _selects(survey, use, values)), None)
    if rest or chosen is None:
        spelled = ", ".join(f"{name} = {argument}" for name, argument in zip(values, arguments, strict=False))
        raise NotDeclared("it is wider than its fields" if rest else f"no ASCENDC_TPL_ARGS_SEL allows {spelled}")
    for use in survey.uses("ASCENDC_TPL_KERNEL_TYPE_SEL", _inside(chosen)):
        kernel_type = next(map(_kernel_type, _numbers(survey, use.arguments)), kernel_type)
    structs = (use for use in survey.uses("ASCENDC_TPL_TILING_STRUCT_SEL", _inside(chosen)) if use.arguments)
    return Instance(
        tuple(arguments), kernel_type, next((" ".join(survey.words(use.arguments[0])) for use in structs), None)
    )
