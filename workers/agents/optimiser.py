"""The agent that is shown where a kernel's time goes, and may edit it. Only a faster version that passes is kept."""

from collections.abc import Callable
from dataclasses import dataclass, field

from pydantic import BaseModel, Field

from kernelsrc.bundle import Bundle
from workers.agents.briefing import case_lines, prompt, quoted
from workers.agents.draft import Draft, Refused
from workers.agents.feedback import as_data, describe
from workers.agents.loop import Loop
from workers.agents.results import Handover, Words
from workers.agents.shelf import shelf_of
from workers.agents.team import Team
from workers.agents.tools import Toolbox, action
from workers.model.messages import Conversation
from workers.tune.search import LEAST_GAIN

MOST_ROUNDS, MOST_REPLIES = 4, 12


@dataclass(frozen=True)
class Profile:
    """`us` is None if the bundle could not be timed, and `text` then says why."""

    us: float | None
    text: str


class BuildAndTime(BaseModel):
    """Build the bundle, run every practice case under the gates, and time it. It spends a build round."""

    note: Words = Field(description="what you changed, and which stall it removes")


@dataclass
class Optimiser:
    """`kept` are the versions that passed, each faster than the one before."""

    team: Team
    start: Bundle
    profile: Callable[[Bundle], Profile]
    most_rounds: int
    rounds: int = 0
    kept: list[Bundle] = field(default_factory=list)

    def work(self) -> None:
        """Raises what the client raises. What was kept until then stands."""
        team, draft, first = self.team, Draft(None, self.start), self.profile(self.start)
        loop, least = Loop(Handover, lambda _: None, lambda: None), [first.us or 0.0]

        def build_and_time(_: BuildAndTime) -> str:
            if loop.has_refused or not draft.is_changed:
                raise Refused("nothing has changed, or an earlier call in this reply failed, so no round was spent")
            self.rounds += 1
            if self.rounds >= min(self.most_rounds, MOST_ROUNDS):
                loop.end()
            team.tell(f"the optimiser's round {self.rounds}")
            tried = team.lab.trial(bundle := draft.freeze(team.versions))
            if tried.verdict.outcome != "passed":
                return describe(tried, draft.texts())
            now = self.profile(bundle)
            if now.us is None or now.us >= least[-1] * (1 - LEAST_GAIN):
                return f"It passes, and is not kept: it is no faster than the best so far.\n{as_data('time', now.text)}"
            self.kept.append(bundle)
            least.append(now.us)
            return f"It passes, and is kept.\n{as_data('time', now.text)}"

        toolbox = Toolbox(team.task, draft, shelf_of(team.task), team.library, team.lab, [])
        texts = draft.texts()
        own = sorted((name for name in texts if name.startswith("op_")), key=lambda name: name not in first.text)
        files, unquoted = quoted({name: texts[name] for name in own})
        context = {"task": team.task, "platform": team.task.platform, "cases": case_lines(team.task, team.lab)}
        context |= {"files": files, "unquoted": unquoted, "profile": first.text}
        system, task = (
            prompt(f"optimiser{part}", rounds=min(self.most_rounds, MOST_ROUNDS), **context) for part in ("", "-task")
        )
        tools = [*toolbox.reading(), *toolbox.writing(), action("build_and_time", BuildAndTime, build_and_time)]
        loop.run(team.client, Conversation("optimiser", system, task, (), ()), tools, MOST_REPLIES)
