"""Follows tensor data through host C++, call by call."""

import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from tree_sitter import Node

from gates.delegation import cpp_library
from gates.delegation.charges import TooInvolved
from gates.delegation.cpp_cells import (
    Cell,
    Closure,
    Frame,
    Lasting,
    Mark,
    contents,
    data_in,
    joined,
    memory_of,
    tensors_in,
)
from gates.delegation.cpp_library import INTEGERS, Library
from gates.delegation.cpp_names import Source
from gates.delegation.cpp_relevance import Relevance
from gates.delegation.cpp_syntax import name_of, parameters_of, read_declarator, specifiers_of, string_in, text
from gates.delegation.data import NO_DATA, Data, Grade, merged
from gates.delegation.ledger import Ledger, without_old
from gates.delegation.names import words
from kernelsrc.constants import constant
from kernelsrc.pieces import Definition
from kernelsrc.syntax import declarators

MAX_STEPS = 500_000

TENSOR_TYPE = re.compile(r"((at|torch)::)?\b(?<!::)Tensor\b|(at|torch)::(Tensor|TensorBase|TensorList)\b")

_OTHER_TENSOR = re.compile(r"(gert|ge|atb|Mki)::")
_NUMBER_TYPE = re.compile(r"(const )?(std::)?(u?int\d+_t|int|long|size_t|bool|float|double|unsigned\b.*)")
_RAW_MEMORY = re.compile(r"void|float|half|double|u?int(8|16)_t|GM_ADDR|\w*[Ff]loat16\w*|T")
_NOT_AN_OPERAND = re.compile(r"til|stream|work|ctrl|param|arg|shape|dim|stride|size|config|handle|ctx", re.IGNORECASE)
_NAMES = ("identifier", "qualified_identifier", "template_function", "type_identifier")
_UNEVALUATED = frozenset(
    [
        *("sizeof_expression", "alignof_expression", "decltype", "static_assert_declaration", "using_declaration"),
        *("alias_declaration", "type_definition", "number_literal", "true", "false", "null", "comment"),
    ]
)
_EXITS = ("return_statement", "throw_statement", "break_statement", "continue_statement")
_SKIPPABLE = frozenset(f"{kind}_statement" for kind in ("expression", "if", "for", "while", "do", "switch"))
_STANDARD_METHODS = words("""
    size empty data begin end find count at get clear resize reserve push_back emplace insert reset str c_str read write
    GetData GetAddr
""")
_COMPARISONS = ("==", "!=", "<", ">", "<=", ">=", "!")
_GIVES_UP = re.compile(
    r"(throw\b|(std::)?(abort|exit)\b|\w+\(\s*false\b"
    r"|return\s+(-?[1-9]|false\b|nullptr\b|[\w:]*(FAIL|ERR|INVALID|\bk[A-Z]|status|ret\b|rc\b|err)))"
)
_AS_BEFORE = nullcontext()
_AGAINST_NUMBER = re.compile(r"(\.|->)\w+\s*[=<>]=?\s*\d")

Callee = tuple[Source, Definition]


class _Type(NamedTuple):
    is_indirect: bool
    is_number: bool
    is_descriptor: bool
    holds_tensors: bool
    holds_integers: bool


@cache
def _read_type(spelled: str) -> _Type:
    return _Type(
        is_indirect=bool(re.search(r"[<*]|TensorList", spelled)),
        is_number=bool(_NUMBER_TYPE.fullmatch(spelled)),
        is_descriptor=bool(re.search(r"\bOpTensor\b", spelled)),
        holds_tensors=bool(TENSOR_TYPE.search(spelled)) and not _OTHER_TENSOR.search(spelled),
        holds_integers=bool(INTEGERS.search(spelled)),
    )


