"""The command line. Each command imports what it needs when it runs, which keeps `port --help` quick."""

import gc
import json
import os
import signal
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer
from typer import Argument, Option

from orchestrator import box_cli, kb_cli
from orchestrator.batch import cli as batch_cli
from orchestrator.bench import cli as bench_cli
from orchestrator.migration import cli as migration_cli
from orchestrator.options import (
    BAD_INPUT,
    INTERRUPTED,
    UNCHECKED,
    Apply,
    Before,
    BoxName,
    Check,
    Defines,
    Families,
    Include,
    Jobs,
    Json,
    MaxCost,
    MaxIdle,
    MaxMinutes,
    MaxRequests,
    MaxRounds,
    MaxTokens,
    MinRoofline,
    ModelName,
    Soc,
    Target,
    Timeout,
    read_defines,
)
from portio.errors import InputError, Unavailable

if TYPE_CHECKING:
    from orchestrator.result import Result
    from orchestrator.review.request import Review
    from orchestrator.runs import Run
    from orchestrator.settings import Settings

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    epilog="Exit status: 0 passed, 1 blocked, 2 bad usage or input, 3 unchecked.",
)
app.add_typer(box_cli.app, name="box")
app.add_typer(kb_cli.app, name="kb")
app.add_typer(batch_cli.queue, name="queue")

RunName = Annotated[str, Argument(metavar="RUN", help="A run's name, the start of it, its folder, or `last`.")]


def _finish(result: "Result", as_json: bool, root: Path | None = None, *, as_sarif: bool = False) -> NoReturn:
    from orchestrator.display import describe

    if result.path:
        root = Path(result.path) if Path(result.path).is_dir() else Path(result.path).parent
    print(describe(result, root), file=sys.stderr if as_json or as_sarif else sys.stdout)
    if as_json:
        print(json.dumps(result.model_dump(mode="json")))
    if as_sarif:
        from orchestrator.review.sarif import to_sarif

        print(json.dumps(to_sarif(result, root or Path.cwd()), indent=2))
    raise typer.Exit(result.exit_code)


def _carry_out(
    run: "Run", settings: "Settings", as_json: bool, *, as_sarif: bool = False, box: str | None = None
) -> NoReturn:
    print(f"run {run.name}", file=sys.stderr, flush=True)
    try:
        from orchestrator.progress import showing_progress
        from orchestrator.starting import start

        with run.claimed(), showing_progress() as progress:
            result = start(run, settings, progress, box)
    except KeyboardInterrupt:
        with suppress(OSError):  # The terminal may be gone.
            print(f"\ninterrupted. Go on with `port resume {run.name}`", file=sys.stderr)
        raise
    _finish(result, as_json, as_sarif=as_sarif)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"ascendc-port {version('ascendc-port')}")
        raise typer.Exit


