"""What a box adds to a verdict, whichever work is done there."""

from collections.abc import Callable

from pydantic import BaseModel

from kernelsrc.bundle import Bundle
from kernelsrc.findings import NotChecked, Place, Verdict, merge, optional
from npubox.remote.site import Site, has_cores_of
from orchestrator.judging import Judged
from orchestrator.result import BoxResult
from portio.errors import Unavailable

BINDING = "torch_npu binding"
NOT_TIMED = "it was not measured on a card"
NOT_TUNED = {"tuning": "--tune is for what a template or a model wrote, and this port keeps your own source"}
NO_BOX = {"device build": "no box is configured", "device run": "no box is configured"}


class OnBox(BaseModel, frozen=True, ser_json_inf_nan="constants"):
    verdict: Verdict
    result: BoxResult

    @property
    def judged(self) -> Judged:
        return Judged(verdict=self.verdict)


def not_sent(name: str) -> OnBox:
    reason = "only what the emulator has passed goes to a box"
    return OnBox(verdict=optional(dict.fromkeys(NO_BOX, reason)), result=BoxResult(name=name))


def with_the_way_on(verdict: Verdict, run: str) -> Verdict:
    advice = f". `port resume {run}` tries the box again, and keeps what the emulator checked"
    gaps = (
        gap.model_copy(update={"reason": gap.reason.rstrip(".") + advice}) if gap.check == "box" else gap
        for gap in verdict.not_checked
    )
    return verdict.model_copy(update={"not_checked": tuple(gaps)})


def as_found_there(verdict: Verdict, launch: Place | None = None, where: str = "on the box") -> Verdict:
    """A card names no line, so its faults are placed at the launch. The emulator has given the warnings."""
    place = launch.model_dump(include={"file", "line"}) if launch else {}
    findings = tuple(
        each.model_copy(update={"message": f"{where}, {each.message}", **({} if each.file else place)})
        for each in verdict.findings
        if each.severity == "error"
    )
    return verdict.model_copy(update={"findings": findings})


def visit(site: Site, bundle: Bundle, work: Callable[[], OnBox]) -> OnBox:
    """Do `work` on the box, if that suits the bundle. A box that is given up leaves it unchecked."""
    name = site.link.name
    try:
        site.admit(cann=bundle.manifest.cann)
        done = work()
    except Unavailable as error:
        gap = NotChecked(check=error.check, reason=error.reason)
        return OnBox(verdict=Verdict(not_checked=(gap,)), result=BoxResult(name=name))
    finally:
        hold = site.workshop.hold
        site.workshop.release()
    facts, reasons = site.facts(), {}
    if facts.runtime == "emulator":
        reasons = dict.fromkeys(NO_BOX, "the box's toolkit is the emulator")
    elif not facts.can_run:
        reasons = {"device run": "the box has no card to use, so only the build was checked there"}
    if facts.can_run and not has_cores_of(facts, site.platform):
        reasons["the box's chip"] = f"it has {facts.cube_cores} cube cores, and the emulator had another number"
    used = {"facts": facts, "card": hold.card.device if hold else None, **site.workshop.take_counts()}
    return OnBox(verdict=merge([done.verdict, optional(reasons)]), result=done.result.model_copy(update=used))
