"""What one call of an operator does with its tensors, and which of that is delegation. Both languages report here."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

from gates.delegation.charges import Charges
from gates.delegation.data import NO_DATA, Data, Grade, Origin, Step, merged
from gates.delegation.names import holds_indices
from kernelsrc.findings import Place


@dataclass
class _Write:
    """A store into a tensor. A later launch may show that it only prepared the kernel's operand."""

    place: Place
    target: Data
    value: Data
    followed_by_launch: bool = False


@dataclass
class Shortcut:
    """A choice, made by what an earlier call left, that skips some code. `launches` counts to that code's end."""

    place: Place
    launches: int = 0


class Ledger:
    """`who` begins each message. Unless it is `strict`, moving data to and from a kernel's operands is no error."""

    def __init__(self, who: str, charges: Charges, *, strict: bool) -> None:
        self.who, self.charges, self._strict = who, charges, strict
        self.call = 0
        self._launched: set[Origin] = set()
        self.begin()

    def begin(self) -> None:
        self.call += 1
        self.launches = 0
        self.checking = False
        self._launched_before, self._launched = self._launched, set()
        self._addressed = NO_DATA
        self._contents: dict[Origin, Data] = {}
        self._steps: dict[Step, None] = {}
        self._excused: set[Step] = set()
        self._writes: list[_Write] = []
        self._gathers: list[_Write] = []
        self._scatters: list[_Write] = []
        self._shortcuts: list[Shortcut] = []
        self._recalled: list[tuple[Place, set[Origin]]] = []

    def accuse(self, place: Place, what: str) -> None:
        self.charges.accuse(place, f"{self.who} {what}")

    # Where data comes from

    def parameter(self, name: str) -> Data:
        grade = Grade.INDEX if holds_indices(name) else Grade.VALUES
        return Data(grade, True, frozenset([Origin(name, 0, given=True, integers=grade is Grade.INDEX)]))

    def allocate(self, site: Hashable, grade: Grade, *, integers: bool = False) -> Data:
        return Data(grade, True, frozenset([Origin(site, self.call, integers=integers)]))

    def now(self, data: Data) -> Data:
        """`data` with what the host and the kernels have written to its memory so far."""
        for origin in data.origins:
            if stored := self._contents.get(origin):
                data |= stored
            if origin in self._launched and not origin.given:
                data |= Data(Grade.INDEX if origin.integers else Grade.VALUES)
        return data

    # What the host does

    def compute(self, operands: Data, place: Place, how: str, *, bookkeeping: bool, extreme: bool = False) -> Data:
        """`bookkeeping` says that tiling may do this to lengths and offsets."""
        operands = self.now(operands)
        if operands.grade <= Grade.MADE:
            return Data(operands.grade, operands.is_tensor)
        on_indices = bookkeeping and operands.grade is Grade.INDEX
        step = Step(place, f"{self.who} {how}", on_indices, operands.is_tensor, extreme)
        self._steps[step] = None
        if self.checking:
            self._excused.add(step)
        origins = operands.origins if on_indices else frozenset()
        return Data(operands.grade, operands.is_tensor, origins, operands.steps | {step})

    def read_integer(self, data: Data) -> Data:
        data = self.now(data)
        self._excused |= {step for step in data.steps if step.extreme}
        return data.as_integer()

    def write(self, target: Data, value: Data, place: Place, *, fill: bool = False) -> None:
        value = self.now(value)
        self.use(value)
        if value.grade is Grade.VALUES and not value.is_tensor:
            self.accuse(place, "writes a tensor's elements")
        elif self._is_copy_back(target, value):
            self.returns(value, place)
        elif target.sliced or value.grade > Grade.MADE or not fill:
            self.returns(value, place)
            self._writes.append(_Write(place, target, value))
        for origin in target.origins if value.grade > Grade.MADE else ():
            self._contents[origin] = self._contents.get(origin, NO_DATA) | Data(value.grade, steps=value.steps)

    def _is_copy_back(self, target: Data, value: Data) -> bool:
        written = value.origins & self._launched
        if value.grade <= Grade.MADE or not written:
            return False
        if shared := value.origins & target.origins:
            return not target.sliced or any(origin.given for origin in shared)
        return not all(origin.given for origin in written)

    def gather(self, source: Data, index: Data, place: Place) -> Data:
        self.use(index)
        if self.checking or self.now(source).grade is not Grade.VALUES:
            return self.compute(source | index, place, "indexes with tensor data", bookkeeping=True)
        self._gathers.append(_Write(place, source, index))
        return source

    def scatter(self, target: Data, index: Data, value: Data, place: Place) -> None:
        self.use(index | value)
        self._scatters.append(_Write(place, target, index))

    # Where data goes

    def check(self, data: Data) -> None:
        """It decides only whether to raise, or is only printed."""
        self._excused |= data.steps

    def use(self, data: Data) -> None:
        for step in sorted(data.steps, key=self._order):
            if not step.on_indices:
                self.charges.accuse(step.place, step.cause)

    def address(self, data: Data) -> None:
        """A pointer is easily lost from sight, so the next launch is taken to get every one that was taken."""
        self._addressed |= data

    def launch(self, operands: Data) -> None:
        self.use(self.now(operands))
        operands = self.now(operands | self._addressed)
        self.launches += 1
        self._launched |= operands.origins
        for step in operands.steps:
            if step.on_indices and step.on_tensor and operands.is_tensor:
                self.charges.warn(step.place, f"{self.who} works on a tensor of lengths or indices")
        for write in self._writes:
            write.followed_by_launch |= bool(write.target.origins & operands.origins)

    def launched(self, result: Data) -> None:
        """The last launch gave this back."""
        self._launched |= result.origins

    def returns(self, data: Data, place: Place) -> None:
        """A function gives this back, or it is copied. It may be what a kernel wrote in the call before."""
        if old := {origin for origin in data.origins & self._launched_before if not origin.given}:
            self._recalled.append((place, old))

    def is_old(self, origin: Origin) -> bool:
        return not origin.given and origin.call < self.call

    def shortcut(self, place: Place, launches_before: int) -> Shortcut:
        found = Shortcut(place, self.launches)
        if launches_before == 0:
            self._shortcuts.append(found)
        return found

    def finish(self, result: Data, *, is_operator: bool) -> None:
        """`result` holds the tensors that the call returns."""
        result = self.now(result)
        for step in self._steps:
            if not step.on_indices and step not in self._excused:
                self.charges.accuse(step.place, step.cause)
        self.use(result)
        for step in sorted(result.steps, key=self._order) if is_operator or self.launches else ():
            self.charges.accuse(step.place, step.cause)
        for write in self._writes:
            self._judge_write(write, result)
        self._judge_selection()
        self._judge_memory(result)

    def _order(self, step: Step) -> tuple[int, str]:
        return next((at for at, each in enumerate(self._steps) if each == step), -1), step.cause

    def _judge_write(self, write: _Write, result: Data) -> None:
        target, value = write.target, write.value
        given, returned = any(origin.given for origin in target.origins), bool(target.origins & result.origins)
        if value.grade is not Grade.VALUES:
            if (given or (returned and self.launches)) and (value.steps or not write.followed_by_launch):
                self.accuse(write.place, "writes a tensor's elements")
            return
        piecewise = target.sliced and not target.origins & value.origins and (given or (returned and value.sliced))
        if self._strict or piecewise or not write.followed_by_launch:
            self.accuse(write.place, "copies tensor data where a kernel should write it")
        elif target.sliced or given:
            self.charges.warn(write.place, f"{self.who} pads or moves tensor data for the kernel")

    def _judge_selection(self) -> None:
        """Taking some rows, running the kernel on them and putting them back leaves the work to the kernel."""
        restored = merged(
            scatter.value
            for scatter in self._scatters
            for gather in self._gathers
            if scatter.target.origins & gather.target.origins and scatter.value.origins & gather.value.origins
        )
        for move in (*self._gathers, *self._scatters):
            if move.value.origins & restored.origins and move.target.origins & self._launched and not self._strict:
                self.charges.warn(move.place, f"{self.who} selects rows for the kernel, and puts them back")
            else:
                self.accuse(move.place, "indexes with tensor data")

    def _judge_memory(self, result: Data) -> None:
        copied = merged(write.value for write in self._writes)
        stale = (result.origins | copied.origins) - self._launched
        places = [place for place, old in self._recalled if old & stale][:1]
        skips = [shortcut.place for shortcut in self._shortcuts if shortcut.launches == self.launches > 0]
        for place in skips[:1] or places:
            self.accuse(place, "gives a result that it kept from an earlier call")


def without_old(data: Data, ledger: Ledger) -> Data:
    """What is left of a variable's value from earlier calls once this call has assigned to it."""
    return replace(data, origins=frozenset(origin for origin in data.origins if not ledger.is_old(origin)))
