"""Follows tensor data through a bundle's Python, call by call."""

import ast
import builtins
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from gates.delegation import names, python_library
from gates.delegation.charges import TooInvolved
from gates.delegation.data import Data, Grade
from gates.delegation.ledger import Ledger, without_old
from gates.delegation.python_constants import compares_with_number, fixed_names, only_reports, truth
from gates.delegation.python_library import Arguments, Library
from gates.delegation.python_modules import Modules
from gates.delegation.python_values import (
    NOTHING,
    PLAIN,
    Atom,
    Function,
    Kept,
    Kind,
    Literal,
    Method,
    Outside,
    Record,
    Scope,
    Value,
    collection,
    data_in,
    flattened,
    holding,
    items_of,
    next_serial,
    one,
    sequence,
    strings,
    tensors_in,
    union,
)
from gates.delegation.surface import Surface
from kernelsrc.findings import Place

MAX_STEPS = 300_000

_TRANSPARENT = ("staticmethod", "classmethod", "property", "wraps", "dataclass")
_MEMOISERS = ("cache", "cached", "cached_property", "memoize")
_WRAPPERS = names.words("torch.compile torch.vmap torch.jit.script torch.jit.trace torch.no_grad() torch.compile()")
_SPECIAL_NAMES: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.MatMult: "matmul",
}
_REPORTS = names.words("debug info warning warn error exception format")


