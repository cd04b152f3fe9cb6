"""Checks everything that the user gave `port bench`, and finds each side's operator or program."""

import argparse
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NoReturn

from kb.platform import Platform
from kernelsrc.ported import read_ported
from opspec.operators import built_in
from orchestrator.bench.project import ProjectSubject, project_around
from orchestrator.options import read_defines
from orchestrator.review.asking import ask
from orchestrator.review.reviewing import those_meant
from orchestrator.review.subjects import Subject, find_subjects
from orchestrator.settings import Settings
from orchestrator.translation.asking import holds_cuda
from portio.errors import InputError
from templates.families import find_users_family
from templates.user_family import UserFamily

# Indices steer a kernel, so the same command gives the same time only on the same data.
SEED = 0


@dataclass(frozen=True)
class Plan:
    """`chosen` are parts of the names of cases. With `spans`, single operations are kept for a trace."""

    chosen: tuple[str, ...] = ()
    pairs: int = 5
    launches: int | None = None
    counts_repeats: bool = False
    full_check: bool = False
    spans: bool = False


class _OneSide(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        known = ", ".join(action.option_strings[0] for action in self._actions)
        raise InputError(f"{self.prog}: {message}. It takes {known} and -- ARGS")


@dataclass(frozen=True)
class Options:
    """Those that one side may have for itself."""

    op: str | None = None
    reference: Path | None = None
    cases: Path | None = None
    program: str | None = None
    kernel: str | None = None
    soc: str | None = None
    before: str | None = None
    check: str | None = None
    include: list[Path] = field(default_factory=list)
    defines: list[str] = field(default_factory=list)
    arguments: list[str] = field(default_factory=list)

    def with_own(self, flag: str, text: str) -> "Options":
        try:
            words = shlex.split(text)
        except ValueError as error:
            raise InputError(f"{flag} {text!r}: {str(error).lower()}") from error
        end = words.index("--") if "--" in words else len(words)
        parser = _OneSide(prog=flag, add_help=False, allow_abbrev=False)
        for name in ("--op", "--program", "--kernel", "--soc", "--before", "--check"):
            parser.add_argument(name)
        for name in ("--reference", "--cases"):
            parser.add_argument(name, type=Path)
        parser.add_argument("--include", "-I", type=Path, action="append", default=self.include)
        parser.add_argument("-D", dest="defines", action="append", default=self.defines)
        given = {name: value for name, value in vars(parser.parse_args(words[:end])).items() if value is not None}
        return replace(self, **given, arguments=words[end + 1 :] if "--" in words else self.arguments)


@dataclass(frozen=True)
class Side:
    """`label` is A or B, and empty where there is only one."""

    label: str
    path: Path
    subject: Subject
    arguments: tuple[str, ...]
    family: UserFamily | None = None

    @property
    def platform(self) -> Platform:
        return self.subject.review.platform

    @property
    def is_program(self) -> bool:
        return self.subject.bundle.layout.form == "program"

    def locate(self, file: str | None) -> Path:
        """A finding with no file belongs to the path that was given."""
        return self.subject.locate(file) if file else self.path.resolve()

    def on(self, platform: Platform) -> "Side":
        review = self.subject.review.model_copy(update={"platform": platform})
        return replace(self, subject=replace(self.subject, review=review))


def _not_yet_ported(path: Path) -> InputError:
    return InputError(f"is CUDA. Port it with `port run --source {path} --out DIR`, and then bench DIR", path)


def _family_of(subject: Subject, settings: Settings) -> UserFamily | None:
    """The user's own, which has the reference, the cases and the defaults that its bundles lack."""
    if not subject.is_bundle or subject.review.op:
        return None
    family = find_users_family(subject.bundle.manifest.op, subject.review.platform.target, settings.family_places)
    return family if family and family.contract else None


def _find(path: Path, options: Options, flags: dict[str, object]) -> tuple[Subject, Settings]:
    record = read_ported(path) if path.is_dir() else None
    path = path.parent if path.name == "CMakeLists.txt" and path.is_file() else path
    if path.is_file() and holds_cuda(path.resolve()):
        raise _not_yet_ported(path)
    review, settings = ask(
        path / record.operator if record else path,
        flags | {"soc": options.soc},
        **{
            "op": options.op,
            "reference": options.reference,
            "cases": options.cases,
        },
        kernel=options.program or options.kernel,
        **{"include": options.include, "before": options.before, "check": options.check, "seed": SEED, "edges": False},
        defines=(record.defines if record else {}) | read_defines(options.defines),
    )
    top = project_around(review.path)
    subjects = [] if top and options.program else find_subjects(review)
    if top and not subjects:
        return ProjectSubject.at(top, review), settings
    subjects = those_meant(review, subjects)
    if len(subjects) > 1:
        names = ", ".join(each.folder.name for each in subjects[:8])
        raise InputError(
            f"holds {len(subjects)} operators. Name a CMake target with --program, or the folder of one: {names}", path
        )
    if not subjects:
        raise _not_yet_ported(path) if holds_cuda(review.path) else InputError("holds no AscendC kernel", path)
    subject = subjects[0]
    if family := _family_of(subject, settings):
        own = {"reference": subject.reference or family.reference, "cases": subject.cases or family.cases}
        subject = replace(subject, review=review.model_copy(update=own))
    return subject, settings


def ask_sides(given: Sequence[tuple[Path, Options]], **flags: object) -> tuple[list[Side], Settings]:
    found = [_find(path, options, flags) for path, options in given]
    operators = [subject for subject, _ in found if subject.bundle.layout.form != "program"]
    named = {spec.name for each in operators if (spec := built_in(each.static_task.named_op))}
    if len(named) > 1 and not any(options.op for _, options in given):
        raise InputError(f"A and B are different operators: {' and '.join(sorted(named))}")
    if not operators and any(options.cases and not options.reference for _, options in given):
        raise InputError("a program's `main` fixes its sizes, so --cases only goes with --reference, to check it")
    if len(operators) == len(found) and any(options.arguments for _, options in given):
        raise InputError(
            "the arguments after -- are for a program with its own `main`, and there is none. Give --cases"
        )
    if len(operators) == 2:
        # Both must meet the same cases, so what one tree says of itself holds for the other too.
        cases, reference, op = (next(filter(None, its), None) for its in zip(*map(_stated, operators), strict=True))
        given = [
            (path, replace(options, cases=options.cases or cases, reference=own[1] or reference, op=own[2] or op))
            for (path, options), own in zip(given, map(_stated, operators), strict=True)
        ]
        found = [_find(path, options, flags) for path, options in given]
    labels = ("A", "B") if len(given) == 2 else ("",)
    sides = [
        Side(label, path, subject, tuple(options.arguments), _family_of(subject, settings))
        for label, (path, options), (subject, settings) in zip(labels, given, found, strict=True)
    ]
    return sides, found[0][1]


def _stated(subject: Subject) -> tuple[Any, ...]:
    return subject.cases, subject.reference, subject.static_task.named_op
