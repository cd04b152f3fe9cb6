"""Finds, by trials on the oracle, the sizes that a launcher must be given, and what it writes."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gates.precision import PrecisionGate
from npubox.box import Observation
from opspec.call import Call, TensorSpec
from opspec.cases import AttributeInput, Case
from opspec.spec import ContractInput
from opspec.task import Task
from orchestrator.translation.calls.asked import added_cases, completed, has_reference
from orchestrator.translation.calls.contracts import writing
from orchestrator.translation.calls.interface import Interface, shapes_of
from orchestrator.translation.calls.launched import Launched, dtype_of
from orchestrator.translation.calls.sizes import Assignment, assignments
from orchestrator.translation.rows import why_not
from portio.errors import InputError, Unavailable

_MOST_TRIALS, _MOST_WITHOUT_A_REFERENCE = 48, 12
_MOST_GIVEN, _MOST_PROBES, _PROBED_ELEMENTS = 3, 2, 1 << 16
_TILE, _ALIGNED_ELEMENTS = 32, 1 << 19


@dataclass(frozen=True)
class Fitted:
    interface: Interface
    task: Task
    notes: tuple[str, ...] = ()


def typed(interface: Interface, call: Call) -> Call:
    """An output has its pointer's dtype. An input that the launcher changes is an output too."""
    outputs = {
        name: TensorSpec(dtype=dtype_of(interface, call, name), shape=each.shape)
        for name, each in call.outputs.items()
        if name in interface.names.values() and call.arguments.get(name) is None
    }
    for each in interface.contract.inputs:
        if isinstance(given := call.arguments.get(each.name), np.ndarray) and (
            each.mutable or each.name in call.outputs
        ):
            outputs[each.name] = TensorSpec(dtype=given.dtype.name, shape=given.shape)
    return replace(call, outputs=outputs)


def _lengths(case: Case) -> set[int]:
    return {length for tensor in case.tensors().values() for length in tensor.shape}


def _merit(case: Case) -> tuple[bool, int, int]:
    """Small cases whose axes differ tell the most, and the soonest."""
    lengths = _lengths(case)
    return 0 in lengths or case.elements > _PROBED_ELEMENTS, -min(len(lengths - {1}), 4), case.elements


def _with_contract(task: Task, interface: Interface) -> Task:
    return task.model_copy(update={"contract": interface.contract}) if task.contract else task


