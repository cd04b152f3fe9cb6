"""What tuning did, as the checkpoint and the result keep it."""

from typing import Literal

from pydantic import BaseModel


class TunedCase(BaseModel, frozen=True):
    name: str
    before_us: float
    after_us: float


class Tuned(BaseModel, frozen=True):
    """The times of `cases` are modelled. `chosen_by` says which kind of time decided, and `measured_us` has a card's.

    `settings` differ from the defaults and from `--set`. A search that was `cached` timed no candidate again.
    `rejected` counts those that were faster, and did not pass. `skipped` says why nothing was tried, if so.
    """

    settings: dict[str, str] = {}
    edited_by_a_model: bool = False
    cases: tuple[TunedCase, ...] = ()
    chosen_by: Literal["modelled", "measured"] = "modelled"
    measured_us: tuple[float, float] | None = None
    candidates: int = 0
    rejected: int = 0
    cached: bool = False
    remarks: tuple[str, ...] = ()
    skipped: str | None = None

    def summary(self) -> str:
        if self.skipped:
            return f"not done: {self.skipped}"
        kept = [f"{name}={value}" for name, value in self.settings.items()] + [
            "a model's edits"
        ] * self.edited_by_a_model
        tried = f"{self.candidates} candidates" + ", from the cache" * self.cached
        times = "; ".join(f"{each.name} {each.before_us:,.1f} to {each.after_us:,.1f} µs" for each in self.cases)
        measured = "; measured: {:,.1f} to {:,.1f} µs".format(*self.measured_us) if self.measured_us else ""
        nothing = "nothing that passes was faster" if self.rejected else "nothing was faster"
        said = f"kept {', '.join(kept)}, of {tried}; modelled: {times}" if kept else f"{nothing}, of {tried}"
        said = said if kept or self.candidates > 1 else "there was no other version to try"
        rejected = [f"{self.rejected} faster did not pass the gates"] * bool(self.rejected)
        return "; ".join([said + measured, *rejected, *self.remarks])
