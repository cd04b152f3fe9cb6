"""Searches a template's parameters, lets a model edit the best, and confirms the outcome on a card."""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from kernelsrc.bundle import Bundle
from kernelsrc.findings import Verdict
from npubox.remote.box import RemoteBox
from orchestrator.judging import Judge
from orchestrator.tuning.clock import Clock
from orchestrator.tuning.confirming import can_confirm, fastest_on
from orchestrator.tuning.outcome import Tuned, TunedCase
from portio.errors import InputError, Unavailable
from portio.process import end_children
from templates.family import Family
from workers.agents.draft import Versions
from workers.tune import cache
from workers.tune.search import Search

BEST_FEW = 3
# Leaves room in ten minutes for the gates, and for the candidates that are under way.
MOST_SECONDS = 420

# Returns the versions that it kept, the fastest last, and why it stopped early if it did.
Optimising = Callable[[Bundle, Clock], tuple[Sequence[Bundle], str | None]]


@dataclass
class Tuner:
    """`family` is None for a bundle that no template wrote. `trial` judges a candidate on the practice cases."""

    judge: Judge
    clock: Clock
    family: Family | None
    versions: Versions
    trial: Callable[[Bundle], Verdict]
    cache_folder: Path
    box: RemoteBox | None = None
    optimise: Optimising | None = None
    _remarks: list[str] = field(default_factory=list)

    def _rendered(self, settings: Mapping[str, str]) -> Bundle | None:
        assert self.family is not None
        try:
            rendered = self.family.render(self.judge.task.platform, {**self.judge.task.parameters, **settings})
        except InputError:
            return None
        return self.versions.keep({name: text.encode() for name, text in rendered.files.items()}, rendered.manifest)

    def _times(self, candidates: Sequence[Mapping[str, str]]) -> list[float | None]:
        def timed(bundle: Bundle | None) -> float | None:
            return self.clock.profile(bundle).us if bundle else None

        bundles = []
        for settings in candidates:
            self.judge.progress.tell("timing " + (", ".join(map("=".join, settings.items())) or "the defaults"))
            bundles.append(self._rendered(settings))
        with ThreadPoolExecutor(self.judge.jobs) as pool:
            try:
                return list(pool.map(timed, bundles))
            except BaseException:
                pool.shutdown(wait=False, cancel_futures=True)
                end_children()
                raise

    def _search(self, family: Family) -> tuple[cache.Searched, bool]:
        """And whether it comes from the cache."""
        task, start = self.judge.task, self.clock.start
        shapes = [case.model_dump_json(exclude={"name", "file", "line"}) for case in self.clock.cases]
        space = family.parameters.model_json_schema(), sorted(task.parameters)
        file = cache.file_for(self.cache_folder, start.sha256, space, shapes, task.platform)
        if known := cache.recall(file):
            return known, True
        end = time.monotonic() + MOST_SECONDS
        search = Search(family, task.platform, task.parameters, self._times, lambda: time.monotonic() > end)
        searched = cache.Searched(faster=tuple(each for each, _ in search.run()), candidates=len(search.times))
        if time.monotonic() > end:
            self._remarks.append(f"the search was ended after {MOST_SECONDS // 60} minutes")
        else:
            cache.remember(file, searched)
        return searched, False

    def _passing(self, searched: cache.Searched, wanted: int) -> tuple[list[tuple[Bundle, dict[str, str]]], int]:
        """The fastest that pass the gates, and how many did not."""
        passing, rejected, before = [], 0, self.clock.profile(self.clock.start).us or 0.0
        for settings in searched.faster[: 2 * BEST_FEW]:
            self.judge.progress.tell("judging " + ", ".join(map("=".join, settings.items())))
            bundle = self._rendered(settings)
            # The cache may be older than the timing model.
            if bundle is None or (self.clock.profile(bundle).us or before) >= before:
                continue
            if self.trial(bundle).outcome != "passed":
                rejected += 1
                continue
            passing.append((bundle, settings))
            if len(passing) == wanted:
                break
        return passing, rejected

    def _has_card(self) -> bool:
        try:
            return can_confirm(self.box)
        except Unavailable as error:
            self._remarks.append(f"not confirmed on the box: {error.reason}")
            return False

    def tune(self) -> tuple[Bundle, Tuned]:
        start, clock = self.clock.start, self.clock
        if not (self.family or self.optimise):
            return start, Tuned(skipped="no template wrote this bundle, and no model is configured")
        if not clock.cases or (first := clock.profile(start)).us is None:
            return start, Tuned(skipped=first.text if clock.cases else "there is no case to time")
        has_card = self._has_card()
        searched, is_cached = (
            self._search(self.family) if self.family else (cache.Searched(faster=(), candidates=1), False)
        )
        passing, rejected = self._passing(searched, BEST_FEW if has_card else 1)
        best, settings = passing[0] if passing else (start, {})
        edits, stopped = self.optimise(best, clock) if self.optimise else ((), None)
        self._remarks += [f"the optimiser stopped: {stopped}"] if stopped else []
        ranked = [*((each, settings) for each in edits[-1:]), *passing][:BEST_FEW]
        chosen, measured = ranked[0][0] if ranked else start, None
        if self.box and has_card and ranked:
            self.judge.progress.tell("timing the best on the card")
            try:
                chosen, measured = fastest_on(self.box, clock, [bundle for bundle, _ in ranked])
            except Unavailable as error:
                self._remarks.append(f"not confirmed on the box: {error.reason}")
        times = zip(clock.cases, clock.estimates(start), clock.estimates(chosen), strict=True)
        return chosen, Tuned(
            settings=next((its for bundle, its in ranked if bundle is chosen), {}),
            edited_by_a_model=any(each is chosen for each in edits),
            cases=tuple(TunedCase(name=case.name, before_us=old.us, after_us=new.us) for case, old, new in times),
            chosen_by="measured" if measured and measured[0] else "modelled",
            measured_us=measured if measured and measured[0] else None,
            candidates=searched.candidates + len(edits),
            rejected=rejected,
            cached=is_cached,
            remarks=tuple(self._remarks),
        )
