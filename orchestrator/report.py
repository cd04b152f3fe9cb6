"""REPORT.md: the evidence for a bundle, ready to paste into a pull request."""

import re
import shlex
from importlib.metadata import version
from pathlib import Path

import jinja2

from gates import performance
from gates.roster import GATES
from kb.cards import cards
from kernelsrc.bundle import ASSETS, Bundle
from npubox.speed import microseconds
from opspec.task import Task
from orchestrator.judging import SANITIZER
from orchestrator.result import Result, tally
from orchestrator.speed.showing import kept_pictures, longest_kernels, shares, summary
from orchestrator.state import Record

_SANITIZER_REQUIREMENT = "no case races, hangs, overflows a memory, or touches bytes out of bounds, misaligned or unset"
REQUIREMENTS = {gate.rule.value: gate.requirement for gate in GATES} | {
    SANITIZER: _SANITIZER_REQUIREMENT,
    performance.RULE.value: performance.REQUIREMENT,
}


def as_text(value: object) -> str:
    """Users' words stay words in Markdown, also inside a table."""
    escaped = re.sub(r"[\\`*|<>&$~]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])|\](?=[(\[])", r"\\\g<0>", str(value))
    return " ".join(escaped.split())


def _quoting(text: str) -> str:
    """Our own sentence, in which only what stands between backticks is code."""
    parts = text.split("`")
    is_paired = len(parts) % 2 == 1
    spaced = (re.sub(r"\S(?:.*\S)?", lambda words: as_text(words[0]), " ".join(each.splitlines())) for each in parts)
    kept = (
        " ".join(code.split()) if at % 2 else words for at, (code, words) in enumerate(zip(parts, spaced, strict=True))
    )
    return "`".join(kept) if is_paired else as_text(text)


def _public(text: str) -> str:
    """A box's own words may name its host, its users and its folders. The run's result keeps them."""
    return re.sub(r"(?<![\w.)\]/])/(?:[^\s/:'\"]+/)+", ".../", text.partition(" It printed:")[0])


def _command(task: Task, result: Result) -> str:
    box = result.box
    words = ["port", "run", "--op", task.op, "--target", task.platform.target]
    # A box brings its own chip. Its address is no business of a pull request's readers.
    words += (
        ["--box", box.name if re.fullmatch(r"[\w-]+", box.name) else "BOX"] if box else ["--soc", task.platform.soc]
    )
    if task.family:
        words += ["--families", task.family.name]
    if task.cases and task.cases[0].file and task.cases[0].file.parent != task.family:
        words += ["--cases", task.cases[0].file.name]
    if task.reference and task.reference.parent != task.family:
        words += ["--reference", task.reference.name]
    for flag, value in (
        ("--source", task.source and task.source.name),
        ("--kernel", task.kernel),
        ("--route", task.route),
    ):
        words += [flag, value] if value else []
    words += ["--model", "MODEL"] * (result.model is not None) + ["--no-edge-shapes"] * (
        not task.shapes.edges and not task.family
    )
    words += ["--tune"] * (result.tuned is not None)
    for key, value in task.parameters.items():
        words += ["--set", f"{key}={value}"]
    return " ".join(shlex.join(words).split())


def report_template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    # Paths of the user's own files mean nothing to a reviewer.
    environment.filters |= {
        "text": as_text,
        "quoting": _quoting,
        "public": _public,
        "tally": tally,
        "short": lambda file: Path(file).name if Path(file).is_absolute() else file,
        **{"us": microseconds, "summary": summary, "shares": shares},
        **{"longest_kernels": longest_kernels, "pictures": kept_pictures},
    }
    environment.globals["assets"] = ASSETS
    return environment.get_template(name)


def render_report(result: Result, task: Task, bundle: Bundle, record: Record) -> str:
    return report_template("REPORT.md.j2").render(
        result=result,
        task=task,
        manifest=bundle.manifest,
        record=record,
        cards=[cards()[name] for name in (record.plan.cards if record.plan else ()) if name in cards()],
        requirements=REQUIREMENTS,
        columns=list(dict.fromkeys(column for case in result.cases for column in case.measures)),
        command=_command(task, result),
        version=version("ascendc-port"),
    )
