"""Reads how a host function that launches kernels is called."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from kernelsrc.syntax import declarators, name_of, text
from npubox.harness.torch.signature import declared_parameters, literal
from orchestrator.translation.calls.scalars import SPELLINGS, Type, read_type
from workers.translate.file import Span
from workers.translate.program import WORD, Function, Program

Kind = Literal["tensor", "int", "float", "bool", "stream"]
RETURNED = "returned"

_NOT_A_RESULT = re.compile(r'\b(static|inline|extern|constexpr|__host__|__forceinline__)\b|"_*"|\[\[.*?\]\]')
_MOST_CALLS_DEEP = 4


class NotCallable(Exception):
    """Says what a case cannot give the function."""


@dataclass(frozen=True)
class Formal:
    """A parameter. `default` is None if it has none that is plain from the text. `on_host` is for a pointer."""

    name: str
    kind: Kind
    type: Type
    default: Any = None
    may_be_null: bool = False
    on_host: bool = False


@dataclass(frozen=True)
class Launcher:
    """`open_types` are the template's parameters that a pointer's dtype decides, and `arguments` has all of them.

    A number that it returns is the last of `formals`, as a pointer to host memory that is named RETURNED.
    """

    function: Function
    qualified: str
    formals: tuple[Formal, ...]
    arguments: tuple[str, ...] = ()
    open_types: tuple[str, ...] = ()
    usual: tuple[tuple[str, str], ...] = ()
    returns_status: bool = False

    @property
    def tensors(self) -> list[Formal]:
        return [each for each in self.formals if each.kind == "tensor"]

    @property
    def scalars(self) -> list[Formal]:
        return [each for each in self.formals if each.kind not in ("tensor", "stream")]

    def on(self, dtypes: Mapping[str, str]) -> "Launcher":
        """With its open types decided by these tensors' dtypes, or else as the source instantiates it."""
        seen = {each.type.base: dtypes[each.name] for each in reversed(self.tensors) if each.name in dtypes}
        types = {name: SPELLINGS[seen[name]][0] for name in self.open_types if name in seen}
        first = next(iter(types.values()), "float")
        types = dict.fromkeys(self.open_types, first) | dict(self.usual) | types
        formals = (
            replace(each, type=replace(each.type, base=types.get(each.type.base, each.type.base)))
            for each in self.formals
        )
        arguments = tuple(types.get(each, each) for each in self.arguments)
        return replace(self, formals=tuple(formals), arguments=arguments, open_types=(), usual=())


def _calls(program: Program, function: Function) -> Iterator[tuple[str, list[Span]]]:
    file = function.file
    start = function.body.start_byte if function.body else function.end
    for call in re.compile(r"\b(\w+)\s*(?:<[\w\s,:]*>)?\s*\(").finditer(program.live(file), start, function.end):
        yield call[1], file.split(call.end(), file.closer(call.end() - 1))


def _names(function: Function) -> list[str]:
    chains = (declarators(node.child_by_field_name("declarator")) for node in declared_parameters(function.node))
    return [text(chain[-1]) if chain and chain[-1].type == "identifier" else "" for chain in chains]


def _is_on_host(program: Program, function: Function, name: str, depth: int = 0) -> bool:
    """Whether host code reads or writes what it points to, or copies that as host memory."""
    code, word = program.live(function.file), re.compile(rf"(?<![\w.>]){name}\b")
    body = code[function.body.start_byte : function.end] if function.body else ""
    if re.search(
        rf"(?<![\w.>&])(?<!&\(){name}\s*\[|[;{{}}=]\s*\*\s*{name}\b", re.sub(r"sizeof\s*\([^()]*\)", "", body)
    ):
        return True
    for callee, items in _calls(program, function):
        places = {at for at, item in enumerate(items) if word.search(code, *item)}
        listed = code[items[0][0] : items[-1][1]] if items else ""
        if callee.startswith("cudaMemcpy"):
            sources = {1, 2} if "2D" in callee else {1}
            reads, writes = (
                re.search("HostTo|ToSymbol", callee + listed),
                re.search("ToHost|FromSymbol", callee + listed),
            )
            if "DeviceToDevice" not in listed and ((reads and places & sources) or (writes and 0 in places)):
                return True
        elif callee in ("memcpy", "memset", "copy", "fill") and places:
            return True
        for other in program.functions if places and depth < _MOST_CALLS_DEEP else ():
            if other.name == callee and other.space == "host" and other.body:
                inner = (each for at, each in enumerate(_names(other)) if at in places and each)
                if any(_is_on_host(program, other, each, depth + 1) for each in inner):
                    return True
    return False


