"""A reference's results on one call's data: the golden, the run as written, and the disturbed runs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from opspec.call import Array
from opspec.dtypes import is_float
from opspec.user.process import ReadsBits, TooCostly
from opspec.user.reference import Feed, Reference
from portio.errors import InputError

Slot = int | str
"""A returned value's position, or the name of a parameter that was updated in place."""


@dataclass(frozen=True)
class Results:
    """`stated` says of each returned value whether its dtype is the reference's own choice."""

    values: dict[Slot, Array]
    count: int
    keys: list[str] | None
    stated: list[bool]
    notes: dict[str, Any]


class Evaluation:
    """`budget` bounds the reference's work, in elements. Raises InputError if the reference fails."""

    def __init__(self, reference: Reference, feed: Feed, budget: int | None = None) -> None:
        self.reference, self.feed = reference, feed
        narrowest = min((values.itemsize for values in feed.floats()), default=4)
        # A cast below every input's precision is part of what the operator computes.
        self._widened = {2: ["float32", "float16", "bfloat16"], 4: ["float32"], 8: []}[narrowest]
        self.is_traced = self.is_wide = True
        self.golden = self._find_golden(budget)

    def _find_golden(self, budget: int | None) -> Results:
        for widened in (self._widened, []):
            self._widened = widened
            try:
                return self.disturbed(budget=budget)
            except TooCostly:
                raise
            except InputError as error:
                failure = error
        if budget and not isinstance(failure, ReadsBits):
            raise failure
        # It may be our array class, or fp64 itself, that the reference cannot take.
        self.is_traced = False
        if not isinstance(failure, ReadsBits):
            try:
                return self._run("float64", None)
            except TooCostly:
                raise
            except InputError as error:
                failure = error
        self.is_wide = False
        try:
            return self._run(None, None)
        except InputError as error:
            raise (error if isinstance(failure, ReadsBits) else failure) from None

    def disturbed(self, **how: Any) -> Results:
        """A run in fp64. `how` holds fields of the child's Tracer."""
        return self._run("float64", {"widened": self._widened, **how})

    @cached_property
    def written(self) -> Results:
        """The run in the case's dtypes. Some functions lack the 16-bit ones, and fp32 then stands in."""
        for floats in (None, "float32"):
            try:
                results = self._run(floats, None)
            except TooCostly:
                raise
            except InputError:
                continue
            if results.count == self.golden.count:
                return Results(results.values, results.count, results.keys, [floats is None] * results.count, {})
        return Results(self.golden.values, self.golden.count, self.golden.keys, [False] * self.golden.count, {})

    @cached_property
    def narrows(self) -> dict[str, int | None]:
        """The narrower floats whose rounding is in the golden, each with a line that casts to it or uses it."""
        golden = self.golden
        results = [
            each.dtype.name for each in golden.values.values() if is_float(each.dtype.name) and each.itemsize < 8
        ]
        kept = {dtype: line for dtype, line in golden.notes.get("casts", {}).items() if dtype not in self._widened}
        return {**dict.fromkeys(results), **golden.notes.get("unseen_casts", {}), **kept}

    def cast_warnings(self) -> list[tuple[int | None, str]]:
        line = self.reference.description.line
        counts = "so its own rounding is part of the golden"
        if not self.is_wide:
            return [(line, f"the reference cannot run in fp64, and is run in the case's dtypes, {counts}")]
        # A task's golden is not the user's to change.
        lifted = {} if self.reference.bench else self.golden.notes.get("casts", {})
        notes = {dtype: (at, "; the golden is computed in fp64 all the same") for dtype, at in lifted.items()}
        notes |= {dtype: (at, f", {counts}") for dtype, at in self.narrows.items()}
        return [(at or line, f"the reference casts down to {dtype}{note}") for dtype, (at, note) in notes.items()]

    def _run(self, floats: str | None, trace: dict[str, Any] | None) -> Results:
        feed = self.feed
        request = {"arguments": feed.arguments, "settings": feed.settings, "state": feed.state, "seed": feed.seed}
        reply = self.reference.process.ask({"do": "run", "floats": floats, "trace": trace, **request})
        returned = reply.pop("results")
        values = {number: each for number, each in enumerate(returned) if each is not None} | reply.pop("updated")
        return Results(values, len(returned), reply.pop("keys"), reply.pop("stated"), reply)
