"""The values of expressions that the source fixes. What it does not plainly fix has none."""

import re

from tree_sitter import Node

from kernelsrc.conditions import BadTest, read_test
from workers.translate.file import File
from workers.translate.passes.host.scopes import Declared, Names, ancestors, macro_parameters
from workers.translate.program import WORD

Shape = tuple[int, int, int]

_SIZES = (
    (1, r"bool|(signed |unsigned )?char|u?int8_t"),
    (2, r"(unsigned )?short|u?int16_t|(__)?half|(__)?nv_bfloat16"),
    (4, r"unsigned|(unsigned )?int|uint|u?int32_t|float|(__)?half2|(__)?nv_bfloat162"),
    (8, r"(unsigned )?long( long)?( int)?|u?int64_t|size_t|double|float2|u?int2|.*\*"),
    (12, r"float3|u?int3"),
    (16, r"float4|u?int4|double2"),
)
_WIDE = r"(?:std::)?(?:unsigned(?: int)?|int|long|size_t|uint|u?int(?:32|64)_t)"
_CAST = re.compile(rf"(?<!sizeof)(?<!sizeof )\(\s*{_WIDE}\s*\)|\bstatic_cast\s*<\s*{_WIDE}\s*>|\b{_WIDE}(?=\s*\()")
_INTEGER = re.compile(rf"{_WIDE}|auto|dim3")
_OPERAND = re.compile(r"sizeof\s*\(([^()]*)\)|\b([A-Za-z_]\w*)(?:\s*\.\s*([xyz])\b)?")
_READS_ONLY = re.compile(r"dim3|printf|fprintf|min|max|assert|ceil|static_cast")
_DEEPEST = 12


def size_of(names: Names, kind: str, file: File, at: int, depth: int = 0) -> int | None:
    kind = " ".join(re.sub(r"\b(const|volatile|static|std::)\b", "", names.program.branches.expand(kind)).split())
    if size := next((size for size, pattern in _SIZES if re.fullmatch(pattern, kind)), None):
        return size
    alias = _meaning(names, kind, file, at)
    if not alias or depth > _DEEPEST or alias.declarator != alias.name:
        return None
    is_alias = alias.declaration.type in ("type_definition", "alias_declaration")
    return size_of(names, alias.type, alias.file, alias.name.start_byte, depth + 1) if is_alias else None


def bytes_of(names: Names, variable: Declared) -> int | None:
    file, at = variable.file, variable.name.start_byte
    spelled = file.code[variable.declarator.start_byte : variable.declarator.end_byte].partition("=")[0]
    total = 8 if "*" in spelled.partition("[")[0] else size_of(names, variable.type, file, at)
    for extent in re.findall(r"\[([^\[\]]*)\]", spelled):
        count = value_of(names, extent, file, at)
        total = total * count if total and count is not None else None
    return total


def _meaning(names: Names, name: str, file: File, at: int) -> Declared | None:
    if local := names.local(name, file, at):
        return local
    # In a macro, a name means whatever is in scope where that is used.
    found = [each for each in names.declarations(name) if not each.scope or file.in_directive(at)]
    return found[0] if len(found) == 1 else None


def _is_read(names: Names, node: Node) -> bool:
    """Whether this use of a variable cannot change it."""
    use = next(
        each for each in ancestors(node.parent) if each.type not in ("field_expression", "parenthesized_expression")
    )
    if use.type == "binary_expression":
        return not any(each.type == ">>" and each.start_byte < node.start_byte for each in use.children)
    if use.type in ("init_declarator", "assignment_expression"):
        target = use.named_children[0]
        return target.type != "reference_declarator" and target.end_byte <= node.start_byte
    if use.type == "argument_list" and use.parent:
        if any(each.type == "kernel_call_syntax" for each in use.parent.children):
            return True
        head = use.parent.child_by_field_name("function") or (use.parent.parent or use).child_by_field_name("type")
        callee = (head.text or b"").decode().partition("<")[0].rpartition("::")[2] if head else ""
        known = [each.parameters.text or b"" for each in names.program.functions if each.name == callee]
        is_by_value = all(b"&" not in each for each in known) if known else bool(_READS_ONLY.fullmatch(callee))
        return is_by_value and callee not in names.macro_names
    return use.type in ("kernel_call_syntax", "subscript_argument_list", "parameter_declaration")


