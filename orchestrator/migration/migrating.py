"""A migration from start to end: rewrite, read, run beside the original, report, and deliver."""

import hashlib
from typing import TYPE_CHECKING

from kb.platform import find_platform
from kernelsrc.bundle import Bundle
from kernelsrc.findings import NotChecked, Verdict, merge, optional
from kernelsrc.parsed import parse_bundle
from kernelsrc.ported import PATCH, load_delivery
from kernelsrc.tree import is_cpp
from npubox.emulator import EmulatorBox
from orchestrator.delivery import deliver, write_report
from orchestrator.judging import Judged
from orchestrator.migration.applying import apply
from orchestrator.migration.asking import originals
from orchestrator.migration.blame import INHERITED, attributed, errors
from orchestrator.migration.handing_on import hand_on
from orchestrator.migration.oracle import Compared, Oracle
from orchestrator.migration.report import render_report
from orchestrator.migration.request import Migration
from orchestrator.migration.survey import as_result, survey
from orchestrator.migration.tree import PortedTree, write_port
from orchestrator.on_box import NO_BOX, NOT_TIMED, NOT_TUNED, OnBox, not_sent, with_the_way_on
from orchestrator.progress import Progress
from orchestrator.result import MigrationResult, Result
from orchestrator.review.outcome import conclude
from orchestrator.review.reading import read_one
from orchestrator.review.running import Runner, has_cases
from orchestrator.review.subjects import Subject
from orchestrator.runs import Run
from orchestrator.settings import Settings
from orchestrator.speed.judging import Stopwatch
from orchestrator.speed.showing import kept_pictures
from portio.errors import InputError
from portio.sandbox import why_unconfined

if TYPE_CHECKING:
    from npubox.remote.site import Site

_UNCHANGED = "its compiler is given the same source as before"


def _code_on_a3(bundle: Bundle) -> set[tuple[str, bytes]]:
    units = parse_bundle(bundle, find_platform("a3").npu_arch).units
    return {(unit.file, b" ".join(b" ".join(piece.code for piece in unit.pieces).split())) for unit in units}


def _is_same_on_a3(tree: PortedTree) -> bool:
    if not all(map(is_cpp, tree.ported.files)):
        return False
    original = tree.original
    return not tree.ported.files or _code_on_a3(original.bundle) == _code_on_a3(
        tree.subject(original.review.platform).bundle
    )


def _read(tree: PortedTree, port: Subject) -> Judged:
    read = read_one(port)
    verdict = attributed(tree, read.verdict, [read_one(tree.original).verdict] if errors(read.verdict) else [])
    remarks = tuple(tree.moved(each) for each in (*tree.ported.left, *tree.ported.assumed))
    return read.model_copy(update={"verdict": merge([verdict, Verdict(findings=remarks)])})


def _judge(run: Run, tree: PortedTree, settings: Settings, progress: Progress) -> tuple[Subject, Judged, Compared]:
    port = tree.subject(tree.platform)
    progress.stage("static_gates")
    read, is_same = _read(tree, port), _is_same_on_a3(tree)
    identity = "port-" + hashlib.sha256(f"{tree.original.identity} {port.identity}".encode()).hexdigest()[:16]
    if port.faults(read.verdict):
        compared = Compared(judged=Judged(verdict=optional({"run": "an operator whose source is blocked is not run"})))
    elif (stored := run.checkpoint(identity, Compared)) is not None:
        compared = stored
    else:
        progress.stage("run")
        compared = Oracle(tree, port, settings, run.cases, progress, reruns_a3=not is_same).compare()
        if compared.judged.verdict.outcome != "unchecked":
            run.keep(identity, compared)
    on_a3 = _UNCHANGED if is_same else compared.on_a3 and f"the ported tree, run as A3, gives {compared.on_a3}"
    return port, read, compared.model_copy(update={"on_a3": on_a3})


def _own_faults(port: Subject, read: Judged, compared: Compared) -> bool:
    faults = port.faults(merge([read.verdict, compared.judged.verdict]))
    return any(not each.message.startswith(INHERITED) for each in faults)


