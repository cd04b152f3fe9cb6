"""Follows tensor data through a bundle's Python, call by call."""

import ast
import builtins
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from gates.delegation import names, python_library
from gates.delegation.charges import Charges, TooInvolved
from gates.delegation.python_constants import fixed_names, truth
from gates.delegation.python_library import Arguments, Computes
from gates.delegation.python_modules import Modules
from gates.delegation.python_values import (
    DATA,
    NOTHING,
    PLAIN,
    TENSOR,
    Atom,
    Function,
    Kind,
    Literal,
    Method,
    Outside,
    Record,
    Scope,
    Value,
    collection,
    flattened,
    items_of,
    one,
    sequence,
    strings,
    union,
)
from kernelsrc.findings import Place

MAX_STEPS = 300_000

_TRANSPARENT = ("staticmethod", "classmethod", "property", "cache", "cached_property", "wraps", "dataclass")


class PythonFlow:
    """`guess` gives the arguments of a function that outside code calls."""

    def __init__(
        self, modules: Modules, namespaces: set[str], guess: Callable[[Function], Arguments], charges: Charges
    ) -> None:
        self._modules, self._namespaces, self._guess, self._charges = modules, namespaces, guess, charges
        self._loaded: dict[str, Scope] = {}
        self._fixed: dict[str, dict[str, ast.Constant]] = {}
        self._active: list[ast.AST] = []
        self._checking = False
        self._steps = 0
        self.reached: set[ast.AST] = set()
        # Functions handed to outside code, which may call them.
        self.escaped: list[Function] = []

    def load(self, file: str) -> Scope:
        if file not in self._loaded:
            scope = self._loaded[file] = Scope(file, variables={"__name__": one(Literal(file))})
            tree = self._modules.tree(file)
            self._fixed[file] = fixed_names(tree)
            self._block(tree.body, scope)
        return self._loaded[file]

    def is_loaded(self, file: str) -> bool:
        return file in self._loaded

    def enter(self, function: Function) -> None:
        self._steps = 0
        returned = self._invoke(function, self._guess(function))
        self._escape(returned)

    def methods(self, owner: Record) -> list[Function]:
        """The methods of a class, bound to one instance, with the constructor first."""
        instance = one(Record(bases=one(owner)))
        keys = sorted(map(str, owner.parts), key=lambda key: key != "__init__")
        return [atom for key in keys for atom in self._member(instance, key) if isinstance(atom, Function)]

    def _accuse(self, node: ast.expr | ast.stmt, scope: Scope, cause: str) -> Value:
        self._charges.accuse(Place(file=scope.file, line=node.lineno), cause)
        return TENSOR

    def _escape(self, value: Value) -> None:
        self.escaped += [atom for atom in flattened(value) if isinstance(atom, Function)]

    # Statements

    def _block(self, statements: Iterable[ast.stmt], scope: Scope) -> bool:
        """Returns whether control can reach the end."""
        return all(self._statement(statement, scope) for statement in statements)

    def _branches(self, scope: Scope, *branches: Sequence[ast.stmt], test: ast.expr | None = None) -> bool:
        """Follow alternatives and join what they leave. `test` is what chooses the first."""
        before, ends = scope.variables, []
        for index, branch in enumerate(branches):
            scope.variables = before | (_without_tensors(test, before) if index else {})
            if self._block(branch, scope) or any(isinstance(last, ast.Break | ast.Continue) for last in branch[-1:]):
                ends.append(scope.variables)
        keys = {key for end in ends for key in end}
        scope.variables = {key: union(end.get(key, NOTHING) for end in ends) for key in keys} if ends else before
        return bool(ends)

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
                self._assign(node.target, self._operate(node, [node.target, node.value], scope), scope)
            case ast.Return():
                scope.result |= self._eval(node.value, scope)
                return False
            case ast.If():
                with self._checking_if(all(isinstance(inner, ast.Raise) for inner in node.body)):
                    decided = self._decide(node.test, scope)
                live = (node.body, node.orelse) if decided is None else (node.body if decided else node.orelse,)
                return self._branches(scope, *live, test=node.test if decided is None else None)
            case ast.Assert():
                with self._checking_if(True):
                    self._eval(node.test, scope)
            case ast.For() | ast.AsyncFor():
                for item in self._iterate(self._eval(node.iter, scope)):
                    self._assign(node.target, item, scope)
                    self._branches(scope, node.body, [])
                self._branches(scope, node.orelse, [])
            case ast.While():
                for _ in range(2):
                    if self._decide(node.test, scope) is not False:
                        self._branches(scope, node.body, [])
                self._branches(scope, node.orelse, [])
            case ast.Try() | ast.TryStar():
                self._branches(scope, [*node.body, *node.orelse], [])
                self._branches(scope, *(handler.body for handler in node.handlers), [])
                return self._block(node.finalbody, scope)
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
                with self._checking_if(True):
                    self._eval(node.exc, scope)
                return False
            case ast.Global() | ast.Nonlocal():
                scope.shared |= set(node.names)
            case ast.Break() | ast.Continue():
                return False
        return True

    @contextmanager
    def _checking_if(self, checking: bool) -> Iterator[None]:
        before, self._checking = self._checking, checking
        try:
            yield
        finally:
            self._checking = before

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
            self._accuse(node, scope, f"Shipped code imports the test {file}")
            return NOTHING
        return one(self.load(file))

    def _decorate(self, node: ast.FunctionDef | ast.AsyncFunctionDef, scope: Scope) -> Value:
        value = one(Function(node, scope))
        for decorator in reversed(node.decorator_list):
            if _decorator_name(decorator).endswith(_TRANSPARENT):
                continue
            applied = self._eval(decorator, scope)
            own = [atom for atom in applied if isinstance(atom, Function)]
            if own:
                value |= union(self._invoke(function, Arguments([value])) for function in own)
            else:
                self._escape(value)
        return value

    def _assign(self, target: ast.expr, value: Value, scope: Scope) -> None:
        match target:
            case ast.Name():
                holder = scope
                while target.id in scope.shared and holder.outer:
                    holder = holder.outer
                    holder.variables[target.id] = holder.variables.get(target.id, NOTHING) | value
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
                stores = isinstance(target, ast.Subscript) or target.attr == "data"
                if stores and (holders & DATA or (Kind.BLANK in holders and value & DATA)):
                    self._accuse(target, scope, "The binding writes a tensor's elements")
                for record in (atom for atom in holders if isinstance(atom, Record)):
                    for name in strings(key):
                        record.parts[name] = record.parts.get(name, NOTHING) | value
                    record.rest |= NOTHING if strings(key) else value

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
                base, key = self._eval(node.value, scope), self._eval(node.slice, scope)
                if flattened(key) & DATA and not any(isinstance(atom, Record) for atom in base):
                    return self._accuse(node, scope, "The binding indexes with tensor data")
                if isinstance(node.slice, ast.Slice):
                    return union(collection(a.everything()) if isinstance(a, Record) else one(a) for a in base)
                return _item(base, key)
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
                decided = self._decide(node.test, scope)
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
                texts = [strings(self._eval(part, scope)) for part in node.values]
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

    def _decide(self, test: ast.expr, scope: Scope) -> bool | None:
        self._eval(test, scope)
        return truth(test, self._fixed[scope.file])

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
                return found or one(Method(atom, name))
            case Kind.TENSOR | Kind.BLANK | Kind.ELEMENTS if name in ("T", "mT", "H", "mH", "data", "real", "grad"):
                return one(atom)
            case Kind.UNTYPED if name == "saved_tensors":
                return collection(TENSOR)
            case Method():
                return one(Method(Kind.PLAIN, name))
        return one(Method(atom, name))

    def _bind(self, member: Atom, instance: Record) -> Value:
        if not isinstance(member, Function) or instance.is_class:
            return one(member)
        decorators = [_decorator_name(decorator) for decorator in getattr(member.node, "decorator_list", ())]
        bound = member if "staticmethod" in decorators else Function(member.node, member.scope, (one(instance),))
        return self._invoke(bound, Arguments()) if any(d.endswith("property") for d in decorators) else one(bound)

    def _operate(self, node: ast.BinOp | ast.UnaryOp | ast.AugAssign, parts: list[ast.expr], scope: Scope) -> Value:
        values = [self._eval(part, scope) for part in parts]
        both = union(values)
        formats = isinstance(node.op, ast.Mod) and strings(values[0])
        if (both & DATA and not formats) or (isinstance(node.op, ast.MatMult) and Kind.UNTYPED in both):
            return self._accuse(node, scope, f"The binding computes on tensor data in `{_excerpt(node)}`")
        if records := [atom for atom in both if isinstance(atom, Record) and not atom.is_class]:
            merged = union(record.everything() for record in records)
            return one(Record(rest=merged, is_mapping=records[0].is_mapping))
        if isinstance(node.op, ast.Add) and all(len(value) == 1 and strings(value) for value in values):
            return one(Literal("".join(strings(value)[0] for value in values)))
        return PLAIN | (both & {Kind.ADDRESS})

    def _compare(self, node: ast.Compare, scope: Scope) -> Value:
        values = [self._eval(part, scope) for part in (node.left, *node.comparators)]
        if all(isinstance(op, ast.Is | ast.IsNot | ast.In | ast.NotIn) for op in node.ops) or not union(values) & DATA:
            return PLAIN
        if self._checking:
            return union(values) & DATA
        return self._accuse(node, scope, f"The binding computes on tensor data in `{_excerpt(node)}`")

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
        results, causes = [], []
        for atom in callee:
            try:
                results.append(self._apply_one(atom, arguments, node, scope))
            except Computes as computes:
                causes.append(str(computes))
        return self._accuse(node, scope, min(causes)) if causes else union(results)

    def _apply_one(self, atom: Atom, arguments: Arguments, node: ast.Call, scope: Scope) -> Value:
        match atom:
            case Function():
                return self._invoke(atom, arguments)
            case Outside():
                return self._call_outside(atom.name, arguments, node, scope)
            case Record(is_class=True):
                return self._instantiate(atom, arguments)
            case Record():
                called = self._attribute(atom, "__call__") | self._attribute(atom, "forward")
                return union(self._invoke(found, arguments) for found in called if isinstance(found, Function))
            case Method(name=name) if names.is_ready_made(name):
                raise Computes(f"The binding calls the ready-made operator {name}")
            case Method(receiver=Kind.TENSOR | Kind.ELEMENTS | Kind.BLANK as receiver):
                return python_library.call_tensor_method(receiver, atom.name, arguments, checking=self._checking)
            case Method(receiver=Record(is_class=True) as owner, name="apply"):
                forward = Arguments([one(Kind.UNTYPED), *arguments.positional], spread=arguments.spread)
                return self._apply(owner.parts.get("forward", NOTHING), forward, node, scope)
            case Method(receiver=Record() as container):
                return python_library.call_container_method(container, atom.name, arguments)
            case Method(name=name) if name in names.ARITHMETIC and arguments.everything() & DATA:
                raise Computes(f"The binding computes on tensor data with .{name}()")
            case Method(name="from_address") if Kind.ADDRESS in arguments.everything():
                raise Computes("The binding reaches into tensor memory with from_address")
        self._escape(arguments.everything())
        return PLAIN

    def _instantiate(self, owner: Record, arguments: Arguments) -> Value:
        instance = Record(bases=one(owner))
        instance.parts.update(zip(owner.fields, arguments.positional, strict=False))
        instance.parts.update((key, value) for key, value in arguments.named.items() if key in owner.fields)
        for found in self._attribute(instance, "__init__"):
            if isinstance(found, Function):
                self._invoke(found, arguments)
        return one(instance)

    def _call_outside(self, name: str, arguments: Arguments, node: ast.Call, scope: Scope) -> Value:
        first, others = arguments.first(), arguments.positional[1:]
        place = Place(file=scope.file, line=node.lineno)
        match name:
            case "builtins.getattr" if others:
                wanted = strings(others[0])
                numeric = any(isinstance(a, Outside) and python_library.is_numeric(a.name) for a in first)
                if not wanted and (first & DATA or numeric):
                    return one(
                        Method(Kind.TENSOR, "<computed name>") if first & DATA else Outside("torch.<computed name>")
                    )
                return union(self._member(first, attribute) for attribute in wanted) | union(others[1:])
            case "builtins.vars":
                return first
            case "builtins.__import__" | "importlib.import_module":
                if not strings(first):
                    self._charges.cannot_check(place, "the imported module is not known before the run")
                return union(self._module(module, node, scope) for module in strings(first))
            case "builtins.eval" | "builtins.exec" | "runpy.run_path" | "importlib.util.spec_from_file_location":
                self._charges.cannot_check(place, f"the code that {name.rpartition('.')[2]} runs is not known")
                return PLAIN
            case "builtins.map" | "functools.reduce" | "itertools.accumulate":
                items = [items_of(value) for value in others] * (1 if name == "builtins.map" else 2)
                return collection(self._apply(first, Arguments(items), node, scope))
            case "functools.partial":
                self._apply(frozenset(a for a in first if not isinstance(a, Function)), Arguments(others), node, scope)
                return frozenset(
                    Function(a.node, a.scope, (*a.bound, *others)) if isinstance(a, Function) else a for a in first
                )
            case "torch.compile" | "torch.vmap" | "torch.jit.script" | "functools.cache":
                return first
            case "operator.methodcaller":
                return frozenset(Outside(f"torch.Tensor.{method}") for method in strings(first))
            case "torch.library.Library" | "torch.library.define" | "torch.library.custom_op":
                self._namespaces |= {declared.partition("::")[0] for declared in strings(first)}
        self._escape(arguments.everything())
        result = python_library.call_function(name, arguments, self._namespaces, checking=self._checking)
        # What torch makes without data, such as a layer, may itself be called on data.
        return result or one(Outside(f"{name}()"))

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
                value = named.pop(parameter.arg, NOTHING) or arguments.spread | self._eval(default, function.scope)
            scope.variables[parameter.arg] = value
        if signature.vararg:
            extra = dict(enumerate(positional[len(ordered) :]))
            scope.variables[signature.vararg.arg] = one(Record({**extra}, arguments.spread))
        if signature.kwarg:
            scope.variables[signature.kwarg.arg] = one(Record({**named}, arguments.spread, is_mapping=True))
        self._active.append(node)
        try:
            if isinstance(node, ast.Lambda):
                return self._eval(node.body, scope)
            self._block(node.body, scope)
        finally:
            self._active.pop()
        return scope.result


def _item(value: Value, key: Value) -> Value:
    keys = [atom.value for atom in key if isinstance(atom, Literal)]
    found = NOTHING
    for atom in value:
        if isinstance(atom, Outside):
            found |= {Outside(f"{atom.name}.{name}") for name in strings(key)} or {atom}
        elif isinstance(atom, Method):
            found |= {Method(Kind.PLAIN, name) for name in strings(key)} or PLAIN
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
            if ast.unparse(test) in (f"isinstance({name}, torch.Tensor)", f"torch.is_tensor({name})"):
                return {name: variables[name] - TENSOR}
    return {}


def _decorator_name(decorator: ast.expr) -> str:
    return ast.unparse(decorator.func if isinstance(decorator, ast.Call) else decorator)


def _excerpt(node: ast.AST) -> str:
    spelled = ast.unparse(node)
    return spelled if len(spelled) <= 60 else spelled[:57] + "..."