class PythonFlow:
    def __init__(self, modules: Modules, ledger: Ledger, surface: Surface) -> None:
        self._modules, self._ledger, self._library = modules, ledger, Library(ledger, surface)
        self._loaded: dict[str, Scope] = {}
        self._fixed: dict[str, dict[str, ast.Constant]] = {}
        # What lasts as long as a function does: its defaults, and its own attributes.
        self._defaults: dict[ast.expr, Value] = {}
        self._attributes: dict[ast.AST, Record] = {}
        self._active: list[ast.AST] = []
        self._seen: list[Value] | None = None
        self._steps = self._first_serial = 0
        # How many launches each of the last alternatives made.
        self._branch_launches: list[int] = []
        self.reached: set[ast.AST] = set()
        # Functions handed to outside code, which may call them.
        self.escaped: list[Function] = []

    def load(self, file: str) -> Scope:
        if file not in self._loaded:
            scope = self._loaded[file] = Scope(file, variables={"__name__": one(Literal(file))})
            tree = self._modules.tree(file)
            self._fixed[file] = fixed_names(tree)
            self._steps = 0
            self._block(tree.body, scope)
        return self._loaded[file]

    def is_loaded(self, file: str) -> bool:
        return file in self._loaded

    def enter(self, function: Function, arguments: Arguments) -> Data:
        """Follow one call from outside code. Gives the tensors that it returns."""
        self._steps, self._first_serial, self._seen = 0, next_serial(), None
        returned = self._invoke(function, arguments)
        self._escape(returned)
        return tensors_in(returned)

    def methods(self, owner: Record) -> list[Function]:
        """The methods of a class, bound to one instance, with the constructor first."""
        instance = one(Record(bases=one(owner)))
        keys = sorted({*map(str, owner.parts), "__init__", "forward"}, key=lambda key: (key != "__init__", key))
        return [atom for key in keys for atom in self._member(instance, key) if isinstance(atom, Function)]

    def _escape(self, value: Value) -> None:
        self.escaped += [atom for atom in flattened(value) if isinstance(atom, Function)]

    def _mark(self, holder: Record | Scope) -> Value:
        """What goes with a value that is stored in `holder`."""
        return one(Kept(self._ledger.call)) if holder.serial < self._first_serial else NOTHING

    def _overwritten(self, value: Value) -> Value:
        """What a variable may still be after an assignment, leaving out what earlier calls stored."""
        kept = (atom for atom in value if not isinstance(atom, Kept))
        return frozenset(without_old(atom, self._ledger) if isinstance(atom, Data) else atom for atom in kept)

    # Statements

    def _block(self, statements: Iterable[ast.stmt], scope: Scope) -> bool:
        """Returns whether control can reach the end."""
        return all(self._statement(statement, scope) for statement in statements)

    def _branches(self, scope: Scope, *branches: Sequence[ast.stmt], test: ast.expr | None = None) -> bool:
        """Follow alternatives and join what they leave. `test` is what chooses the first."""
        before, ends, launches = scope.variables, [], []
        for index, branch in enumerate(branches):
            scope.variables = before | (_without_tensors(test, before) if index else {})
            start = self._ledger.launches
            if self._block(branch, scope) or any(isinstance(last, ast.Break | ast.Continue) for last in branch[-1:]):
                ends.append(scope.variables)
            launches.append(self._ledger.launches - start)
        keys = {key for end in ends for key in end}
        scope.variables = {key: union(end.get(key, NOTHING) for end in ends) for key in keys} if ends else before
        self._branch_launches = launches
        return bool(ends)

    def _if(self, node: ast.If, scope: Scope) -> bool:
        checking = only_reports(node.body) or (only_reports(node.orelse) and isinstance(node.body[0], ast.Pass))
        decided, recalls = self._decide(node.test, scope, checking=checking)
        if decided is not None:
            return self._branches(scope, node.body if decided else node.orelse)
        before = self._ledger.launches
        goes_on = self._branches(scope, node.body, node.orelse, test=node.test)
        if recalls:
            self._note_shortcut(node, [node.body, node.orelse], before, scope)
        return goes_on

    def _try(self, node: ast.Try | ast.TryStar, scope: Scope) -> bool:
        before = self._ledger.launches
        with self._watching() as seen:
            self._branches(scope, [*node.body, *node.orelse], [])
        recalls = self._recalls(seen) and self._ledger.launches == before
        self._branches(scope, *(handler.body for handler in node.handlers), [])
        if recalls and not all(only_reports(each.body) for each in node.handlers):
            self._branch_launches = [0, self._ledger.launches - before]
            self._note_shortcut(node, [node.body, []], before, scope)
        return self._block(node.finalbody, scope)

    def _note_shortcut(self, node: ast.stmt, branches: list[list[ast.stmt]], before: int, scope: Scope) -> None:
        """An earlier call decides between `branches`. One that launches nothing may stand in for the launch."""
        for branch, launches in zip(branches, self._branch_launches, strict=True):
            last = branch[-1] if branch else None
            gives_up = isinstance(last, ast.Return) and isinstance(last.value, ast.Constant)
            if launches or gives_up or isinstance(last, ast.Raise):
                continue
            if isinstance(last, ast.Return):
                scope.shortcuts.append(self._ledger.shortcut(_place(node, scope), before))
            elif any(self._branch_launches):
                self._ledger.shortcut(_place(node, scope), before)

    def _statement(self, node: ast.stmt, scope: Scope) -> bool:
        match node:
            case ast.Import() | ast.ImportFrom():
                self._import(node, scope)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                scope.variables[node.name] = self._decorate(node, scope)
            case ast.ClassDef():
                body = Scope(scope.file, scope)
                self._block(node.body, body)
                fields = tuple(ast.unparse(part.target) for part in node.body if isinstance(part, ast.AnnAssign))
                made = Record(is_class=True, bases=union(self._eval(base, scope) for base in node.bases), fields=fields)
                made.parts.update(body.variables.items())
                scope.variables[node.name] = one(made)
            case ast.Assign():
                value = self._eval(node.value, scope)
                for target in node.targets:
                    self._assign(target, value, scope)
            case ast.AnnAssign(value=ast.expr() as given):
                self._assign(node.target, self._eval(given, scope), scope)
            case ast.AugAssign():
                old = data_in(frozenset(a for a in self._eval(node.target, scope) if isinstance(a, Data)))
                value = self._operate(node, [node.target, node.value], scope)
                if old.is_tensor and old.origins and isinstance(node.target, ast.Name):
                    self._ledger.write(old, data_in(value), _place(node, scope), fill=True)
                else:
                    self._assign(node.target, value, scope)
            case ast.Return():
                value = self._eval(node.value, scope)
                self._ledger.returns(tensors_in(value), _place(node, scope))
                scope.result |= value
                return False
            case ast.If():
                return self._if(node, scope)
            case ast.Assert():
                self._decide(node.test, scope, checking=True)
                self._decide(node.msg or node.test, scope, checking=True)
            case ast.For() | ast.AsyncFor():
                for item in self._iterate(self._eval(node.iter, scope)):
                    self._assign(node.target, item, scope)
                    self._branches(scope, node.body, [])
                self._branches(scope, node.orelse, [])
            case ast.While():
                for _ in range(2):
                    if self._decide(node.test, scope)[0] is not False:
                        self._branches(scope, node.body, [])
                self._branches(scope, node.orelse, [])
            case ast.Try() | ast.TryStar():
                return self._try(node, scope)
            case ast.With() | ast.AsyncWith():
                for entered in node.items:
                    value = self._eval(entered.context_expr, scope)
                    if entered.optional_vars:
                        self._assign(entered.optional_vars, value, scope)
                self._block(node.body, scope)
            case ast.Match():
                subject = flattened(self._eval(node.subject, scope))
                for pattern in (inner for case in node.cases for inner in ast.walk(case.pattern)):
                    if isinstance(pattern, ast.MatchAs | ast.MatchStar) and pattern.name:
                        scope.variables[pattern.name] = subject
                self._branches(scope, *(case.body for case in node.cases), [])
            case ast.Expr():
                self._eval(node.value, scope)
            case ast.Raise():
                if node.exc:
                    self._decide(node.exc, scope, checking=True)
                return False
            case ast.Global() | ast.Nonlocal():
                scope.shared |= set(node.names)
            case ast.Break() | ast.Continue():
                return False
        return True

    @contextmanager
    def _watching(self) -> Iterator[list[Value]]:
        """Collects the value of every expression that is followed."""
        outer, self._seen = self._seen, []
        seen = self._seen
        try:
            yield seen
        finally:
            self._seen = outer
            if outer is not None:
                outer += seen

    def _recalls(self, seen: Iterable[Value]) -> bool:
        marks = {atom.call for atom in flattened(union(seen), 1) if isinstance(atom, Kept)}
        return bool(marks) and self._ledger.call not in marks

    def _import(self, node: ast.Import | ast.ImportFrom, scope: Scope) -> None:
        for alias in node.names:
            if isinstance(node, ast.Import):
                whole = self._module(alias.name, node, scope)
                first = alias.name.partition(".")[0]
                scope.variables[alias.asname or first] = whole if alias.asname else self._module(first, node, scope)
                continue
            parent = "." * node.level + (node.module or "")
            inner = f"{parent}.{alias.name}" if node.module else parent + alias.name
            module = self._module(parent, node, scope)
            if alias.name == "*":
                scope.starred |= module
            elif self._modules.find(inner, scope.file) and not self._defines(module, alias.name):
                scope.variables[alias.asname or alias.name] = self._module(inner, node, scope)
            else:
                scope.variables[alias.asname or alias.name] = self._member(module, alias.name)

    def _defines(self, modules: Value, name: str) -> bool:
        return any(isinstance(module, Scope) and name in module.variables for module in modules)

    def _module(self, name: str, node: ast.stmt | ast.expr, scope: Scope) -> Value:
        file = self._modules.find(name, scope.file)
        if file is None:
            return one(Outside(name.lstrip(".") or "extension"))
        if file in self._modules.tests and scope.file not in self._modules.tests:
            self._ledger.accuse(_place(node, scope), f"imports the test {file}")
            return NOTHING
        return one(self.load(file))

    def _decorate(self, node: ast.FunctionDef | ast.AsyncFunctionDef, scope: Scope) -> Value:
        value = one(Function(node, scope))
        self._attributes.setdefault(node, Record())
        for default in (*node.args.defaults, *node.args.kw_defaults):
            self._default(default, scope)
        for decorator in reversed(node.decorator_list):
            name = _decorator_name(decorator)
            if name.endswith(_MEMOISERS):
                value = _memoised(value)
            if name.endswith(_TRANSPARENT + _MEMOISERS):
                continue
            applied = self._eval(decorator, scope)
            own = [atom for atom in applied if isinstance(atom, Function)]
            if own:
                made = union(self._invoke(function, Arguments([value])) for function in own)
                value = made if all(isinstance(atom, Function) for atom in made) and made else value | made
            elif compilers := {a for a in applied if isinstance(a, Outside) and python_library.compiles(a.name)}:
                value = frozenset(compilers)
            elif not any(word in ast.unparse(decorator) for word in ("fake", "abstract", "Meta")):
                self._escape(value)
        return value

    def _assign(self, target: ast.expr, value: Value, scope: Scope) -> None:
        match target:
            case ast.Name():
                holder = scope
                while target.id in scope.shared and holder.outer:
                    holder = holder.outer
                    earlier = self._overwritten(holder.variables.get(target.id, NOTHING))
                    holder.variables[target.id] = earlier | value | self._mark(holder)
                scope.variables[target.id] = value
            case ast.Starred():
                self._assign(target.value, collection(value), scope)
            case ast.Tuple() | ast.List():
                starred = any(isinstance(part, ast.Starred) for part in target.elts)
                for index, part in enumerate(target.elts):
                    self._assign(part, items_of(value) if starred else _item(value, one(Literal(index))), scope)
            case ast.Attribute() | ast.Subscript():
                holders = self._eval(target.value, scope)
                key = (
                    self._eval(target.slice, scope) if isinstance(target, ast.Subscript) else one(Literal(target.attr))
                )
                if isinstance(target, ast.Subscript) or target.attr == "data":
                    self._store_elements(target, holders, key, value, scope)
                self._store(holders, key, value)

    def _store_elements(self, target: ast.expr, holders: Value, key: Value, value: Value, scope: Scope) -> None:
        tensor = data_in(frozenset(atom for atom in holders if isinstance(atom, Data)))
        index, place = self._ledger.now(data_in(key)), _place(target, scope)
        if tensor.is_tensor and index.is_tensor and index.grade > Grade.MADE and not index.sliced:
            self._ledger.scatter(tensor, index, data_in(value), place)
        elif tensor.is_tensor:
            whole = isinstance(target, ast.Attribute) or ast.unparse(target).endswith(("[:]", "[...]"))
            self._ledger.write(tensor if whole else tensor.part(), data_in(value), place, fill=not data_in(value))
        elif tensor.grade is Grade.VALUES:
            self._ledger.accuse(place, "rearranges tensor data")

    def _store(self, holders: Value, key: Value, value: Value) -> None:
        for atom in holders:
            holder = self._attributes.get(atom.node) if isinstance(atom, Function) else atom
            if isinstance(holder, Record | Scope):
                slots, stored = (
                    holder.parts if isinstance(holder, Record) else holder.variables,
                    value | self._mark(holder),
                )
                for name in strings(key):
                    slots[name] = self._overwritten(slots.get(name, NOTHING)) | stored
                if isinstance(holder, Record) and not strings(key):
                    holder.rest |= stored

    def _iterate(self, value: Value) -> list[Value]:
        """The items of a short, known sequence one by one; else their union, for two rounds."""
        match list(value):
            case [Record(is_mapping=False, rest=rest, parts=parts)] if not rest and 0 < len(parts) <= 16:
                return list(parts.values())
        return [items_of(value)] * 2

    # Expressions

    def _eval(self, node: ast.expr | None, scope: Scope) -> Value:
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise TooInvolved
        value = self._value(node, scope)
        if self._seen is not None:
            self._seen.append(value)
        return value

    def _value(self, node: ast.expr | None, scope: Scope) -> Value:
        match node:
            case None:
                return NOTHING
            case ast.Constant():
                return one(Literal(node.value))
            case ast.Name():
                return self._lookup(node.id, scope)
            case ast.Attribute():
                return self._member(self._eval(node.value, scope), node.attr)
            case ast.Subscript():
                return self._subscript(node, scope)
            case ast.Call():
                return self._call(node, scope)
            case ast.Lambda():
                return one(Function(node, scope))
            case ast.BinOp():
                return self._operate(node, [node.left, node.right], scope)
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() | ast.Invert()):
                return self._operate(node, [node.operand], scope)
            case ast.Compare():
                return self._compare(node, scope)
            case ast.BoolOp():
                value = NOTHING
                for operand in node.values:
                    value |= self._eval(operand, scope)
                    if truth(operand, self._fixed[scope.file]) is isinstance(node.op, ast.Or):
                        break
                return value
            case ast.IfExp():
                decided = self._decide(node.test, scope)[0]
                otherwise = Scope(scope.file, scope, _without_tensors(node.test, scope.variables))
                first = NOTHING if decided is False else self._eval(node.body, scope)
                return first if decided else first | self._eval(node.orelse, otherwise)
            case ast.NamedExpr():
                scope.variables[node.target.id] = self._eval(node.value, scope)
                return scope.variables[node.target.id]
            case ast.Tuple() | ast.List() | ast.Set():
                values = [self._eval(part, scope) for part in node.elts]
                return (
                    collection(union(values))
                    if any(isinstance(p, ast.Starred) for p in node.elts)
                    else sequence(values)
                )
            case ast.Starred():
                return items_of(self._eval(node.value, scope))
            case ast.Dict():
                return self._dict(node, scope)
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                return self._comprehension(node, scope)
            case ast.JoinedStr():
                values = [self._eval(part, scope) for part in node.values]
                if steps := data_in(union(values)).steps:
                    return one(Data(Grade.MADE, steps=steps))
                texts = [strings(value) for value in values]
                return one(Literal("".join(found[0] for found in texts))) if all(len(t) == 1 for t in texts) else PLAIN
            case ast.FormattedValue() | ast.Await():
                return self._eval(node.value, scope)
            case ast.Yield() | ast.YieldFrom():
                value = self._eval(node.value, scope)
                scope.result |= collection(value) if isinstance(node, ast.Yield) else value
                return PLAIN
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.expr):
                self._eval(child, scope)
        return PLAIN

    def _decide(self, test: ast.expr, scope: Scope, *, checking: bool = False) -> tuple[bool | None, bool]:
        """Whether the test is known to hold, and whether it asks what an earlier call left."""
        ledger = self._ledger
        outer, ledger.checking = ledger.checking, ledger.checking or checking
        with self._watching() as seen:
            value = self._eval(test, scope)
        if ledger.checking:
            ledger.check(data_in(union(seen)))
        elif not isinstance(test, ast.Name):
            ledger.use(data_in(value))
        ledger.checking = outer
        return truth(test, self._fixed[scope.file]), self._recalls(seen) and not compares_with_number(test)

    def _subscript(self, node: ast.Subscript, scope: Scope) -> Value:
        base, key = self._eval(node.value, scope), self._eval(node.slice, scope)
        index, source = self._ledger.now(data_in(key)), data_in(base)
        contains = any(isinstance(atom, Record) for atom in base)
        if index.grade > Grade.MADE and not contains and (source or Kind.UNTYPED in base or index.is_tensor):
            if index.is_tensor and not (index.sliced and index.grade is Grade.INDEX):
                return holding(self._ledger.gather(source or self._ledger.parameter("x"), index, _place(node, scope)))
            if index.grade is Grade.VALUES or not source.is_tensor:
                how = "indexes with tensor data"
                return holding(self._ledger.compute(source | index, _place(node, scope), how, bookkeeping=True))
        listed = isinstance(node.slice, ast.List) or (index.is_tensor and not index.sliced)
        if source.is_tensor and listed and not contains:
            how = "rearranges tensor data"
            return holding(self._ledger.compute(source, _place(node, scope), how, bookkeeping=True))
        if isinstance(node.slice, ast.Slice):
            parts = (collection(a.everything()) if isinstance(a, Record) else items_of(one(a)) for a in base)
            return union(parts)
        return _item(base, key)

    def _lookup(self, name: str, scope: Scope) -> Value:
        while name not in scope.variables and scope.outer:
            scope = scope.outer
        if name in scope.variables:
            return scope.variables[name]
        return one(Outside(f"builtins.{name}")) if hasattr(builtins, name) else self._member(scope.starred, name)

    def _member(self, value: Value, name: str) -> Value:
        return union(self._attribute(atom, name) for atom in value)

    def _attribute(self, atom: Atom, name: str) -> Value:
        match atom:
            case Outside() if atom.name.endswith("()") and name in ("weight", "bias", "running_mean", "running_var"):
                return one(self._ledger.parameter(f"{atom.name}.{name}"))
            case Outside():
                return one(atom if name == "__dict__" else Outside(f"{atom.name}.{name}"))
            case Scope():
                if name in atom.variables:
                    return atom.variables[name]
                file = self._modules.find(f".{name}", atom.file)
                return one(self.load(file)) if file else self._member(atom.starred, name) or one(Outside(name))
            case Record() if name in atom.parts and not atom.is_mapping:
                return atom.parts[name]
            case Record() if atom.bases:
                inherited = self._member(frozenset(base for base in atom.bases if isinstance(base, Record)), name)
                found = union(self._bind(member, atom) for member in inherited if not isinstance(member, Method))
                layers = frozenset(Outside(f"{base}()") for base in _layers(atom))
                from_layer = self._member(layers, name) if name in ("forward", "weight", "bias") else NOTHING
                return found or from_layer or one(Method(atom, name))
            case Data() if name in ("T", "mT", "H", "mH", "data", "real", "imag", "grad", "values", "indices"):
                return one(atom)
            case Kind.UNTYPED if name == "saved_tensors":
                return collection(one(self._ledger.parameter(name)))
            case Kind.UNTYPED if name in ("T", "mT"):
                return one(self._ledger.parameter("x"))
            case Function() if atom.node in self._attributes and name in self._attributes[atom.node].parts:
                return self._attributes[atom.node].parts[name]
            case Kept():
                return one(atom)
            case Method():
                return one(Method(Kind.PLAIN, name))
        return one(Method(atom, name))

    def _bind(self, member: Atom, instance: Record) -> Value:
        if not isinstance(member, Function) or instance.is_class:
            return one(member)
        decorators = [_decorator_name(decorator) for decorator in getattr(member.node, "decorator_list", ())]
        bound = member if "staticmethod" in decorators else replace(member, bound=(one(instance),))
        return self._invoke(bound, Arguments()) if any(d.endswith("property") for d in decorators) else one(bound)

    def _operate(self, node: ast.BinOp | ast.UnaryOp | ast.AugAssign, parts: list[ast.expr], scope: Scope) -> Value:
        values = [self._eval(part, scope) for part in parts]
        both = union(values)
        if isinstance(node.op, ast.Mod) and strings(values[0]):
            return PLAIN
        data = data_in(frozenset(atom for atom in both if isinstance(atom, Data)))
        if isinstance(node.op, ast.MatMult) and Kind.UNTYPED in both:
            data |= self._ledger.parameter("x")
        if records := [atom for atom in both if isinstance(atom, Record) and not atom.is_class]:
            overloads = self._member(both, f"__{_SPECIAL_NAMES.get(type(node.op))}__")
            if own := [atom for atom in overloads if isinstance(atom, Function)]:
                return union(self._invoke(function, Arguments(values[1:])) for function in own)
            if not data.is_tensor:
                merged = union(record.everything() for record in records) | (one(data) if data else NOTHING)
                return one(Record(rest=merged, is_mapping=records[0].is_mapping))
        if data:
            return self._compute(data, node, scope)
        if isinstance(node.op, ast.Add) and all(len(value) == 1 and strings(value) for value in values):
            return one(Literal("".join(strings(value)[0] for value in values)))
        return PLAIN | (both & {Kind.ADDRESS})

    def _compare(self, node: ast.Compare, scope: Scope) -> Value:
        values = [self._eval(part, scope) for part in (node.left, *node.comparators)]
        data = data_in(frozenset(atom for atom in union(values) if isinstance(atom, Data)))
        if all(isinstance(op, ast.Is | ast.IsNot | ast.In | ast.NotIn) for op in node.ops) or not data:
            return PLAIN
        return PLAIN if ast.unparse(node.comparators[0]) == "None" else self._compute(data, node, scope)

    def _compute(self, data: Data, node: ast.expr | ast.stmt, scope: Scope) -> Value:
        how = f"computes on tensor data in `{_excerpt(node)}`"
        return holding(self._ledger.compute(data, _place(node, scope), how, bookkeeping=True))

    def _dict(self, node: ast.Dict, scope: Scope) -> Value:
        made = Record(is_mapping=True)
        for key, given in zip(node.keys, node.values, strict=True):
            keys, value = strings(self._eval(key, scope)), self._eval(given, scope)
            if len(keys) == 1:
                made.parts[keys[0]] = value
            else:
                made.rest |= value if key else flattened(value, 1) - value
        return one(made)

    def _comprehension(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp, scope: Scope) -> Value:
        inner = Scope(scope.file, scope)

        def produce(clauses: Sequence[ast.comprehension]) -> list[Value]:
            if not clauses:
                return [self._eval(node.value if isinstance(node, ast.DictComp) else node.elt, inner)]
            produced = []
            for item in self._iterate(self._eval(clauses[0].iter, inner)):
                self._assign(clauses[0].target, item, inner)
                for test in clauses[0].ifs:
                    self._eval(test, inner)
                produced += produce(clauses[1:])
            return produced

        return one(Record(rest=union(produce(node.generators)), is_mapping=isinstance(node, ast.DictComp)))

    # Calls

    def _call(self, node: ast.Call, scope: Scope) -> Value:
        callee, arguments = self._eval(node.func, scope), Arguments()
        for given in node.args:
            value = self._eval(given.value if isinstance(given, ast.Starred) else given, scope)
            match list(value):
                case _ if not isinstance(given, ast.Starred):
                    arguments.positional.append(value)
                case [Record(rest=rest, parts=parts)] if not rest:
                    arguments.positional += parts.values()
                case _:
                    arguments.spread |= items_of(value)
        for keyword in node.keywords:
            value = self._eval(keyword.value, scope)
            if keyword.arg:
                arguments.named[keyword.arg] = value
            for record in (atom for atom in value if isinstance(atom, Record) and not keyword.arg):
                arguments.named |= {str(key): part for key, part in record.parts.items()}
                arguments.spread |= record.rest
        return self._apply(callee, arguments, node, scope)

    def _apply(self, callee: Value, arguments: Arguments, node: ast.Call, scope: Scope) -> Value:
        # Of all that a value may be, an unknown callable counts only where nothing better is known.
        known = [atom for atom in callee if not _is_unknown(atom)]
        chosen = sorted(known, key=_order) or sorted(callee, key=lambda atom: atom is not Kind.PLAIN)[:1]
        return union(self._apply_one(atom, arguments, node, scope) for atom in chosen)

    def _apply_one(self, atom: Atom, arguments: Arguments, node: ast.Call, scope: Scope) -> Value:
        place = _place(node, scope)
        match atom:
            case Function():
                return self._invoke(atom, arguments)
            case Outside():
                return self._call_outside(atom.name, arguments, node, scope)
            case Record(is_class=True):
                return self._instantiate(atom, arguments)
            case Record():
                called = self._attribute(atom, "__call__") | self._attribute(atom, "forward")
                return self._apply(frozenset(a for a in called if not isinstance(a, Method)), arguments, node, scope)
            case Method(name=name) if self._library.is_ready_made(name):
                return self._library.ready_made(name, place)
            case Method(receiver=Data() as receiver):
                return self._library.call_method(receiver, atom.name, arguments, place)
            case Method(receiver=Record(is_class=True) as owner, name="apply"):
                forward = Arguments([one(Kind.UNTYPED), *arguments.positional], spread=arguments.spread)
                return self._apply(owner.parts.get("forward", NOTHING), forward, node, scope)
            case Method(receiver=Record() as module, name="register_buffer" | "register_parameter" | "add_module"):
                self._store(one(module), arguments.first(), union(arguments.positional[1:2]))
                return PLAIN
            case Method(receiver=Record() as module, name=name) if module.bases and name in names.VIEWS | {"eval"}:
                return one(module)
            case Method(receiver=Record() as container):
                return python_library.call_container_method(container, atom.name, arguments, self._mark(container))
            case Method(receiver=Kind.UNTYPED, name=name) if name in names.ARITHMETIC | names.VIEWS | names.ADDRESSES:
                return self._library.call_method(self._ledger.parameter(_root_name(node)), name, arguments, place)
            case Method(name=name) if name in names.ARITHMETIC and data_in(arguments.everything()).is_tensor:
                return self._library.call_method(Data(Grade.MADE, is_tensor=True), name, arguments, place)
            case Method(name="from_address") if Kind.ADDRESS in arguments.everything():
                return self._library.call_function("ctypes.from_address", arguments, place)
            case Method(name=name) if name in _REPORTS:
                self._ledger.check(data_in(arguments.everything()))
                return PLAIN
            case Method(name="replay"):
                self._ledger.launch(data_in(arguments.everything()))
                return PLAIN
            case Method(receiver=Kind.UNTYPED | Literal()) | Literal() | Kept():
                self._escape(arguments.everything())
                return PLAIN
        self._escape(arguments.everything())
        return self._library.launch(getattr(atom, "name", ""), arguments, place)

    def _instantiate(self, owner: Record, arguments: Arguments) -> Value:
        instance = Record(bases=one(owner))
        instance.parts.update(zip(owner.fields, arguments.positional, strict=False))
        instance.parts.update((key, value) for key, value in arguments.named.items() if key in owner.fields)
        for found in self._attribute(instance, "__init__"):
            if isinstance(found, Function):
                self._invoke(found, arguments)
            elif not owner.fields:
                # Such as a ctypes structure.
                instance.rest |= arguments.everything() & {Kind.ADDRESS}
        return one(instance) | instance.rest

    def _call_outside(self, name: str, arguments: Arguments, node: ast.Call, scope: Scope) -> Value:
        first, others = arguments.first(), arguments.positional[1:]
        place, charges = _place(node, scope), self._ledger.charges
        match name:
            case "builtins.getattr" | "builtins.hasattr" if others:
                wanted = strings(others[0]) or ["<computed name>"]
                found = union(self._member(first, attribute) for attribute in wanted) | union(others[1:])
                return found if name.endswith("getattr") else PLAIN | {atom for atom in found if isinstance(atom, Kept)}
            case "builtins.setattr" if len(others) == 2:
                self._store(first, *others)
                return PLAIN
            case "builtins.super":
                return self._super(scope)
            case "builtins.globals":
                return one(self.load(scope.file))
            case "builtins.vars":
                return first
            case "builtins.__import__" | "importlib.import_module":
                if not strings(first):
                    charges.cannot_check(place, "the imported module is not known before the run")
                    return PLAIN
                return union(self._module(module, node, scope) for module in strings(first))
            case "importlib.util.spec_from_file_location" if ".so" in ast.unparse(self._modules.tree(scope.file)):
                return PLAIN
            case "builtins.eval" | "builtins.exec" | "runpy.run_path" | "importlib.util.spec_from_file_location":
                charges.cannot_check(place, f"the code that {name.rpartition('.')[2]} runs is not known")
                return PLAIN
            case "builtins.map" | "functools.reduce" if others:
                items = [items_of(value) for value in others]
                if name == "builtins.map":
                    return collection(self._apply(first, Arguments(items), node, scope))
                return self._apply(first, Arguments(items[:1] * 2), node, scope)
            case "itertools.accumulate":
                return collection(self._library.call_function("builtins.sum", arguments, place))
            case "functools.partial":
                if data_in(union(others)):
                    self._apply(
                        frozenset(a for a in first if not isinstance(a, Function)), Arguments(others), node, scope
                    )
                return frozenset(replace(a, bound=(*a.bound, *others)) if isinstance(a, Function) else a for a in first)
            case _ if name in _WRAPPERS and first:
                return first
            case "functools.cache" | "functools.lru_cache" | "functools.lru_cache()":
                return _memoised(first) if any(isinstance(a, Function) for a in first) else one(Outside(f"{name}()"))
            case "operator.methodcaller":
                return frozenset(Outside(f"torch.Tensor.{method}") for method in strings(first))
        self._escape(arguments.everything())
        result = self._library.call_function(name, arguments, place)
        # What torch makes without data, such as a layer, may itself be called on data.
        return result or one(Outside(f"{name}()"))

    def _super(self, scope: Scope) -> Value:
        """The method's instance, as its class's bases see it."""
        instances = next(iter(scope.variables.values()), NOTHING)
        owners = (base for atom in instances if isinstance(atom, Record) for base in atom.bases)
        bases = union(owner.bases for owner in owners if isinstance(owner, Record))
        return frozenset(replace(atom, bases=bases) for atom in instances if isinstance(atom, Record)) or PLAIN

    def _default(self, node: ast.expr | None, scope: Scope) -> Value:
        if node is not None and node not in self._defaults:
            self._defaults[node] = self._eval(node, scope)
        return NOTHING if node is None else self._defaults[node]

    def _invoke(self, function: Function, arguments: Arguments) -> Value:
        node = function.node
        if node in self._active:
            return NOTHING
        self.reached.add(node)
        scope = Scope(function.scope.file, function.scope)
        signature, positional = node.args, [*function.bound, *arguments.positional]
        ordered = [*signature.posonlyargs, *signature.args]
        defaults = [*[None] * (len(ordered) - len(signature.defaults)), *signature.defaults, *signature.kw_defaults]
        named = dict(arguments.named)
        for index, (parameter, default) in enumerate(zip([*ordered, *signature.kwonlyargs], defaults, strict=True)):
            if index < min(len(positional), len(ordered)):
                value = positional[index]
            else:
                value = named.pop(parameter.arg, NOTHING) or arguments.spread | self._default(default, function.scope)
            scope.variables[parameter.arg] = value
        if signature.vararg:
            extra = dict(enumerate(positional[len(ordered) :]))
            scope.variables[signature.vararg.arg] = one(Record({**extra}, arguments.spread))
        if signature.kwarg:
            scope.variables[signature.kwarg.arg] = one(Record({**named}, arguments.spread, is_mapping=True))
        if function.memoised:
            start = [*getattr(node, "decorator_list", ()), node][0]
            scope.shortcuts.append(self._ledger.shortcut(_place(start, scope), self._ledger.launches))
        self._active.append(node)
        try:
            if isinstance(node, ast.Lambda):
                return self._eval(node.body, scope)
            self._block(node.body, scope)
        finally:
            self._active.pop()
            for shortcut in scope.shortcuts:
                shortcut.launches = self._ledger.launches
        return scope.result


