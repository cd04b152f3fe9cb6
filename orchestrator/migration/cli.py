"""`port survey`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from orchestrator.options import UNCHECKED, Defines, Include, Jobs, Json, Soc, Target, read_defines, read_pairs
from portio.errors import InputError


def survey(
    path: Annotated[Path, Argument(help="A repository, or a folder of A3 operators.")],
    batch: Annotated[Path | None, Option(metavar="FILE", help="Write a batch file that ports them.")] = None,
    target: Target = None,
    soc: Soc = None,
    include: Include = None,
    defines: Defines = None,
    pairs: Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="A choice of the rewrites.")] = None,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """List what each A3 operator needs to run on A5. Nothing is built or changed."""
    from orchestrator.display import survey_lines
    from orchestrator.migration import survey as surveying
    from orchestrator.migration.asking import ask_migration
    from orchestrator.progress import Progress
    from orchestrator.review.asking import ask
    from portio.atomic import write_atomically

    if batch and batch.exists():
        raise InputError("is there already, and would be lost. Name another file", batch)
    review, settings = ask(path, {"target": target, "soc": soc, "jobs": jobs})
    macros, choices = read_defines(defines or []), read_pairs(pairs or ())
    asked = ask_migration(review.path, review.platform, choices, include=include or (), defines=macros)
    found = surveying.survey(asked.source, asked.choices, settings.jobs, Progress())
    lines = survey_lines(found.operators) or [f"{path} holds no AscendC kernel"]
    if batch and found.operators:
        write_atomically(batch, surveying.batch_text(found, batch.resolve().parent))
        lines.append(f"`port batch {batch}` ports those that are ready or mechanical")
    print("\n".join(lines), file=sys.stderr if as_json else sys.stdout)
    if as_json:
        print(json.dumps({"schema": 1, "survey": [each.model_dump() for each in found.operators]}))
    raise typer.Exit(0 if found.operators else UNCHECKED)
