"""Checks everything that the user gave, before any work starts."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kb.operators import folded
from kb.platform import find_platform
from opspec.cases import read_cases
from opspec.cutting import checkable
from opspec.operators import built_in, operators
from opspec.reference import check_reference, default_cases
from opspec.task import Task
from orchestrator.delivery import claim_folder
from orchestrator.migration.asking import ask_migration, holds_ascendc
from orchestrator.model_task import HOW_TO_CONFIGURE, bundle_to_mend, check_source, contract_for, name_for
from orchestrator.options import read_pairs
from orchestrator.runs import Request
from orchestrator.settings import Settings, find_model
from orchestrator.translation.asking import ask_translation, holds_cuda
from portio.errors import InputError, Unavailable, unknown_name
from templates.families import find_users_family, users_families
from workers.roster import MIGRATE, MODEL, ROUTES, TRANSLATE, WORKERS

_LATER_ROUTES = ("lower",)


@dataclass(frozen=True)
class Asked:
    """The flags of `port run` that say what to write."""

    op: str | None = None
    cases: Path | None = None
    reference: Path | None = None
    source: Path | None = None
    kernel: str | None = None
    route: str | None = None
    pairs: tuple[str, ...] = ()
    edges: bool = True
    out: Path | None = None
    apply: bool = False
    building: Mapping[str, Any] = field(default_factory=dict)
    """How A3 or CUDA source is built and run: `include`, `defines`, `before`, `check` and `seed`."""
    arguments: tuple[str, ...] = ()


def _route(asked: str | None) -> str | None:
    route = asked and asked.strip().casefold()
    if route in _LATER_ROUTES and route not in ROUTES:
        raise Unavailable("route", f"this version has no {route} route. It has: {', '.join(ROUTES)}")
    if route and route not in ROUTES:
        raise InputError("--route: " + unknown_name("route", route, ROUTES))
    return route or None


def _refuse_a_stranger(op: str | None, asked: Asked, route: str | None, has_model: bool, known: list[str]) -> None:
    """Raises unless a model can write an operator that is neither built in nor a family of the user's."""
    if op is not None and not (asked.reference or asked.source):
        raise InputError(unknown_name("operator", op, dict.fromkeys(known)))
    if route not in (None, MODEL) or not has_model:
        why = f"--route is {route}" if has_model else "no model is configured, so nothing was sent anywhere"
        raise Unavailable(
            "route",
            f"no template writes this operator, and {why}. {HOW_TO_CONFIGURE}. If it computes a known operator, add"
            f" --op, and the kernel is checked against the reference. Known: {', '.join(known)}",
        )
    if asked.reference is None:
        raise InputError("a kernel is judged against a reference. Give --reference, or --op for a built-in operator")
    if op is not None and not re.fullmatch(r"[A-Za-z_][\w.-]{0,47}", op, re.ASCII):
        raise InputError(f"--op {op!r} is to name files and a function; use up to 48 letters, digits and underscores")


def _refuse_options_of_a_port(asked: Asked, route: str | None) -> None:
    given = [name for name, value in asked.building.items() if value not in (None, (), {})]
    if route == TRANSLATE or asked.arguments:
        what = "--route translate is" if route == TRANSLATE else f"arguments such as {asked.arguments[0]!r} are"
        raise InputError(f"{what} for a port of CUDA. Name a .cu file with --source", asked.source)
    if route == MIGRATE or asked.apply:
        what = "--route migrate" if route == MIGRATE else "--apply"
        raise InputError(f"{what} is for a port of your own A3 kernels. Name them with --source", asked.source)
    if given:
        what = "-D" if given[0] == "defines" else f"--{given[0]}"
        raise InputError(f"{what} is for a port of your own A3 kernels or CUDA. Name them with --source", asked.source)


