"""REPORT.md for a migration."""

import os
import shlex
from importlib.metadata import version
from itertools import groupby

from orchestrator.migration.request import Migration
from orchestrator.migration.tree import PortedTree
from orchestrator.report import REQUIREMENTS, report_template
from orchestrator.result import Result
from workers.migrate.rewrites import REWRITES


def _command(tree: PortedTree, migration: Migration) -> str:
    review = migration.source
    words = [
        "port",
        "run",
        "--source",
        os.path.relpath(review.path, tree.top),
        "--target",
        "a5",
        "--soc",
        tree.platform.soc,
    ]
    for flag, path in (("--reference", review.reference), ("--cases", review.cases)):
        words += [flag, path.name] if path else []
    words += ["--kernel", review.kernel] if review.kernel else []
    words += ["--no-edge-shapes"] * (not review.edges)
    words += [word for name, value in review.defines.items() for word in ("-D", f"{name}={value}")]
    for name, is_on in migration.choices.model_dump(exclude_defaults=True).items():
        words += ["--set", f"{name}={'on' if is_on else 'off'}"]
    return " ".join(shlex.join(words).split())


def render_report(result: Result, tree: PortedTree, migration: Migration) -> str:
    rewrites = []
    for rewrite in REWRITES:
        changes = sorted((each.file, each.line) for each in tree.ported.changes if each.rewrite == rewrite.name)
        places = [
            f"{tree.in_the_patch(file)}:{', '.join(str(line) for _, line in lines)}"
            for file, lines in groupby(changes, lambda change: change[0])
        ]
        rewrites += [(rewrite, places)] if places else []
    return report_template("migration/REPORT.md.j2").render(
        result=result,
        migration=result.migration,
        platform=tree.platform,
        rewrites=rewrites,
        requirements=REQUIREMENTS,
        columns=list(dict.fromkeys(column for case in result.cases for column in case.measures)),
        command=_command(tree, migration),
        version=version("ascendc-port"),
    )
