"""Searches a family's parameters, one at a time, and in pairs where one needs another's room."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from kb.platform import Platform
from portio.errors import InputError
from templates.family import Family

Settings = Mapping[str, str]
# The time of each, or None for one that does not build or run.
Timer = Callable[[Sequence[Settings]], Sequence[float | None]]

MOST_CANDIDATES = 40
# A smaller gain is not worth a source that differs from everyone else's.
LEAST_GAIN = 0.005


def _near(value: Any, schema: Mapping[str, Any]) -> list[Any]:
    if choices := schema.get("enum"):
        return [each for each in choices if each != value]
    if isinstance(value, bool):
        return [not value]
    if not isinstance(value, int):
        return []  # A float or a word is more likely a meaning than a size.
    step = int(schema.get("multipleOf", 1))
    steps = (value + step, value - step) if value <= 8 * step else (value * 3 // 2, value * 3 // 4)
    near = (each // step * step for each in (2 * value, value // 2, *steps))
    low, high = schema.get("minimum", 0), schema.get("maximum", 1 << 31)
    return [each for each in dict.fromkeys(near) if low <= each <= high and each != value]


@dataclass
class Search:
    """`fixed` are the user's own settings. `times` has each candidate that was timed, in order."""

    family: Family
    platform: Platform
    fixed: Settings
    timer: Timer
    is_out_of_time: Callable[[], bool] = lambda: False
    times: dict[tuple[tuple[str, str], ...], float | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._start = self.family.configure(self.platform, self.fixed).model_dump()
        self._schemas = self.family.parameters.model_json_schema().get("properties", {})
        self._free = [name for name in self._start if name not in self.fixed]

    def _key(self, values: Mapping[str, Any]) -> tuple[tuple[str, str], ...]:
        return tuple(
            (name, str(value).lower() if isinstance(value, bool) else str(value))
            for name, value in values.items()
            if value != self._start[name]
        )

    def _fits(self, values: Mapping[str, Any]) -> bool:
        try:
            self.family.configure(self.platform, {**self.fixed, **dict(self._key(values))})
        except InputError:
            return False
        return True

    def _moves(self, values: Mapping[str, Any], name: str) -> Iterator[dict[str, Any]]:
        for value in _near(values[name], self._schemas[name]):
            moved = {**values, name: value}
            others = (other for other in self._free if other != name)
            trades = ({**moved, other: its} for other in others for its in _near(values[other], self._schemas[other]))
            yield from [moved] if self._fits(moved) else list(filter(self._fits, trades))[:1]

    def _time(self, candidates: Sequence[Mapping[str, Any]]) -> None:
        new = [key for key in dict.fromkeys(map(self._key, candidates)) if key not in self.times]
        new = new[: MOST_CANDIDATES - len(self.times)]
        self.times |= zip(new, self.timer([dict(key) for key in new]), strict=True)

    def run(self) -> list[tuple[dict[str, str], float]]:
        """What is faster than the start, the fastest first, as the settings that differ from it."""
        self._time([best := self._start])
        if (start := self.times[()]) is None:
            return []
        least, unchanged, turn = start, 0, 0
        while unchanged < len(self._free) and not self.is_out_of_time():
            moves = list(self._moves(best, self._free[turn % len(self._free)]))
            self._time(moves)
            timed = [(time, each) for each in moves if (time := self.times.get(self._key(each))) is not None]
            time, fastest = min(timed, key=lambda each: each[0], default=(least, best))
            if time < least * (1 - LEAST_GAIN):
                least, best, unchanged = time, fastest, 0
            else:
                unchanged, turn = unchanged + 1, turn + 1
        faster = [(dict(key), time) for key, time in self.times.items() if time and time < start * (1 - LEAST_GAIN)]
        return sorted(faster, key=lambda each: (dict(self._key(best)) != each[0], each[1]))