def _kind(program: Program, type_: Type, own: frozenset[str]) -> Kind | None:
    if type_.base == "cudaStream_t" and not type_.stars:
        return "stream"
    if type_.stars:
        return "tensor" if type_.stars == 1 and "<" not in type_.base and "&" not in type_.base else None
    if type_.scalar:
        return "bool" if type_.scalar == "bool" else "int" if "int" in type_.scalar else "float"
    if type_.base in own:
        return "float"
    return "int" if any(program.find(rf"\benum\s+(class\s+|struct\s+)?{re.escape(type_.base)}\b")) else None


def _formals(program: Program, function: Function, own: frozenset[str]) -> Iterator[Formal]:
    code = function.file.code
    for at, (node, name) in enumerate(zip(declared_parameters(function.node), _names(function), strict=True)):
        spelled = code[node.start_byte : node.end_byte].partition("=")[0]
        plain = re.sub(r"\[[^\[\]]*\]", "*", re.sub(rf"\b{name}\b(?!.*\b{name}\b)" if name else "^$", " ", spelled))
        type_ = read_type(program, plain.replace("&", " ") if "const" in plain else plain, own)
        if (kind := _kind(program, type_, own)) is None:
            raise NotCallable(f"a case cannot give its parameter `{' '.join(spelled.split())}`")
        given = node.child_by_field_name("default_value")
        default = literal(given)[1] if kind != "tensor" else None
        on_host = kind == "tensor" and bool(name) and _is_on_host(program, function, name)
        yield Formal(name or f"argument{at}", kind, type_, default, kind == "tensor" and bool(given), on_host)


def _scopes(function: Function) -> list[str]:
    scopes, node = list[str](), function.node.parent
    while node:
        if node.type.endswith("_specifier"):
            raise NotCallable("it is a member of a class")
        if node.type == "namespace_definition" and (name := node.child_by_field_name("name")):
            scopes.insert(0, text(name))
        node = node.parent
    return scopes


def _template(program: Program, function: Function) -> list[tuple[str, bool, str | None]]:
    """Each parameter's name, whether it is a type, and its default or its value in an explicit instantiation."""
    above, file = function.node.parent, function.file
    listed = above.child_by_field_name("parameters") if above and above.type == "template_declaration" else None
    items = (
        [file.code[slice(*each)] for each in file.split(listed.start_byte + 1, listed.end_byte - 1)] if listed else []
    )
    instances = program.find(rf"\btemplate\s+[\w\s:]+\b{function.name}\s*<([^;(){{}}]*)>\s*\(")
    values = next(([its.code[slice(*each)] for each in its.split(*found.span(1))] for its, found in instances), [])
    found = []
    for at, (head, _, default) in enumerate(item.partition("=") for item in items):
        value = values[at] if at < len(values) else default.strip() or None
        found.append((WORD.findall(head)[-1], bool(re.match(r"(typename|class)\b", head)), value))
    return found


def read_launcher(program: Program, function: Function) -> Launcher:
    """Raises NotCallable."""
    template = _template(program, function)
    own = frozenset(name for name, is_type, _ in template if is_type)
    formals = list(_formals(program, function, own))
    pointed = {each.type.base for each in formals if each.kind == "tensor"}
    if not pointed:
        raise NotCallable("it takes no pointer")
    for name, _, value in template:
        if name not in pointed and value is None:
            raise NotCallable(f"nothing decides its template parameter {name}. Instantiate it, or give that a default")
    chain = declarators(function.node.child_by_field_name("declarator"))
    result = read_type(program, _NOT_A_RESULT.sub(" ", text(function.node.child_by_field_name("type"))), own)
    is_number = chain[0].type == "function_declarator" and (result.scalar or result.base in own)
    # An integer is a status, unless the launcher has no other way to give a result.
    is_status = "float" not in (result.scalar or "float") and not all(
        each.type.is_const for each in formals if each.kind == "tensor"
    )
    if is_number and not is_status:
        formals.append(Formal(RETURNED, "tensor", Type(result.base, 1), on_host=True))
    return Launcher(
        function,
        "::".join((*_scopes(function), name_of(chain[-1]))),
        tuple(formals),
        tuple(name if name in pointed else value or "" for name, _, value in template),
        tuple(name for name, _, _ in template if name in pointed),
        tuple(
            (name, read_type(program, value).base)
            for name, _, value in template
            if name in pointed and value and value not in own
        ),
        result.base in ("cudaError_t", "cudaError"),
    )
