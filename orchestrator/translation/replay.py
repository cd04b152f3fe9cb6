"""Plays captured launches again, by a generated CUDA program that the oracle runs and the translator ports."""

import posixpath
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import jinja2

from npuemu.cuda.trace import Buffer, Launch
from portio.atomic import write_atomically
from workers.translate.file import File
from workers.translate.program import WORD, Program

PLAN = "launches.txt"
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)


@dataclass(frozen=True)
class _Launcher:
    name: str
    spelled: str
    parameters: tuple[tuple[str, str], ...]


def parameter_names(program: Program, launch: Launch) -> list[str]:
    count = len(launch.arguments)
    for kernel in (each for each in program.kernels if each.name == launch.kernel):
        file, listed = kernel.file, kernel.parameters
        items = (file.code[start:end] for start, end in file.split(listed.start_byte + 1, listed.end_byte - 1))
        names = ["".join(WORD.findall(item.partition("=")[0].partition("[")[0])[-1:]) for item in items]
        if len(set(names) - {"", "int", "float"}) == len(names) == count:
            return names
    return [f"argument{at}" for at in range(count)]


def _key(launch: Launch) -> tuple[str, ...]:
    return (launch.spelled, *(argument.type for argument in launch.arguments))


@dataclass(frozen=True)
class Replay:
    """One build plays any launches of the kernels that `launches` have. It reads back each one's `before` buffers."""

    program: Program
    launches: Sequence[Launch]
    buffers: Sequence[Buffer]

    @property
    def source(self) -> str:
        """The original's source that has the kernel."""
        files = {each.file.name for each in self.program.kernels if each.name == self.launches[0].kernel}
        return next((name for name in self.program.sources if name in files), self.program.sources[0])

    @property
    def launchers_file(self) -> str:
        return f"{posixpath.splitext(self.source)[0]}_launch.cu"

    @property
    def main_file(self) -> str:
        return f"{posixpath.splitext(self.source)[0]}_replay.cu"

    def _launchers(self) -> dict[tuple[str, ...], _Launcher]:
        launchers: dict[tuple[str, ...], _Launcher] = {}
        for launch in (each for each in self.launches if _key(each) not in launchers):
            earlier = sum(each.name.startswith(f"launch_{launch.kernel}") for each in launchers.values())
            name = f"launch_{launch.kernel}" + (f"_{earlier + 1}" if earlier else "")
            types = (argument.type for argument in launch.arguments)
            parameters = tuple(zip(types, parameter_names(self.program, launch), strict=True))
            launchers[_key(launch)] = _Launcher(name, launch.spelled, parameters)
        return launchers

    def _symbols(self) -> list[str]:
        needed = self.program.reach(launch.kernel for launch in self.launches)
        named = (buffer.symbol for buffer in self.buffers if buffer.symbol)
        return [name for name in named if name.rpartition("::")[2] in needed]

    def files(self, *, hides_main: bool = False) -> dict[str, str]:
        """They lie beside the original's source. The oracle needs `hides_main`; the translator removes that `main`."""
        values = {"launchers": list(self._launchers().values()), "symbols": self._symbols(), "hides_main": hides_main}
        values |= {"source": posixpath.basename(self.source), "header": posixpath.basename(self.launchers_file)}
        templates = {self.launchers_file: "launchers.cu.j2", self.main_file: "replay.cu.j2"}
        return {name: _TEMPLATES.get_template(template).render(values) for name, template in templates.items()}

    def as_program(self, *, hides_main: bool = False) -> Program:
        added = (File.of(name, text) for name, text in self.files(hides_main=hides_main).items())
        return replace(self.program.with_files(added), sources=(self.main_file,))

    def played(self, launch: Launch) -> list[int]:
        """The buffers that are read back after a launch, in order."""
        symbols = (None, *self._symbols())
        return [number for number in sorted(launch.before) if self._buffer(number).symbol in symbols]

    def _buffer(self, number: int) -> Buffer:
        return next(each for each in self.buffers if each.number == number)

    def stage(self, launches: Sequence[Launch], folder: Path) -> None:
        """Write the plan and the data into the folder in which the program will run."""
        kinds, symbols, words = list(self._launchers()), self._symbols(), list[int | str]()
        for at, launch in enumerate(launches):
            numbers = self.played(launch)
            words += [kinds.index(_key(launch)), *launch.grid, *launch.block, launch.shared, len(numbers)]
            for number in numbers:
                file, symbol = (
                    shutil.copy(launch.before[number], folder / f"{at}-{number}"),
                    self._buffer(number).symbol,
                )
                words += [Path(file).name, Path(file).stat().st_size, symbols.index(symbol) if symbol else -1]
            for argument in launch.arguments:
                pointers = [each for each in argument.pointers if each.buffer in numbers]
                words += [len(argument.data), *argument.data, len(pointers)]
                words += [word for each in pointers for word in (each.at, numbers.index(each.buffer), each.offset)]
        write_atomically(folder / PLAN, " ".join(map(str, words)) + "\n")

    def results(self, launches: Sequence[Launch], read_back: bytes) -> list[dict[int, bytes]]:
        """Each launch's buffers, cut from all that the program read back. A launch that did not end has none."""
        results, at = [], 0
        for launch in launches:
            found = {}
            for number in self.played(launch):
                size = launch.before[number].stat().st_size
                found[number], at = read_back[at : at + size], at + size
            results += [found] * (at <= len(read_back))
        return results
