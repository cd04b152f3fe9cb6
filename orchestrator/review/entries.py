"""Chooses how an operator is called, and joins that to what it must compute."""

from collections.abc import Sequence

from kb.operators import folded
from kernelsrc.bundle import Bundle, Entry, Parameter, as_identifier
from npubox.harness import HARNESSES
from opspec.cases import AttributeInput, Case
from opspec.cutting import checkable
from opspec.operators import built_in
from opspec.spec import Contract, ContractInput, ContractOutput, OperatorSpec
from opspec.task import Task
from opspec.user.implied import implied_contract
from orchestrator.review.subjects import Subject
from portio.errors import InputError, Unavailable, unknown_name

_OUTPUTS = ("output", "result")


def entries_of(subject: Subject) -> tuple[Entry, ...]:
    harness = HARNESSES.get(subject.bundle.layout.form)
    return harness.entries(subject.bundle, subject.review.platform) if harness else ()


def _names(entry: Entry) -> set[str]:
    return {folded(name) for name in (entry.name, *entry.aliases)}


def _fit(subject: Subject, entry: Entry) -> tuple[bool, float]:
    """Whether the entry has the name of the operator or of its reference, then how alike their inputs are."""
    task = subject.task
    titles = {folded(name) for name in (task.named_op, task.reference and task.reference.stem) if name}
    given = {folded(name) for case in task.cases for name in case.inputs}
    taken = {folded(each.name): each.required for each in entry.parameters if each.kind not in _OUTPUTS}
    needed = {name for name, required in taken.items() if required}
    return not titles.isdisjoint(_names(entry)), len(given & taken.keys()) / max(len(given | needed), 1)


def choose_entry(subjects: Sequence[Subject]) -> tuple[Subject, Entry]:
    choices = [(subject, entry) for subject in subjects for entry in entries_of(subject)]
    if not choices:
        raise Unavailable(
            "run",
            "no way to call the kernel was found: an OpDef with a tiling function, a host function on at::Tensor, or a"
            " main. If one needs a macro or a header, add `defines` or `include` under [review] in port.toml",
        )
    if len(subjects) == 1 and subjects[0].bundle.layout.form == "program":
        # Only its build knows a project's programs, so the name is passed on.
        name = subjects[0].review.kernel or subjects[0].config.entry or choices[0][1].name
        return subjects[0], Entry(name=as_identifier(name), parameters=())
    names = dict.fromkeys(entry.name for _, entry in choices)
    if wanted := subjects[0].review.kernel or (len(subjects) == 1 and subjects[0].config.entry):
        choices = [choice for choice in choices if folded(wanted) in _names(choice[1])]
        if not choices:
            raise InputError(unknown_name("entry point", wanted, names), subjects[0].review.path)
    best = max(_fit(*choice) for choice in choices)
    fitting = [choice for choice in choices if _fit(*choice) == best]
    if len(fitting) > 1:
        listed = ", ".join(dict.fromkeys(entry.name for _, entry in fitting))
        raise Unavailable(
            "run",
            f"{len(fitting)} entry points fit the cases: {listed}. Name one operator's folder, or choose with --kernel,"
            f' or with `entry = "{fitting[0][1].name}"` under [review] in port.toml',
        )
    return fitting[0]


def contract_of(entry: Entry) -> Contract:
    kinds = {"input": "tensor", "inputs": "tensors"}
    return Contract(
        inputs=tuple(
            ContractInput.model_validate(dict(each) | {"kind": kinds.get(each.kind, each.kind)})
            for each in entry.parameters
            if each.kind not in _OUTPUTS
        ),
        outputs=tuple(ContractOutput(name=each.name) for each in entry.parameters if each.kind in _OUTPUTS),
    )


def _as_built_in(entry: Entry, spec: OperatorSpec) -> Entry | None:
    """The entry with its results named as the spec names them, if it has the spec's signature."""
    outputs = [output.name for output in spec.contract.outputs]
    known = {each.name for each in spec.contract.inputs}
    unnamed = iter(name for name in outputs if all(each.name != name for each in entry.parameters))
    parameters = tuple(
        each.model_copy(update={"name": next(unnamed, each.name)})
        if each.kind == "result" and each.name not in outputs
        else each
        for each in entry.parameters
    )
    due = {each.name for each in spec.contract.inputs if each.required}
    due |= {each.name for each in spec.contract.outputs if each.required}
    has_all = due <= {each.name for each in parameters}
    needs_no_more = all(each.name in (*known, *outputs) or not each.required for each in parameters)
    return entry.model_copy(update={"parameters": parameters}) if has_all and needs_no_more else None


def can_be_given(case: Case, spec: OperatorSpec, parameters: Sequence[Parameter]) -> bool:
    """An entry point may lack some of a built-in operator's options, and so cannot run a case that uses one."""
    taken = {each.name for each in parameters}
    return all(
        given is None or (isinstance(given, AttributeInput) and given.value == option.default)
        for option in spec.contract.inputs
        if option.name not in taken
        for given in [case.inputs.get(option.name)]
    )


def _is_judged_by(spec: OperatorSpec, entry: Entry, task: Task, *, is_ours: bool) -> bool:
    """An operator of the same name may take more, such as fp32. Then only its own reference can judge it."""
    if not all(can_be_given(case, spec, entry.parameters) for case in task.cases):
        return False
    if is_ours or not (task.reference and task.cases):
        return True
    try:
        for case in task.cases:
            spec.check(case)
    except InputError:
        return False
    # A reference that replaces the only output leaves the built-in one nothing to add.
    return len(spec.contract.outputs) > 1


def join(subject: Subject, entry: Entry) -> tuple[Task, Bundle]:
    task, spec = subject.task, built_in(subject.task.named_op)
    fitted = spec and (entry if subject.is_bundle else _as_built_in(entry, spec))
    if spec and fitted and _is_judged_by(spec, fitted, task, is_ours=subject.is_bundle):
        return task.model_copy(update={"cases": checkable(spec, task.cases)}), subject.bundle.entered_at(fitted)
    if task.reference is None:
        cause = f"{entry.name} does not have the signature that `port ops {task.op}` shows" if spec else ""
        raise no_reference(cause)
    if not task.cases:
        raise Unavailable(
            "run", 'there are no cases. Give --cases, or `cases = "cases.jsonl"` under [review] in port.toml'
        )
    is_program = subject.bundle.layout.form == "program"
    contract = implied_contract(task.reference, task.cases) if is_program else contract_of(entry)
    return task.model_copy(update={"contract": contract}), subject.bundle.entered_at(entry)


def no_reference(cause: str = "") -> Unavailable:
    return Unavailable(
        "run",
        f"{cause or 'there is no reference to judge it by'}. Give one with --reference, or with"
        ' `reference = "reference.py"` under [review] in port.toml; or ask for --static',
    )
