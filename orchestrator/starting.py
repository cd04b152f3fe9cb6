"""Starts a stored run or review, after a first look at its box."""

from kb.platform import names_a_chip
from kernelsrc.findings import NotChecked, Verdict
from orchestrator.boxes import opening
from orchestrator.progress import Progress
from orchestrator.result import BoxResult, Result
from orchestrator.runs import Request, Run
from orchestrator.settings import Settings, find_box
from portio.errors import Unavailable
from workers.model.budget import Purse


def with_box(request: Request, settings: Settings) -> Request:
    if find_box(settings, settings.box) is None:
        return request
    chip = "chosen" if settings.soc or names_a_chip(settings.target) else "open"
    return request.model_copy(update={"box": settings.box, "chip": chip})


def start(
    run: Run, settings: Settings, progress: Progress, other_box: str | None = None, purse: Purse | None = None
) -> Result:
    """`other_box` takes the place of the one that the run had."""
    request = run.request()
    if other_box:
        request = request.model_copy(update={"box": other_box if find_box(settings, other_box) else None})
        run.amend(request)
    # A floor that a run was started with outlasts the flag, so that resuming cannot drop it.
    if request.min_roofline is None and settings.min_roofline is not None:
        run.amend(request := request.model_copy(update={"min_roofline": settings.min_roofline}))
    settings = settings.model_copy(update={"min_roofline": request.min_roofline})
    with opening(request.box, settings, request.platform, progress) as site:
        if site:
            run.store(None)
            progress.stage(f"connecting to {site.link.name}")
            try:
                platform = site.settle_platform(request.chip)
            except Unavailable as error:
                gap = NotChecked(check=error.check, reason=f"{error.reason}. Then go on with `port resume {run.name}`")
                about = {"run": run.name, "op": request.task and request.task.op, "target": request.platform.target}
                run.store(result := Result.of(Verdict(not_checked=(gap,)), box=BoxResult(name=site.link.name), **about))
                return result
            request = request.on(platform).model_copy(update={"chip": "settled"})
            run.amend(request)
        if request.review:
            from orchestrator.review.reviewing import read_and_run

            return read_and_run(run, request.review, settings, progress, site)
        if request.migration:
            from orchestrator.migration.migrating import migrate

            if migrated := migrate(run, request.migration, settings, progress, site):
                return migrated
        if request.translation:
            from orchestrator.translation.translating import port_cuda

            if translated := port_cuda(run, request.translation, settings, progress, site, purse):
                return translated
        from orchestrator.porting import carry_out

        return carry_out(run, settings, progress, site, purse)
