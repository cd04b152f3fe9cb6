"""Runs on disk. Each has a folder under PORT_HOME with its request, its checkpoints, its bundle and its result."""

import json
import secrets
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel

from kb.platform import Platform
from kernelsrc.findings import NotChecked, Verdict
from opspec.task import Task
from orchestrator.migration.request import Migration
from orchestrator.result import Result
from orchestrator.review.request import Review
from orchestrator.translation.request import Translation
from portio.atomic import locked, write_atomically
from portio.errors import InputError, unknown_name
from portio.text import read_text

Stored = TypeVar("Stored", bound=BaseModel)


class Request(BaseModel, frozen=True, ser_json_inf_nan="constants"):
    """`format` is the version of the whole folder. `replaceable` has the hashes of an earlier delivery in `out`.

    A run has a `task`, a `review`, a `migration` or a `translation`. `box` is a name, which the settings explain anew.
    A `chip` that is open becomes the box's, and one that the user has chosen must be the box's.
    `model` is a name too. `limits` are those of the model's that were given as flags.
    """

    format: Literal[1] = 1
    task: Task | None = None
    review: Review | None = None
    migration: Migration | None = None
    translation: Translation | None = None
    tune: bool = False
    out: Path | None = None
    replaceable: dict[str, str] = {}
    box: str | None = None
    chip: Literal["open", "chosen", "settled"] = "settled"
    model: str | None = None
    limits: dict[str, float] = {}
    min_roofline: float | None = None

    @property
    def tree(self) -> Review | None:
        """The user's own tree, if the run builds one."""
        port = self.migration or self.translation
        return port.source if port else self.review

    @property
    def platform(self) -> Platform:
        work = self.task or self.tree
        assert work is not None
        return work.platform

    def on(self, platform: Platform) -> "Request":
        if port := self.migration or self.translation:
            port = port.model_copy(update={"source": port.source.model_copy(update={"platform": platform})})
            return self.model_copy(update={"migration" if self.migration else "translation": port})
        key, work = ("task", self.task) if self.task else ("review", self.review)
        assert work is not None
        return self.model_copy(update={key: work.model_copy(update={"platform": platform})})


def _read(model: type[Stored], path: Path) -> Stored:
    try:
        return model.model_validate(json.loads(read_text(path)))
    except (ValueError, RecursionError) as error:
        raise InputError("is damaged, or was written by a later version of port", path) from error


@dataclass(frozen=True)
class Run:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def bundle(self) -> Path:
        return self.folder / "bundle"

    @property
    def checkpoints(self) -> Path:
        return self.folder / "checkpoints.sqlite"

    @property
    def cases(self) -> Path:
        return self.folder / "cases"

    @property
    def versions(self) -> Path:
        return self.folder / "versions"

    @property
    def speed(self) -> Path:
        return self.folder / "speed"

    @property
    def candidate(self) -> Path:
        return self.folder / "candidate.md"

    def request(self) -> Request:
        return _read(Request, self.folder / "run.json")

    def amend(self, request: Request) -> None:
        write_atomically(self.folder / "run.json", request.model_dump_json(indent=2) + "\n")

    def result(self) -> Result | None:
        """None until the run has ended."""
        path = self.folder / "result.json"
        return _read(Result, path) if path.exists() else None

    def standing(self) -> Result:
        """The result, or else `unchecked` with what to do next."""
        task = self.request().task
        about = {"op": task.op, "target": task.platform.target} if task else {}
        gap = NotChecked(
            check="run", reason=f"it has not ended. If it is not still going, use `port resume {self.name}`"
        )
        unfinished = Result.of(Verdict(not_checked=(gap,)), run=self.name, **about)
        return self.result() or unfinished

    def checkpoint(self, name: str, model: type[Stored]) -> Stored | None:
        path = self.folder / "operators" / f"{name}.json"
        return _read(model, path) if path.exists() else None

    def keep(self, name: str, value: BaseModel) -> None:
        write_atomically(self.folder / "operators" / f"{name}.json", value.model_dump_json())

    def store(self, result: Result | None) -> None:
        if result is None:
            (self.folder / "result.json").unlink(missing_ok=True)
        else:
            write_atomically(self.folder / "result.json", result.model_dump_json(indent=2) + "\n")

    @contextmanager
    def claimed(self) -> Iterator[None]:
        with ExitStack() as stack:
            try:
                stack.enter_context(locked(self.folder / "lock", wait=False))
            except BlockingIOError as error:
                raise InputError(f"run {self.name} is still going in another process") from error
            yield


def new_name(digits: int = 4) -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(digits // 2)}"


def create_run(home: Path, request: Request) -> Run:
    run = Run(home / "runs" / new_name())
    try:
        run.amend(request)
    except OSError as error:
        raise InputError(
            f"runs cannot be stored here: {error.strerror}. Set PORT_HOME to another folder", home
        ) from error
    return run


def all_runs(home: Path) -> list[Run]:
    """Oldest first."""
    return [Run(path.parent) for path in sorted(home.glob("runs/*/run.json"), key=lambda path: path.stat().st_mtime)]


def find_run(home: Path, name: str) -> Run:
    """By its name, the start of its name, its folder, or `last`."""
    if (Path(name) / "run.json").is_file():
        return Run(Path(name).resolve())
    runs = all_runs(home)
    if not runs:
        raise InputError(f"there is no run {name!r}: {home} holds none. PORT_HOME says where runs are kept")
    matches = runs[-1:] if name == "last" else [run for run in runs if run.name.startswith(name)]
    if len(matches) > 1:
        raise InputError(f"{name!r} starts the names of several runs: {', '.join(run.name for run in matches[-10:])}")
    if not matches:
        raise InputError(unknown_name("run", name, [*(run.name for run in runs[-10:]), "last"]))
    return matches[0]
