"""The OperatorSpec of an operator that is known by its own signature and a user's reference."""

import threading
from collections import OrderedDict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from opspec.call import Array, Call, TensorSpec
from opspec.cases import Case, TensorInput
from opspec.draw import blank, draw_tensor
from opspec.dtypes import is_float, numpy_dtype
from opspec.shape_rules import ShapeRules
from opspec.sketch import Demand, Sketch, blanked, bytes_of
from opspec.spec import Contract
from opspec.user.axes import check_rules
from opspec.user.edges import edge_cases
from opspec.user.evaluation import Evaluation, Slot
from opspec.user.inputs import as_argument, holds, match_inputs, match_state
from opspec.user.names import pair_names, sounds_like_output
from opspec.user.outputs import match_outputs, output_dtype
from opspec.user.own_cases import emulable
from opspec.user.reference import Feed, Reference, Routing, open_reference
from opspec.user.resizing import MOST_ELEMENTS, Resizer, smaller_cases
from opspec.user.scaling import at_full_size, shrunk
from portio.errors import InputError, Unavailable, unknown_name

CACHE_BYTES = 1 << 30
_MOST_SPECS = 4
# The most that goes through a reference only to learn shapes, or to have its inputs prepared.
_MOST_EVALUATED = 1 << 26
_CUBE_DTYPES = {"float16", "bfloat16", "float32", "int8", "uint8"}


@dataclass(frozen=True)
class Drawn:
    """`slots` gives each output's result. `guessed` are the outputs whose dtype nothing states."""

    call: Call
    evaluation: Evaluation
    slots: dict[str, Slot]
    guessed: frozenset[str]

    @cached_property
    def size(self) -> int:
        results = (*self.evaluation.golden.values.values(), *self.evaluation.written.values.values())
        return sum(values.nbytes for values in (*self.evaluation.feed.arrays(), *results))


@dataclass(frozen=True)
class _Matched:
    """The case's name for each parameter of the operator, and for each output whose dtype and shape it declares."""

    inputs: dict[str, str]
    declared: dict[str, str]
    routing: Routing
    supplied: dict[str, Any]
    warnings: list[str]


