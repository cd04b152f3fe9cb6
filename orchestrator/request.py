"""Checks everything that the user gave, before any work starts."""

from collections.abc import Iterable
from pathlib import Path

from kb.platform import find_platform
from opspec.cases import read_cases
from opspec.operators import find_operator, operators
from opspec.reference import check_reference, default_cases
from opspec.task import Task
from orchestrator.delivery import claim_folder
from orchestrator.runs import Request
from orchestrator.settings import Settings
from portio.errors import InputError, Unavailable
from workers.roster import WORKERS


def _parameters(pairs: Iterable[str]) -> dict[str, str]:
    parameters = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals or not key.strip():
            raise InputError(f"--set takes KEY=VALUE, and was given {pair!r}")
        parameters[key.strip().lower().replace("-", "_")] = value.strip()
    return parameters


def make_request(
    settings: Settings,
    op: str | None,
    cases: Path | None,
    reference: Path | None,
    pairs: Iterable[str],
    out: Path | None,
) -> Request:
    known = ", ".join(spec.name for spec in operators())
    if op is None and reference is None:
        raise InputError(f"name the operator with --op. Known: {known}.")
    spec = None if op is None else find_operator(op)
    platform = find_platform(settings.target, settings.soc)
    if reference is not None:
        reference = reference.absolute()
        check_reference(reference)
        cases = cases or default_cases(reference)
    if spec is None:
        raise Unavailable(
            "route",
            "no worker can write a kernel from a reference alone. If it computes a known operator, add --op, and the"
            f" kernel is checked against it. Known: {known}",
        )
    task = Task(
        op=spec.name,
        platform=platform,
        cases=read_cases(cases) if cases else (),
        reference=reference,
        parameters=_parameters(pairs),
    )
    for case in task.cases:
        spec.check(case)
    for worker in WORKERS:
        worker.fits(task)
    out = out and out.absolute()
    return Request(task=task, out=out, replaceable=claim_folder(out, settings.home) if out else {})