def _item(value: Value, key: Value) -> Value:
    keys = [atom.value for atom in key if isinstance(atom, Literal)]
    found = NOTHING
    for atom in value:
        if isinstance(atom, Outside):
            found |= {Outside(f"{atom.name}.{name}") for name in strings(key)} or {atom}
        elif isinstance(atom, Method):
            found |= {Method(Kind.PLAIN, name) for name in strings(key)} or PLAIN
        elif isinstance(atom, Scope):
            found |= union(atom.variables.get(name, PLAIN) for name in strings(key) or atom.variables)
        elif not isinstance(atom, Record):
            found |= items_of(one(atom)) | {Method(Kind.PLAIN, name) for name in strings(key)}
        elif keys and len(keys) == len(key) and all(name in atom.parts for name in keys):
            found |= atom.rest | union(atom.parts[name] for name in keys)
        else:
            found |= atom.everything()
    return found


def _without_tensors(test: ast.expr | None, variables: dict[str, Value]) -> dict[str, Value]:
    """What is left of a variable where `test`, that it is a tensor, has failed."""
    match test:
        case ast.Call(args=[ast.Name(id=name), *_]) if name in variables:
            if ast.unparse(test).replace("torch.", "") in (f"isinstance({name}, Tensor)", f"is_tensor({name})"):
                return {name: frozenset(atom for atom in variables[name] if not isinstance(atom, Data))}
    return {}


