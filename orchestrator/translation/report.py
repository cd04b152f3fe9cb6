"""REPORT.md for a port from CUDA."""

import shlex
from importlib.metadata import version
from itertools import groupby

from orchestrator.report import REQUIREMENTS, report_template
from orchestrator.result import Result
from orchestrator.translation.request import Translation
from workers.translate.passes import PASSES

_MOST_LINES = 12


def _command(request: Translation) -> str:
    asked = request.source
    words = ["port", "run", "--source", asked.path.name, "--target", "a5", "--soc", asked.platform.soc]
    for flag, value in (("--kernel", asked.kernel), ("--op", asked.op)):
        words += [flag, value] if value else []
    for flag, path in (("--reference", asked.reference), ("--cases", asked.cases)):
        words += [flag, path.name] if path else []
    words += ["--no-edge-shapes"] * (not asked.edges)
    words += [word for name, is_on in request.choices if not is_on for word in ("--set", f"{name}=off")]
    words += [word for name, value in asked.defines.items() for word in ("-D", f"{name}={value}")]
    return " ".join(shlex.join([*words, *["--"] * bool(request.arguments), *request.arguments]).split())


def _listed(lines: list[int]) -> str:
    more = f" and {len(lines) - _MOST_LINES} more" * (len(lines) > _MOST_LINES)
    return ", ".join(map(str, lines[:_MOST_LINES])) + more


def render_report(result: Result, request: Translation) -> str:
    assert result.translation is not None
    changes = []
    for name, summary in {step.name: step.summary for step in PASSES}.items():
        found = sorted({(each.file, each.line) for each in result.translation.changes if each.rewrite == name})
        places = [f"{file}:{_listed([line for _, line in its])}" for file, its in groupby(found, lambda each: each[0])]
        changes += [(name, summary, places)] if places else []
    return report_template("translation/REPORT.md.j2").render(
        result=result,
        translation=result.translation,
        platform=request.source.platform,
        changes=changes,
        requirements=REQUIREMENTS,
        columns=list(dict.fromkeys(column for case in result.cases for column in case.measures)),
        command=_command(request),
        version=version("ascendc-port"),
    )
