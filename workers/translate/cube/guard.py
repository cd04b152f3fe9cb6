"""Writes the sizes and the conditions of a `Swap` as C++."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from workers.translate.cube.swap import Size, Swap, Tie

# These mix with int64_t as they are. Anything else may be an enumeration, or wider.
_PLAIN = ("int", "unsigned", "unsigned int", "long", "long long", "int32_t", "uint32_t", "int64_t", "bool", "float")


@dataclass(frozen=True)
class Guard:
    """`call` names the variable that holds the sizes, and `names` the launch's `grid` and `block`."""

    swap: Swap
    call: str
    names: Mapping[str, str]

    def _scalar(self, name: str, cast: str = "int64_t") -> str:
        extents, dot, axis = name.partition(".")
        if dot:
            return f"{self.names[extents]}.{axis}"
        return name if dict(self.swap.types).get(name) in _PLAIN else f"static_cast<{cast}>({name})"

    def _product(self, times: int, sizes: Iterable[str]) -> str:
        factors = [f"{self.call}.{name}" for name in sizes]
        return " * ".join([str(times)] * (times != 1 or not factors) + factors)

    def _scaled(self, tie: Tie) -> str:
        knob = self._scalar(tie.knob)
        return knob if tie.over == 1 else f"int64_t{{{tie.over}}} * {knob}"

    def value(self, size: Size) -> str:
        if not isinstance(tie := size.source, Tie):
            return f"{self.call}.{tie}" if tie else str(size.least)
        others = [name for name in tie.sizes if name != size.name]
        divisor = self._product(tie.times, others)
        if others:
            return f"{self._scaled(tie)} / std::max<int64_t>({divisor}, 1)"
        return self._scaled(tie) + f" / {divisor}" * (tie.times != 1)

    def _tie(self, tie: Tie) -> str:
        needed = self._product(tie.times, tie.sizes)
        if tie.fit == "exact":
            return f"{self._scaled(tie)} == {needed}"
        needed = needed if tie.over == 1 else f"({needed} + {tie.over - 1}) / {tie.over}"
        return f"{self._scalar(tie.knob)} {'>=' if tie.fit == 'covers' else '=='} {needed}"

    def _range(self, size: Size) -> Iterator[str]:
        name = f"{self.call}.{size.name}"
        yield f"{name} >= {size.least}"
        yield from [f"{name} <= {size.most}"] * (size.most is not None)
        yield from [f"{name} % {size.step} == 0"] * (size.step > 1)

    def conditions(self) -> list[list[str]]:
        """In groups that each begin a line."""
        swap = self.swap
        free = [size for size in swap.sizes if isinstance(size.source, Tie)]
        by_definition = [each.source for each in free]
        ties = [tie for tie in swap.ties if tie not in by_definition or tie.times != 1 or len(tie.sizes) > 1]
        groups = [list(self._range(size)) for size in free]
        groups += [[self._tie(tie) for tie in ties if tie.knob.startswith(kind)] for kind in ("grid.", "block.")]
        scalars = [self._tie(tie) for tie in ties if "." not in tie.knob]
        scalars += [f"{self._scalar(name, 'float')} == {value!r}f" for name, value in swap.reals]
        pointers = [f"{name} == nullptr" for name in swap.nulls] + [f"{name} != nullptr" for name in swap.present]
        groups += [scalars + [each.format(self.call) for each in swap.conditions], pointers]
        return [group for group in groups if group]
