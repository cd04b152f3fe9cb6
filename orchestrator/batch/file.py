"""Reads a batch file into jobs, and refuses it with all of its mistakes at once."""

import os
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from orchestrator.batch import values
from orchestrator.batch.jobs import BUILDING_KEYS, MOST_JOBS, Batch, Budget, Job
from orchestrator.batch.sheet import read_sheet
from orchestrator.batch.values import KEYS, MOST_LISTED, PORT_KEYS, REVIEW_KEYS
from orchestrator.batch.written import Pair, Table, Value, plain_key
from orchestrator.batch.yaml_file import read_yaml
from orchestrator.options import read_share
from portio.errors import InputError
from portio.text import read_text

_SHEETS, _WORKBOOKS = (".csv", ".tsv", ".tab", ".txt"), (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
_SECTIONS = ("name", "budget", "defaults", "jobs")
_SUBJECTS = ("op", "review", "reference", "source")
_WHOLE = ("priority", "retries", "jobs", "seed", "max_rounds", "max_requests", "max_idle", "max_tokens")
_REFUSED: Any = object()


def mistakes_error(errors: Sequence[InputError]) -> InputError:
    """One error, at the place of the first, whose text has a line for each."""
    first, *others = errors[:MOST_LISTED]
    lines = [first.cause, *map(str, others)]
    if more := len(errors[MOST_LISTED:]):
        lines.append(f"... and {more:,} more mistake{'s' * (more > 1)}")
    return InputError("\n".join(lines), first.file, first.line)


class _Given(NamedTuple):
    """`value` is None for a null, and `_REFUSED` where its mistake is already noted."""

    line: int
    value: Any


def _meanings(base: Path, *, dots_may_group: bool) -> dict[str, Callable[[Value], Any]]:
    amount = partial(values.amount, dots_may_group=dots_may_group)
    return {
        **dict.fromkeys(KEYS, values.word),
        **dict.fromkeys((*_WHOLE, "requests", "tokens"), values.whole_number),
        **dict.fromkeys(("max_cost", "max_minutes", "cost"), amount),
        **dict.fromkeys(("time_limit", "timeout"), partial(values.seconds, dots_may_group=dots_may_group)),
        **dict.fromkeys(("no_edge_shapes", "static", "tune", "untrusted"), values.truth),
        **dict.fromkeys(("reference", "cases", "source", "review"), partial(values.existing, base=base)),
        **dict.fromkeys(("families", "include"), partial(values.folders, base=base)),
        **dict.fromkeys(("before", "check"), values.command),
        "name": values.name,
        "min_roofline": lambda value: read_share(values.word(value)),
        "box": values.words,
        "out": partial(values.output, base=base),
        "vendor_tree": partial(values.existing, base=base, is_folder=True),
        "set": partial(values.assignments, are_macros=False),
        "defines": partial(values.assignments, are_macros=True),
    }


class _Reader:
    def __init__(self, path: Path, mistakes: list[InputError], *, dots_may_group: bool = False) -> None:
        self.path, self.mistakes = path, mistakes
        self.file = Path(os.path.normpath(path.absolute()))
        self.meanings = _meanings(self.file.parent, dots_may_group=dots_may_group)
        self.understood: dict[tuple[str, str], Any] = {}
        self.names: dict[str, int] = {}
        self.outs: list[tuple[str, int]] = []

    def refuse(self, cause: str, line: int) -> None:
        self.mistakes.append(InputError(cause, self.path, line))

    def pairs(self, value: Value | None, what: str, known: Collection[str]) -> dict[str, Pair]:
        found: dict[str, Pair] = {}
        if value is None or value.content is None:
            return found
        if not isinstance(value.content, Table):
            self.refuse(f"{what} must be a mapping, with keys such as {', '.join(list(known)[:5])}", value.line)
            return found
        for pair in value.content.pairs:
            if (key := plain_key(pair.key)) not in known:
                self.refuse(values.unknown_key(pair.key, known, len(self.mistakes)), pair.line)
            elif key not in found:
                found[key] = pair
            elif not pair.is_merged:
                self.refuse(f"the key {pair.key!r} is given twice, first at line {found[key].line}", pair.line)
        return found

    def meaning(self, key: str, pair: Pair, model: type[BaseModel] = Job) -> Any:
        if (content := pair.value.content) is None:
            return None
        if isinstance(content, str) and (key, content) in self.understood:
            return self.understood[key, content]
        try:
            meant = self.meanings[key](pair.value)
            if isinstance(meant, int | float):  # The models state the ranges.
                model.model_validate({key: meant, **({"name": ""} if model is Job else {})})
        except ValidationError as error:
            self.refuse(f"{key}: {error.errors()[0]['msg'].replace('Input', str(content), 1)}", pair.line)
            return _REFUSED
        except ValueError as error:
            self.refuse(f"{key}: {error}", pair.line)
            return _REFUSED
        if isinstance(content, str):
            self.understood[key, content] = meant
        return meant

    def given(self, value: Value | None, what: str) -> dict[str, _Given]:
        return {key: _Given(pair.line, self.meaning(key, pair)) for key, pair in self.pairs(value, what, KEYS).items()}

    def budget(self, value: Value | None) -> Budget:
        pairs = self.pairs(value, "the budget", Budget.model_fields)
        meant = {key: self.meaning(key, pair, Budget) for key, pair in pairs.items()}
        return Budget(**{key: each for key, each in meant.items() if each is not _REFUSED})

    def with_defaults(self, own: dict[str, _Given], defaults: dict[str, _Given]) -> dict[str, Any]:
        fields = {key: given.value for key, given in (defaults | own).items() if given.value is not None}
        is_review = "review" in fields
        others = PORT_KEYS if is_review else REVIEW_KEYS.difference(BUILDING_KEYS if "source" in fields else ())
        for key in sorted(fields.keys() & others):
            if fields.pop(key) and key in own:
                kind = "a port, and this job is a review" if is_review else "a review, and this job has no `review`"
                self.refuse(f"{key} is for {kind}", own[key].line)
        if fields.get("static") is True and fields.pop("box", None) and "box" in own:
            self.refuse("a static review builds and runs nothing, so it takes no box", own["box"].line)
        for key in ("set", "defines"):
            if isinstance(fields.get(key), dict):
                default = defaults[key].value if key in defaults and isinstance(defaults[key].value, dict) else {}
                merged = default | fields[key]
                fields[key] = {inner: text for inner, text in merged.items() if text is not None}
                for inner in [inner for inner in merged if merged[inner] is None and default.get(inner) is None]:
                    cause = f"{key}: {inner!r} has no value, and there is no default to unset"
                    self.refuse(cause, (defaults | own)[key].line)
        return fields

    def name(self, fields: dict[str, Any], line: int) -> Any:
        name = next((fields[key] for key in ("name", *_SUBJECTS) if key in fields), _REFUSED)
        if name is _REFUSED:
            return name
        if "name" not in fields:
            text = name if isinstance(name, str) else name.name if name.is_dir() else name.stem
            name = self.meaning("name", Pair("name", line, Value(line, text)))
        if name is not _REFUSED and name in self.names:
            self.refuse(f"the job at line {self.names[name]} is named {name!r} too. Give each its own `name`", line)
        self.names.setdefault(name, line)
        return name

    def job(self, value: Value, defaults: dict[str, _Given]) -> Job | None:
        if not isinstance(value.content, Table):
            self.refuse("a job must be a mapping, such as `- op: matmul`", value.line)
            return None
        before, own = len(self.mistakes), self.given(value, "a job")
        fields = self.with_defaults(own, defaults)
        # A misspelt key, here or in the defaults or the header, may be the one that is missing.
        if not fields.keys() & _SUBJECTS and not self.may_be_misspelt(before):
            self.refuse(f"this job has nothing to do. Give it one of: {', '.join(_SUBJECTS)}", value.line)
        fields["name"] = self.name(fields, own["name"].line if "name" in own else value.line)
        if isinstance(out := fields.get("out"), Path):
            self.outs.append((os.path.realpath(out).rstrip("/") + "/", own["out"].line if "out" in own else value.line))
        return None if self.mistakes else Job(line=value.line, **fields)

    def may_be_misspelt(self, since: int) -> bool:
        return any(error.cause.startswith("unknown key") for error in (*self.mistakes[:1], *self.mistakes[since:]))

    def jobs(self, listed: list[Value], defaults: dict[str, _Given], line: int) -> tuple[Job, ...]:
        if len(listed) > MOST_JOBS:
            raise InputError(f"has more than the limit of {MOST_JOBS:,} jobs", self.path, listed[MOST_JOBS].line)
        if not listed and not self.mistakes:
            self.refuse("has no jobs", line)
        jobs = [self.job(value, defaults) for value in listed]
        outer, outer_line = "", 0
        for out, its_line in sorted(self.outs):  # A folder sorts just before all that lies in it.
            if outer and out.startswith(outer):
                relation = "is also" if out == outer else "lies inside"
                self.refuse(f"out: {out[:-1]} {relation} the `out` of the job at line {outer_line}", its_line)
            else:
                outer, outer_line = out, its_line
        return tuple(job for job in jobs if job)


def _from_yaml(text: str, path: Path, mistakes: list[InputError]) -> Batch:
    reader, root = _Reader(path, mistakes), read_yaml(text, path, mistakes)
    pairs = reader.pairs(root, "a batch in YAML", _SECTIONS)
    sections = {key: pair.value for key, pair in pairs.items()}
    name = reader.meaning("name", pairs["name"]) if "name" in pairs else None
    budget, defaults = reader.budget(sections.get("budget")), reader.given(sections.get("defaults"), "defaults")
    line, listed = sections.get("jobs", Value(1, None))
    if not isinstance(listed, list):
        if listed is not None:
            reader.refuse("jobs must be a list, in which each job starts with `- `", pairs["jobs"].line)
        listed = []
    jobs = reader.jobs(listed, defaults, line)
    return Batch(file=reader.file, name=None if name is _REFUSED else name, budget=budget, jobs=jobs)


def _from_sheet(text: str, path: Path, mistakes: list[InputError]) -> Batch:
    rows, delimiter = read_sheet(text, path, mistakes)
    # Where semicolons part the cells, commas mark decimals and a dot may mark thousands.
    reader = _Reader(path, mistakes, dots_may_group=delimiter == ";")
    return Batch(file=reader.file, jobs=reader.jobs(rows, {}, 1))


def read_batch(path: Path) -> Batch:
    if (suffix := path.suffix.casefold()) in _WORKBOOKS:
        raise InputError("is a workbook. Save its sheet as CSV", path)
    text = read_text(path)
    mistakes: list[InputError] = []
    try:
        batch = (_from_sheet if suffix in _SHEETS else _from_yaml)(text, path, mistakes)
    except InputError as error:
        mistakes.append(error)
    if mistakes:
        distinct = {str(error): error for error in mistakes}  # An anchor's mistake is met at each of its aliases.
        raise mistakes_error(sorted(distinct.values(), key=lambda error: error.line or 0))
    return batch
