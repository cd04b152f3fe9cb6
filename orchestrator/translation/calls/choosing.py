"""Chooses the launcher, and its form for each case's dtypes."""

from collections.abc import Sequence

from opspec.cases import Case
from opspec.user.names import pair_names
from orchestrator.translation.calls.signature import Launcher, NotCallable, read_launcher
from orchestrator.translation.job import Job
from portio.errors import Unavailable

_HOW = "Add a host function that takes pointers and numbers, and launches it"


def _callable(job: Job) -> tuple[list[Launcher], list[str]]:
    program, name = job.program, job.request.source.kernel
    kernels = {each.name for each in program.kernels}
    reaching = program.users(job.chosen or kernels) if name is None or name in kernels else {name}
    launchers, refusals = [], []
    for function in program.functions:
        is_plain = function.space == "host" and function.body and not function.file.in_directive(function.start)
        if is_plain and function.name in reaching:
            try:
                launchers.append(read_launcher(program, function))
            except NotCallable as error:
                place = function.file.place(function.start)
                refusals.append(f"{place.file}:{place.line}: {function.name} cannot be called on cases: {error}")
    return launchers, refusals


def _likeness(launcher: Launcher, cases: Sequence[Case]) -> tuple[int, int]:
    given = {name for case in cases for name in case.inputs}
    paired = pair_names((each.name for each in launcher.formals), given)
    inputs = sum(each.type.is_const and each.name not in paired for each in launcher.tensors)
    return (len(paired), -inputs) if cases else (0, 0)


def choose_launcher(job: Job, cases: Sequence[Case]) -> list[Launcher]:
    """The outermost, with its overloads for other dtypes. For one kernel, that which launches the fewest others."""
    program, (launchers, refusals) = job.program, _callable(job)
    if not launchers:
        raise Unavailable("run", f"{refusals[0] if refusals else 'no host function launches the kernel'}. {_HOW}")
    kernels, names = {each.name for each in program.kernels}, {each.function.name for each in launchers}

    def merit(launcher: Launcher) -> tuple[int, bool, tuple[int, int]]:
        name = launcher.function.name
        launched = len(program.reach([name]) & kernels) if job.chosen else 0
        return -launched, names.isdisjoint(program.users([name]) - {name}), _likeness(launcher, cases)

    best = max(map(merit, launchers))
    chosen = [each for each in launchers if merit(each) == best]
    if len(listed := dict.fromkeys(each.function.name for each in chosen)) > 1:
        raise Unavailable("run", f"{len(listed)} launchers fit: {', '.join(listed)}. Choose one with --kernel")
    form = [(each.name, each.kind) for each in chosen[0].formals]
    return [launcher for launcher in chosen if [(each.name, each.kind) for each in launcher.formals] == form]
