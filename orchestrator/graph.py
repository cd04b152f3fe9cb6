"""The graph, and how a run is started or taken up again.

plan -+-> write --------------+-> static_gates -> run -> run_gates -> (tune) -> finalize -> on_box
      +-> analyst -> author --+        |                     |                                |
          debugger -----------+        +----- findings ------+--------------------------------+
              ^                                   |
              +----- (researcher) ----------------+  to `write` first, until its worker has no answer

A source that `tune` changes starts again at static_gates.
"""

import os
import sqlite3
from collections.abc import Callable
from contextlib import closing
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from kernelsrc.bundle import MANIFEST, load_bundle
from orchestrator.agent_nodes import AGENTS, next_agent, restore_bundle
from orchestrator.nodes import Nodes
from orchestrator.state import Record, State, from_state, to_state
from orchestrator.tuning.node import is_due, must_be_undone
from portio.errors import InputError
from workers.agents.draft import Versions
from workers.roster import MODEL

MOST_ATTEMPTS = 8
NODES = ("plan", "write", "static_gates", "run", "run_gates", "tune", "finalize", "on_box")

Graph = CompiledStateGraph[State, None, State, State]


def _writer(record: Record) -> str:
    """Who has the next turn at a bundle that is missing, or has not passed."""
    assert record.plan is not None
    if record.edited or record.gave_up or record.plan.route is None:
        return END
    if record.plan.route != MODEL or (record.plan.adopts and record.source_sha256 is None):
        return END if record.attempts >= MOST_ATTEMPTS else "write"
    return END if record.effort and record.effort.stopped else next_agent(record)


def _after_plan(state: State) -> str:
    return _writer(from_state(state))


def _after_writing(state: State) -> str:
    record = from_state(state)
    return "static_gates" if record.source_sha256 and record.inspected is None else _writer(record)


def _after_gates(onward: str) -> Callable[[State], str]:
    def choose(state: State) -> str:
        record = from_state(state)
        assert record.plan is not None
        if record.verdict.outcome == "blocked":
            return _writer(record)
        if onward == "finalize" and record.verdict.outcome == "unchecked":
            # A model can do without a call that is not modelled.
            return _writer(record) if record.plan.route == MODEL else END
        return onward

    return choose


def _after_the_box(state: State) -> str:
    """A worker is sent only a fault of the kernel's, and never one that shows a final case."""
    record = from_state(state)
    assert record.on_box is not None
    cases = (*record.on_box.result.cases, *record.on_box.result.binding_cases)
    shows_final = any(case.phase == "final" and case.verdict == "blocked" for case in cases)
    return END if shows_final else _after_gates(END)(state)


def _with_tuning(nodes: Nodes, choose: Callable[[State], str]) -> Callable[[State], str]:
    def tuning_first(state: State) -> str:
        record, chosen = from_state(state), choose(state)
        return (
            "tune" if nodes.tuner and (must_be_undone(record) or (chosen == "finalize" and is_due(record))) else chosen
        )

    return tuning_first


def build_graph(nodes: Nodes, checkpoints: SqliteSaver) -> Graph:
    def announced(name: str) -> Any:
        def node(state: State) -> State:
            nodes.judge.progress.stage(name)
            after: State = nodes.agent(name, state) if name in AGENTS else getattr(nodes, name)(state)
            return after

        return node

    graph = StateGraph(State)
    writers = ["write", *AGENTS, END]
    for name in (*NODES, *AGENTS):
        graph.add_node(name, announced(name))
    graph.add_edge(START, "plan")
    graph.add_conditional_edges("plan", _after_plan, writers)
    for name in ("write", *AGENTS):
        graph.add_conditional_edges(name, _after_writing, ["static_gates", *writers])
    graph.add_conditional_edges("static_gates", _after_gates("run"), ["run", *writers])
    graph.add_edge("run", "run_gates")
    after_gates = _with_tuning(nodes, _after_gates("finalize"))
    graph.add_conditional_edges("run_gates", after_gates, ["tune", "finalize", *writers])
    graph.add_conditional_edges(
        "tune",
        lambda state: "finalize" if from_state(state).inspected else "static_gates",
        ["finalize", "static_gates"],
    )
    graph.add_conditional_edges(
        "finalize",
        _with_tuning(nodes, lambda state: "on_box" if nodes.box and from_state(state).passed_the_emulator else END),
        ["tune", "on_box", END],
    )
    graph.add_conditional_edges("on_box", _with_tuning(nodes, _after_the_box), ["tune", *writers])
    return graph.compile(checkpointer=checkpoints)