class CppFlow:
    def __init__(self, ledger: Ledger, library: Library, relevance: Relevance) -> None:
        self._ledger, self._library, self._relevance = ledger, library, relevance
        self._globals: dict[tuple[Source, str], Cell | None] = {}
        self._statics: dict[Node, Cell] = {}
        self._active: list[Node] = []
        self._recalled: set[Lasting] | None = None
        self._in_loop = False
        self._steps = 0
        self.reached: set[Definition] = set()
        # Functions handed to outside code, which may call them with tensors.
        self.escaped: list[Callee | Closure] = []

    def enter(self, callee: Callee | Closure, *, raw_memory: bool = False) -> Data:
        """Follow one call from outside code, and give the tensors that it returns.

        Parameters are known by their types. With `raw_memory`, pointers to numbers are taken to be operands.
        """
        self._steps, self._in_loop = 0, False
        if isinstance(callee, Closure):
            return tensors_in(self._run(callee.node, _inside(callee), None))
        operands = [self._operand(each) for each in parameters_of(callee[1].node)] if raw_memory else None
        return tensors_in(self._invoke(callee, operands, None))

    def has_lasting_state(self) -> bool:
        cells = (*self._globals.values(), *self._statics.values())
        return any(cell and cell.lasting and self._ledger.call in cell.lasting.written for cell in cells)

    def run_statement(self, source: Source, statement: Node) -> None:
        """One outside functions, which runs when the library is loaded."""
        self._steps = 0
        self._eval(statement, Frame(source, [{}]))

    def _operand(self, parameter: Node) -> Cell:
        chain, spelled = (
            declarators(parameter.child_by_field_name("declarator")),
            text(parameter.child_by_field_name("type")),
        )
        points = spelled == "GM_ADDR" or any(part.type == "pointer_declarator" for part in chain)
        if not (chain and points and _RAW_MEMORY.fullmatch(spelled)) or _NOT_AN_OPERAND.search(text(chain[-1])):
            return Cell()
        return memory_of(self._ledger.parameter(text(chain[-1])))

    # Calls

    def _invoke(self, callee: Callee, arguments: Sequence[Cell] | None, this: Cell | None) -> Cell:
        source, function = callee
        if "__global__" in function.qualifiers:
            return Cell() if arguments is None else self._library.launch(arguments)
        self.reached.add(function)
        idle = arguments is not None and not any(self._is_of_note(cell, function.node) for cell in (*arguments, this))
        if idle and function not in self._relevance.functions and not self._gives_memory(function):
            return Cell()
        if function.on_device and arguments is None:
            return Cell()
        owner = function.path[-2] if len(function.path) > 1 and function.path[-2] in source.members else ""
        return self._run(function.node, Frame(source, [], owner, (this or Cell()) if owner else None), arguments)

    def _gives_memory(self, function: Definition) -> bool:
        """Whether its result may be a name or a buffer, which a caller could put to use."""
        head = (function.node.text or b"").partition(b"(")[0]
        wanted = self._library.program or self._relevance.looks_up_names
        return bool(wanted) and any(sign in head for sign in (b"*", b"string", b"vector"))

    def _is_of_note(self, cell: Cell | None, code: Node, depth: int = 3) -> bool:
        """Whether `code` could get from it data, a name or a function. To get a member, it has to name that."""
        if cell is None:
            return False
        if cell.data or cell.owner or cell.marks or cell.lasting or any(each.written for each in cell.recalls):
            return True
        if (program := self._library.program) and program.follows(cell):
            return True
        if self._relevance.looks_up_names and any(not spelled.startswith("<") for spelled in cell.texts):
            return True
        if any(isinstance(callee, Closure) or self._relevance.is_function(callee) for callee in cell.callees):
            return True
        named = (
            member for name, member in cell.members.items() if name.isdigit() or self._relevance.reaches(code, name)
        )
        return depth > 0 and any(self._is_of_note(inner, code, depth - 1) for inner in (*cell.targets, *named))

    def _is_idle(self, node: Node, frame: Frame) -> bool:
        """Whether following this code could show nothing."""
        if self._relevance.is_named_in(node) or self._is_of_note(frame.this, node):
            return False
        named = self._relevance.words(node)
        return not any(self._is_of_note(scope[name], node) for scope in frame.scopes for name in named & scope.keys())

    def _run(self, node: Node, frame: Frame, arguments: Sequence[Cell] | None) -> Cell:
        if node in self._active:
            return Cell()
        frame.scopes.append({})
        for index, parameter in enumerate(parameters_of(node)):
            rest = parameter.type == "variadic_parameter_declaration"
            given = None if arguments is None else arguments[index : None if rest else index + 1]
            if declarator := parameter.child_by_field_name("declarator"):
                self._bind(parameter, declarator, given, frame)
        self._active.append(node)
        try:
            for child in node.named_children:
                if child.type in ("field_initializer_list", "compound_statement", "try_statement"):
                    self._eval(child, frame)
        finally:
            self._active.pop()
        for shortcut in frame.shortcuts:
            shortcut.launches = self._ledger.launches
        declarator = node.child_by_field_name("declarator")
        if declarator and declarator.type == "reference_declarator" and len(set(frame.returned)) == 1:
            return frame.returned[0]
        return self._conform(frame.result, frame.source.spell_type(node.child_by_field_name("type")), frame)

    def _call(self, node: Node, frame: Frame) -> list[Cell]:
        callee, listed = node.child_by_field_name("function"), node.child_by_field_name("arguments")
        assert callee is not None
        name = name_of(callee) if callee.type in _NAMES else ""
        with self._checking(cpp_library.is_report(name)):
            arguments = [self._one(argument, frame) for argument in listed.named_children] if listed else []
        if node.child_count > 2 and any(child.type == "kernel_call_syntax" for child in node.children):
            return [self._library.launch(arguments)]
        if callee.type == "primitive_type" or name.endswith("_cast"):
            return [self._cast(text(callee).partition("<")[2] or text(callee), joined(arguments), frame)]
        if callee.type == "field_expression":
            return self._call_method(callee, arguments, frame)
        target = joined(self._eval(callee, frame))
        if TENSOR_TYPE.fullmatch(name):
            return [joined(arguments)]
        if name.endswith("OpCommand"):
            return [Cell(marks=int(Mark.COMMAND))]
        if name.endswith(("make_unique", "make_shared")):
            made = Cell(integers=bool(INTEGERS.search(text(callee))), is_buffer=True)
            return [Cell(targets=[self._construct(text(callee).partition("<")[2].strip("> "), made, arguments, frame)])]
        if name.endswith("::apply") and (forward := frame.source.functions(f"{name[:-7]}::forward")):
            return [self._invoke(function, [Cell(), *arguments], None) for function in forward]
        if (
            not target.callees
            and not target.texts
            and any(cell.is_tensor or data_in(cell).origins for cell in arguments)
        ):
            return [self._library.launch(arguments)]
        return self._call_value(target, arguments, node, frame)

    def _cast(self, spelled: str, value: Cell, frame: Frame) -> Cell:
        """A tensor's memory, seen as a structure, is tiling data."""
        name = _class_name(spelled.rstrip("> "))
        return Cell() if name in frame.source.members and name != "OpTensor" and data_in(value).origins else value

    def _call_value(self, target: Cell, arguments: Sequence[Cell], node: Node, frame: Frame) -> list[Cell]:
        source, results = frame.source, []
        for callee in sorted(target.callees, key=lambda each: each if isinstance(each, str) else ""):
            if isinstance(callee, Closure):
                results.append(self._run(callee.node, _inside(callee), arguments))
            elif (last := callee.rpartition("::")[2]) in source.members:
                results.append(self._construct(last, Cell(), arguments, frame))
            elif functions := _overloads(source.functions(callee), arguments):
                results += [self._invoke(function, arguments, frame.this) for function in functions]
            else:
                results.append(self._call_outside(callee, arguments, node, frame))
        for function in source.functions("operator()") if target.texts else ():
            if f"<{function[1].path[-2]}>" in target.texts:
                results.append(self._invoke(function, arguments, target))
        return results

    def _call_outside(self, name: str, arguments: Sequence[Cell], node: Node, frame: Frame) -> Cell:
        if "::" not in name and arguments:
            opened = (f"{space}::{name}" for space in sorted(frame.source.opened))
            if arguments[0].is_tensor and cpp_library.is_aten(name, frame.source.opened):
                name = f"at::{name}"
            elif any(map(data_in, arguments)):
                name = next(filter(self._library.is_ready_made, opened), name)
        if name == "TORCH_FN" or name.endswith("makeFromUnboxedFunction"):
            return joined(arguments)
        self._call_back(arguments, frame)
        return self._library.call_function(name, arguments, frame.source.place(node))

    def _call_back(self, arguments: Sequence[Cell], frame: Frame) -> None:
        """Outside code may call any function that it is given, now with its other arguments or later with tensors."""
        callees = [callee for argument in arguments for callee in argument.callees]
        for callee in sorted(callees, key=lambda each: each if isinstance(each, str) else ""):
            others = [argument for argument in arguments if callee not in argument.callees]
            if isinstance(callee, Closure):
                if TENSOR_TYPE.search(text(callee.node.child_by_field_name("declarator"))) and not any(
                    map(data_in, others)
                ):
                    self.escaped.append(callee)
                    continue
                items = [joined(other.members.values() or other.targets or [other]) for other in others]
                self._run(callee.node, _inside(callee), [joined(items)] * len(parameters_of(callee.node)))
                continue
            for function in frame.source.functions(callee):
                if any(data_in(other) or other.marks & Mark.DESCRIPTOR for other in others):
                    self._invoke(function, others, None)
                else:
                    self.escaped.append(function)

    def _call_method(self, callee: Node, arguments: Sequence[Cell], frame: Frame) -> list[Cell]:
        field = callee.child_by_field_name("field")
        method, source = name_of(field), frame.source
        own = [
            found for found in source.functions(method) if found[1].path[-2:-1] and found[1].path[-2] in source.members
        ]
        results = []
        for receiver in self._receivers(callee, frame):
            # A member's class is not tracked, so a method that no standard class has is taken to be the bundle's.
            foreign = receiver.is_tensor or receiver.marks or method in _STANDARD_METHODS
            if own and (not foreign or any(spelled.startswith("<") for spelled in receiver.texts)):
                exact = [found for found in own if f"<{found[1].path[-2]}>" in receiver.texts]
                results += [
                    self._invoke(function, arguments, receiver) for function in _overloads(exact or own, arguments)
                ]
            elif method in receiver.members:
                results += self._call_value(receiver.members[method], arguments, callee, frame)
            else:
                self._call_back(arguments, frame)
                types = text(field).partition("<")[2]
                results += self._library.call_method(receiver, method, types, arguments, source.place(field or callee))
        return results

    def _construct(self, spelled: str, made: Cell, arguments: Sequence[Cell], frame: Frame) -> Cell:
        name, source = _class_name(spelled), frame.source
        self._conform(made, spelled, frame)
        constructors = _overloads(source.functions(f"{name}::{name}"), arguments)
        for function in (*constructors, *source.functions(f"~{name}")):
            if not function[1].on_device:
                self._invoke(function, arguments, made)
        if not constructors:
            for member, argument in zip(source.members.get(name, ()), arguments, strict=False):
                made.member(member).absorb([argument])
        return made

    # Declarations

    def _declare(self, node: Node, frame: Frame, only: str | None = None) -> list[Cell]:
        made = []
        specifiers = specifiers_of(node)
        fixed = bool(specifiers & {"const", "constexpr"})
        for declarator in node.children_by_field_name("declarator"):
            name = read_declarator(declarator).name
            if only not in (None, name):
                continue
            if declarator in self._statics:
                frame.scopes[-1][name] = self._statics[declarator]
                made.append(self._statics[declarator])
                continue
            before = self._ledger.launches
            if (cell := self._initialise(node, declarator, frame)) is None:
                continue
            if fixed:
                cell.constant = self._constant(declarator.child_by_field_name("value"), frame)
            if only or specifiers & {"static", "thread_local"}:
                self._statics[declarator] = cell
                if self._ledger.launches > before:
                    self._ledger.shortcut(frame.source.place(declarator), before)
                if not fixed:
                    cell.lasting = Lasting()
                    cell.recalls |= {cell.lasting}
                    for inner in (*cell.targets, *cell.members.values()):
                        inner.lasting, inner.recalls = cell.lasting, cell.recalls
            made.append(cell)
        return made

    def _initialise(self, node: Node, declarator: Node, frame: Frame) -> Cell | None:
        """None for the declaration of a function."""
        value = declarator.child_by_field_name("value") or node.child_by_field_name("value")
        declared, source = read_declarator(declarator), frame.source
        outside = len(frame.scopes) == 1
        given: list[Cell] = []
        if declarator.type == "function_declarator":
            if outside or source.functions(declared.name) or self._library.is_ready_made(declared.name):
                return None
            # The grammar reads `vector<float> row(n)` as a function's declaration.
            named = (parameter.child_by_field_name("type") for parameter in parameters_of(node))
            given = [self._one(name, frame) for name in named if name]
        elif value and value.type == "argument_list":
            given = [self._one(argument, frame) for argument in value.named_children]
        elif value and _NUMBER_TYPE.fullmatch(text(node.child_by_field_name("type"))) and self._is_idle(value, frame):
            pass
        elif value:
            given = self._eval(value, frame)
        elif outside and "function_declarator" in declared.shapes:
            return None
        cell = self._bind(node, declarator, given, frame)
        spelled = source.spell_type(node.child_by_field_name("type"))
        points = declared.shapes & {"pointer_declarator", "reference_declarator"}
        if _class_name(spelled) in source.members and not points:
            braced = value is not None and value.type == "initializer_list"
            if braced or not value or value.type == "argument_list":
                self._construct(spelled, cell, _positional(cell) if braced else given, frame)
        elif spelled.endswith(("::thread", "::jthread")):
            self._call_back(given, frame)
        return cell

    def _bind(self, declaration: Node, declarator: Node, given: Sequence[Cell] | None, frame: Frame) -> Cell:
        """`given` is None for a parameter that outside code gives."""
        name, last, shapes = read_declarator(declarator)
        spelled = frame.source.spell_type(declaration.child_by_field_name("type"))
        if self._library.is_ready_made(spelled.partition("<")[0]) or self._library.is_operator(spelled):
            self._ledger.accuse(frame.source.place(declarator), f"uses the ready-made library of {spelled}")
        refers = "reference_declarator" in shapes
        cell = given[0] if given and len(given) == 1 and refers else joined(given or ())
        kind = _read_type(spelled)
        indirect = kind.is_indirect or "pointer_declarator" in shapes or "array_declarator" in shapes
        holds_tensors = kind.holds_tensors
        if not indirect and kind.is_number and cell.is_tensor:
            cell = Cell()
        elif "vector<" in spelled and not refers and not holds_tensors and "*" not in spelled:
            cell = self._copied(cell)
        elif indirect and cell.is_tensor:
            cell = Cell(targets=[cell], recalls=cell.recalls)
        for inner in list(cell.contents()) if indirect else [cell]:
            if given is None and (holds_tensors or kind.is_descriptor):
                inner.data = self._ledger.parameter(name)
            elif holds_tensors and not indirect and given and not inner.is_tensor and not refers:
                inner.data = self._ledger.allocate(declarator, Grade.VALUES if inner.targets else Grade.MADE)
                inner.targets = []
            if kind.is_descriptor:
                inner.marks |= Mark.DESCRIPTOR
                inner.data = inner.data or self._ledger.parameter(name)
            if spelled.endswith("string"):
                inner.texts |= {""}
            if spelled.endswith("OpCommand"):
                inner.marks |= Mark.COMMAND
            if kind.holds_integers and not inner.data:
                inner.integers = True
            self._conform(inner, spelled, frame)
        if last.type == "structured_binding_declarator":
            parts = _positional(cell) or list(cell.members.values())
            for index, part in enumerate(last.named_children):
                frame.scopes[-1][text(part)] = parts[index] if index < len(parts) else joined([cell])
        else:
            frame.scopes[-1][name] = cell
        return cell

    def _copied(self, vector: Cell) -> Cell:
        """A vector has elements of its own. A number that it is made from is its length."""
        elements = joined(vector.targets)
        elements.is_buffer = True
        if program := self._library.program:
            for target in vector.targets:
                program.copy(elements, target)
        return Cell(targets=[elements], members=vector.members, recalls=vector.recalls, is_vector=True)

    def _conform(self, cell: Cell, spelled: str, frame: Frame) -> Cell:
        """Mark a value as an object of one of the bundle's classes, and name the parts of its braced list."""
        name = _class_name(spelled)
        if name in frame.source.members:
            cell.texts |= {f"<{name}>"}
            for member, part in zip(frame.source.members[name], _positional(cell), strict=False):
                cell.member(member).absorb([part])
        return cell

    # Statements and expressions

    def _variable(self, name: str, frame: Frame) -> Cell | None:
        for scope in reversed(frame.scopes):
            if name in scope:
                return scope[name]
        if frame.this and name in frame.source.members.get(frame.owner, ()):
            return frame.this.member(name)
        last = name.rpartition("::")[2]
        if not frame.source.declarations(last) or name.startswith(("at::", "torch::", "std::")):
            return None
        return self._global(last, frame.source)

    def _global(self, name: str, source: Source) -> Cell | None:
        """It is initialised when it is first named. Each build configuration may give it another value."""
        if (source, name) not in self._globals:
            self._globals[source, name] = None
            found = [
                cell for node in source.declarations(name) for cell in self._declare(node, Frame(source, [{}]), name)
            ]
            if found and len({cell.constant for cell in found}) > 1:
                found[0].constant = None
            self._globals[source, name] = found[0].absorb(found[1:]) if found else None
        return self._globals[source, name]

    def _constant(self, node: Node | None, frame: Frame) -> int | None:
        return constant(node, lambda name: cell.constant if (cell := self._variable(name, frame)) else None)

    def _one(self, node: Node | None, frame: Frame) -> Cell:
        cells = self._eval(node, frame)
        return cells[0] if len(cells) == 1 else joined(cells)

    def _receivers(self, node: Node, frame: Frame) -> list[Cell]:
        cells = self._eval(node.child_by_field_name("argument"), frame) or [Cell()]
        return contents(cells) if text(node.child_by_field_name("operator")) == "->" else cells

    def _checking(self, checking: bool) -> AbstractContextManager[None]:
        return self._only_checking() if checking and not self._ledger.checking else _AS_BEFORE

    @contextmanager
    def _only_checking(self) -> Iterator[None]:
        self._ledger.checking = True
        try:
            yield
        finally:
            self._ledger.checking = False

    def _eval(self, node: Node | None, frame: Frame) -> list[Cell]:
        """Follow a statement or an expression. Gives the cells that an expression may stand for."""
        if node is None or (kind := node.type) in _UNEVALUATED:
            return []
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise TooInvolved
        part = node.child_by_field_name
        match kind:
            case _ if kind in _NAMES:
                return [self._name(node, frame)]
            case "call_expression":
                return self._call(node, frame)
            case "field_expression":
                return [receiver.member(name_of(part("field"))) for receiver in self._receivers(node, frame)]
            case "binary_expression" | "unary_expression" | "update_expression":
                return [self._operate(node, frame)]
            case "declaration":
                return self._declare(node, frame)
            case "assignment_expression":
                return self._assign(node, frame)
            case "this":
                return [Cell(targets=[frame.this or Cell()])]
            case "string_literal" | "concatenated_string":
                return [Cell(texts=string_in(node))]
            case "lambda_expression":
                return [self._lambda(node, frame)]
            case "field_initializer":
                name, *_, values = node.named_children
                given = [self._one(value, frame) for value in values.named_children]
                (frame.this or Cell()).member(name_of(name)).absorb(given)
            case "subscript_expression":
                return self._subscript(node, frame)
            case "pointer_expression":
                return self._point(node, frame)
            case "initializer_list":
                return [self._braces(node, frame)]
            case "compound_literal_expression":
                spelled, made = frame.source.spell_type(part("type")), self._one(part("value"), frame)
                return [self._construct(spelled, made, _positional(made), frame)]
            case "new_expression":
                spelled, listed = frame.source.spell_type(part("type")), part("arguments")
                given = [self._one(argument, frame) for argument in listed.named_children] if listed else []
                made = Cell(integers=bool(INTEGERS.search(spelled)), is_buffer=True)
                return [Cell(targets=[self._construct(spelled, made, given, frame)])]
            case "cast_expression":
                return [self._cast(text(part("type")), cell, frame) for cell in self._eval(part("value"), frame)]
            case "if_statement" | "conditional_expression":
                return self._choose(node, frame)
            case "for_statement" | "while_statement" | "do_statement" | "for_range_loop":
                self._loop(node, frame)
            case "compound_statement":
                self._block(node, frame)
            case "return_statement":
                frame.returned += (
                    cells := [cell for child in node.named_children for cell in self._eval(child, frame)]
                )
                value = joined(cells)
                self._ledger.returns(tensors_in(value), frame.source.place(node))
                frame.result.absorb([value])
            case "throw_statement":
                with self._checking(True):
                    self._eval(node.named_children[0] if node.named_children else None, frame)
            case _:
                return [*([self._eval(child, frame) for child in node.named_children] or [[]])[-1]]
        return []

    def _name(self, node: Node, frame: Frame) -> Cell:
        spelled = name_of(node)
        if variable := self._variable(spelled, frame):
            if self._recalled is not None:
                self._recalled |= variable.recalls
            return variable
        name = frame.source.resolve(spelled)
        if self._library.is_operator(name) and not frame.source.functions(name):
            self._library.ready_made(name, frame.source.place(node))
        return Cell(marks=cpp_library.marks_of(name), callees=frozenset([name]))

    def _point(self, node: Node, frame: Frame) -> list[Cell]:
        cells = self._eval(node.child_by_field_name("argument"), frame)
        callees = frozenset(callee for cell in cells for callee in cell.callees)
        if text(node.child_by_field_name("operator")) == "&":
            return [Cell(targets=cells, callees=callees)]
        if callees and not any(cell.targets for cell in cells):
            return [Cell(callees=callees)]
        return [Cell()] if cells and cells[0].marks & Mark.SCALAR and not self._in_loop else contents(cells)

    def _lambda(self, node: Node, frame: Frame) -> Cell:
        captured: dict[str, Cell] = {}
        for capture in node.named_children[0].named_children:
            if value := capture.child_by_field_name("right"):
                captured[text(capture.child_by_field_name("left"))] = self._one(value, frame)
        outer = Frame(frame.source, [*frame.scopes, captured], frame.owner, frame.this)
        return Cell(callees=frozenset([Closure(node, outer)]))

    def _braces(self, node: Node, frame: Frame) -> Cell:
        made = Cell()
        for index, child in enumerate(node.named_children):
            designated = child.type == "initializer_pair"
            value = joined(self._eval(child.child_by_field_name("value") if designated else child, frame))
            made.members[text(child.named_children[0]).lstrip(".") if designated else str(index)] = value
            made.targets.append(value)
        if len(made.targets) == 1:
            # `T x{y}` is also a copy of y.
            only = made.targets[0]
            made.data = NO_DATA if only.is_tensor else only.data
            made.targets = only.targets or made.targets
        return made

    def _subscript(self, node: Node, frame: Frame) -> list[Cell]:
        base = self._one(node.child_by_field_name("argument"), frame)
        index = self._ledger.now(self._one(node.child_by_field_name("indices"), frame).operand)
        if base.is_tensor:
            return [Cell(base.data.part())]
        if base.marks & Mark.SCALAR and text(node.child_by_field_name("indices")) == "[0]":
            return [Cell()]
        elements = base.contents()
        if index.grade is Grade.VALUES or (index and any(cell.data.grade is Grade.VALUES for cell in elements)):
            operands = merged([index, *(cell.operand for cell in elements)])
            self._ledger.compute(operands, frame.source.place(node), "indexes with tensor data", bookkeeping=False)
        return elements

    def _assign(self, node: Node, frame: Frame) -> list[Cell]:
        left = node.child_by_field_name("left")
        assert left is not None
        value, targets = self._one(node.child_by_field_name("right"), frame), self._eval(left, frame)
        sign, place = text(node.child_by_field_name("operator")), frame.source.place(node)
        texts = frozenset(start + end for t in targets for start in t.texts for end in value.texts if sign == "+=")
        is_part = left.type in ("subscript_expression", "call_expression")
        if sign != "=":
            value = self._combine([*targets, value], sign.removesuffix("="), node, frame)
        for target in targets:
            if target.lasting:
                target.lasting.written.add(self._ledger.call)
            if target.is_vector and self._library.program:
                self._library.call_function("memcpy", [target, value, Cell()], place)
                continue
            if left.type == "call_expression" and target.members:
                for index, tied in enumerate(_positional(target)):
                    tied.absorb(_positional(value)[index : index + 1] or [value])
            elif target.is_tensor and (sign != "=" or (is_part and target.data.sliced and not target.is_buffer)):
                self._ledger.write(target.data, value.operand, place)
            elif target.is_buffer and not value.is_tensor:
                self._library.store(target, value, place)
            elif target.is_tensor and not target.is_buffer:
                target.data = without_old(target.data, self._ledger)
            target.absorb([value]).texts |= texts
        return targets

    def _operate(self, node: Node, frame: Frame) -> Cell:
        sign = text(node.child_by_field_name("operator"))
        first, *others = node.named_children
        left = self._one(first, frame)
        if sign in ("&&", "||"):
            decided = self._constant(first, frame)
            right = self._one(others[0], frame) if decided is None or bool(decided) == (sign == "&&") else Cell()
            steps = left.data.steps | right.data.steps
            return Cell(Data(Grade.MADE, steps=steps) if steps else NO_DATA)
        if sign == "<<" and not left.operand and not left.origins() and not first.type.endswith("literal"):
            with self._checking(True):
                self._report(self._one(others[0], frame))
            return Cell()
        if node.type == "update_expression" and left.lasting:
            left.lasting.written.add(self._ledger.call)
        right = self._one(others[0], frame) if others else Cell()
        if sign == "!" and left.is_tensor:
            return Cell()  # An optional tensor is tested.
        result = self._combine([left, right], sign, node, frame)
        if sign in ("+", "-", "++", "--") and not result.is_tensor:
            result.targets = list(left.targets or right.targets)
            result.data = NO_DATA if result.targets else result.data
            result.texts = frozenset(start + end for start in sorted(left.texts)[:8] for end in sorted(right.texts)[:8])
        if node.type == "update_expression" and left.owner:
            self._library.store(left, result, frame.source.place(node))
        return result

    def _report(self, printed: Cell) -> None:
        self._ledger.check(printed.operand)
        if program := self._library.program:
            program.show([printed])

    def _combine(self, operands: Sequence[Cell], sign: str, node: Node, frame: Frame) -> Cell:
        if (program := self._library.program) and sign in _COMPARISONS:
            program.compare(*operands, *contents(cell for cell in operands if cell.is_vector))
            return Cell()
        if program and any(cell.origins() for cell in operands):
            if sign in ("&", "|", "<<", ">>"):
                # Shifts and masks convert between formats.
                return Cell(sources=joined(operands).sources)
            return program.combine(operands, frame.source.place(node), subtracts=sign == "-")
        if not (data := merged(cell.operand for cell in operands)):
            return Cell()
        if sign in ("==", "!=") and re.search(r"nullopt|nullptr|\.end\(\)", text(node)):
            return Cell()
        how = f"computes on tensor data with {text(node.child_by_field_name('operator'))}"
        result = self._ledger.compute(data, frame.source.place(node), how, bookkeeping=True)
        return Cell(replace(result, is_tensor=any(cell.is_tensor for cell in operands)))

    def _choose(self, node: Node, frame: Frame) -> list[Cell]:
        condition = node.child_by_field_name("condition")
        branches = [node.child_by_field_name(field) for field in ("consequence", "alternative")]
        last = [_last_statement(branch) for branch in branches]
        gives_up = [bool(statement and _GIVES_UP.match(text(statement))) for statement in last]
        ledger, outer, self._recalled = self._ledger, self._recalled, set()
        with self._checking(gives_up[0]):
            tested = self._one(condition, frame).operand
            (ledger.check if ledger.checking else ledger.use)(tested)
        recalled, self._recalled = self._recalled, None if outer is None else outer | self._recalled
        remembers = any(lasting.written and ledger.call not in lasting.written for lasting in recalled)
        decided = self._constant(condition, frame)
        if decided is not None:
            return self._eval(branches[0 if decided else 1], frame)
        before, results, launches = ledger.launches, [], []
        for branch in branches:
            start = ledger.launches
            results += self._eval(branch, frame)
            launches.append(ledger.launches - start)
        for index in (0, 1) if remembers and not _AGAINST_NUMBER.search(text(condition)) else ():
            statement = last[index]
            if launches[index] or gives_up[index]:
                continue
            if statement and statement.type == "return_statement":
                frame.shortcuts.append(ledger.shortcut(frame.source.place(node), before))
            elif any(launches):
                ledger.shortcut(frame.source.place(node), before)
        return results

    def _loop(self, node: Node, frame: Frame) -> None:
        part = node.child_by_field_name
        frame.scopes.append({})
        self._eval(part("initializer"), frame)
        if node.type == "for_range_loop" and (declarator := part("declarator")):
            ranged = self._one(part("right"), frame)
            self._bind(node, declarator, [ranged] if ranged.is_tensor else ranged.contents(), frame)
        if node.type == "do_statement" or self._constant(part("condition"), frame) != 0:
            # A second round carries what the end of the body learnt to its start; the outermost loop makes it.
            # A program's loop over its cases uses the same buffers afresh, and gets one round.
            once = node.type == "do_statement" and self._constant(part("condition"), frame) == 0
            nested, self._in_loop = self._in_loop, self._in_loop or not once
            for _ in range(1 if nested or once or self._library.program else 2):
                for field in ("condition", "body", "update"):
                    self._eval(part(field), frame)
            self._in_loop = nested
        frame.scopes.pop()

    def _block(self, node: Node, frame: Frame) -> None:
        frame.scopes.append({})
        live = True
        for statement in node.named_children:
            live = live or statement.type in ("labeled_statement", "case_statement")
            if live:
                if statement.type not in _SKIPPABLE or not self._is_idle(statement, frame):
                    self._eval(statement, frame)
                live = statement.type not in _EXITS
        frame.scopes.pop()


