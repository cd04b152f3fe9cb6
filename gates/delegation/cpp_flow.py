"""Follows tensor data through host C++, call by call."""

import re
from collections.abc import Sequence

from tree_sitter import Node

from gates.delegation import cpp_library
from gates.delegation.charges import Charges, TooInvolved
from gates.delegation.cpp_cells import Cell, Closure, Frame, Kind, contents, joined, reaches
from gates.delegation.cpp_names import Names
from gates.delegation.names import is_ready_made
from kernelsrc.constants import constant
from kernelsrc.syntax import declarators, name_of, text
from kernelsrc.unit import Function, Unit, parameters_of

MAX_STEPS = 500_000

_DATA = Kind.TENSOR | Kind.ELEMENT
_TENSOR_TYPE = re.compile(r"((at|torch)::)?\b(?<!::)Tensor\b|(at|torch)::(Tensor|TensorBase|TensorList)\b")
_PLACEMENTS = {"kCPU": Kind.ON_HOST, "CPU": Kind.ON_HOST, "kPrivateUse1": Kind.ON_DEVICE, "PrivateUse1": Kind.ON_DEVICE}
_NAMES = ("identifier", "qualified_identifier", "template_function", "type_identifier")
_UNEVALUATED = (
    "sizeof_expression",
    "alignof_expression",
    "decltype",
    "static_assert_declaration",
    "using_declaration",
    "alias_declaration",
    "type_definition",
)
_EXITS = ("return_statement", "throw_statement", "break_statement", "continue_statement")


