"""Modelled launches as Chrome's trace events, which Perfetto opens."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from npuemu.timing.estimate import Estimate, Span

Event = dict[str, Any]


def chrome_trace(estimates: Mapping[str, Estimate]) -> str:
    """Each estimate starts at 0, under its label. A core is a process, and each of its pipes a thread."""
    processes: dict[str, int] = {}
    threads: dict[tuple[int, str], int] = {}
    events = []
    for label, estimate in estimates.items():
        for (process, thread), slices in _tracks(label, estimate).items():
            pid = processes.setdefault(process, len(processes) + 1)
            tid = threads.setdefault((pid, thread), 1000 + len(threads))
            events += [each | {"ph": "X", "pid": pid, "tid": tid} for each in _in_turn(slices)]
    names: list[Event] = [
        {"name": "process_name", "pid": pid, "args": {"name": name}} for name, pid in processes.items()
    ]
    names += [
        {"name": "thread_name", "pid": pid, "tid": tid, "args": {"name": name}} for (pid, name), tid in threads.items()
    ]
    events = [*(each | {"ph": "M"} for each in names), *events]
    return json.dumps({"displayTimeUnit": "ns", "otherData": {"basis": "modelled"}, "traceEvents": events}) + "\n"


def _tracks(label: str, estimate: Estimate) -> dict[tuple[str, str], list[Event]]:
    tracks: dict[tuple[str, str], list[Event]] = {}
    start = 0.0
    for kernel in estimate.kernels:
        about = kernel.model_dump(include={"blocks", "gm_bytes", "hbm_bytes"})
        launch = {"name": kernel.name, "cat": "launch", "ts": start, "dur": kernel.us, "args": about}
        tracks.setdefault((f"{label} (modelled)", "launches"), []).append(launch)
        for span in sorted(kernel.spans, key=lambda span: (span.unit, span.core, span.pipe)):
            tracks.setdefault((f"{label}: {span.unit} core {span.core}", span.pipe), []).append(_slice(span, start))
        start += kernel.us
    return tracks


def _slice(span: Span, start: float) -> Event:
    return {
        "name": f"wait: {span.name}" if span.is_wait else span.name,
        "cat": "wait" if span.is_wait else "work",
        "ts": start + span.start_us,
        "dur": span.us,
        "args": {"source": f"{span.place.file}:{span.place.line}"} if span.place else {},
    }


def _in_turn(slices: list[Event]) -> Iterator[Event]:
    """Perfetto drops a slice that overlaps the next, as a copy in flight does. It counts in whole nanoseconds."""
    ordered = sorted(slices, key=lambda each: each["ts"])
    for each, following in zip(ordered, [*ordered[1:], None], strict=True):
        start, end = round(1e3 * each["ts"]), round(1e3 * (each["ts"] + each["dur"]))
        end = min(end, round(1e3 * following["ts"])) if following else end
        if end > start:
            yield each | {"ts": start / 1e3, "dur": (end - start) / 1e3}
