"""`port bench`. It imports what it needs when it runs."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from orchestrator.options import Before, Check, Defines, Families, Include, Json, Soc, Target, Timeout
from portio.errors import InputError

_ONE_SIDE = 'Options for {} alone, as one word, such as "-D TILE=64 -- 8192".'


def bench(
    words: Annotated[
        list[str], Argument(metavar="A [B] [-- ARGS]", help="Bundles, trees or programs, then arguments for a program.")
    ],
    op: Annotated[str | None, Option(metavar="NAME", help="What both compute, such as matmul.")] = None,
    reference: Annotated[Path | None, Option(metavar="PATH", help="What the outputs are checked against.")] = None,
    cases: Annotated[
        Path | None, Option(metavar="FILE", help="The cases, in JSON Lines. They may be of any size.")
    ] = None,
    chosen: Annotated[
        list[str] | None,
        Option(
            "--case", metavar="NAME", help="Only the cases, or the operator's timed cases, with this in their name."
        ),
    ] = None,
    program: Annotated[str | None, Option(metavar="NAME", help="Which of a project's programs to build.")] = None,
    kernel: Annotated[str | None, Option(metavar="NAME", help="Which of a tree's entry points to call.")] = None,
    families: Families = None,
    include: Include = None,
    defines: Defines = None,
    before: Before = None,
    check: Check = None,
    only_a: Annotated[str, Option("--a", metavar="OPTIONS", help=_ONE_SIDE.format("A"), show_default=False)] = "",
    only_b: Annotated[str, Option("--b", metavar="OPTIONS", help=_ONE_SIDE.format("B"), show_default=False)] = "",
    target: Target = None,
    soc: Soc = None,
    box: Annotated[str | None, Option(metavar="NAME", help="Measure on this box's card.")] = None,
    pairs: Annotated[int, Option(metavar="N", min=2, max=1000, help="On a card, how often each side has a turn.")] = 5,
    launches: Annotated[
        int | None, Option(metavar="N", min=1, help="End a program's model run after N launches.")
    ] = None,
    count_repeats: Annotated[
        bool, Option("--count-repeats", help="Count a launch as often as a program repeats it.")
    ] = False,
    full_check: Annotated[
        bool, Option("--full-check", help="Check outputs at full size, however long it takes.")
    ] = False,
    trace: Annotated[Path | None, Option(metavar="FILE", help="Write a trace that Perfetto opens.")] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write a report there, with pictures and the trace.")
    ] = None,
    timeout: Timeout = None,
    as_json: Json = False,
) -> None:
    """Profile one kernel, or compare the speed of two."""
    from orchestrator.bench.asking import Options, Plan, ask_sides
    from orchestrator.bench.benching import carry_out
    from orchestrator.bench.showing import check_destinations, describe, write_files
    from orchestrator.progress import showing_progress

    after = len(sys.argv) - 1 - sys.argv.index("--") if "--" in sys.argv else 0
    paths, arguments = words[: len(words) - after], words[len(words) - after :]
    if len(paths) not in (1, 2):
        raise InputError(f"bench takes one path or two, and was given {len(paths)}. A program's arguments go after --")
    if only_b and len(paths) == 1:
        raise InputError("--b is for a second path, and there is none")
    check_destinations(trace, out)
    shared = Options(op, reference, cases, program, kernel, soc, before, check, include or [], defines or [], arguments)
    own = [shared.with_own(flag, text) for flag, text in (("--a", only_a), ("--b", only_b))]
    flags = {"target": target, "box": box, "timeout": timeout, "families": families or None}
    sides, settings = ask_sides(list(zip(map(Path, paths), own, strict=False)), **flags)
    if chosen and all(side.is_program for side in sides):
        raise InputError("--case is for an operator, and a program's `main` fixes its sizes. Its arguments go after --")
    plan = Plan(tuple(chosen or ()), pairs, launches, count_repeats, full_check, spans=bool(trace or out))
    with showing_progress() as progress:
        result, estimates = carry_out(sides, plan, settings, progress)
    result = write_files(result, estimates, sides[0].platform, trace, out)
    print(describe(result), file=sys.stderr if as_json else sys.stdout)
    if as_json:
        print(json.dumps(result.model_dump(mode="json")))
    raise typer.Exit(result.exit_code)