class CppFlow:
    def __init__(self, units: Sequence[Unit], charges: Charges) -> None:
        self._units, self._charges = units, charges
        self._names = {unit: Names(unit, units) for unit in units}
        self._globals: dict[Unit, dict[str, Cell]] = {}
        self._active: list[Node] = []
        self._in_loop = False
        self._steps = 0

    def enter(self, function: Function) -> None:
        """Follow a function that outside code calls. Its parameters are known by their types alone."""
        self._steps = 0
        self._invoke(function, None, None)

    def load(self, unit: Unit) -> dict[str, Cell]:
        """Run the initialisers of a unit's globals, once."""
        if unit not in self._globals:
            frame = Frame(unit, [self._globals.setdefault(unit, {})])
            for statement in unit.statements:
                self._eval(statement, frame)
        return self._globals[unit]

    # Calls

    def _invoke(self, function: Function, arguments: Sequence[Cell] | None, this: Cell | None) -> Cell:
        if "__global__" in function.qualifiers or (function.on_device and arguments is None):
            return Cell()
        owner = function.path[-2] if len(function.path) > 1 and function.path[-2] in function.unit.members else ""
        frame = Frame(function.unit, [self.load(function.unit)], owner, (this or Cell()) if owner else None)
        return self._run(function.node, frame, arguments)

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
        return self._conform(frame.result, self._names[frame.unit].spell_type(node.child_by_field_name("type")), frame)

    def _call(self, node: Node, frame: Frame) -> list[Cell]:
        callee, listed = node.child_by_field_name("function"), node.child_by_field_name("arguments")
        assert callee is not None
        arguments = [self._one(argument, frame) for argument in listed.named_children] if listed else []
        if any(child.type == "kernel_call_syntax" for child in node.children):
            return []
        if callee.type == "primitive_type":
            return [joined(arguments)]
        if callee.type == "field_expression":
            return self._call_method(callee, arguments, frame)
        target = joined(self._eval(callee, frame))
        if _TENSOR_TYPE.fullmatch(name_of(callee)):
            return [joined(arguments)]
        results = self._call_value(target, arguments, node, frame)
        if name_of(callee).endswith(("make_unique", "make_shared")):
            integers = bool(cpp_library.INTEGERS.search(text(callee)))
            made = self._construct(
                text(callee).partition("<")[2].strip("> "), Cell(integers=integers), arguments, frame
            )
            return [Cell(targets=[made])]
        return results

    def _call_value(self, target: Cell, arguments: Sequence[Cell], node: Node, frame: Frame) -> list[Cell]:
        names, results = self._names[frame.unit], []
        for callee in sorted(target.callees, key=str):
            if isinstance(callee, Closure):
                outer = callee.frame
                inner = Frame(outer.unit, list(outer.scopes), outer.owner, outer.this)
                results.append(self._run(callee.node, inner, arguments))
            elif (last := callee.rpartition("::")[2]) in frame.unit.members:
                results.append(self._construct(last, Cell(), arguments, frame))
            elif functions := _overloads(names.functions(callee), len(arguments)):
                results += [self._invoke(function, arguments, frame.this) for function in functions]
            else:
                results.append(self._call_outside(callee, arguments, node, frame))
        for function in names.functions("operator()"):
            if f"<{function.path[-2]}>" in target.texts:
                results.append(self._invoke(function, arguments, target))
        return results

    def _call_outside(self, name: str, arguments: Sequence[Cell], node: Node, frame: Frame) -> Cell:
        if "::" not in name:
            opened = (f"{space}::{name}" for space in sorted(self._names[frame.unit].opened))
            takes_tensor = bool(arguments) and Kind.TENSOR in arguments[0].kind
            if takes_tensor and cpp_library.is_aten(name, self._names[frame.unit].opened):
                name = f"at::{name}"
            elif any(reaches(argument, _DATA) for argument in arguments):
                name = next(filter(is_ready_made, opened), name)
        self._call_back(arguments, frame)
        return cpp_library.call_function(name, arguments, frame.unit.place(node), self._charges)

    def _call_back(self, arguments: Sequence[Cell], frame: Frame) -> None:
        """Outside code may call any function that it is given."""
        for callee in sorted(joined(arguments).callees, key=str):
            if isinstance(callee, Closure):
                outer = callee.frame
                self._run(callee.node, Frame(outer.unit, list(outer.scopes), outer.owner, outer.this), None)
                continue
            others = [argument for argument in arguments if callee not in argument.callees]
            for function in self._names[frame.unit].functions(callee):
                self._invoke(function, None, None)
                if any(reaches(argument, _DATA | Kind.DESCRIPTOR) for argument in others):
                    self._invoke(function, others, None)

    def _call_method(self, callee: Node, arguments: Sequence[Cell], frame: Frame) -> list[Cell]:
        field = callee.child_by_field_name("field")
        method, place = name_of(field), frame.unit.place(field or callee)
        methods = _overloads(self._names[frame.unit].functions(method), len(arguments))
        results = []
        for receiver in self._receivers(callee, frame):
            own = [found for found in methods if found.path[-2:-1] and found.path[-2] in frame.unit.members]
            if own and any(spelled.startswith("<") for spelled in receiver.texts):
                results += [self._invoke(function, arguments, receiver) for function in own]
            elif method in receiver.members:
                results += self._call_value(receiver.members[method], arguments, callee, frame)
            else:
                self._call_back(arguments, frame)
                types = text(field).partition("<")[2]
                results += cpp_library.call_method(receiver, method, types, arguments, place, self._charges)
        return results

    def _construct(self, spelled: str, made: Cell, arguments: Sequence[Cell], frame: Frame) -> Cell:
        name = _class_name(spelled)
        names = self._names[frame.unit]
        self._conform(made, spelled, frame)
        constructors = _overloads(names.functions(f"{name}::{name}"), len(arguments))
        for function in (*constructors, *names.functions(f"~{name}")):
            self._invoke(function, arguments, made)
        if not constructors:
            for member, argument in zip(frame.unit.members.get(name, ()), arguments, strict=False):
                made.member(member).absorb([argument])
        return made

    # Declarations

    def _declare(self, node: Node, frame: Frame) -> list[Cell]:
        made = []
        for declarator in node.children_by_field_name("declarator"):
            value = declarator.child_by_field_name("value") or node.child_by_field_name("value")
            given = None
            if declarator.type == "function_declarator":
                chain = declarators(declarator)
                if len(chain) == 2 and len(frame.scopes) == 1:
                    continue
                # The grammar reads `vector<float> row(n)` as a function's declaration.
                named = (parameter.child_by_field_name("type") for parameter in parameters_of(node))
                given = [self._one(name, frame) for name in named if name]
                if self._names[frame.unit].functions(text(chain[-1])) or is_ready_made(text(chain[-1])):
                    continue
            elif value and value.type == "argument_list":
                given = [self._one(argument, frame) for argument in value.named_children]
            elif value:
                given = self._eval(value, frame)
            elif len(frame.scopes) == 1 and any(part.type == "function_declarator" for part in declarators(declarator)):
                continue
            cell = self._bind(node, declarator, given, frame)
            spelled = self._names[frame.unit].spell_type(node.child_by_field_name("type"))
            points = any(
                part.type in ("pointer_declarator", "reference_declarator") for part in declarators(declarator)
            )
            if _class_name(spelled) in frame.unit.members and not points:
                braced = value is not None and value.type == "initializer_list"
                self._construct(spelled, cell, _positional(cell) if braced else given or [], frame)
            elif spelled.endswith(("::thread", "::jthread")):
                self._call_back(given or [], frame)
            if any(text(child) in ("const", "constexpr") for child in node.children):
                cell.constant = self._constant(value, frame)
            made.append(cell)
        return made

    def _bind(self, declaration: Node, declarator: Node, given: Sequence[Cell] | None, frame: Frame) -> Cell:
        chain = declarators(declarator)
        shapes = {part.type for part in chain}
        spelled = self._names[frame.unit].spell_type(declaration.child_by_field_name("type"))
        if is_ready_made(spelled.partition("<")[0]):
            self._charges.accuse(frame.unit.place(declarator), f"Host code uses the ready-made library of {spelled}")
        cell = given[0] if given and len(given) == 1 and "reference_declarator" in shapes else joined(given or ())
        indirect = shapes & {"pointer_declarator", "array_declarator"} or re.search(r"[<*]|TensorList", spelled)
        if indirect and cell.kind & (Kind.TENSOR | Kind.CARRIER):
            cell = Cell(targets=[cell])
        for inner in list(cell.contents()) if indirect else [cell]:
            if _TENSOR_TYPE.search(spelled) and not given and declaration.type.endswith("parameter_declaration"):
                inner.kind |= Kind.TENSOR
            if re.search(r"\bOpTensor\b", spelled):
                inner.kind |= Kind.DESCRIPTOR
            if cpp_library.INTEGERS.search(spelled) and not inner.kind:
                inner.integers = True
            self._conform(inner, spelled, frame)
        if chain[-1].type == "structured_binding_declarator":
            parts = _positional(cell) or list(cell.members.values())
            for index, name in enumerate(chain[-1].named_children):
                frame.scopes[-1][text(name)] = parts[index] if index < len(parts) else Cell(cell.kind)
        else:
            frame.scopes[-1][text(chain[-1])] = cell
        return cell

    def _conform(self, cell: Cell, spelled: str, frame: Frame) -> Cell:
        """Mark a value as an object of one of the bundle's classes, and name the parts of its braced list."""
        name = _class_name(spelled)
        if name in frame.unit.members:
            cell.texts.add(f"<{name}>")
            for member, part in zip(frame.unit.members[name], _positional(cell), strict=False):
                cell.member(member).absorb([part])
        return cell

    # Statements and expressions

    def _variable(self, name: str, frame: Frame) -> Cell | None:
        for scope in reversed(frame.scopes[1:]):
            if name in scope:
                return scope[name]
        if frame.this and name in frame.unit.members.get(frame.owner, ()):
            return frame.this.member(name)
        outside = name.startswith(("at::", "torch::", "std::"))
        return None if outside else frame.scopes[0].get(name.rpartition("::")[2])

    def _constant(self, node: Node | None, frame: Frame) -> int | None:
        return constant(node, lambda name: (self._variable(name, frame) or Cell()).constant)

    def _one(self, node: Node | None, frame: Frame) -> Cell:
        cells = self._eval(node, frame)
        return cells[0] if len(cells) == 1 else joined(cells)

    def _receivers(self, node: Node, frame: Frame) -> list[Cell]:
        cells = self._eval(node.child_by_field_name("argument"), frame) or [Cell()]
        return contents(cells) if text(node.child_by_field_name("operator")) == "->" else cells

    def _eval(self, node: Node | None, frame: Frame) -> list[Cell]:
        """Follow a statement or an expression. Gives the cells that an expression may stand for."""
        if node is None or node.type in _UNEVALUATED:
            return []
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise TooInvolved
        part = node.child_by_field_name
        match node.type:
            case kind if kind in _NAMES:
                return [self._name(node, frame)]
            case "this":
                return [Cell(targets=[frame.this or Cell()])]
            case "string_literal" | "concatenated_string":
                return [Cell(texts={"".join(re.findall(r'"((?:\\.|[^"\\])*)"', text(node)))})]
            case "declaration":
                return self._declare(node, frame)
            case "call_expression":
                return self._call(node, frame)
            case "lambda_expression":
                return [self._lambda(node, frame)]
            case "field_expression":
                return [receiver.member(name_of(part("field"))) for receiver in self._receivers(node, frame)]
            case "field_initializer":
                name, *_, values = node.named_children
                given = [self._one(value, frame) for value in values.named_children]
                (frame.this or Cell()).member(name_of(name)).absorb(given)
            case "subscript_expression":
                return self._subscript(node, frame)
            case "pointer_expression":
                cells = self._eval(part("argument"), frame)
                callees = joined(cells).callees
                if text(part("operator")) == "&":
                    return [Cell(targets=cells, callees=callees)]
                return [Cell(callees=callees)] if callees and not joined(cells).targets else contents(cells)
            case "assignment_expression":
                return self._assign(node, frame)
            case "binary_expression" | "unary_expression" | "update_expression":
                return [self._operate(node, frame)]
            case "initializer_list":
                return [self._braces(node, frame)]
            case "compound_literal_expression":
                spelled, made = self._names[frame.unit].spell_type(part("type")), self._one(part("value"), frame)
                return [self._construct(spelled, made, _positional(made), frame)]
            case "new_expression":
                spelled, listed = self._names[frame.unit].spell_type(part("type")), part("arguments")
                given = [self._one(argument, frame) for argument in listed.named_children] if listed else []
                made = Cell(integers=bool(cpp_library.INTEGERS.search(spelled)))
                return [Cell(targets=[self._construct(spelled, made, given, frame)])]
            case "cast_expression":
                return self._eval(part("value"), frame)
            case "if_statement" | "conditional_expression":
                return self._choose(node, frame)
            case "for_statement" | "while_statement" | "do_statement" | "for_range_loop":
                self._loop(node, frame)
            case "compound_statement":
                self._block(node, frame)
            case "return_statement":
                frame.result.absorb(cell for child in node.named_children for cell in self._eval(child, frame))
            case _:
                return [*([self._eval(child, frame) for child in node.named_children] or [[]])[-1]]
        return []

    def _name(self, node: Node, frame: Frame) -> Cell:
        if variable := self._variable(name_of(node), frame):
            return variable
        names = self._names[frame.unit]
        name = names.resolve(name_of(node))
        if cpp_library.is_operator(name) and not names.functions(name):
            self._charges.accuse(frame.unit.place(node), f"Host code calls the ready-made operator {name}")
        return Cell(_PLACEMENTS.get(name.rpartition("::")[2], Kind.NONE), callees={name})

    def _lambda(self, node: Node, frame: Frame) -> Cell:
        captured: dict[str, Cell] = {}
        for capture in node.named_children[0].named_children:
            if value := capture.child_by_field_name("right"):
                captured[text(capture.child_by_field_name("left"))] = self._one(value, frame)
        return Cell(callees={Closure(node, Frame(frame.unit, [*frame.scopes, captured], frame.owner, frame.this))})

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
            made.kind |= only.kind & Kind.ELEMENT
            made.targets = only.targets or made.targets
        return made

    def _subscript(self, node: Node, frame: Frame) -> list[Cell]:
        base = self._one(node.child_by_field_name("argument"), frame)
        index = self._one(node.child_by_field_name("indices"), frame)
        if index.kind & _DATA:
            self._charges.accuse(frame.unit.place(node), "Host code indexes with tensor data")
        return [Cell(base.kind)] if base.kind & (Kind.TENSOR | Kind.CARRIER) else base.contents()

    def _assign(self, node: Node, frame: Frame) -> list[Cell]:
        left = node.child_by_field_name("left")
        assert left is not None
        value, targets = self._one(node.child_by_field_name("right"), frame), self._eval(left, frame)
        sign, place = text(node.child_by_field_name("operator")), frame.unit.place(node)
        if sign != "=" and (value.kind | joined(targets).kind) & _DATA:
            self._charges.accuse(place, f"Host code computes on tensor data with {sign}")
        elif any(target.in_tensor for target in targets):
            self._charges.accuse(place, "Host code writes a tensor's elements")
        elif left.type == "subscript_expression" and Kind.ELEMENT in value.kind:
            self._charges.accuse(place, "Host code rearranges tensor data")
        elif left.type == "subscript_expression" and self._one(left.named_children[0], frame).kind & Kind.TENSOR:
            self._charges.accuse(place, "Host code writes a tensor's elements")
        for target in targets:
            if left.type == "call_expression":
                for index, tied in enumerate(_positional(target)):
                    tied.absorb(_positional(value)[index : index + 1])
            target.absorb([value])
            target.texts |= {start + end for start in target.texts for end in value.texts if sign == "+="}
        return targets

    def _operate(self, node: Node, frame: Frame) -> Cell:
        sign = text(node.child_by_field_name("operator"))
        first, *others = node.named_children
        left = self._one(first, frame)
        if sign in ("&&", "||"):
            decided = self._constant(first, frame)
            if decided is None or bool(decided) == (sign == "&&"):
                self._eval(others[0], frame)
            return Cell()
        right = self._one(others[0], frame) if others else Cell()
        if sign == "<<" and not left.kind & _DATA and not first.type.endswith("literal"):
            return Cell()  # printing
        kind = left.kind | right.kind
        if kind & _DATA:
            self._charges.accuse(frame.unit.place(node), f"Host code computes on tensor data with {sign}")
        result = Cell(kind & (_DATA | Kind.CARRIER))
        if sign in ("+", "-", "++", "--"):
            result.targets = list(left.targets or right.targets)
            result.texts = {start + end for start in sorted(left.texts)[:8] for end in sorted(right.texts)[:8]}
        return result

    def _choose(self, node: Node, frame: Frame) -> list[Cell]:
        condition = node.child_by_field_name("condition")
        self._eval(condition, frame)
        decided = self._constant(condition, frame)
        live = ("consequence", "alternative") if decided is None else ("consequence" if decided else "alternative",)
        return [cell for branch in live for cell in self._eval(node.child_by_field_name(branch), frame)]

    def _loop(self, node: Node, frame: Frame) -> None:
        part = node.child_by_field_name
        frame.scopes.append({})
        self._eval(part("initializer"), frame)
        if node.type == "for_range_loop" and (declarator := part("declarator")):
            ranged = self._one(part("right"), frame)
            self._bind(node, declarator, [ranged] if Kind.TENSOR in ranged.kind else ranged.contents(), frame)
        if node.type == "do_statement" or self._constant(part("condition"), frame) != 0:
            # A second round carries what the end of the body learnt to its start; the outermost loop makes it.
            nested, self._in_loop = self._in_loop, True
            for _ in range(1 if nested else 2):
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
                self._eval(statement, frame)
                live = statement.type not in _EXITS
        frame.scopes.pop()


def _overloads(functions: Sequence[Function], count: int) -> list[Function]:
    """Those with room for `count` arguments, and of them the host's where both sides define the name."""
    fitting = [
        function
        for function in functions
        if len(parameters_of(function.node)) >= count or "..." in text(function.node.child_by_field_name("declarator"))
    ]
    return [function for function in fitting if not function.on_device] or fitting


def _class_name(spelled: str) -> str:
    return spelled.partition("<")[0].rpartition("::")[2].removeprefix("const ").strip(" *")


def _positional(cell: Cell) -> list[Cell]:
    return [member for name, member in cell.members.items() if name.isdigit()]
