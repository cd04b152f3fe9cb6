"""A job's `out`. It is written where the batch was started, from the queue, whichever worker made the bundle."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel

from kernelsrc.bundle import REPORT, Bundle
from orchestrator.delivery import claim_folder, deliver, sealed_files


class Delivery(BaseModel, frozen=True):
    """`ours` has each file that may be in `out` and is ours to replace. `run` is set once the delivery is whole."""

    out: Path
    ours: tuple[tuple[str, str], ...] = ()
    run: str | None = None

    @staticmethod
    def claim(earlier: "Delivery | None", out: Path, home: Path) -> dict[str, str]:
        return claim_folder(out, home, earlier.ours if earlier and earlier.out == out else ())


def altered(bundle: Bundle, out: Path) -> list[str]:
    """The bundle's files that are no longer in `out` as they were delivered."""
    there = (name for name in bundle.files if (out / name).is_file())
    same = {name for name in there if (out / name).read_bytes() == (bundle.root / name).read_bytes()}
    return [name for name in bundle.files if name not in same]


def hand_over(
    bundle: Bundle, run: str, out: Path, earlier: Delivery | None, home: Path, keep: Callable[[Delivery], None]
) -> None:
    """What the user has since done with a whole delivery is theirs. Raises InputError."""
    if earlier and (earlier.out, earlier.run) == (out, run) and out.is_dir() and any(out.iterdir()):
        return
    there = Delivery.claim(earlier, out, home)
    new = [
        (name, hashlib.sha256((bundle.root / name).read_bytes()).hexdigest())
        for name in (*sealed_files(bundle), REPORT)
    ]
    keep(Delivery(out=out, ours=(*there.items(), *new)))
    deliver(bundle, out, there, home)
    keep(Delivery(out=out, run=run))
