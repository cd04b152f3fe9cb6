"""Puts `__shared__` variables in the Unified Buffer.

`__ubuf__` qualifies a type, as `const` does, and is not a storage class. So it cannot stand on a definition of a
struct, and before a `*` it would make a private pointer to shared memory.
"""

import re
from collections.abc import Iterator

from workers.translate.file import File, Span, blanked
from workers.translate.program import Program
from workers.translate.step import Edit, Remark

_BOUND = re.compile(r"[;{}]")
_NESTED = re.compile(r"\[[^\[\]]*\]|<[^<>]*>|\([^()]*\)")
_POINTER = re.compile(r"\s*([\w\s:<>,*]+?)\s*\*\s*(?:__restrict(?:__)?\s+)?(?=\w+\s*(?:\[[^;,]*\])?\s*$)")
_RECORD = re.compile(r"\s*(struct|union)\b\s*(?:(?:__align__|alignas)\s*\([^()]*\)\s*)?(\w*)\s*$")


def _statement(file: File, offset: int) -> Span:
    """Up to a `;` or a brace, and within its directive if it is in one."""
    inside = next((each for each in file.directives if each.start <= offset <= each.end), None)
    floor = max((each.end for each in file.directives if each.end < offset), default=0)
    start = max(inside.rest if inside else floor, *(file.code.rfind(sign, 0, offset) + 1 for sign in ";{}"))
    limit = inside.end if inside else len(file.code)
    end = _BOUND.search(file.code, offset, limit)
    return start, end.start() if end else limit


def is_shared(file: File, offset: int) -> bool:
    return "__shared__" in file.code[slice(*_statement(file, offset))]


def _record(file: File, qualifier: re.Match[str], brace: int) -> Iterator[Edit | Remark]:
    """`__shared__ union { ... } room;` becomes a definition and a variable."""
    head = _RECORD.match(file.code, qualifier.end(), brace)
    end = file.closer(brace) + 1
    name = re.compile(r"\s*(\w+)").match(file.code, end)
    if not (head and name):
        yield Remark(
            file, qualifier.start(), "give this `__shared__` variable and its type names of their own", stops=True
        )
        return
    tag = head[2] or f"{name[1]}_type"
    yield Edit(file, qualifier.start(), head.start(1), "")
    if not head[2]:
        yield Edit(file, brace, brace, f"{' ' * (not file.code[brace - 1].isspace())}{tag} ")
    yield Edit(file, end, end, f";\n{file.indent(qualifier.start())}__ubuf__ {tag}")


def _variable(file: File, qualifier: re.Match[str]) -> Iterator[Edit | Remark]:
    start, end = _statement(file, qualifier.start())
    for found in re.compile(r"\b(?:static\s+|alignas\b)").finditer(file.code, start, end):
        if found[0] != "alignas" or not file.code.startswith("{", end):
            yield Edit(file, *found.span(), "__align__" * (found[0] == "alignas"))
    if file.code.startswith("{", end):
        yield from _record(file, qualifier, end)
        return
    yield Edit(file, *qualifier.span(), "__ubuf__")
    plain = file.code[start:end]
    while _NESTED.search(plain):
        plain = _NESTED.sub(lambda found: blanked(found[0]), plain)
    if "*" in plain:
        pointer = _POINTER.match(file.code, qualifier.end(), end)
        if pointer and "," not in plain and "static" not in pointer[1]:
            yield Edit(file, pointer.start(1), pointer.end(), f"std::add_pointer_t<{pointer[1]}> ")
        else:
            yield Remark(file, qualifier.start(), "declare this `__shared__` pointer on its own", stops=True)


def place(program: Program) -> Iterator[Edit | Remark]:
    for file, found in program.find(r"\b__shared__\b", everywhere=True):
        if not re.search(r"#\s*(define|undef|ifn?def)\s+$", file.code[file.line_start(found.start()) : found.start()]):
            is_live = program.live(file)[found.start()] != " "
            yield from (each for each in _variable(file, found) if is_live or isinstance(each, Edit))
