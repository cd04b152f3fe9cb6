"""A review from start to end: find the operators, read each, and run those that the reading does not block."""

from typing import TYPE_CHECKING

from kernelsrc.findings import NotChecked, Verdict, optional
from orchestrator.judging import Judged
from orchestrator.progress import Progress
from orchestrator.result import Result
from orchestrator.review.outcome import conclude
from orchestrator.review.reading import read_all
from orchestrator.review.request import Review
from orchestrator.review.subjects import Subject, find_subjects, unread_python
from orchestrator.runs import Run
from orchestrator.settings import Settings
from portio.errors import InputError, Unavailable
from portio.sandbox import why_unconfined

if TYPE_CHECKING:
    from npubox.remote.site import Site


def _unread(subjects: list[Subject]) -> dict[str, str]:
    modules = unread_python(subjects)
    named = ", ".join(modules[:3]) + (f" and {len(modules) - 3} more" if len(modules) > 3 else "")
    return {"other Python": f"these lie in no operator's folder, and were not read: {named}"} if modules else {}


def _nothing_found(review: Review) -> Result:
    gap = NotChecked(check="review", reason=f"{review.path} holds no AscendC kernel")
    return conclude(review, [], Verdict(not_checked=(gap,)))


def read_only(review: Review, settings: Settings, progress: Progress) -> Result:
    """Nothing from the tree is executed, and nothing is stored."""
    subjects = find_subjects(review)
    if not subjects:
        return _nothing_found(review)
    progress.name_stage("reading")
    read = read_all(subjects, settings.jobs, progress)
    unrun = optional({"run": "--static builds and runs nothing, so only the source is judged"} | _unread(subjects))
    return conclude(review, [(subject, [judged]) for subject, judged in zip(subjects, read, strict=True)], unrun)


def read_and_run(
    run: Run, review: Review, settings: Settings, progress: Progress, site: "Site | None" = None
) -> Result:
    """Each operator's result is stored as it ends, so that `port resume` repeats only what is new or changed."""
    from npubox.emulator import EmulatorBox
    from orchestrator.on_box import NO_BOX, OnBox, not_sent, with_the_way_on
    from orchestrator.review.running import Runner
    from orchestrator.speed.judging import Stopwatch

    run.store(None)
    found = find_subjects(review)
    subjects = those_meant(review, found)
    progress.name_stage("reading")
    read = read_all(subjects, settings.jobs, progress) if subjects else []
    box = EmulatorBox(review.platform, settings.cache, settings.cxx, settings.timeout, progress.tell)
    runner = Runner(box, run.cases, settings.jobs, progress)
    judged = []
    visits: list[OnBox | None] = []
    for subject, inspected in zip(subjects, read, strict=True):
        if subject.faults(inspected.verdict):
            ran = Judged(verdict=optional({"run": "an operator whose source is blocked is not run"}))
        elif stored := run.checkpoint(subject.identity, Judged):
            ran = stored
        else:
            progress.stage(subject.bundle.manifest.op)
            ran = runner.run(subject)
            if ran.verdict.outcome != "unchecked":
                run.keep(subject.identity, ran)
        judged.append((subject, [inspected, ran]))
        # A fault that a card has shown stands until the source changes, whichever box is named later.
        kept = run.checkpoint(f"{subject.identity}-box", OnBox)
        if kept and (kept.verdict.outcome == "blocked" or (site and site.link.name == kept.result.name)):
            on_box = kept
        elif site is None:
            visits.append(None)
            continue
        elif subject.faults(inspected.verdict):
            on_box = not_sent(site.link.name)
        else:
            progress.stage(f"{subject.bundle.manifest.op} on the box")
            on_box = runner.run_on(site, subject, ran)
            if on_box.verdict.outcome != "unchecked" and on_box.result.checked != "nothing":
                run.keep(f"{subject.identity}-box", on_box)
        judged[-1][1].append(Judged(verdict=with_the_way_on(on_box.verdict, run.name)))
        visits.append(on_box)
    for (subject, parts), visited in zip(judged, visits, strict=True):
        folder = run.speed / subject.identity if len(judged) > 1 else run.speed
        parts += Stopwatch(box, folder, settings.min_roofline, progress, site).if_passed(subject, parts, visited)
    boxes = [visited.result if visited else None for visited in visits]
    reasons = ({} if site or any(boxes) else NO_BOX) | _unread(found)
    if why := why_unconfined():
        reasons["containment"] = f"the tree's code ran outside a sandbox, since {why}"
    if any(box and box.checked != "nothing" for box in boxes):
        reasons["containment on the box"] = "the tree's code was built and run there with your account's rights"
    unrun = (subject for subject, box in zip(subjects, boxes, strict=True) if not (box and box.binding_cases))
    if any(subject.bundle.manifest.binding and subject.bundle.layout.form != "program" for subject in unrun):
        reasons["Python bindings"] = "they were read and not run, so only the C++ entry point met the reference"
    result = conclude(review, judged, optional(reasons), boxes) if subjects else _nothing_found(review)
    result = result.model_copy(update={"run": run.name})
    run.store(result)
    return result


def those_meant(review: Review, subjects: list[Subject]) -> list[Subject]:
    """One reference, or one name, speaks of one operator."""
    from orchestrator.review.entries import choose_entry

    if len(subjects) < 2 or not (review.reference or review.kernel):
        return subjects
    try:
        return [choose_entry(subjects)[0]]
    except Unavailable as error:
        raise InputError(f"holds {len(subjects)} operators, and {error.reason}", review.path) from error