def _own_source(settings: Settings, asked: Asked, route: str | None) -> Request | None:
    """None unless the source is AscendC or CUDA, and no template or model is asked for in its place."""
    source, platform = asked.source, find_platform(settings.target, settings.soc)
    has_template = asked.op and (
        built_in(asked.op) or find_users_family(asked.op, platform.target, settings.family_places)
    )
    due = (route,) if route else (MIGRATE,) if asked.apply else () if has_template else (MIGRATE, TRANSLATE)
    options: dict[str, Any] = {
        "op": asked.op,
        "reference": asked.reference,
        "cases": asked.cases,
        "kernel": asked.kernel,
    }
    options |= {"edges": asked.edges, "only": route is not None, **asked.building}
    if not (source and source.exists()):
        request = None
    elif MIGRATE in due and not asked.arguments and holds_ascendc(source.resolve()):
        request = Request(
            migration=ask_migration(source, platform, read_pairs(asked.pairs), apply=asked.apply, **options)
        )
    elif TRANSLATE in due and not asked.apply and holds_cuda(source.resolve()):
        request = Request(
            translation=ask_translation(source, platform, read_pairs(asked.pairs), asked.arguments, **options)
        )
    else:
        request = None
    if request is None:
        _refuse_options_of_a_port(asked, route)
        return None
    out = asked.out and asked.out.absolute()
    model = settings.model if find_model(settings, settings.model) else None
    return request.model_copy(
        update={"out": out, "replaceable": claim_folder(out, settings.home) if out else {}, "model": model}
    )


def make_request(settings: Settings, asked: Asked) -> Request:
    known = [*(spec.name for spec in operators()), *(each.op for each in users_families(settings.family_places))]
    if asked.op is None and asked.reference is None and asked.source is None:
        raise InputError(f"name the operator with --op. Known: {', '.join(known)}.")
    if asked.kernel and not asked.source:
        raise InputError("--kernel names a kernel in --source, which is not given")
    platform, route = find_platform(settings.target, settings.soc), _route(asked.route)
    if port := _own_source(settings, asked, route):
        return port
    reference, source = (path and path.absolute() for path in (asked.reference, asked.source))
    if source:
        check_source(source, asked.kernel)
    bundle = bundle_to_mend(source, platform.target) if route in (None, MODEL) else None
    op = asked.op if asked.op is not None or not bundle else bundle.manifest.op
    has_model = find_model(settings, settings.model) is not None

    family = None if op is None else find_users_family(op, platform.target, settings.family_places)
    spec = built_in(op)
    if op is not None and not (family or spec) and folded(op) in map(folded, known):
        raise Unavailable("route", f"the family {op} does not have {platform.target} among its targets")
    cases = asked.cases
    if reference is not None:
        check_reference(reference)
        cases = cases or default_cases(reference)
    if not (family or spec):
        _refuse_a_stranger(op, asked, route, has_model, known)
    if not has_model and (bundle or route == MODEL):
        raise Unavailable("route", f"no model is configured, so nothing was sent anywhere. {HOW_TO_CONFIGURE}")

    task = Task(
        op=family.op if family else spec.name if spec else op or name_for(reference, source),
        platform=platform,
        reference=reference,
        parameters=read_pairs(asked.pairs),
        source=source,
        kernel=asked.kernel,
        route=MODEL if bundle or not (family or spec) else route,
    )
    if task.parameters and task.route == MODEL:
        raise InputError("--set is for a template's parameters, and a model writes this kernel")
    if family:
        task = task.model_copy(update={"family": family.folder})
        family.render(platform, task.parameters)
    if family and family.contract:
        check_reference(reference := reference or family.reference)
        cases = cases or family.cases
        task = task.model_copy(update={"contract": family.contract, "reference": reference, "shapes": family.shapes})
    task = task.model_copy(update={"cases": read_cases(cases) if cases else ()})
    if not (family or spec):
        if not task.cases:
            raise InputError("has no cases. Give --cases, or put a .jsonl file of the same name beside it", reference)
        task = task.model_copy(update={"contract": contract_for(task, bundle)})
    if not asked.edges:
        task = task.model_copy(update={"shapes": task.shapes.model_copy(update={"edges": False})})
    task = task.model_copy(update={"cases": checkable(task.spec, task.cases)})
    for case in task.cases:
        task.spec.check(case)
    for worker in WORKERS:
        worker.fits(task)
    out = asked.out and asked.out.absolute()
    replaceable = claim_folder(out, settings.home) if out else {}
    return Request(task=task, out=out, replaceable=replaceable, model=settings.model if has_model else None)
