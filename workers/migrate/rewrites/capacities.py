"""Core counts and sizes of memories that were written as constants. They hold on A5 too, and leave part of it idle."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from kb.platform import profiles
from kernelsrc.syntax import declarators, walk
from workers.migrate.rewrite import Answer, Edit, Operator, Remark, Rewrite
from workers.migrate.source import Source, ancestors, field, function_of, statement_of
from workers.migrate.values import initialiser, number

_A3 = next(profile for profile in profiles() if profile.target == "a3")
_CORES = r"(?i)core|block_?(dim|num)|num_?blocks|ai[cv]"
_NEEDS_A_CONSTANT = ("template_argument_list", "array_declarator", "static_assert_declaration", "enumerator")


@dataclass(frozen=True)
class _Kind:
    """`query` is the function in `a5_port/platform.h`. Only a `memory` is the same on every A5."""

    query: str
    names: str
    values: frozenset[int]
    memory: str | None = None


_KINDS = (
    _Kind("VectorCores", _CORES, frozenset(soc.vector_cores for soc in _A3.socs.values())),
    _Kind("CubeCores", _CORES, frozenset(soc.cube_cores for soc in _A3.socs.values())),
    _Kind("UbBytes", r"UB|Ub|(^|_)ub", frozenset({_A3.memories["ub"].size, _A3.memories["ub"].size - 256}), "ub"),
    _Kind("L0cBytes", r"(?i)l0_?c", frozenset({_A3.memories["l0c"].size}), "l0c"),
)


@dataclass(frozen=True)
class _Constant:
    source: Source
    name: str
    value: Node

    @property
    def is_fixed(self) -> bool:
        """Whether it must stay a constant. A plain variable in a function can be given the platform's answer."""
        declaration = self.source.text(statement_of(self.value))
        return function_of(self.value) is None or bool(re.search(r"\b(constexpr|static)\b", declaration))


def _constants(source: Source, kind: _Kind) -> Iterator[_Constant]:
    words = {word.decode() for word in re.findall(rb"(\w+)\s*[={]\s*\(?\d", source.shared)}
    for word in source.nodes([word for word in words if re.search(kind.names, word)]):
        part = word.parent if word.parent and word.parent.type == "init_declarator" else word
        if field(part.parent, "declarator") == part and declarators(part)[-1] == word and (value := initialiser(part)):
            is_member = part.type == "field_identifier" and "const" not in source.text(part.parent)
            if number(source, value) in kind.values and not is_member:
                yield _Constant(source, source.text(word), value)


def _uses(operator: Operator, constant: _Constant) -> list[tuple[Source, Node]]:
    function = function_of(constant.value)
    sources = (constant.source,) if function else operator.sources
    found = ((source, node) for source in sources for node in source.nodes([constant.name]))
    return [
        (source, node)
        for source, node in found
        if field(node.parent, "declarator") != node and (function is None or function_of(node) == function)
    ]


def _platform(operator: Operator, source: Source, node: Node) -> str | None:
    """C++ for the platform there, if the node is host code that is computed at run time."""
    function, statement = function_of(node), source.text(statement_of(node))
    if function is None or source.is_on_device(function) or re.match(r"(static|constexpr|case)\b", statement):
        return None
    if any(each.type in _NEEDS_A_CONSTANT for each in ancestors(node)):
        return None
    if context := re.search(r"\bgert::TilingContext ?\* ?(\w+)", source.text(field(function, "declarator"))):
        return f"A5Port::Platform({context[1]}->GetPlatformInfo())"
    # A project that asks the platform already links with its library.
    return (
        "*platform_ascendc::PlatformAscendCManager::GetInstance()" if operator.says("PlatformAscendCManager") else None
    )


def _takes_any_count(operator: Operator, constant: _Constant, uses: list[tuple[Source, Node]]) -> bool:
    """Whether work that is divided among the cores keeps its remainder."""
    names, texts = {constant.name}, []
    for source, node in uses:
        if function := function_of(node):
            texts.append(source.text(function))
            assigned = (each for each in walk(function) if each.type in ("init_declarator", "assignment_expression"))
            for each in (
                each for each in assigned if constant.name in source.text(each) and "/" not in source.text(each)
            ):
                names.add(source.text(each.named_children[0]))
    count = rf"(?:{'|'.join(map(re.escape, names))})\b"
    texts += [source.code.decode() for source in operator.sources if source.says("GetBlockNum")]
    count = rf"(?:{count}|(?:\w+::)?GetBlockNum\(\))"
    for text in texts:
        if re.search(rf"/ ?{count}", text) and not re.search(rf"% ?{count}|{count} ?- ?1\b", text):
            return False
    return True


def _edits(operator: Operator, kind: _Kind, constant: _Constant) -> list[Edit] | None:
    source, value, uses = constant.source, constant.value, _uses(operator, constant)
    if any(
        each.keyword == "define" and constant.name in each.rest for one in operator.sources for each in one.directives
    ):
        return None
    functions = [(each, function_of(node)) for each, node in uses]
    if kind.memory and uses and all(function and each.is_on_device(function) for each, function in functions):
        size = f"{operator.platform.memories[kind.memory].size // 1024} * 1024"
        statement = statement_of(value)
        return [Edit(source, value.start_byte, value.end_byte, size, statement)] if statement else None
    if not kind.memory and not _takes_any_count(operator, constant, uses):
        return None
    edits = []
    for each, node in uses if constant.is_fixed else [(source, value)]:
        while node.parent and node.parent.type == "qualified_identifier":
            node = node.parent
        if "A5Port::" in each.text(statement_of(node) or node.parent):
            continue
        if (platform := _platform(operator, each, node)) is None:
            return None
        text = f"A5Port::{kind.query}({platform}, {each.text(node)})"
        edits.append(Edit(each, node.start_byte, node.end_byte, text, needs="platform"))
    return edits


def _find(operator: Operator) -> Iterator[Answer]:
    for kind in _KINDS if operator.choices.capacities else ():
        found = [each for source in operator.sources if not source.knows_a5 for each in _constants(source, kind)]
        found = [each for each in found if _uses(operator, each)]
        edits = [_edits(operator, kind, each) if operator.owns(each.source) else None for each in found]
        # Host and kernel may each have their own copy of a figure, so all change or none does.
        if None not in edits:
            yield from (edit for some in edits for edit in some or ())
            continue
        for each in (each for each in found if operator.owns(each.source)):
            message = (
                f"{each.name} is a figure of A3's, and leaves part of A5 idle. It was left alone, since it could not be"
                " shown that all that depends on it would follow."
            )
            yield Remark(each.source.name, each.source.line_at(each.value.start_byte), message)


REWRITE = Rewrite("capacities", "takes core counts and sizes from the chip", "capacity", _find)