def _inside(closure: Closure) -> Frame:
    outer = closure.frame
    return Frame(outer.source, list(outer.scopes), outer.owner, outer.this)


def _last_statement(branch: Node | None) -> Node | None:
    while branch and branch.type in ("compound_statement", "else_clause"):
        branch = branch.named_children[-1] if branch.named_children else None
    return branch


def _overloads(functions: Sequence[Callee], arguments: Sequence[Cell]) -> list[Callee]:
    """Those that have room for the arguments and take tensors where they are given, and of them the host's."""

    def misfit(callee: Callee) -> tuple[bool, int]:
        pairs = zip(parameters_of(callee[1].node), arguments, strict=False)
        wrong = (bool(TENSOR_TYPE.search(text(declared))) != bool(tensors_in(given)) for declared, given in pairs)
        return callee[1].on_device, sum(wrong)

    fitting = [
        (source, function)
        for source, function in functions
        if len(parameters_of(function.node)) >= len(arguments)
        or "..." in text(function.node.child_by_field_name("declarator"))
    ]
    if len(fitting) < 2:
        return fitting
    best = min(map(misfit, fitting))
    return [callee for callee in fitting if misfit(callee) == best]


@cache
def _class_name(spelled: str) -> str:
    return spelled.partition("<")[0].rpartition("::")[2].removeprefix("const ").strip(" *")


def _positional(cell: Cell) -> list[Cell]:
    return [member for name, member in cell.members.items() if name.isdigit()]