def drive(nodes: Nodes) -> Record:
    """Run to the end, from the last checkpoint if there is one."""
    # A user's LangSmith settings must not send their source anywhere.
    os.environ.update(
        dict.fromkeys(
            ("LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING", "LANGCHAIN_TRACING_V2"), "false"
        )
    )
    # Each turn of an agent takes a request.
    turns = MOST_ATTEMPTS + 2 + (nodes.agents.limits.requests if nodes.agents else 0)
    config: RunnableConfig = {"configurable": {"thread_id": "run"}, "recursion_limit": turns * len(NODES)}
    try:
        with closing(sqlite3.connect(nodes.stored.checkpoints, check_same_thread=False)) as connection:
            graph = build_graph(nodes, SqliteSaver(connection))
            saved: State | None = graph.get_state(config).values or None  # type: ignore[assignment]
            if saved:
                _notice_changes(graph, config, nodes, from_state(saved))
            graph.invoke(None if saved else to_state(Record()), config, durability="sync")
            return from_state({"record": graph.get_state(config).values["record"]})
    except sqlite3.DatabaseError as error:
        raise InputError(f"the run's checkpoints cannot be used: {error}", nodes.stored.checkpoints) from error


def _needs_the_box_again(nodes: Nodes, record: Record) -> bool:
    """A fault that a card has shown stands until the source changes, or one that comes and goes could be tried away."""
    if record.on_box is None:
        return nodes.box is not None
    outcome, is_same = (
        record.on_box.verdict.outcome,
        nodes.box and nodes.box.site.link.name == record.on_box.result.name,
    )
    return outcome == "unchecked" or (outcome == "passed" and not is_same)


def _notice_changes(graph: Graph, config: RunnableConfig, nodes: Nodes, record: Record) -> None:
    """Evidence holds for one source. A bundle that is gone is written again, and an edited one judged again."""
    run, versions = nodes.stored, Versions(nodes.stored.versions)
    now = load_bundle(run.bundle).sha256 if (run.bundle / MANIFEST).exists() else None
    # An agent or a tuner that was interrupted may have put its next version in place already.
    is_an_agents = now is not None and versions.has(now) and set(graph.get_state(config).next) & {*AGENTS, "tune"}
    if record.source_sha256 and versions.has(record.source_sha256) and (now is None or is_an_agents):
        restore_bundle(run, now := record.source_sha256)

    if record.source_sha256 and now is None:
        graph.update_state(config, to_state(Record(plan=record.plan)), as_node="plan")
    elif record.source_sha256 and now and now != record.source_sha256:
        graph.update_state(config, to_state(record.about(now, edited=True)), as_node="write")
    elif record.paused and nodes.agents:
        graph.update_state(config, {"record": record.paused}, as_node="plan")
    elif record.plan and record.plan.route is None and nodes.agents:
        graph.update_state(config, to_state(Record()), as_node=START)
    elif record.source_sha256 is None or now is None or set(graph.get_state(config).next) & set(AGENTS):
        return
    elif record.gave_up and nodes.agents:
        graph.update_state(config, to_state(record, gave_up=False), as_node="plan")
    elif record.passed_the_emulator and _needs_the_box_again(nodes, record):
        graph.update_state(config, to_state(record, on_box=None, gave_up=False), as_node="finalize")
    elif record.verdict.outcome == "unchecked":  # What could not be checked then may be possible now.
        graph.update_state(config, to_state(record.about(now, edited=record.edited)), as_node="write")
