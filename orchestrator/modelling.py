"""Joins a run to its model, and says afterwards what the model did and cost."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from kernelsrc.findings import NotChecked, Verdict
from npubox.emulator import EmulatorBox
from orchestrator.agent_nodes import AgentNodes
from orchestrator.judging import Judge
from orchestrator.kb_cli import library_of
from orchestrator.result import ModelResult
from orchestrator.runs import Request, Run
from orchestrator.settings import Settings, find_model
from orchestrator.state import Record
from portio.atomic import write_atomically
from workers.agents.candidate import candidate_card
from workers.agents.draft import Versions
from workers.model.budget import Purse
from workers.model.client import Client
from workers.model.settings import Limits
from workers.model.transcript import Transcript


def limits_of(request: Request, settings: Settings) -> tuple[Limits, int]:
    """With the most replies in a row that may bring no progress."""
    given = {
        name: request.limits.get(f"max_{name}", getattr(settings, f"max_{name}"))
        for name in (*Limits.model_fields, "idle")
    }
    most_idle = int(given.pop("idle"))
    return Limits.model_validate(given), most_idle


@contextmanager
def agents_of(
    run: Run, settings: Settings, judge: Judge, emulator: EmulatorBox, purse: Purse | None
) -> Iterator[AgentNodes | None]:
    """None without a model. Nothing is connected until an agent is reached."""
    request = run.request()
    model = find_model(settings, request.model)
    if model is None or judge.task.route not in (None, "model"):
        yield None
        return
    limits, most_idle = limits_of(request, settings)
    with ExitStack() as stack:

        @cache
        def connect() -> Client:
            client = Client(model, limits, Transcript(run.folder), judge.progress.tell, purse)
            stack.callback(client.close)
            return client

        yield AgentNodes(run, judge, emulator, connect, cache(lambda: library_of(settings)), limits, most_idle)


def why_it_stopped(record: Record, command: str | None) -> Verdict:
    """A bundle that the model left has a verdict of its own, and this only explains it."""
    if not (record.effort and record.effort.stopped) or record.passed_the_emulator:
        return Verdict()
    way_on = f". {command} goes on from there, and pays for no reply twice" if record.paused and command else ""
    reason = record.effort.stopped.rstrip(".") + way_on
    return Verdict(not_checked=(NotChecked(check="model", reason=reason, required=record.source_sha256 is None),))


def account(run: Run, record: Record | None) -> ModelResult | None:
    usage, effort = Transcript(run.folder).usage(), record.effort if record else None
    if usage is None:
        return None
    task, card = run.request().task, None
    if task and record and effort and record.verdict.outcome == "passed" and not record.edited:
        card = candidate_card(task, effort, Versions(run.versions), run.name, usage.model)
    if card:
        write_atomically(run.candidate, card)
    return ModelResult(
        **dict(usage),
        rounds=len(effort.rounds) if effort else 0,
        analysis=effort.analysis.model_dump(include={"operator_class", "bound", "flops_per_byte", "style", "template"})
        if effort and effort.analysis
        else None,
        stopped=effort.stopped if effort else None,
        server_failed=bool(effort and effort.server_failed),
        candidate=str(run.candidate) if card else None,
    )
