"""Mends a race that the original has, where a barrier does that and the port then passes everything."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from kernelsrc.findings import Finding, Place, Rule, Verdict
from orchestrator.judging import Judged
from orchestrator.translation.job import Job, Outcome
from workers.translate.barriers import with_a_barrier

_MOST_ROUNDS = 3


def _races(outcome: Outcome) -> list[tuple[Place, Place]]:
    """One pair of lines for each."""
    found = (each for each in outcome.verdict.findings if each.rule == Rule.RACE and each.severity == "error")
    pairs = (
        sorted({(each.file, each.line), (each.related[0].file, each.related[0].line)})
        for each in found
        if each.file and each.line and each.related
    )
    places = ([Place(file=file, line=line) for file, line in pair] for pair in pairs if len(pair) == 2)
    return list(dict.fromkeys((first, second) for first, second in places))


def _warning(at: Place, race: tuple[Place, Place]) -> Finding:
    message = (
        f"In the original, threads race between lines {race[0].line} and {race[1].line}. The port has a barrier before"
        " this line, which the original needs too"
    )
    return Finding(rule=Rule.RACE, severity="warning", file=at.file, line=at.line, message=message, card="race")


def mended(job: Job, first: Outcome, judge: Callable[[Job], Outcome]) -> Outcome:
    """`first` stands, with its bundle, unless a mended port passes."""
    if not job.request.choices.barriers or not _races(first):
        return first
    kept, program, outcome = first.port.root.rename(job.folder() / "port"), job.program, first
    tries, warnings = Counter[tuple[Place, Place]](), list[Finding]()
    for _ in range(_MOST_ROUNDS):
        # One barrier often ends several races, so the shortest goes first, and the others wait for the next run.
        races = sorted(_races(outcome), key=lambda race: race[1].line - race[0].line)
        edits = (
            (race, with_a_barrier(program, *race, in_the_next_turn=tries[race] > 0))
            for race in races
            if tries[race] < 2
        )
        race, edit = next(((race, edit) for race, edit in edits if edit), (None, None))
        if not (race and edit):
            break
        tries[race] += 1
        program, warnings = edit[0], [*warnings, _warning(edit[1], race)]
        job.progress.tell(f"trying a barrier before {edit[1].file}:{edit[1].line}")
        outcome = judge(replace(job, program=program))
        if outcome.verdict.outcome == "passed":
            return replace(outcome, parts=(*outcome.parts, Judged(verdict=Verdict(findings=tuple(warnings)))))
    first.port.root.rename(job.folder() / "tried") if first.port.root.exists() else None
    kept.rename(first.port.root)
    return first
