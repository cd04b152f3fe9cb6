"""Reads what the oracle's runtime wrote during a run."""

import json
import math
import signal
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

from kernelsrc.findings import Finding, NotChecked, Place, Rule, Verdict
from npuemu.cuda.spelling import source_kernel, source_type
from npuemu.cuda.trace import Argument, Buffer, Contents, Launch, LibraryCall, Pointer, Trace
from npuemu.places import Tree, resolve
from portio.errors import KILLED
from portio.process import Finished

Record = dict[str, Any]


def _load(folder: Path, tree: Tree) -> dict[str, list[Record]]:
    """The records of each kind. Each gets `places`, from its `frames` and then from its `file` and `line`."""
    records: list[Record] = []
    with suppress(FileNotFoundError):
        for line in (folder / "records").read_text("utf-8", "replace").splitlines():
            with suppress(ValueError):  # A line is cut short if the process was killed while writing it.
                records.append(json.loads(line))
    places = resolve((tuple(frame) for record in records for frame in record.get("frames", ())), tree)
    kinds = defaultdict(list)
    for order, record in enumerate(records):
        record["order"] = order
        found = [place for frame in record.get("frames", ()) for place in places[tuple(frame)]]
        launch = tree.place(record["file"], record["line"]) if "file" in record else None
        record["places"] = list(dict.fromkeys([*found, *filter(None, [launch])]))
        kinds[record["kind"]].append(record)
    return kinds


def _place(record: Record) -> Place | None:
    return next(iter(record["places"]), None)


def _verdict(kinds: dict[str, list[Record]], process: Finished, seconds: float) -> Verdict:
    findings, gaps = [], []
    for record in kinds["finding"]:
        place = _place(record)
        findings.append(
            Finding(
                rule=Rule(record["rule"]),
                severity=record["severity"],
                file=place and place.file,
                line=place and place.line,
                message=f"in the original, {record['message']}",
                related=tuple(each.model_copy(update={"note": "reached from here"}) for each in record["places"][1:3]),
            )
        )
    for record in kinds["gap"] + kinds["late"]:
        where = "".join(f"{place.file}:{place.line}: " for place in record["places"][:1])
        gaps.append(where + record.get("message", f"the original did not end in {seconds:g} s"))
    if not (kinds["stopped"] or kinds["late"]):
        if process.timed_out:
            gaps.append(f"the original did not end in {seconds:g} s")
        elif process.out_of_memory:
            gaps.append("the original took over half of this machine's memory")
        elif process.status < 0:
            cause = KILLED if process.status == -signal.SIGKILL else f"crashed: {signal.strsignal(-process.status)}"
            gaps.append(f"the original {cause}")
    not_checked = tuple(NotChecked(check="oracle", reason=reason) for reason in gaps)
    return Verdict(evidence="emulated", findings=tuple(dict.fromkeys(findings)), not_checked=not_checked)


def _launches(kinds: dict[str, list[Record]], folder: Path) -> tuple[Launch, ...]:
    kernels = {record["id"]: record for record in kinds["kernel"]}
    for kernel in kernels.values():
        kernel["spelled"] = source_kernel(kernel["tag"], kernel["name"])
        kernel["types"] = [(source_type(name), dtype or None) for name, dtype in kernel["parameters"]]
    ended = {record["number"]: record for record in kinds["ended"]}

    def files(pairs: list[list[int]]) -> dict[int, Path]:
        return {buffer: folder / f"{file:d}.bin" for buffer, file in pairs}

    def launch(record: Record) -> Launch:
        kernel, end = kernels[record["kernel"]], ended.get(record["number"], {})
        arguments = tuple(
            Argument(name, bytes.fromhex(data), dtype, tuple(Pointer(*pointer) for pointer in pointers))
            for (name, dtype), (data, pointers) in zip(kernel["types"], record["arguments"], strict=True)
        )
        return Launch(
            number=record["number"],
            kernel=kernel["name"],
            spelled=kernel["spelled"],
            place=_place(record),
            grid=tuple(record["grid"]),
            block=tuple(record["block"]),
            shared=record["shared"],
            static_shared=end.get("static_shared", 0),
            arguments=arguments,
            before=files(record["before"]),
            after=files(end.get("after", [])),
        )

    return tuple(map(launch, kinds["launch"]))


def read_trace(folder: Path, process: Finished, tree: Tree, seconds: float) -> Trace:
    kinds = _load(folder, tree)
    dtypes = defaultdict(set)
    for record in kinds["dtype"]:
        dtypes[record["buffer"]].add(record["dtype"])
    last_read = max((record["order"] for record in kinds["readback"]), default=math.inf)
    indirect = {record["buffer"] for record in kinds["indirect"]}

    def buffer(record: Record) -> Buffer:
        number = record["number"]
        dtype = next(iter(dtypes[number])) if len(dtypes[number]) == 1 else None
        return Buffer(number, record["size"], dtype, record["symbol"] or None, number in indirect, record["on_host"])

    def contents(record: Record) -> Contents:
        file = folder / f"{record['data']:d}.bin"
        return Contents(record["buffer"], record["offset"], file, record.get("width", 0), record.get("pitch", 0))

    return Trace(
        process=process,
        verdict=_verdict(kinds, process, seconds),
        buffers=tuple(map(buffer, kinds["buffer"])),
        launches=_launches(kinds, folder),
        readbacks=tuple(map(contents, kinds["readback"])),
        finals=tuple(sorted(map(contents, kinds["final"]), key=lambda each: each.buffer)),
        library_calls=tuple(
            LibraryCall(record["name"], _place(record), record["order"] < last_read) for record in kinds["library"]
        ),
        unread=sum(record["launches"] for record in kinds["unread"]),
    )