def _first_value(names: Names, name: str, file: File, at: int) -> tuple[Declared, str] | None:
    """The initialiser of a variable that keeps its first value."""
    if name in macro_parameters(names.macro_at(file, at)) or not (found := _meaning(names, name, file, at)):
        return None
    code, declaration = found.file.code, found.declaration
    value = code[found.name.end_byte : found.declarator.end_byte].strip()
    if declaration.type == "enumerator":
        value = code[found.name.end_byte : declaration.end_byte].strip()
    elif declaration.type != "declaration" or not _INTEGER.fullmatch(found.type):
        return None
    elif not re.search(r"\bconst(expr)?\b", code[declaration.start_byte : found.name.start_byte]):
        if not found.scope or any(name in names.program.uses[macro] for macro in names.macro_names):
            return None
        uses = [at for file, at in names.of(name) if file is found.file and names.local(name, file, at) is found]
        nodes = [names.node_at(found.file, at) for at in uses if at != found.name.start_byte]
        if not all(node.parent and not node.parent.has_error and _is_read(names, node) for node in nodes):
            return None
    is_plain = found.declarator.start_byte == found.name.start_byte and value[:1] in ("=", "(", "{")
    return (found, value.removeprefix("=").strip()) if is_plain else None


def _expanded(names: Names, code: str) -> str | None:
    reached = names.program.reach(WORD.findall(code)) & names.macro_names
    if any(len(names.program.definitions[name]) > 1 for name in reached):
        return None
    return names.program.branches.expand(code) if reached else code.replace("\\\n", " ")


def value_of(names: Names, code: str, file: File, at: int, depth: int = 0) -> int | None:
    """Of an integer expression, as it would be read at that place. Negative values count as unknown."""

    def number(found: re.Match[str]) -> str:
        if found[1] is not None:
            value = size_of(names, found[1], file, at)
        else:
            shape = shape_of(names, found[2], file, at, depth + 1)
            value = shape["xyz".index(found[3] or "x")] if shape else None
        return "unknown" if value is None else f" {value} "

    plain = _expanded(names, code)
    if plain is None or depth > _DEEPEST or "::" in (plain := _CAST.sub("", plain)):
        return None
    plain = _OPERAND.sub(number, plain)
    if not plain.strip() or re.search(r"unknown|[.\"',]", plain):
        return None
    try:
        value = read_test(plain).value({})
    except (BadTest, RecursionError, ArithmeticError):
        return None
    return value if 0 <= value < 1 << 31 else None


def shape_of(names: Names, code: str, file: File, at: int, depth: int = 0) -> Shape | None:
    """Of a `dim3`, or of an integer that stands for one."""
    plain = (_expanded(names, code) or "").strip()
    if depth > _DEEPEST:
        return None
    if WORD.fullmatch(plain):
        if not (first := _first_value(names, plain, file, at)):
            return None
        found, value = first
        return shape_of(names, value, found.file, found.name.start_byte, depth + 1)
    listed = File.of("", re.sub(r"^dim3\s*", "", plain))
    items = [plain]
    if listed.text[:1] in ("(", "{") and listed.closer(0) == len(listed.text) - 1:
        items = [listed.text[start:end] for start, end in listed.split(1, len(listed.text) - 1)]
        if len(items) == 1:
            return shape_of(names, items[0], file, at, depth + 1)
    x, y, z, *rest = (*(value_of(names, item, file, at, depth) for item in items), 1, 1, 1)
    return None if x is None or y is None or z is None or len(rest) > 3 else (x, y, z)
