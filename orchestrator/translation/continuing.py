"""Gives a port that the translator could not finish to a model."""

import secrets
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from kernelsrc.findings import Verdict, optional
from orchestrator.judging import Judged
from orchestrator.migration.handing_on import PARTLY_PORTED
from orchestrator.modelling import account, limits_of
from orchestrator.result import ModelResult
from orchestrator.review.subjects import cases_beside
from orchestrator.settings import find_model
from orchestrator.translation.job import ORACLE, OWN_CHECK, REFERENCE, Job, Outcome, unchecked
from portio.atomic import write_atomically
from portio.errors import Unavailable
from workers.agents.reworker import Reworker
from workers.model.budget import Purse
from workers.model.client import Client, LimitReached
from workers.model.transcript import Transcript
from workers.translate.program import Program
from workers.translate.translating import CHECK

Judging = Callable[[Job], Outcome]


def needs_a_model(job: Job, outcome: Outcome) -> bool:
    """Whether one is configured, and what is wrong lies in the translation. The user's own faults stay theirs."""
    is_unfinished = any(gap.check == CHECK and gap.required for gap in outcome.verdict.not_checked)
    return bool(is_unfinished and job.program.kernels and job.run.request().model and not job.request.only)


def hand_on(job: Job) -> bool:
    """With a reference and cases, the run becomes one of the graph's, whose agents write a bundle of ours."""
    from orchestrator.request import Asked, make_request

    request, asked = job.run.request(), job.request.source
    if not (asked.reference and (cases := asked.cases or cases_beside(asked.reference))):
        return False
    folder = job.run.folder.resolve() / PARTLY_PORTED
    for name, file in job.program.files.items():
        write_atomically(folder / "original" / name, file.text)
    job.run.bundle.rename(folder / "translated")
    chip = {"target": job.platform.target, "soc": job.platform.soc, "model": request.model}
    again = Asked(asked.op or job.name[:48], cases, asked.reference, folder, asked.kernel, "model", edges=asked.edges)
    task = make_request(job.settings.model_copy(update=chip), again).task
    job.run.amend(request.model_copy(update={"task": task, "translation": None}))
    return True


def _judged(job: Job, program: Program, judge: Judging) -> Outcome:
    """Where the oracle cannot run the original, it runs the model's CUDA, and is then no judge of that."""
    outcome = judge(replace(job, program=program))
    if not any(gap.check == "oracle" and gap.required for gap in outcome.verdict.not_checked):
        return outcome
    root = job.folder()
    for name, file in program.files.items():
        write_atomically(root / name, file.text)
    request = job.request.model_copy(update={"files": tuple(root / name for name in program.sources)})
    outcome = judge(replace(job, program=program, root=root, request=request))
    met = tuple(each for each in outcome.compared_with if each != ORACLE)
    gaps = [Judged(verdict=optional({"oracle": "it cannot run the original, so it ran the model's CUDA in its place"}))]
    if outcome.verdict.outcome == "passed" and not {OWN_CHECK, REFERENCE} & set(met):
        gaps = [unchecked("results", "the oracle cannot run the original, and nothing else judges the model's code")]
    return replace(outcome, compared_with=met, parts=(*outcome.parts, *gaps))


def rework(job: Job, outcome: Outcome, judge: Judging, purse: Purse | None) -> tuple[Outcome, ModelResult | None]:
    request, outcomes = job.run.request(), [outcome]
    model, limits = find_model(job.settings, request.model), limits_of(request, job.settings)[0]
    if model is None:
        return outcome, None

    def trial(program: Program) -> Verdict:
        # Each round draws new data, so the last is judged on cases that no finding has told of.
        source = job.request.source.model_copy(
            update={"seed": secrets.randbits(32) if outcomes[1:] else job.request.source.seed}
        )
        outcomes.append(
            _judged(replace(job, request=job.request.model_copy(update={"source": source})), program, judge)
        )
        job.progress.stage("reworker")
        return outcomes[-1].verdict

    job.progress.stage("reworker")
    reworker, has_failed = Reworker(job.program, outcome.verdict, trial, limits.rounds), False
    with closing(Client(model, limits, Transcript(job.run.folder), job.progress.tell, purse)) as client:
        try:
            stopped = reworker.work(client, job.platform, job.request.source.kernel)
        except LimitReached as error:
            stopped = str(error)
        except Unavailable as error:
            stopped, has_failed = error.reason, True
    last, usage = outcomes[-1], account(job.run, None)
    if reworker.rounds:
        old = {(each.name, each.file.text[each.start : each.end]) for each in job.program.functions}
        new = (
            each for each in reworker.program.functions if (each.name, each.file.text[each.start : each.end]) not in old
        )
        note = f"A model wrote these, which need a reader's eye: {', '.join(f'`{each.name}`' for each in new)}."
        last = replace(last, route="model", notes=(note, *last.notes))
    if stopped:
        last = replace(last, parts=(*last.parts, Judged(verdict=optional({"model": stopped}))))
    return last, usage and usage.model_copy(
        update={"rounds": reworker.rounds, "stopped": stopped, "server_failed": has_failed}
    )
