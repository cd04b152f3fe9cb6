"""A side that is called on cases: a bundle, a torch binding or a registered operator."""

import tempfile
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from gates.delegation import DelegationGate
from gates.gate import Gate
from gates.mutation import MutationGate
from gates.precision import PrecisionGate
from kernelsrc.bundle import Bundle
from kernelsrc.findings import Verdict, merge, optional
from npubox.box import Box, Build
from npubox.cann.msprof import Measured, measure
from npubox.emulator import EmulatorBox
from npubox.job import Job
from npubox.remote.box import RemoteBox
from npuemu.build import BuildFailed
from opspec.cases import Case
from opspec.cutting import standing_for, to_be_checked, what_was_cut
from opspec.dtypes import numpy_dtype
from opspec.sketch import as_given
from opspec.spec import Contract
from opspec.task import Task
from orchestrator.bench.asking import SEED, Plan
from orchestrator.bench.contender import OUTPUTS, Checked, Examined, Load
from orchestrator.judging import Judge, Round, describe_inputs
from orchestrator.on_box import as_found_there
from orchestrator.progress import Progress
from orchestrator.review.entries import can_be_given, choose_entry, contract_of, join
from orchestrator.review.running import has_cases
from orchestrator.review.subjects import Subject
from portio.errors import InputError, Unavailable, unknown_name

ROUNDS_IN_A_TURN = 10
# Bench asks only whether the time is that of the right results. Which unit does the work is the review's to judge.
_RESULTS: tuple[Gate, ...] = (PrecisionGate(), MutationGate())
_MOST_RUN_UNJUDGED = 1 << 24
_NO_CASES = (
    "there are no cases to time. Give --cases and --reference, --op for a built-in operator,"
    " or --families for a family of your own"
)


@dataclass(frozen=True)
class Operator:
    """`contract` is that of the user's family, if one wrote the bundle."""

    subject: Subject
    box: EmulatorBox
    plan: Plan
    folder: Path
    progress: Progress
    contract: Contract | None = None

    @cached_property
    def _joined(self) -> tuple[Task, Bundle]:
        subject, entry = choose_entry([self.subject])
        if has_cases(subject):
            task, bundle = join(subject, entry)
            return task.model_copy(update={"contract": self.contract or task.contract}), bundle
        if not subject.task.cases:
            raise Unavailable("run", _NO_CASES)
        return subject.task.model_copy(update={"contract": contract_of(entry)}), subject.bundle.entered_at(entry)

    @cached_property
    def cases(self) -> list[Case]:
        task, bundle = self._joined
        timed = [case for case in task.spec.timed_cases() if can_be_given(case, task.spec, bundle.manifest.parameters)]
        known = [as_given(case) for case in task.cases] or timed
        if not known:
            raise Unavailable("run", "the operator takes none of the cases that are timed. Give --cases")
        if not self.plan.chosen:
            return known if task.cases else known[:1]

        def is_meant(word: str, case: Case) -> bool:
            return word == case.name if any(word == each.name for each in known) else word == "all" or word in case.name

        for word in (word for word in self.plan.chosen if not any(is_meant(word, case) for case in known)):
            raise InputError("--case: " + unknown_name("case", word, (case.name for case in known)))
        return [case for case in known if any(is_meant(word, case) for word in self.plan.chosen)]

    @cached_property
    def _copies(self) -> list[Case | None]:
        """What is checked for each case: itself, a smaller copy, or nothing."""
        spec = self._joined[0].spec

        def copy_of(case: Case) -> Case | None:
            smaller = case if self.plan.full_check else spec.reduced(case)
            copy = to_be_checked(
                smaller if smaller.stands_for or smaller.inputs == case.inputs else standing_for(smaller, case)
            )
            try:
                spec.check(copy)
            except InputError:
                if self.plan.full_check:
                    raise
                return None
            is_quick = has_cases(self.subject) or self.plan.full_check or copy.elements <= _MOST_RUN_UNJUDGED
            return copy if is_quick else None

        for case in self.cases:
            spec.check(case)
        return [copy_of(case) for case in self.cases]

    @cached_property
    def _build(self) -> Build:
        build = self.box.build(self._joined[1])
        if build.program is None:
            raise BuildFailed(build.verdict, "")
        return build

    def _check(self, box: Box, gates: tuple[Gate, ...]) -> Verdict:
        task, verdicts = self._joined[0], []
        judge = Judge(task, box, self.folder, 1, self.progress)
        gates = tuple(gate for gate in gates if has_cases(self.subject) or not isinstance(gate, PrecisionGate))
        for copy in filter(None, self._copies):
            self.progress.tell(f"checking case {copy.name}")
            with tempfile.TemporaryDirectory(dir=self.folder, ignore_cleanup_errors=True) as scratch:
                observation = box.run(self._build, task.spec.draw(copy, SEED), Path(scratch) / "case")
                verdicts.append(
                    judge.weigh(copy, observation, Round(phase="given", cases=(), seed=SEED), gates).verdict
                )
            if verdicts[-1].outcome != "passed":
                break
        return merge(verdicts)

    def examine(self, *, needs_model: bool) -> Examined:
        verdict = self._check(self.box, (*_RESULTS, DelegationGate()))
        if verdict.outcome != "passed":
            return Examined(verdict)
        checked: Checked = "yes"
        gaps = []
        for case, copy in zip(self.cases, self._copies, strict=True):
            if copy is None:
                checked = "no"
                gaps.append(f"{case.name} is too large to emulate, and has no smaller copy")
            elif copy.stands_for:
                checked = "no" if checked == "no" else "at reduced size"
                gaps.append(
                    what_was_cut(copy).replace(
                        "is too large to emulate, and was not run. It", "was timed. For the check, it"
                    )
                )
        if not has_cases(self.subject):
            checked, gaps = "no", ["there is no reference to judge them by. Give --reference or --op"]
        loads = [self._load(case, needs_model=needs_model) for case in self.cases]
        evidence = Verdict(evidence="emulated")
        return Examined(merge([evidence, verdict, *(optional({OUTPUTS: gap}) for gap in gaps)]), checked, loads)

    def _load(self, case: Case, *, needs_model: bool) -> Load:
        spec, estimate = self._joined[0].spec, None
        self.progress.tell(f"timing case {case.name}")
        try:
            estimate = self.box.estimate(self._build, spec, case, self.folder, spans=self.plan.spans, seed=SEED)
        except Unavailable:
            if needs_model:
                raise
        sketch = spec.sketch(case, SEED)
        tensors = tuple(sorted((each.dtype, each.shape) for each in case.tensors().values()))
        size = sum(int(np.prod(shape)) * numpy_dtype(dtype).itemsize for dtype, shape in tensors)
        return Load(case.name, describe_inputs(case), size, sketch.demand, estimate, tensors)

    def check_on(self, box: RemoteBox) -> Verdict:
        return as_found_there(self._check(box, _RESULTS))

    @cached_property
    def _jobs(self) -> dict[int, Job]:
        return {}

    def measure(self, box: RemoteBox, load: int) -> Measured:
        if load not in self._jobs:
            spec, case = self._joined[0].spec, self.cases[load]
            # Any other form's host code is recorded on the emulator, which takes the real data.
            call = spec.sketch(case, SEED).call if self._build.bundle.layout.form == "bundle" else spec.draw(case, SEED)
            self._jobs[load] = box.pack(self._build, call, self.folder / f"timed-{load}")
        workshop = box.site.workshop
        return measure(workshop, replace(self._jobs[load], seconds=3 * workshop.seconds), rounds=ROUNDS_IN_A_TURN)
