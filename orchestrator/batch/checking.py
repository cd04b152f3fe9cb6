"""Checks a whole batch before any of it starts, and works out what each job's result depends on."""

import hashlib
import json
import os
import socket
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from kb.platform import find_platform
from opspec.operators import built_in
from orchestrator.batch import inputs, stamps
from orchestrator.batch.asking import LIMITS, request_of
from orchestrator.batch.deliveries import Delivery
from orchestrator.batch.file import mistakes_error
from orchestrator.batch.jobs import Batch, Job
from orchestrator.migration.asking import holds_ascendc
from orchestrator.review.request import Review
from orchestrator.settings import NO_MODEL, Settings, find_box, find_model
from orchestrator.translation.asking import holds_cuda
from portio.errors import InputError, Unavailable
from templates.families import find_users_family
from workers.roster import MIGRATE, TRANSLATE

# These change when a job runs, or how far it may go, and never what a finished one found.
_TERMS = {"time_limit", "retries", *LIMITS}
_NO_BEARING = {"name", "line", "priority", "jobs", "out", *_TERMS}
_SENT = {"id", "base_url", "extra", "tools", "context", "reply_tokens"}


@dataclass(frozen=True)
class Checked:
    """`job` has the settings filled in, so that every worker does the same. A shared queue carries `files`."""

    job: Job
    fingerprint: str
    terms: str
    listing: bytes
    files: Mapping[str, Path]


@dataclass(frozen=True)
class Known:
    """What the queue has of a job from an earlier sitting. `stands` means a result from this version of the tool."""

    fingerprint: str
    stands: bool
    delivery: Delivery | None


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:32]


def batch_id(file: Path, name: str | None, *, is_shared: bool) -> str:
    return digest(name or [socket.gethostname() * is_shared, file.resolve()])[:16]


def _settled(job: Job, settings: Settings) -> Job:
    """A review's tree may hold the working folder, whose settings are then not the user's."""
    if job.review:
        settings = request_of(job)[1]
    unset = ("target", "soc", "timeout", "min_roofline", *(() if job.review else LIMITS))
    filled = {name: getattr(settings, name) for name in unset if getattr(job, name) is None}
    pool = job.box or (() if job.static else tuple(filter(None, [settings.box])))
    job = job.model_copy(update=filled | {"box": tuple(name for name in pool if find_box(settings, name))})
    if job.review:
        return job
    target = find_platform(job.target or "", job.soc).target
    places = [*job.families, *settings.family_places[-1:]] if job.families else settings.family_places
    family = find_users_family(job.op, target, places) if job.op else None
    if job.op and not (family or job.reference or job.source or built_in(job.op)):
        request_of(job)  # It refuses the name, with the user's own families among its suggestions.
    own = {"model": job.model or settings.model or NO_MODEL, "families": (family.folder,) if family else ()}
    return job.model_copy(update=own)


def _tree_of(job: Job) -> Review | None:
    """The user's own tree, if the job builds one."""
    source = job.source if job.route in (None, MIGRATE, TRANSLATE) else None
    is_built = job.review or (source and (holds_ascendc(source) or holds_cuda(source)))
    return request_of(job)[0].tree if is_built else None


class _Checker:
    def __init__(self, batch: Batch, settings: Settings, reports: list[Path]) -> None:
        self._batch, self._settings = batch, settings
        # A review of a folder that holds these would otherwise change with each sitting.
        logs = (log for log in (Path("/dev/stdout"), Path("/dev/stderr")) if log.is_file())
        self._written = {path.resolve() for path in (*logs, *reports, settings.home, settings.cache, batch.file)}
        self._seen: dict[str, Checked] = {}
        self._sound: set[str] = set()

    def _is_written(self, file: Path, job: Job) -> bool:
        return any(
            each in self._written and (tree := job.review or job.source) and not tree.is_relative_to(each)
            for each in (file, *file.parents)
        )

    def _read(self, job: Job) -> Checked:
        job, folders = _settled(job, self._settings), set[Path]()
        if review := _tree_of(job):
            job = job.model_copy(
                update=review.model_dump(include={"reference", "cases", "include", "vendor_tree"})
                | {"review" if job.review else "source": review.path}
            )
            files, around = (
                {file for file in part if not self._is_written(file, job)} for part in inputs.files_of_a_review(review)
            )
            # The marker keeps a worker from looking for the project's top any higher.
            folders = {review.top / ".git", review.base, *review.include, *filter(None, [review.vendor_tree])}
        else:
            files, around = inputs.files_of_a_port(job), set()
        model = find_model(self._settings, job.model)
        if model and self._batch.budget.cost and None in (model.price_in, model.price_out):
            raise InputError(
                f"the budget's `cost` needs `price_in` and `price_out` in the table of the model {job.model}"
            )
        if self._settings.queue:
            listing, carried = inputs.listing(files | around, folders)
        else:
            listing, carried = stamps.listing(files, self._written), {}
        hashes = {os.path.relpath(file, self._batch.file.parent): inputs.sha256_of(file) for file in files}
        boxes = [(box.host, box.prefix, box.cann) for name in job.box if (box := find_box(self._settings, name))]
        # A job that sets no floor is the same job as in a queue of an earlier version.
        stated = job.model_dump(exclude={*_NO_BEARING, *["min_roofline"] * (job.min_roofline is None)})
        used = stated, model and model.model_dump(include=_SENT), boxes, self._settings.cxx
        terms = digest(job.model_dump(include=_TERMS), self._batch.budget.model_dump())
        return Checked(job, digest(used, hashes), terms, listing, carried)

    def check(self, stated: Job, known: Known | None) -> Checked:
        key = stated.model_dump_json(exclude={"name", "line", "out", "priority"})
        if key not in self._seen:
            self._seen[key] = self._read(stated)
        alike = self._seen[key]
        fingerprint = alike.fingerprint
        job = alike.job.model_copy(update=stated.model_dump(include={"name", "line", "out", "priority"}))
        is_kept = known is not None and known.stands and known.fingerprint == fingerprint
        if not is_kept and fingerprint not in self._sound:
            with suppress(Unavailable):  # The job will say so, or may find on its worker what is missing here.
                request_of(job)
            self._sound.add(fingerprint)
        delivery = known.delivery if known else None
        if job.out and not (is_kept and delivery and delivery.out == job.out and delivery.run):
            Delivery.claim(delivery, job.out, self._settings.home)
        return replace(alike, job=job)


def check_batch(
    batch: Batch, settings: Settings, known: Mapping[str, Known], reports: list[Path], tell: Callable[[str], None]
) -> list[Checked]:
    """Raises one InputError for all the mistakes."""
    checker, checked, mistakes = _Checker(batch, settings, reports), [], []
    for number, job in enumerate(batch.jobs, 1):
        tell(f"{number} of {len(batch.jobs)} jobs")
        try:
            checked.append(checker.check(job, known.get(job.name)))
        except (InputError, Unavailable) as error:
            cause = error.reason if isinstance(error, Unavailable) else str(error)
            mistakes.append(InputError(f"job {job.name}: {cause}", batch.file, job.line))
    if mistakes:
        raise mistakes_error(mistakes)
    return checked