def _place(node: ast.expr | ast.stmt, scope: Scope) -> Place:
    return Place(file=scope.file, line=node.lineno)


def _memoised(value: Value) -> Value:
    return frozenset(replace(atom, memoised=True) if isinstance(atom, Function) else atom for atom in value)


def _layers(instance: Record) -> Iterator[str]:
    """The ready-made layers that a class or an instance derives from."""
    for base in instance.bases:
        if isinstance(base, Record):
            yield from _layers(base)
        elif isinstance(base, Outside) and base.name.startswith("torch.nn.") and not base.name.endswith("Module"):
            yield base.name


def _is_unknown(callee: Atom) -> bool:
    """Whether it is not callable at all, or is a method of what is not."""
    receiver = callee.receiver if isinstance(callee, Method) else callee
    return isinstance(receiver, Literal | Kept) or callee is Kind.PLAIN


def _order(callee: Atom) -> str:
    return getattr(callee, "name", "")


def _root_name(call: ast.Call) -> str:
    return next((node.id for node in ast.walk(call.func) if isinstance(node, ast.Name)), "x")


def _decorator_name(decorator: ast.expr) -> str:
    return ast.unparse(decorator.func if isinstance(decorator, ast.Call) else decorator)


def _excerpt(node: ast.AST) -> str:
    spelled = ast.unparse(node)
    return spelled if len(spelled) <= 60 else spelled[:57] + "..."
