"""A batch as its file states it. The fields are the flags of `port run` and `port review`; docs/batches.md has each."""

from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field

MOST_JOBS = 100_000
MOST_PRIORITY = 1000
# The keys of a review that a port from A3 takes too.
BUILDING_KEYS = ("include", "defines", "before", "check", "seed")

Count = Annotated[int, Field(ge=1, le=1 << 60)]
Amount = Annotated[float, Field(gt=0, le=1e12)]


class Job(BaseModel, frozen=True, extra="forbid"):
    """Paths are absolute. A job with `review` is a review of that path, and any other is a port.

    `box` is a pool, of which one is used. A higher `priority` goes first. `time_limit` is in seconds.
    """

    name: str
    line: int = 0
    priority: int = Field(0, ge=-MOST_PRIORITY, le=MOST_PRIORITY)
    time_limit: Amount = 7200
    retries: int = Field(3, ge=0, le=100)

    op: str | None = None
    target: str | None = None
    soc: str | None = None
    reference: Path | None = None
    cases: Path | None = None
    kernel: str | None = None
    no_edge_shapes: bool = False
    box: tuple[str, ...] = ()
    jobs: Count | None = None
    timeout: Amount | None = None
    min_roofline: float | None = Field(None, gt=0, le=1)

    source: Path | None = None
    set: dict[str, str] = {}
    families: tuple[Path, ...] = ()
    route: str | None = None
    tune: bool = False
    out: Path | None = None
    model: str | None = None
    max_rounds: Count | None = None
    max_requests: Count | None = None
    max_idle: Count | None = None
    max_tokens: Count | None = None
    max_cost: Amount | None = None
    max_minutes: Amount | None = None

    review: Path | None = None
    static: bool = False
    include: tuple[Path, ...] = ()
    defines: dict[str, str] = {}
    vendor_tree: Path | None = None
    before: str | None = None
    check: str | None = None
    seed: int | None = Field(None, ge=0)
    untrusted: bool = False


class Budget(BaseModel, frozen=True, extra="forbid"):
    """What the models of all of a batch's jobs may use together, over all of its sittings."""

    requests: Count | None = None
    tokens: Count | None = None
    cost: Amount | None = None


class Batch(BaseModel, frozen=True):
    """`name` identifies it in the queue, in place of its file's path."""

    file: Path
    name: str | None = None
    budget: Budget = Budget()
    jobs: tuple[Job, ...]
