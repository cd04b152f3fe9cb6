"""What a run shows: who wrote the outputs, and what the host copied."""

from math import prod

import numpy as np

from gates.delegation.charges import CHECK, finding
from gates.gate import Judgement
from kernelsrc.findings import NotChecked, Place, Verdict, merge
from npubox.box import HostTransfer, Observation
from opspec.call import Call

# Lengths and offsets are 32- or 64-bit integers, one for each sequence or expert.
MAX_TILING_ELEMENTS = 4096


def judge_run(call: Call, observation: Observation) -> Judgement:
    first = _judge_call(call, observation)
    second = observation.repeats.get("rehearsed")
    if second is None or first.verdict.outcome != "passed":
        return first
    verdict = merge([second.verdict, _judge_call(call, second).verdict] if second.finished else [second.verdict])
    # An operator whose result changes from run to run has another fault, which is not this gate's to name.
    again = observation.repeats.get("reversed")
    is_erratic = again and again.differences(observation) and not (again.work and again.work.atomic_bytes)
    if second.finished and not is_erratic and (differing := observation.differences(second)):
        cause = f"After a call on other data, {', '.join(differing)} is different: a result is kept between calls"
        stale = finding(cause, observation.work.first_launch if observation.work else None, call.case)
        verdict = merge([Verdict(findings=(stale,)), verdict])
    return first.model_copy(update={"verdict": merge([first.verdict, verdict])})


def _judge_call(call: Call, observation: Observation) -> Judgement:
    faults: list[tuple[str, Place | None]] = []
    unseen = []
    transfers, work = observation.host_transfers, observation.work
    due = [name for name, spec in call.outputs.items() if prod(spec.shape) and name not in call.arguments]

    if transfers is None:
        unseen.append("the host's copies to and from device memory")
    for transfer in transfers or ():
        if cause := _transfer_fault(transfer, call, observation):
            faults.append((cause, transfer.place))

    if work is None:
        unseen.append("kernel launches")
    if work and work.launches == 0 and due:
        faults.append(("No kernel was launched", None))
    else:
        for name in due:
            written = _kernel_bytes(observation, name)
            if written is None:
                unseen.append(f"who wrote {name}")
            elif written == 0 and observation.verdict.outcome != "blocked":  # Else a named fault explains it.
                faults.append((f"No kernel wrote the output {name}", work.first_launch if work else None))

    verdict = Verdict(
        evidence=observation.verdict.evidence,
        findings=tuple(finding(cause, place, call.case) for cause, place in dict.fromkeys(faults)),
        not_checked=tuple(NotChecked(check=CHECK, reason=f"this box does not show {what}") for what in unseen),
    )
    copied = "not seen" if transfers is None else f"{sum(transfer.size for transfer in transfers):,} B"
    return Judgement(verdict=verdict, measures={"host copies": copied})


def _kernel_bytes(observation: Observation, name: str) -> int | None:
    output = observation.outputs.get(name)
    return output.kernel_bytes if output else None


def _transfer_fault(transfer: HostTransfer, call: Call, observation: Observation) -> str | None:
    name = transfer.tensor
    if transfer.size == 0:
        return None
    if transfer.direction == "read":
        if name is None:
            return "Host code reads back device memory that it allocated"
        return None if _carries_tiling(call, name) else f"Host code reads the data of {name} from the device"
    if name is None:
        return None
    if name not in call.outputs:
        return f"Host code writes the input {name}"
    if transfer.call and not transfer.call.startswith("aclrtMemset"):
        return f"Host code copies data into the output {name}"
    # A memset is a mere start value if a kernel writes the output too.
    return f"Host code writes the output {name}, and no kernel does" if _kernel_bytes(observation, name) == 0 else None


def _carries_tiling(call: Call, name: str) -> bool:
    tensor = call.arguments.get(name)
    if name in call.outputs or not isinstance(tensor, np.ndarray):
        return False
    return tensor.dtype.kind in "iu" and tensor.itemsize >= 4 and tensor.size <= MAX_TILING_ELEMENTS
