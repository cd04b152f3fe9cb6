"""One group of the differences between targets."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from gates.target.report import Report
from kernelsrc.device.sites import Site
from kernelsrc.device.survey import Survey
from kernelsrc.device.uses import Use


@dataclass(frozen=True, eq=False)
class Check:
    """`judge` is given a unit's uses of `words`, of those whose text passes `screen`, dead ones among them.

    It is left out of a unit that says none of `needs`. With `once`, one warning is all that it gives for a file.
    `together` means that its uses are judged against each other. `on_cube` means that only a cube core has its
    memories, so that tensors are not followed for it in a vector core's build.
    """

    words: Collection[str]
    judge: Callable[[Sequence[Use], Report], None]
    needs: Collection[str] = ()
    screen: Callable[[Site, Survey], bool] = lambda site, survey: True
    once: bool = False
    uncalled_too: bool = False
    together: bool = False
    on_cube: bool = False

    @cached_property
    def spellings(self) -> frozenset[bytes]:
        return frozenset(word.encode() for word in self.words)


def each_call(judge: Callable[[Use, Report], None]) -> Callable[[Sequence[Use], Report], None]:
    """Judge the uses that are calls of a free function, one by one."""

    def judge_all(uses: Sequence[Use], report: Report) -> None:
        for use in uses:
            if use.site.arguments is not None and not use.site.is_member:
                judge(use, report)

    return judge_all