def _on_box(run: Run, site: "Site", port: Subject, judged: Judged, settings: Settings, progress: Progress) -> OnBox:
    kept = run.checkpoint(f"{port.identity}-box", OnBox)
    if kept and (kept.verdict.outcome == "blocked" or kept.result.name == site.link.name):
        return kept
    if not has_cases(port) and port.bundle.layout.form != "program":
        gap = NotChecked(check="box", reason="a card's results are judged against a reference. Give --reference")
        return not_sent(site.link.name).model_copy(update={"verdict": Verdict(not_checked=(gap,))})
    progress.stage("on_box")
    box = EmulatorBox(port.review.platform, settings.cache, settings.cxx, settings.timeout, progress.tell)
    on_box = Runner(box, run.cases, settings.jobs, progress).run_on(site, port, judged)
    if on_box.verdict.outcome != "unchecked" and on_box.result.checked != "nothing":
        run.keep(f"{port.identity}-box", on_box)
    return on_box


def _conclude(
    run: Run, tree: PortedTree, port: Subject, parts: list[Judged], compared: Compared, on_box: OnBox | None
) -> Result:
    reasons = ({} if on_box else NO_BOX | {"speed": NOT_TIMED}) | (
        {} if compared.on_a3 else {"A3": "the ported tree was not run as A3"}
    )
    reasons |= NOT_TUNED if run.request().tune else {}
    if why := why_unconfined():
        reasons["containment"] = f"the tree's code ran outside a sandbox, since {why}"
    # Findings name their files from the ported tree's root.
    from_root = Subject(port.review.model_copy(update={"path": tree.root}), port.tree, port.found, port.config)
    result = conclude(from_root.review, [(from_root, parts)], optional(reasons), [on_box.result if on_box else None])
    migration = MigrationResult(
        patch=PATCH,
        applies_in=str(tree.top),
        files=tuple(sorted(map(tree.in_the_patch, tree.ported.files))),
        changes=tree.ported.changes,
        compared_with=compared.against,
        on_a3=compared.on_a3,
    )
    about = {"op": tree.original.bundle.manifest.op, "route": "migrate", "run": run.name, "bundle": str(tree.root)}
    return result.model_copy(update=about | {"path": None, "operators": (), "migration": migration})


def _deliver(run: Run, tree: PortedTree, result: Result, settings: Settings, *, applies: bool) -> Result:
    """Each step is stored as it ends, so that a fault in the next leaves a true result."""
    request = run.request()
    try:
        if request.out:
            deliver(load_delivery(tree.root), request.out, request.replaceable, settings.home)
            run.store(result := result.model_copy(update={"bundle": str(request.out)}))
        if applies and result.migration:
            apply(tree)
            applied = result.migration.model_copy(update={"applied": True})
            run.store(result := result.model_copy(update={"migration": applied}))
    except InputError as error:
        raise InputError(f"{error.cause}. The port passed, and is in {tree.root}", error.file) from error
    return result


def migrate(
    run: Run, migration: Migration, settings: Settings, progress: Progress, site: "Site | None"
) -> Result | None:
    """None means that the run has been handed to another route."""
    run.store(None)
    review = migration.source
    found = originals(review)
    if len(found) != 1:
        run.store(result := as_result(survey(review, migration.choices, settings.jobs, progress), run))
        return result
    progress.stage("write")
    tree = write_port(found[0], review.platform, migration.choices, run.bundle.resolve())
    port, read, compared = _judge(run, tree, settings, progress)
    if _own_faults(port, read, compared) and any(each.rewrite == "capacities" for each in tree.ported.changes):
        progress.tell("trying again with A3's core counts and sizes")
        tree = write_port(
            found[0], review.platform, migration.choices.model_copy(update={"capacities": False}), tree.root
        )
        port, read, compared = _judge(run, tree, settings, progress)
    on_box = not_sent(site.link.name) if site else None
    if site and not port.faults(read.verdict):
        on_box = _on_box(run, site, port, compared.judged, settings, progress)
    parts = [read, compared.judged, *([Judged(verdict=with_the_way_on(on_box.verdict, run.name))] if on_box else [])]
    box = EmulatorBox(tree.platform, settings.cache, settings.cxx, settings.timeout, progress.tell)
    parts += Stopwatch(box, run.speed, settings.min_roofline, progress, site).if_passed(port, parts, on_box)
    result = _conclude(run, tree, port, parts, compared, on_box)
    progress.stage("report")
    write_report(load_delivery(tree.root), render_report(result, tree, migration), kept_pictures(result.speed))
    if result.verdict != "passed" and hand_on(run, tree, settings, is_at_fault=_own_faults(port, read, compared)):
        return None
    run.store(result)
    return _deliver(run, tree, result, settings, applies=migration.apply) if result.verdict == "passed" else result
