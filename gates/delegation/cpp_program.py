"""A program's `main` may compute a golden and compare with it. This tells that from computing the result.

It goes by buffers on the host: which of them are inputs, which came from the device, and which were computed.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from gates.delegation.charges import Charges
from gates.delegation.cpp_cells import Cell
from kernelsrc.findings import Place


@dataclass(frozen=True)
class _Computed:
    """What a buffer held at some moment."""

    place: Place
    sources: frozenset[Cell]
    integers: bool


class Program:
    def __init__(self, charges: Charges) -> None:
        self._charges = charges
        self._inputs: set[Cell] = set()
        self._results: set[Cell] = set()
        self._computed: dict[Cell, _Computed] = {}
        self._uploads: dict[Cell, _Computed] = {}
        self._changed: dict[Cell, Place] = {}
        self._saved: list[_Computed] = []
        self._result_is_used = False
        self._filled: set[Cell] = set()

    def follows(self, value: Cell) -> bool:
        """Whether it is a buffer of numbers, or came from one that holds something."""
        return (value.is_buffer and not value.texts) or not self._filled.isdisjoint(value.sources)

    def combine(self, operands: Sequence[Cell], place: Place, *, subtracts: bool = False) -> Cell:
        """A result less its golden is an error, and no longer either of them."""
        parts = [operand.origins() for operand in operands]
        sources = frozenset[Cell]().union(*parts)
        self._result_is_used |= bool(sources & self._results)
        if subtracts and sum(bool(part & self._results) for part in parts) == 1 and all(parts):
            self.compare(*operands)
            return Cell()
        return Cell(sources=sources, computed=place if sources else None)

    def store(self, buffer: Cell, value: Cell, place: Place) -> None:
        self._filled.add(buffer)
        if value.computed is None or not buffer.is_buffer:
            return
        self._computed[buffer] = _Computed(place, value.sources, buffer.integers)
        if buffer in self._results and value.sources & (self._inputs | self._results):
            self._changed.setdefault(buffer, place)

    def copy(self, target: Cell, source: Cell) -> None:
        if computed := self._computed.get(source):
            self.store(target, Cell(sources=computed.sources, computed=computed.place), computed.place)
        self._filled.add(target)
        target.sources |= source.origins()

    def load(self, buffers: Iterable[Cell]) -> None:
        for buffer in buffers:
            self._filled.add(buffer)
            self._inputs.add(buffer)
            self._results.discard(buffer)

    def upload(self, device: Iterable[Cell], host: Iterable[Cell]) -> None:
        for buffer in host:
            computed = self._computed.get(buffer)
            if computed and computed.sources & self._results and not computed.integers:
                self._charges.accuse(computed.place, "The program computes on the host between its kernels")
            # An input that is only adjusted in place is still an input.
            if computed and (sources := computed.sources - ({buffer} - self._results)):
                self._uploads |= dict.fromkeys(device, _Computed(computed.place, sources, computed.integers))
            self._inputs.add(buffer)

    def download(self, host: Iterable[Cell], device: Iterable[Cell]) -> None:
        for buffer in host:
            self._filled.add(buffer)
            self._results.add(buffer)
            self._computed.pop(buffer, None)
            self._changed.pop(buffer, None)
            buffer.sources, buffer.computed = frozenset(), None
        for buffer in device:
            if (computed := self._uploads.get(buffer)) and computed.sources & (self._inputs | self._results):
                self._charges.accuse(computed.place, "The program computes on the host what it reads from the device")

    def show(self, cells: Iterable[Cell]) -> None:
        """They are put to some use, if only to be printed."""
        self._result_is_used |= any(cell.origins() & self._results for cell in cells)

    def compare(self, *cells: Cell) -> None:
        """They are checked or saved, and so are the program's result."""
        self.show(cells)
        held = ({cell} if cell in self._computed else cell.origins() for cell in cells)
        for buffer in self._changed.keys() & frozenset[Cell]().union(*held):
            self._charges.accuse(self._changed[buffer], "The program changes the kernel's result on the host")

    def save(self, buffers: Iterable[Cell]) -> None:
        self._saved += filter(None, map(self._computed.get, buffers))

    def finish(self, *, launches: bool) -> None:
        for saved in self._saved:
            if saved.sources & self._results and saved.sources & (self._inputs - self._results):
                self._charges.accuse(saved.place, "The program finishes the result on the host")
        if launches and (self._result_is_used or not self._computed):
            return
        why = "never uses what the kernel wrote" if launches else "launches no kernel"
        for buffer, computed in self._computed.items():
            if not launches or (buffer not in self._inputs and computed.sources & self._inputs):
                self._charges.accuse(computed.place, f"The program computes its result on the host, and {why}")