@app.callback()
def port(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Port operators to Ascend A5, and check AscendC on a CPU emulator."""


def _limits(*values: float | None) -> dict[str, Any]:
    names = ("max_rounds", "max_requests", "max_idle", "max_tokens", "max_cost", "max_minutes")
    return {name: value for name, value in zip(names, values, strict=True) if value is not None}


@app.command()
def run(
    arguments: Annotated[list[str] | None, Argument(metavar="[-- ARGS]", help="For a CUDA program's `main`.")] = None,
    op: Annotated[str | None, Option(metavar="NAME", help="The operator. `port ops` lists the built-in ones.")] = None,
    target: Target = None,
    source: Annotated[
        Path | None, Option(metavar="PATH", help="An A3 operator, CUDA, Triton, or a bundle to repair.")
    ] = None,
    kernel: Annotated[str | None, Option(metavar="NAME", help="Which kernel of the source, of several.")] = None,
    reference: Annotated[
        Path | None, Option(metavar="PATH", help="A NumPy `reference(...)`, a torch `Model`, or a CANN Bench task.")
    ] = None,
    cases: Annotated[Path | None, Option(metavar="FILE", help="Your own cases, in JSON Lines.")] = None,
    no_edge_shapes: Annotated[bool, Option("--no-edge-shapes", help="Add no shapes to a reference's cases.")] = False,
    pairs: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="A template parameter. `port ops NAME` lists them.")
    ] = None,
    families: Families = None,
    route: Annotated[str | None, Option(metavar="NAME", help="Only template, migrate, translate or model.")] = None,
    include: Include = None,
    defines: Defines = None,
    before: Before = None,
    check: Check = None,
    apply: Apply = False,
    soc: Soc = None,
    box: BoxName = None,
    model: ModelName = None,
    max_rounds: MaxRounds = None,
    max_requests: MaxRequests = None,
    max_idle: MaxIdle = None,
    max_tokens: MaxTokens = None,
    max_cost: MaxCost = None,
    max_minutes: MaxMinutes = None,
    tune: Annotated[bool, Option("--tune", help="Search for a faster version that passes too.")] = False,
    min_roofline: MinRoofline = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Where a bundle that passes goes.")] = None,
    jobs: Jobs = None,
    timeout: Timeout = None,
    as_json: Json = False,
) -> None:
    """Write a kernel, run it, and deliver it if it passes the gates."""
    from orchestrator.request import Asked, make_request
    from orchestrator.runs import create_run
    from orchestrator.settings import load_settings
    from orchestrator.starting import with_box

    limits = _limits(max_rounds, max_requests, max_idle, max_tokens, max_cost, max_minutes)
    flags = {"target": target, "soc": soc, "box": box, "families": families or None, "jobs": jobs, "timeout": timeout}
    settings = load_settings(None, **flags, min_roofline=min_roofline, model=model, **limits)
    building = {
        "include": tuple(include or ()),
        "defines": read_defines(defines or []),
        "before": before,
        "check": check,
    }
    asked = Asked(
        op, cases, reference, source, kernel, route, tuple(pairs or ()), not no_edge_shapes, out, apply, building
    )
    asked = replace(asked, arguments=tuple(arguments or ()))
    request = with_box(make_request(settings, asked), settings).model_copy(update={"limits": limits, "tune": tune})
    _carry_out(create_run(settings.home, request), settings, as_json)


@app.command()
def resume(
    name: RunName,
    apply: Apply = False,
    box: BoxName = None,
    model: ModelName = None,
    max_rounds: MaxRounds = None,
    max_requests: MaxRequests = None,
    max_idle: MaxIdle = None,
    max_tokens: MaxTokens = None,
    max_cost: MaxCost = None,
    max_minutes: MaxMinutes = None,
    min_roofline: MinRoofline = None,
    jobs: Jobs = None,
    timeout: Timeout = None,
    as_json: Json = False,
) -> None:
    """Go on with a stopped run, or judge its edited bundle again."""
    from orchestrator.runs import find_run
    from orchestrator.settings import load_settings

    stored = find_run(load_settings().home, name)
    request, limits = stored.request(), _limits(max_rounds, max_requests, max_idle, max_tokens, max_cost, max_minutes)
    flags = {"jobs": jobs, "timeout": timeout, "min_roofline": min_roofline}
    settings = load_settings(request.review.top if request.review else None, **flags, **limits)
    if min_roofline is not None:
        with stored.claimed():
            stored.amend(request := request.model_copy(update={"min_roofline": settings.min_roofline}))
    if apply and not request.migration:
        raise InputError(f"--apply is for a port of your own A3 kernels, and run {stored.name} is none")
    if request.migration:
        request = request.model_copy(update={"migration": request.migration.model_copy(update={"apply": apply})})
    if request.migration or (not request.review and (model or limits)):
        with stored.claimed():
            stored.amend(
                request.model_copy(update={"model": model or request.model, "limits": request.limits | limits})
            )
    _carry_out(stored, settings, as_json, box=box)


@app.command()
def show(
    name: RunName = "last",
    brief: Annotated[bool, Option("--brief", help="Leave out the transcript of a model's run.")] = False,
    as_json: Json = False,
) -> None:
    """Print a run's result, with its model's transcript and cost, and exit as that run did."""
    from orchestrator.display import describe
    from orchestrator.runs import find_run
    from orchestrator.settings import load_settings
    from portio.text import harmless
    from workers.model.transcript import Transcript

    stored = find_run(load_settings().home, name)
    result, transcript = stored.standing(), Transcript(stored.folder)
    if brief or transcript.usage() is None:
        _finish(result, as_json)
    if as_json:
        print(describe(result), file=sys.stderr)
        print(json.dumps(result.model_dump(mode="json") | {"transcript": transcript.as_json()}))
        raise typer.Exit(result.exit_code)
    print(harmless(transcript.as_text()), end="\n\n")
    _finish(result, as_json)


app.command()(bench_cli.bench)
app.command()(migration_cli.survey)
app.command()(batch_cli.batch)
app.command()(batch_cli.worker)


@app.command()
def review(
    path: Annotated[Path, Argument(help="An operator's folder, a repository, a source file or a bundle.")],
    op: Annotated[str | None, Option(metavar="NAME", help="What it computes, such as matmul.")] = None,
    reference: Annotated[
        Path | None, Option(metavar="PATH", help="A NumPy `reference(...)`, a torch `Model`, or a CANN Bench task.")
    ] = None,
    cases: Annotated[Path | None, Option(metavar="FILE", help="The cases, in JSON Lines.")] = None,
    target: Target = None,
    soc: Soc = None,
    box: BoxName = None,
    static: Annotated[bool, Option("--static", help="Only read the source. Nothing from the tree is run.")] = False,
    kernel: Annotated[str | None, Option(metavar="NAME", help="Which entry point to run, of several.")] = None,
    include: Include = None,
    defines: Defines = None,
    vendor_tree: Annotated[
        Path | None, Option(metavar="DIR", help="The vendor's operators, to look for copies of them.")
    ] = None,
    before: Before = None,
    check: Check = None,
    no_edge_shapes: Annotated[bool, Option("--no-edge-shapes", help="Add no shapes to the cases.")] = False,
    seed: Annotated[int | None, Option(metavar="N", min=0, help="Draw the data of an earlier review.")] = None,
    untrusted: Annotated[bool, Option("--untrusted", help="Ignore the tree's own settings and waivers.")] = False,
    min_roofline: MinRoofline = None,
    jobs: Jobs = None,
    timeout: Timeout = None,
    as_json: Json = False,
    as_sarif: Annotated[bool, Option("--sarif", help="Print SARIF 2.1.0. All else goes to standard error.")] = False,
) -> None:
    """Judge hand-written kernels by the gates."""
    from orchestrator.review.asking import ask

    if as_json and as_sarif:
        raise InputError("--json and --sarif both write to standard output; give one")
    if static and box:
        raise InputError("--static builds and runs nothing, and --box would; give one")
    if static and min_roofline:
        raise InputError("--static runs nothing, and --min-roofline needs a time; give one")
    asked, settings = ask(
        path,
        {"target": target, "soc": soc, "box": box, "jobs": jobs, "timeout": timeout, "min_roofline": min_roofline},
        **{"op": op, "reference": reference, "cases": cases, "kernel": kernel, "include": include or ()},
        **{"defines": read_defines(defines or []), "vendor_tree": vendor_tree, "before": before, "check": check},
        **{"static": static, "edges": not no_edge_shapes, "seed": seed, "untrusted": untrusted},
    )
    if static:
        _finish(_read_only(asked, settings), as_json, as_sarif=as_sarif)
    from orchestrator.runs import Request, create_run
    from orchestrator.starting import with_box

    _carry_out(
        create_run(settings.home, with_box(Request(review=asked), settings)), settings, as_json, as_sarif=as_sarif
    )


def _read_only(asked: "Review", settings: "Settings") -> "Result":
    from orchestrator.progress import Progress
    from orchestrator.review.reviewing import read_only

    return read_only(asked, settings, Progress())  # Plain lines, since a live one needs a thread and readers fork.


@app.command("pre-commit")
def pre_commit(
    files: Annotated[list[Path] | None, Argument(help="The files that a commit changes.")] = None,
    target: Target = None,
) -> None:
    """Read the operators in this repository that use any of these files."""
    from orchestrator.review.asking import ask

    touching = tuple(file.resolve() for file in files or ())
    result = _read_only(*ask(Path(), {"target": target}, static=True, touching=touching))
    if result.operators:
        _finish(result, as_json=False)
    print("no AscendC operator uses these files, so nothing was reviewed")


@app.command()
def emulate(
    path: Annotated[Path, Argument(help="A .asc or .cpp file, or a CMake project, with its own `main`.")],
    arguments: Annotated[list[str] | None, Argument(metavar="[-- ARGS]", help="Arguments for the program.")] = None,
    target: Target = None,
    soc: Soc = None,
    defines: Annotated[
        list[str] | None, Option("-D", metavar="NAME=VALUE", help="A CMake variable, or a macro for a file.")
    ] = None,
    includes: Annotated[
        list[Path] | None, Option("-I", metavar="DIR", help="A folder of headers for a file, such as a library's.")
    ] = None,
    program: Annotated[str | None, Option(metavar="NAME", help="Which of a project's programs to run.")] = None,
    before: Annotated[str | None, Option(metavar="CMD", help="A shell command that makes the inputs.")] = None,
    check: Annotated[str | None, Option(metavar="CMD", help="A shell command that judges the outputs.")] = None,
    timeout: Timeout = None,
    as_json: Json = False,
) -> None:
    """Build an AscendC program, and run it on the emulator with checks."""
    from kb.platform import find_platform
    from npuemu import emulate as emulator
    from npuemu.toolchain import open_toolchain
    from orchestrator.migration.emulating import as_ported
    from orchestrator.progress import Progress
    from orchestrator.result import Result
    from orchestrator.settings import load_settings

    settings = load_settings(target=target, soc=soc, timeout=timeout)
    platform = find_platform(settings.target, settings.soc)
    request = emulator.Emulation(
        path,
        platform,
        read_defines(defines or []),
        program,
        before,
        check,
        tuple(arguments or ()),
        settings.timeout,
        tuple(includes or ()),
    )
    request = as_ported(request, path)
    source = request.path
    progress = Progress()  # Plain lines, since the program writes to the terminal too.
    toolchain = open_toolchain(settings.cache, settings.cxx, progress.tell)
    echo = (sys.stderr if as_json else sys.stdout).fileno()
    verdict = emulator.emulate(request, toolchain, echo=echo, tell=progress.stage).verdict
    result = Result.of(verdict, target=platform.target, soc=platform.soc)
    _finish(result, as_json, source if source.is_dir() else source.parent)


@app.command()
def ops(
    name: Annotated[str | None, Argument(help="An operator, to see its contract.")] = None,
    families: Families = None,
    as_json: Json = False,
) -> None:
    """List the operators that `run --op` takes."""
    from orchestrator.listing import as_lines, list_operators
    from orchestrator.settings import load_settings

    listed = list_operators(name, load_settings(families=families or None).family_places)
    lines = (line for operator in listed for line in as_lines(operator, in_full=name is not None))
    print(json.dumps({"schema": 1, "ops": listed}) if as_json else "\n".join(lines))


@app.command()
def doctor(as_json: Json = False) -> None:
    """Check that this machine can build and emulate kernels."""
    from orchestrator.doctor import examine
    from orchestrator.progress import showing_progress
    from orchestrator.settings import load_settings

    with showing_progress() as progress:
        checks = examine(load_settings(), progress)
    lines = (f"{'ok' if check.ok else 'MISSING':<9}{check.name:<11}{check.detail}" for check in checks)
    print(
        json.dumps({"schema": 1, "checks": [check.model_dump() for check in checks]}) if as_json else "\n".join(lines)
    )
    raise typer.Exit(0 if all(check.ok for check in checks) else UNCHECKED)


def _wants(flag: str) -> bool:
    own = sys.argv[: sys.argv.index("--")] if "--" in sys.argv else sys.argv
    return flag in own


def _refuse(message: str, file: object = None, line: int | None = None, status: int = BAD_INPUT) -> NoReturn:
    if _wants("--json"):
        print(json.dumps({"schema": 1, "error": {"message": message, "file": file and str(file), "line": line}}))
    sys.exit(status)


def _give_up(check: str, reason: str) -> NoReturn:
    from kernelsrc.findings import NotChecked, Verdict
    from orchestrator.result import Result

    try:
        result = Result.of(Verdict(not_checked=(NotChecked(check=check, reason=reason),)))
        _finish(result, _wants("--json"), as_sarif=_wants("--sarif"))
    except typer.Exit:
        sys.exit(UNCHECKED)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # Children have sessions of their own, so they hear of these only from us. `nohup` keeps its meaning.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    # Imports and syntax trees make millions of objects that stay, and the collector would walk them again and again.
    gc.set_threshold(200_000, 50, 100)
    # Cases run side by side, and each golden would otherwise start a thread for every core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app(prog_name="port")
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        _refuse(str(error), error.file, error.line)
    except Unavailable as error:
        if error.check == "queue":  # No kernel is concerned, so there is no result to print.
            print(f"error: {error.reason}", file=sys.stderr)
            _refuse(error.reason, status=UNCHECKED)
        _give_up(error.check, error.reason)
    except OSError as error:
        _give_up("this machine", f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except SystemExit as ending:
        if ending.code == BAD_INPUT:
            _refuse(getattr(ending.__context__, "format_message", lambda: "bad usage")())
        if ending.code == INTERRUPTED:
            from portio.process import end_children

            end_children(for_good=True)
            os._exit(INTERRUPTED)  # Without waiting for threads that are still computing a golden.
        raise
