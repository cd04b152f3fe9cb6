"""The agent that rewrites device functions which have no A5 form. It writes CUDA, which is then translated."""

from collections.abc import Callable
from dataclasses import dataclass

from pydantic import BaseModel, Field

from kb.platform import Platform
from kernelsrc.findings import Verdict
from workers.agents.briefing import prompt, quoted
from workers.agents.draft import MOST_CHARACTERS, Refused
from workers.agents.feedback import as_data, faults
from workers.agents.loop import Loop
from workers.agents.results import Repair
from workers.agents.tools import action
from workers.model.client import Client, LimitReached
from workers.model.messages import Conversation
from workers.translate.file import File
from workers.translate.program import WORD, Function, Program

MOST_REPLIES = 12
_ON_DEVICE = ("kernel", "device")


class ReplaceFunction(BaseModel):
    """Replace a __global__ or __device__ function by CUDA text, which may put new __device__ functions before it."""

    name: str
    line: int | None = Field(None, description="a line of it in the original, where several have this name")
    text: str = Field(max_length=MOST_CHARACTERS, description="whole definitions; empty deletes the function")


class Translate(BaseModel):
    """Translate, build and run the source as it now stands. It spends a build round. A pass ends your turn."""


def _function(program: Program, asked: ReplaceFunction) -> Function:
    found = [each for each in program.functions if each.name == asked.name and each.body and each.space in _ON_DEVICE]
    if len(found) > 1 and asked.line:
        found = [each for each in found if each.file.place(each.start).line <= asked.line][-1:]
    if len(found) != 1:
        what = "several device functions; give `line`" if found else "no function that runs only on the device"
        raise Refused(f"{asked.name[:80]} names {what}. Host code, which holds the check, is not yours to change")
    return found[0]


def _require_device_code(program: Program, old: Function, text: str) -> None:
    """A macro, a variable or an overload could change what the host's check computes."""
    file = File.of("new.cu", text)
    new = Program({file.name: file}, (file.name,))
    rest = "".join(
        file.code[a:b]
        for a, b in zip((0, *(f.end for f in new.functions)), (*(f.start for f in new.functions), None), strict=True)
    )
    if any(each.word != "pragma" for each in file.directives) or rest.strip(" \t\n;") or new.root(file).has_error:
        raise Refused("the text must be whole function definitions, with no directive but #pragma")
    spans = [(each.file, each.start, each.end) for each in program.functions if each.space not in _ON_DEVICE]
    on_host = {word for its, start, end in spans for word in WORD.findall(its.code, start, end)}
    for each in new.functions:
        is_new = each.name != old.name
        if each.space not in _ON_DEVICE or (is_new and (each.name in on_host or each.name.startswith("operator"))):
            raise Refused(
                f"{each.name} must be __global__ or __device__ alone, with a name that host code does not use"
            )


@dataclass
class Reworker:
    """`program` and `verdict` are those of the latest round. `trial` judges a program."""

    program: Program
    verdict: Verdict
    trial: Callable[[Program], Verdict]
    most_rounds: int
    rounds: int = 0

    def __post_init__(self) -> None:
        self._draft, self._original = self.program, {name: file.text for name, file in self.program.files.items()}
        self._loop = Loop(Repair, lambda _: None, self._require_a_round)

    def _require_a_round(self) -> None:
        if self.rounds >= self.most_rounds:
            raise LimitReached(f"the {self.most_rounds} build rounds that --max-rounds allows are spent")

    def _findings(self) -> str:
        return as_data("findings", "\n".join([self.verdict.outcome, *faults(self.verdict, self._original)]))

    def _replace(self, asked: ReplaceFunction) -> str:
        old = _function(self._draft, asked)
        _require_device_code(self._draft, old, text := asked.text.replace("\r\n", "\n").strip())
        self._draft = self._draft.with_files([old.file.edited([(old.start, old.end, text)])])
        return f"replaced {old.name}"

    def _translate(self, _: Translate | None = None) -> str:
        if self._draft is self.program or self._loop.has_refused:
            raise Refused("nothing has changed, or an earlier call in this reply failed, so no build round was spent")
        if self.rounds >= self.most_rounds:
            raise Refused("no build round is left")
        self.rounds += 1
        self.program, self.verdict = self._draft, self.trial(self._draft)
        if self.verdict.outcome == "passed":
            self._loop.end()
        return self._findings()

    def work(self, client: Client, platform: Platform, kernel: str | None) -> str | None:
        """Why it ended without a pass, if it did. Raises what the client raises."""
        sources, unquoted = quoted(self._original, kernel)
        context = {"platform": platform, "kernel": kernel, "sources": sources, "unquoted": unquoted}
        system, task = (prompt(f"reworker{part}", findings=self._findings(), **context) for part in ("", "-task"))
        tools = [
            action("replace_function", ReplaceFunction, self._replace),
            action("translate", Translate, self._translate),
        ]
        repair = self._loop.run(client, Conversation("1-reworker", system, task, (), ()), tools, MOST_REPLIES)
        if repair and not repair.give_up and self._draft is not self.program and self.rounds < self.most_rounds:
            self._loop.has_refused = False
            self._translate()
        if self.verdict.outcome == "passed":
            return None
        return (
            f"the model gave up: {' '.join(repair.cause.split())[:600]}"
            if repair and repair.give_up
            else "no round passed"
        )
