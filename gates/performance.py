"""Sets a kernel's time against the roofline. It judges one large case, after the other gates have passed."""

import math

from kernelsrc.findings import Finding, NotChecked, Rule, Verdict
from npubox.speed import Speed, microseconds, percent

RULE = Rule.PERFORMANCE
WARNS_BELOW = 0.6
REQUIREMENT = f"a large case reaches any floor that the user set; below {WARNS_BELOW:.0%} of the roofline it warns"
# No kernel fills and drains its pipes in no time, and the roofline does not count that.
_NEGLIGIBLE_US = 10.0


def not_judged(reason: str, floor: float | None) -> Verdict:
    return Verdict(not_checked=(NotChecked(check=RULE, reason=reason, required=floor is not None),))


def judge_speed(speed: Speed, floor: float | None) -> Verdict:
    if speed.roofline is None or speed.share is None:
        return not_judged("the chip's clock or its memory's rate is not known, so it has no roofline", floor)
    is_blocked = floor is not None and speed.share < floor
    if not is_blocked and (speed.share >= WARNS_BELOW or speed.us - speed.roofline.us < _NEGLIGIBLE_US):
        return Verdict()
    # Rounded up, a share could seem to meet the floor.
    share = percent(speed.share) if speed.share < 0.1 else f"{math.floor(1000 * speed.share) / 10}%"
    kernel = speed.longest
    message = (
        f"The {speed.basis} time is {microseconds(speed.us)}, which is {share} of the roofline"
        f" ({microseconds(speed.roofline.us)}){f' and below the floor of {100 * (floor or 0):g}%' * is_blocked}"
    )
    if kernel:
        message += f". In the model, {kernel.name} is bound by {kernel.bound}"
    place = kernel.place.model_dump(include={"file", "line"}) if kernel and kernel.place else {}
    severity = "error" if is_blocked else "warning"
    about = {"rule": RULE, "severity": severity, "message": message, "case": speed.case, "card": "performance"}
    return Verdict(findings=(Finding.model_validate(about | place),))
