"""Runs a built program on the emulated chip, and reads what the runtime reported."""

import json
import signal
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kb.platform import Platform
from kernelsrc.findings import Finding, NotChecked, Place, Rule, Verdict
from npuemu import catlass
from npuemu.places import Frame, Tree, in_library, resolve
from npuemu.toolchain import Toolchain
from portio.errors import KILLED
from portio.process import Finished, run_child
from portio.sandbox import Sandbox

# In the order of `Space` in include/npuemu/machine.h.
_MEMORIES = ("ub", "l1", "l0a", "l0b", "l0c", "bias", "fixpipe")
_CALLERS_SHOWN = 2
_CARDS = {
    Rule.RACE: "race",
    Rule.DEADLOCK: "deadlock",
    Rule.OUT_OF_BOUNDS: "out-of-bounds",
    Rule.MISALIGNED: "misaligned",
    Rule.UNINITIALIZED: "uninitialized",
    Rule.CAPACITY: "capacity",
    Rule.UNSUPPORTED_ON_TARGET: "target-differences",
    Rule.INPUT_MUTATION: "input-mutation",
}

Record = dict[str, Any]


@dataclass(frozen=True)
class Run:
    """`stopped` means that the program did not reach its own end. Each record's `site` is a list of places."""

    process: Finished
    stopped: bool
    verdict: Verdict
    records: list[Record]
    seconds: float

    def all(self, kind: str) -> list[Record]:
        return [record for record in self.records if record["kind"] == kind]


def describe_chip(platform: Platform) -> str:
    memories = (f"{platform.memories[name].size} {platform.memories[name].alignment}" for name in _MEMORIES)
    cores = f"{platform.cube_cores} {platform.vector_cores}"
    return f"{platform.soc_version} {platform.npu_arch} {cores} {' '.join(memories)} {platform.l2_bytes or 0}"


def _read_records(text: str, tree: Tree) -> list[Record]:
    # A line is cut short only if the process was killed while writing it.
    records: list[Record] = [json.loads(line) for line in text.split("\n")[:-1]]
    parts = (part for record in records for part in (record, record.get("launch", {}), *record.get("related", ())))
    located = [part for part in parts if "site" in part]
    frames: list[Frame] = [(module, offset) for part in located for module, offset in part["site"]]
    places = resolve(frames, tree)
    for part in located:
        part["site"] = list(dict.fromkeys(place for module, offset in part["site"] for place in places[module, offset]))
    return records


def _with_callers(site: list[Place], note: str | None, callers_note: str) -> list[Place]:
    own = [place.model_copy(update={"note": note}) for place in site[:1] if note]
    return own + [place.model_copy(update={"note": callers_note}) for place in site[1 : 1 + _CALLERS_SHOWN]]


def _way_into_library(record: Record) -> list[Place]:
    """The user's nearest line, if all that a finding shows are a library's. That may hold the whole kernel."""
    if not record["site"] or not all(in_library(place.file) for place in record["site"][: 1 + _CALLERS_SHOWN]):
        return []
    notes = ("the library is called from here", "the library's kernel is launched from here")
    return [
        place.model_copy(update={"note": note})
        for site, note in zip((record["site"], record["launch"]["site"]), notes, strict=True)
        for place in site
        if not in_library(place.file)
    ][:1]


def _severity(record: Record) -> Any:
    is_catlass = any(catlass.HEADERS in place.file for place in record["site"][:1])
    return "warning" if is_catlass and record["message"].startswith(catlass.DIVISION) else record["severity"]


def _finding(record: Record) -> Finding:
    site, rule = record["site"], Rule(record["rule"])
    others = [
        place
        for other in record["related"]
        for place in _with_callers(other["site"], other["note"], "which is called from here")
    ]
    return Finding(
        rule=rule,
        severity=_severity(record),
        file=site[0].file if site else None,
        line=site[0].line if site else None,
        message=record["message"],
        related=(
            *others,
            *_with_callers(site, None, "the reported line is called from here"),
            *_way_into_library(record),
        ),
        card=_CARDS.get(rule),
    )


def _gap(record: Record) -> NotChecked:
    where = "".join(f"{place.file}:{place.line}: " for place in record["site"][:1])
    return NotChecked(check=record["check"], reason=where + record["reason"])


def _verdict(records: list[Record], process: Finished, seconds: float) -> Verdict:
    findings: dict[object, Finding] = {}
    for record in (record for record in records if record["kind"] == "finding"):
        finding = _finding(record)
        other = tuple(place for related in record["related"] for place in related["site"][:1])
        findings.setdefault((finding.rule, finding.severity, finding.file, finding.line, other), finding)
    gaps = [_gap(record) for record in records if record["kind"] == "unchecked"]
    if any(record["kind"] == "left out" for record in records):
        reason = (
            "the launches after the program's last copy to the host were not run, since nothing reads their results"
        )
        gaps.append(NotChecked(check="benchmark", reason=reason, required=False))
    if not any(record["kind"] == "stopped" for record in records):
        if process.timed_out:
            findings["time"] = Finding(rule=Rule.DEADLOCK, message=f"the program did not end in {seconds:g} s")
        elif process.out_of_memory:
            gaps.append(NotChecked(check="emulation", reason="the program took over half of this machine's memory"))
        elif process.status == -signal.SIGKILL:
            gaps.append(NotChecked(check="emulation", reason=f"the program {KILLED}"))
        elif process.status < 0:
            message = f"the program crashed: {signal.strsignal(-process.status)}"
            findings["crash"] = Finding(rule=Rule.OUT_OF_BOUNDS, message=message)
    return Verdict(evidence="emulated", findings=tuple(findings.values()), not_checked=tuple(gaps))


def run_program(
    command: Sequence[str | Path],
    toolchain: Toolchain,
    platform: Platform,
    tree: Tree,
    *,
    cwd: Path,
    seconds: float,
    echo: int | None = None,
    env: Mapping[str, str] | None = None,
    sandbox: Sandbox | None = None,
) -> Run:
    """`sandbox` need not name the toolchain or `cwd`. With one, `env` should come from `environment(confined=True)`."""
    sandbox = sandbox and toolchain.confine(sandbox.readable, (*sandbox.writable, cwd))
    with tempfile.NamedTemporaryFile(prefix=".npuemu-", suffix=".jsonl", dir=cwd) as report:
        environment = {**(env or toolchain.environment(confined=bool(sandbox)))} | {
            "NPUEMU_CHIP": describe_chip(platform),
            "NPUEMU_REPORT": report.name,
        }
        start = time.perf_counter()
        process = run_child(command, cwd=cwd, env=environment, seconds=seconds, echo=echo, sandbox=sandbox)
        elapsed = time.perf_counter() - start
        records = _read_records(report.read().decode(errors="replace"), tree)
    stopped = process.status < 0 or process.timed_out or any(record["kind"] == "stopped" for record in records)
    return Run(process, stopped, _verdict(records, process, seconds), records, elapsed)