@dataclass(frozen=True)
class Fitter:
    """`task` has a contract unless a built-in operator judges it. `adapt` makes an added case fit."""

    launched: Launched
    interface: Interface
    task: Task
    seed: int
    adapt: Callable[[Case], Case | None]

    @cached_property
    def _unknown(self) -> list[str]:
        taken = {each.name for each in self.interface.contract.inputs}
        return [each.name for each in self.interface.launcher.scalars if self.interface.names[each.name] not in taken]

    @cached_property
    def _typed(self) -> Task:
        return completed(self.task, lambda call: typed(self.interface, call))

    @cached_property
    def _given(self) -> list[Case]:
        return sorted(self.task.cases, key=_merit)[:_MOST_GIVEN]

    @cached_property
    def _probes(self) -> list[Case]:
        """Added shapes, which tell apart the axes that are equal in the user's cases."""
        if not (self._unknown and has_reference(self.task)):
            return []
        # They are only tried on the original, so they are wanted even where the user has switched them off.
        task = self.task.model_copy(update={"shapes": self.task.shapes.model_copy(update={"edges": True})})
        added = sorted((case for case in added_cases(task, self.seed) if not case.is_doubtful), key=_merit)
        usable = [case for case in map(self.adapt, added) if case and case.elements <= _ALIGNED_ELEMENTS]
        # An original may take only whole tiles.
        aligned = [case for case in usable if all(length and length % _TILE == 0 for length in _lengths(case))]
        widest = sorted(aligned, key=lambda case: -len(_lengths(case)))[:1]
        return [*[case for case in usable if not _merit(case)[0] and case not in widest][:_MOST_PROBES], *widest]

    def _call(self, case: Case) -> Call:
        return self._typed.spec.draw(case, self.seed)

    @cached_property
    def _ranked(self) -> list[Assignment]:
        calls = [self._call(case) for case in (*self._given, *self._probes)]
        # Every case must have the tensor that a size is read from.
        absent = {each.name for each in self.interface.contract.inputs if not each.required}
        samples = [{name: shape for name, shape in shapes_of(call).items() if name not in absent} for call in calls]
        return assignments(
            self._unknown, samples, [each for each in calls[0].arguments.values() if type(each) is int], self._outputs
        )

    @property
    def _outputs(self) -> set[str]:
        return {each.name for each in self.interface.contract.outputs}

    def _with(self, assignment: Assignment) -> Interface:
        return replace(self.interface, sizes=dict(zip(self._unknown, assignment.extents, strict=True)))

    @cached_property
    def _trials(self) -> dict[tuple[object, ...], tuple[Call, Observation, bool]]:
        return {}

    def _key(self, assignment: Assignment, case: Case) -> tuple[object, ...]:
        return case.name, *self._with(assignment).scalars(self._call(case)).values()

    def _trial(self, assignment: Assignment, case: Case) -> tuple[Call, Observation, bool]:
        """The run, and whether it stayed in bounds and met the reference."""
        if (key := self._key(assignment, case)) not in self._trials:
            call = self._call(case)
            started = time.monotonic()
            roomy, seen = self.launched.with_room(self._with(assignment), call)
            if not seen.finished and time.monotonic() - started > self.launched.driven.job.settings.timeout:
                raise Unavailable("oracle", why_not(seen.verdict))
            is_right = seen.finished
            if is_right and has_reference(self.task):
                is_right = PrecisionGate().judge(self._typed, call, seen).verdict.outcome != "blocked"
            self._trials[key] = roomy, seen, is_right
        return self._trials[key]

    def _candidates(self, most: int) -> list[Assignment]:
        """Those that share their sizes with an earlier one cost no trial."""
        keys = [self._key(each, self._given[0]) for each in self._ranked]
        tried = set(list(dict.fromkeys(keys))[:most])
        return [each for each, key in zip(self._ranked, keys, strict=True) if key in tried]

    def _are_told_apart(self, assignment: Assignment, cases: Iterable[Case]) -> bool:
        """Two sizes that are equal in every case that passed could be the wrong way round."""
        passed = [shapes_of(self._call(case)) for case in cases if self._trial(assignment, case)[2]]
        return len({tuple(map(each.of, passed)) for each in assignment.extents}) == len(assignment.extents)

    def _by_reference(self) -> tuple[Assignment, str]:
        best, most = None, (0, -1)
        for assignment in self._candidates(_MOST_TRIALS):
            if (
                best
                and self._key(best, self._given[0]) != self._key(assignment, self._given[0])
                and most[0] == len(self._given)
            ):
                continue
            if not self._trial(assignment, self._given[0])[2]:
                continue
            given, probes = (
                sum(self._trial(assignment, case)[2] for case in cases) for cases in (self._given, self._probes)
            )
            if (given, probes) > most:
                best, most = assignment, (given, probes)
            if most == (len(self._given), len(self._probes)) or len(self._trials) > 2 * _MOST_TRIALS:
                break
        if best:
            how = "With these the original stays in bounds and meets the reference."
            doubt = " Some of them are equal in every case, so check them before you use other shapes."
            return best, how + doubt * (not self._are_told_apart(best, (*self._given, *self._probes)))
        return (
            self._likeliest(),
            "With no sizes that were tried does the original meet the reference, so these are a guess.",
        )

    def _likeliest(self) -> Assignment:
        """Where trials fail, the original may be at fault. The gates then say how, if the sizes are plain to see."""
        first, name = self._ranked[0] if self._ranked else None, self.interface.launcher.qualified
        # Wrong sizes may lead to what the oracle cannot judge, so only now does that end the search.
        if first and (verdict := self._trial(first, self._given[0])[1].verdict).outcome == "unchecked":
            advice = f". If the sizes are at fault, give {', '.join(self._unknown)} as attributes" * bool(self._unknown)
            raise Unavailable("oracle", why_not(verdict) + advice)
        is_plain = first and first.explains >= len(shapes_of(self._call(self._given[0])).keys() - self._outputs)
        if first and (
            not self._unknown
            or (is_plain and len({*first.extents}) == len(first.extents) and (first.named or len(first.extents) == 1))
        ):
            return first
        fault = "stays in bounds and meets the reference" if has_reference(self.task) else "stays in bounds"
        advice = f"Give {', '.join(self._unknown)} as attributes in each case"
        raise Unavailable("run", f"no sizes were found in the tensors' shapes with which {name} {fault}. {advice}")

    def _is_whole(self, assignment: Assignment) -> bool:
        case = self._given[0]
        roomy, seen, is_right = self._trial(assignment, case)
        masks = self.launched.written(self._with(assignment), roomy, seen)[0] if is_right else {}
        declared = self._call(case).outputs
        is_active = seen.changed_inputs or any(mask.any() for mask in masks.values())
        return bool(is_right and is_active) and all(mask.all() for name, mask in masks.items() if name in declared)

    def _by_bounds(self) -> tuple[Assignment, bool]:
        """Also says whether it is clearly right: the names say so, or no other gives another result."""
        # Sizes that are too small stay in bounds too, so they must account for as many tensors as any do.
        passing: list[Assignment] = []
        for each in self._candidates(_MOST_WITHOUT_A_REFERENCE):
            if each.explains >= self._ranked[0].explains and self._is_whole(each):
                passing += [each] * all(self._trial(each, case)[2] for case in self._given)
                if passing and passing[0].named == len(self._unknown):
                    return passing[0], True
        if not passing:
            return self._likeliest(), False
        results = {tuple(self._trial(each, case)[1].digest() for case in self._given) for each in passing}
        return passing[0], len(results) == 1 and self._are_told_apart(passing[0], self._given)

    def _as_attributes(self, interface: Interface, task: Task) -> tuple[Interface, Task]:
        names = {formal: interface.names[formal] for formal in interface.sizes}

        def sized(case: Case) -> Case:
            values = interface.scalars(self._call(case))
            given = {name: AttributeInput(value=values[formal]) for formal, name in names.items()}
            return case.model_copy(update={"inputs": case.inputs | given})

        inputs = (*interface.contract.inputs, *(ContractInput(name=name, kind="int") for name in names.values()))
        explicit = replace(interface, sizes={}, contract=interface.contract.model_copy(update={"inputs": inputs}))
        return explicit, task.model_copy(update={"cases": tuple(map(sized, task.cases))})

    def _narrowed(self) -> "Fitter":
        """Which of several writable inputs the reference's result is for is known only from those that change."""
        if self.task.reference is None or sum(each.mutable for each in self.interface.contract.inputs) < 2:
            return self
        try:
            blind = replace(self, task=self.task.model_copy(update={"reference": None}))
            runs = (blind._trial(each, blind._given[0])[1] for each in blind._candidates(_MOST_WITHOUT_A_REFERENCE))
            changed = next((seen.changed_inputs for seen in runs if seen.finished and seen.changed_inputs), None)
        except (InputError, Unavailable):
            return self
        interface = writing(self.interface, changed) if changed else self.interface
        return replace(self, interface=interface, task=_with_contract(self.task, interface))

    def fit(self) -> Fitted:
        return self._narrowed()._fit()

    def _fit(self) -> Fitted:
        is_clear, how = True, "With these the original stays in bounds and writes its whole output."
        if has_reference(self.task):
            assignment, how = self._by_reference()
        else:
            assignment, is_clear = self._by_bounds() if self._unknown else (Assignment(), True)
        interface, changed, zeroed = self._with(assignment), set[str](), set[str]()
        for case in self._given:
            roomy, seen, _ = self._trial(assignment, case)
            changed |= set(seen.changed_inputs)
            if seen.finished and interface.contract.outputs:
                masks, dependent = self.launched.written(interface, roomy, seen)
                zeroed |= dependent | {
                    name for name in masks if name in self._call(case).outputs and not masks[name].all()
                }
            elif not seen.finished:
                changed |= {each.name for each in interface.contract.inputs if each.mutable}
        interface, task = replace(writing(interface, changed), zeroed=frozenset(zeroed)), self.task
        listed = ", ".join(f"`{name} = {extent}`" for name, extent in interface.sizes.items())
        notes = [f"The entry point takes its sizes from the shapes: {listed}. {how}"] * bool(listed and is_clear)
        if not is_clear:
            interface, task = self._as_attributes(interface, task)
            notes.append(
                f"The shapes do not settle the sizes, so the entry point takes them. Both sides ran with {listed}."
            )
        if zeroed:
            notes.append(
                f"The entry point clears `{'`, `'.join(sorted(zeroed))}`, which the launcher adds to or writes in part."
            )
        task = completed(
            _with_contract(task, interface), lambda call: self.launched.measured(interface, typed(interface, call))
        )
        return Fitted(interface, task, tuple(notes))
