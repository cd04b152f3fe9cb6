"""Sets what a port computed on A5 against what its original computed on A3."""

import numpy as np

from kernelsrc.findings import Finding, Rule
from npubox.box import Observation
from opspec.call import Call
from opspec.dtypes import is_float, numpy_dtype
from opspec.precision import Plain, compare, compare_exactly

SAME = "the same bytes"


def _difference(name: str, call: Call, port: Observation, original: Observation) -> tuple[str, str | None]:
    """A few words for the report, and what is wrong."""
    ours, theirs = port.outputs.get(name), original.outputs[name]
    got, expected = ours.read() if ours else None, theirs.read() or b""
    if ours is None or got is None or (len(got), ours.chosen) != (len(expected), theirs.chosen):
        return "another size", "has another dtype or shape than the original's"
    if got == expected:
        return SAME, None
    tensor = theirs.chosen or call.outputs[name]
    output, golden = (np.frombuffer(each, numpy_dtype(tensor.dtype)).reshape(tensor.shape) for each in (got, expected))
    if is_float(tensor.dtype):
        # The original is no fp64 golden, so its own rounding cannot widen the bar.
        comparison = compare(
            output, golden.astype(np.float64), lambda: Plain.measured(golden, golden.astype(np.float64))
        )
    else:
        comparison = compare_exactly(output, golden)
    worst = comparison.worst
    where = (
        f" At {list(worst.index)} it is {worst.got:.8g}, and the original's is {worst.expected:.8g}" if worst else ""
    )
    return comparison.summary, None if comparison.passed else f"differs from the original's on A3.{where}"


def against_the_original(call: Call, port: Observation, original: Observation) -> tuple[str, list[Finding]]:
    results = {name: _difference(name, call, port, original) for name in original.outputs}
    summaries = {summary for summary, _ in results.values()}
    summary = (
        summaries.pop() if len(summaries) == 1 else "; ".join(f"{name}: {each[0]}" for name, each in results.items())
    )
    return summary, [
        Finding(rule=Rule.PRECISION, message=f"{name} {fault}", case=call.case, card="target-differences")
        for name, (_, fault) in results.items()
        if fault
    ]