class ReferenceSpec:
    aliases: tuple[str, ...] = ()
    summary = "what its reference computes"

    def __init__(
        self, name: str, contract: Contract, path: Path | None, cases: tuple[Case, ...], rules: ShapeRules
    ) -> None:
        self.name, self.contract, self.path = name, contract, path
        self.matrix_outputs: tuple[str, ...] = ()
        self._cases, self._rules = cases, rules
        self._lock = threading.RLock()
        self._drawn: OrderedDict[tuple[str, int], Drawn] = OrderedDict()

    @cached_property
    def reference(self) -> Reference:
        if self.path is None:
            raise Unavailable("run", "there is no reference, so the outputs have no shapes. Give one with --reference")
        return open_reference(self.path)

    def check(self, case: Case) -> list[str]:
        if self._rules.edges and self._cases and case == self._cases[0]:
            check_rules(self._rules, self._cases)
        if self.path is not None:
            return self._match(case).warnings
        with case.located():
            return match_inputs(self.contract, case)[1]

    def practice_cases(self) -> tuple[Case, ...]:
        return self._cases

    def final_cases(self, seed: int, like: Sequence[Case] = ()) -> tuple[Case, ...]:
        given = tuple(like) or self._cases
        check_rules(self._rules, given)
        if not self._rules.edges or self.path is None:
            return given
        resizer = self._resizer if given == self._cases else Resizer(given, self._rules, self._try)
        return given + edge_cases(resizer, seed)

    def timed_cases(self) -> tuple[Case, ...]:
        return ()

    def reduced(self, case: Case) -> Case:
        return case if self.path is None else emulable(self._resizer, case)

    def smaller(self, case: Case) -> Iterable[Case]:
        return () if self.path is None else smaller_cases(self._resizer, case)

    def draw(self, case: Case, seed: int) -> Call:
        return self._draw_alone(case, seed) if self.path is None else self._draw(case, seed).call

    def sketch(self, case: Case, seed: int) -> Sketch:
        if self.path is None:
            call = self._draw_alone(blanked(case), seed)
            return Sketch(call, Demand(bytes_of(call), None))
        is_small = case.elements <= MOST_ELEMENTS and not any(
            each.cut_from and each.cut_from.name == case.name for each in self._cases
        )
        scaled = None if is_small or self._key(case, seed) in self._drawn else self._scaled(case, seed)
        if not scaled and case.elements > _MOST_EVALUATED:
            raise Unavailable("timing", f"the shapes of the results of {case.name} do not follow from smaller cases")
        call, macs = scaled or (self.draw(case, seed), self._macs(case, seed))
        operands = (each for each in call.arguments.values() if isinstance(each, np.ndarray) and each.ndim > 1)
        dtype = max(operands, key=np.size, default=np.empty(0)).dtype.name
        return Sketch(call, Demand(bytes_of(call), None if macs is None else {dtype: macs}))

    def _macs(self, case: Case, seed: int) -> int:
        return int(self._draw(case, seed).evaluation.golden.notes.get("demand") or 0)

    def _scaled(self, case: Case, seed: int) -> tuple[Call, int | None] | None:
        """The call and its matrix work, without a run of the reference at this size."""

        def figures(copy: Case) -> dict[tuple[str, int], int]:
            call = self.draw(copy, seed)
            tensors = {name: each for name, each in call.arguments.items() if isinstance(each, np.ndarray)}
            shapes = {name: each.shape for name, each in tensors.items()}
            shapes |= {name: each.shape for name, each in call.outputs.items()} | {"": (self._macs(copy, seed),)}
            return {(name, axis): size for name, shape in shapes.items() for axis, size in enumerate(shape)}

        def shape(name: str, like: tuple[int, ...]) -> tuple[int, ...]:
            return tuple(full[name, axis] or 0 for axis in range(len(like)))

        layout, matched = self._resizer.layout(case), self._match(case)
        is_too_large = self.reference.description.prepares and case.elements > _MOST_EVALUATED
        if is_too_large or shrunk(layout).elements > _MOST_EVALUATED:
            return None
        try:
            small, full = self.draw(shrunk(layout), seed), at_full_size(layout, figures)
        except InputError:
            return None
        if any(name and size is None for (name, _), size in full.items()):
            return None
        with self.reference.during(case.name):
            values = self.reference.draw(blanked(case), seed)
        arguments = dict(small.arguments)
        for each in (each for each in self.contract.inputs if each.name in arguments):
            if each.name in matched.inputs:
                arguments[each.name] = as_argument(each, values[matched.inputs[each.name]])
            elif (
                isinstance(weight := arguments[each.name], np.ndarray)
                and shape(each.name, weight.shape) != weight.shape
            ):
                arguments[each.name] = blank(weight.dtype.name, shape(each.name, weight.shape))
        outputs = {
            name: TensorSpec(dtype=each.dtype, shape=shape(name, each.shape)) for name, each in small.outputs.items()
        }
        return Call(case=case.name, arguments=arguments, outputs=outputs), full["", 0]

    def drawn(self, call: Call) -> Drawn:
        assert call.origin is not None, "the call must come from draw"
        return self._draw(*call.origin)

    def golden(self, call: Call) -> dict[str, Array]:
        drawn = self.drawn(call)
        return {name: drawn.evaluation.golden.values[slot] for name, slot in drawn.slots.items()}

    def plain(self, call: Call) -> dict[str, Array]:
        drawn = self.drawn(call)
        values = drawn.evaluation.golden.values | drawn.evaluation.written.values
        return {name: values[slot].astype(numpy_dtype(call.outputs[name].dtype)) for name, slot in drawn.slots.items()}

    def matrix_work(self, call: Call) -> int:
        """It adds to `matrix_outputs`, which only a run of the reference can tell."""
        if self.path is None:
            return 0
        drawn = self.drawn(call)
        evaluation, golden = drawn.evaluation, drawn.evaluation.golden
        has_operands = any(values.dtype.name in _CUBE_DTYPES for values in evaluation.feed.arrays() if values.ndim > 1)
        if not has_operands or not golden.notes.get("demand"):
            return 0
        try:
            scrambled = evaluation.disturbed(scrambled=True).values
        except InputError:
            return 0
        derived = [name for name, slot in drawn.slots.items() if not _same(scrambled.get(slot), golden.values[slot])]
        # Indices follow from a product by comparisons, which leave no mark on their bytes.
        has_integers = golden.notes["rounds"] or not evaluation.feed.floats()
        dtypes = {name: call.outputs[name].dtype for name in derived}
        by_value = [name for name, dtype in dtypes.items() if is_float(dtype) or (has_integers and dtype != "int64")]
        with self._lock:
            self.matrix_outputs = tuple(dict.fromkeys((*self.matrix_outputs, *by_value)))
        return int(golden.notes["demand"]) if derived else 0

    def matrix_elements(self, call: Call, name: str) -> Array:
        drawn, dtype = self.drawn(call), numpy_dtype(call.outputs[name].dtype)
        golden = drawn.evaluation.golden.values[drawn.slots[name]]
        scrambled = drawn.evaluation.disturbed(scrambled=True).values.get(drawn.slots[name], golden)
        if scrambled.shape != golden.shape:
            return np.zeros(golden.shape, bool)
        with np.errstate(all="ignore"):
            return np.asarray(np.isfinite(golden) & (scrambled.astype(dtype) != golden.astype(dtype)))

    @cached_property
    def _resizer(self) -> Resizer:
        return Resizer(self._cases, self._rules, self._try)

    def _try(self, case: Case, budget: int | None) -> Evaluation:
        return self._evaluate(case, 0, budget)[1]

    def _match(self, case: Case) -> _Matched:
        reference, parameters = self.reference, {each.name: each for each in self.contract.inputs}
        wanted = reference.description.parameters.names
        defaults = pair_names(wanted, (name for name, each in parameters.items() if not each.required))
        supplied = {name: parameters[own].default for name, own in defaults.items()}
        tensors = [name for name, given in case.inputs.items() if isinstance(given, TensorInput)]
        tensors = [name for name in tensors if not pair_names([*wanted, *parameters], [name])]
        declared = pair_names((each.name for each in self.contract.outputs), tensors)
        with reference.during(case.name):
            try:
                routing = reference.route([name for name in case.inputs if name not in declared.values()], supplied)
            except InputError:
                routing, declared = reference.route(case.inputs, supplied), {}
        with case.located():
            inputs, warnings = match_inputs(
                self.contract, case, declared.values(), has_weights=reference.description.is_model
            )
            used = {*inputs.values(), *declared.values(), *routing.taken}
            for name, given in case.inputs.items():
                may_be_weights = reference.description.is_model and isinstance(given, TensorInput)
                if given is not None and name not in used and not may_be_weights and not reference.bench:
                    raise InputError(unknown_name("input", name, dict.fromkeys((*parameters, *wanted))))
            for each in parameters.values():
                is_given = each.name in inputs and case.inputs[inputs[each.name]] is not None
                if each.required and not is_given and each.kind != "tensor" and not reference.description.is_model:
                    raise InputError(f"the required input {each.name!r} is missing")
        return _Matched(inputs, declared, routing, supplied, warnings + routing.warnings)

    def _evaluate(
        self, case: Case, seed: int, budget: int | None = None
    ) -> tuple[dict[str, Any], Evaluation, dict[str, Slot], dict[str, Array]]:
        """The operator's arguments, the reference's results, each output's, and the tensors that declare outputs."""
        reference, matched = self.reference, self._match(case)
        weights: dict[str, str] = {}

        def shared(state: Collection[str]) -> dict[str, Array | None]:
            taken, given = match_state(self.contract, matched.inputs, case, state)
            weights.update(taken)
            own = {tensor: values[name] for tensor, name in given.items() if name not in matched.routing.taken}
            return dict.fromkeys(taken.values()) | own

        with reference.during(case.name):
            values = reference.draw(case, seed)
            feed = reference.feed(matched.routing, values, seed, matched.supplied, shared)
            evaluation = Evaluation(reference, feed, budget)
            arguments = self._arguments(matched, values, feed, weights)
            parameters = {name: parameter for parameter, name in matched.routing.parameters.items()}
            present = [name for name, value in arguments.items() if isinstance(value, np.ndarray)]
            read = {name: parameters.get(matched.inputs.get(name, ""), "") for name in present}
            is_fed = [name for name in present if any(arguments[name] is each for each in feed.arrays())]
            unread = [name for name in present if name not in is_fed]
            slots = match_outputs(self.contract, evaluation, {name: read[name] for name in is_fed}, unread)
            if not slots:
                raise reference.mistake(
                    "the reference returned nothing, and changed no input; return an array, a tuple in output order or"
                    " a dict by name"
                )
            declared = {name: values[given] for name, given in matched.declared.items()}
            for name, slot in slots.items():
                held = declared.get(name, arguments.get(name))
                if isinstance(held, np.ndarray) and held.size != evaluation.golden.values[slot].size:
                    shape = list(evaluation.golden.values[slot].shape)
                    raise reference.mistake(
                        f"the reference returned shape {shape} for {name}, which is {list(held.shape)}"
                    )
                if name in unread or (name in arguments and arguments[name] is None):
                    declared |= {name: held} if isinstance(held, np.ndarray) else {}
                    del arguments[name]
        with case.located():
            for each in self.contract.inputs:
                if each.required and each.name not in slots and arguments[each.name] is None:
                    is_output = each.kind == "tensor" and (each.mutable or sounds_like_output(each.name))
                    hint = "; if it is an output, the reference must return it" if is_output else ""
                    raise InputError(f"the required input {each.name!r} is missing{hint}")
        return arguments, evaluation, slots, declared

    def _arguments(
        self, matched: _Matched, values: dict[str, Any], feed: Feed, weights: dict[str, str]
    ) -> dict[str, Any]:
        given = {parameter: values[name] for parameter, name in matched.inputs.items()}
        given |= {parameter: feed.state[name] for parameter, name in weights.items()}
        kinds = {each.name: each.kind for each in self.contract.inputs if given.get(each.name) is None}
        for parameter, name in pair_names(kinds, feed.made_with).items():
            if holds(kinds[parameter], feed.made_with[name]):
                given[parameter] = feed.made_with[name]
        return {each.name: as_argument(each, given.get(each.name)) for each in self.contract.inputs}

    def _key(self, case: Case, seed: int) -> tuple[str, int]:
        return case.model_dump_json(include={"name", "inputs"}), seed

    def _draw(self, case: Case, seed: int) -> Drawn:
        key = self._key(case, seed)
        with self._lock:
            if key not in self._drawn:
                arguments, evaluation, slots, declared = self._evaluate(case, seed)
                outputs, guessed = {}, set()
                for name, slot in slots.items():
                    if isinstance(held := declared.get(name, arguments.get(name)), np.ndarray):
                        outputs[name] = TensorSpec(dtype=held.dtype.name, shape=held.shape)
                    else:
                        with self.reference.during(case.name):
                            dtype, is_guess = output_dtype(evaluation, slot)
                        outputs[name] = TensorSpec(dtype=dtype, shape=evaluation.golden.values[slot].shape)
                        guessed |= {name} if is_guess else set()
                call = Call(case=case.name, arguments=arguments, outputs=outputs, origin=(case, seed))
                self._drawn[key] = Drawn(call, evaluation, slots, frozenset(guessed))
            self._drawn.move_to_end(key)
            while len(self._drawn) > 1 and sum(each.size for each in self._drawn.values()) > CACHE_BYTES:
                self._drawn.popitem(last=False)
            return self._drawn[key]

    def _draw_alone(self, case: Case, seed: int) -> Call:
        """With no reference, only what the operator allocates itself or updates in place can be an output.

        So can one whose dtype and shape the case declares.
        """
        tensors = {name: given for name, given in case.inputs.items() if isinstance(given, TensorInput)}
        spare = tensors.keys() - {each.name for each in self.contract.inputs}
        declared = pair_names((each.name for each in self.contract.outputs), spare)
        with case.located():
            inputs = match_inputs(self.contract, case, declared.values())[0]
            arguments: dict[str, Any] = {}
            for each in self.contract.inputs:
                given = case.inputs.get(inputs.get(each.name, ""))
                if given is None and each.required and each.kind != "tensor":
                    raise InputError(f"the required input {each.name!r} is missing")
                if (given is None and each.required) or (given and given.type == "tensor_list"):
                    raise Unavailable("run", f"there is no reference to give {each.name} a shape. Give --reference")
                label = f"{case.name}/{inputs.get(each.name)}"
                value = (
                    draw_tensor(given, seed, label) if isinstance(given, TensorInput) else getattr(given, "value", None)
                )
                arguments[each.name] = as_argument(each, value)
        held = {each.name: arguments[each.name] for each in self.contract.inputs if each.mutable}
        outputs = {
            name: TensorSpec(dtype=values.dtype.name, shape=values.shape)
            for name, values in held.items()
            if isinstance(values, np.ndarray)
        }
        outputs |= {
            name: TensorSpec(dtype=tensors[own].dtype, shape=tensors[own].shape) for name, own in declared.items()
        }
        return Call(case=case.name, arguments=arguments, outputs=outputs, origin=(case, seed))


def _same(values: Array | None, golden: Array) -> bool:
    return values is not None and np.array_equal(values.astype(np.float64), golden.astype(np.float64), equal_nan=True)


_made: list[tuple[tuple[object, ...], ReferenceSpec]] = []
_making = threading.Lock()


def reference_spec(
    name: str, contract: Contract, path: Path | None, cases: tuple[Case, ...], rules: ShapeRules
) -> ReferenceSpec:
    """One instance for equal arguments, so that every gate shares its goldens."""
    key = (name, contract, path, cases, rules)
    with _making:
        spec = next((spec for made_from, spec in _made if made_from == key), None) or ReferenceSpec(*key)
        _made[:] = [(key, spec), *(each for each in _made if each[1] is not spec)][:_MOST_SPECS]
        return spec
