"""Brings a finished job home: its run's folder, its bundle, and its result with this machine's paths."""

import json
from collections.abc import Collection, Iterator
from pathlib import Path

import sqlalchemy as sa

from kernelsrc.ported import load_delivery
from orchestrator.batch import snapshots
from orchestrator.batch.database import DETAILS, JOBS, Database
from orchestrator.batch.deliveries import Delivery, altered, hand_over
from orchestrator.batch.ending import Ending, unchecked
from orchestrator.batch.jobs import Job
from orchestrator.batch.rows import JobReport
from orchestrator.batch.turns import Row
from orchestrator.runs import Run
from portio.atomic import locked
from portio.errors import InputError

_WHY_NONE = {
    "cancelled": "it was cancelled. `port queue retry`, or running the batch again, goes on with it",
    "waiting": "it has not run yet. Running the batch again goes on with it",
    "running": "it is still running",
}


def _with_details(batch: str) -> sa.Select[tuple[object]]:
    joined = sa.select(JOBS, DETAILS.c.job, DETAILS.c.ending, DETAILS.c.delivery).join(
        DETAILS, DETAILS.c.id == JOBS.c.id
    )
    return joined.where(JOBS.c.batch == batch, JOBS.c.is_listed).order_by(JOBS.c.position)


class Collector:
    def __init__(self, database: Database, home: Path, batch: str) -> None:
        self._database, self._home, self._batch = database, home, batch
        self._undelivered: dict[str, str] = {}
        self._altered: dict[str, list[str]] = {}

    def _run(self, job: Row) -> Run:
        return Run(self._home / "runs" / job.run)

    def _fetch(self, job: Row) -> None:
        """A folder that is here and as new as the queue's is left alone."""
        run = self._run(job)
        if snapshots.try_of(run) != job.tries:
            with self._database.reading() as connection:
                snapshot = connection.scalar(sa.select(DETAILS.c.snapshot).where(DETAILS.c.id == job.id))
            if snapshot:
                snapshots.restore(snapshot, run)
                snapshots.settle(run, None)

    def collect(self, name: str) -> str | None:
        """Returns why the job's bundle could not be delivered, if so."""
        with self._database.reading() as connection:
            job = connection.execute(_with_details(self._batch).where(JOBS.c.name == name)).first()
        if job is None or job.state != "done" or job.run is None:
            return None

        def keep(delivery: Delivery) -> None:
            with self._database.writing() as connection:
                mine = DETAILS.c.id == job.id
                connection.execute(sa.update(DETAILS).where(mine).values(delivery=delivery.model_dump_json()))

        stated = Job.model_validate_json(job.job)
        earlier = Delivery.model_validate_json(job.delivery) if job.delivery else None
        self._undelivered.pop(name, None)
        try:
            with locked(self._home / "batches" / "collecting.lock"):
                if not stated.static:
                    self._fetch(job)
                if stated.out and job.verdict == "passed":
                    bundle = load_delivery(self._run(job).bundle)
                    hand_over(bundle, job.run, stated.out, earlier, self._home, keep)
                    self._altered[name] = altered(bundle, stated.out)
        except (InputError, OSError) as error:
            if stated.out and job.verdict == "passed":
                self._undelivered[name] = (
                    f"it passed, and could not be delivered: {error}. Then run the batch again, which only delivers it"
                )
        return self._undelivered.get(name)

    def _ending(self, job: Row) -> Ending:
        if job.state in _WHY_NONE:
            return Ending(result=unchecked("job", _WHY_NONE[job.state], job.run))
        places = json.loads(job.ending).get("places", {})
        here = {"run": str(self._run(job).folder) if job.run else "", "inputs": ""}
        ending = Ending.model_validate_json(
            snapshots.moved(job.ending, {old: here[kind] for kind, old in places.items()})
        )
        delivery = Delivery.model_validate_json(job.delivery) if job.delivery else None
        if job.name in self._undelivered:
            return ending.noting("delivery", self._undelivered[job.name], required=True)
        if not (delivery and delivery.run == job.run and delivery.out == Job.model_validate_json(job.job).out):
            return ending
        if names := self._altered.get(job.name):
            reason = f"{delivery.out / names[0]} has changed since it was delivered"
            return ending.noting("delivery", f"{reason}. What passed is in {ending.result.bundle}")
        return ending.model_copy(update={"result": ending.result.model_copy(update={"bundle": str(delivery.out)})})

    def reports(self, kept: Collection[str] = ()) -> Iterator[JobReport]:
        with self._database.reading() as connection:
            jobs = connection.execute(_with_details(self._batch)).all()
        for job in jobs:
            ending = self._ending(job)
            yield JobReport(
                **{name: getattr(job, name) for name in ("name", "kind", "state", "seconds", "tries")},
                result=ending.result,
                quotes=ending.quotes,
                worker=job.worker_name,
                is_kept=job.name in kept,
            )
