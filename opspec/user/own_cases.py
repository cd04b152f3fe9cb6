"""The cases that a reference brings with it. They are sized for a card, so smaller copies replace the large ones."""

from pathlib import Path
from typing import Any

from opspec.cases import MAX_CASES, Case, parse_inputs
from opspec.cutting import standing_for
from opspec.dtypes import is_float
from opspec.shape_rules import ShapeRules
from opspec.user.bench import CASES, read_bench_cases
from opspec.user.evaluation import Evaluation
from opspec.user.process import TooCostly
from opspec.user.reference import Reference, open_reference
from opspec.user.resizing import MOST_ELEMENTS, Resizer
from portio.errors import InputError

# Copies aim well below the limit, since a task has many cases.
_COPY_ELEMENTS = 1 << 20
_TILE = 64


def own_cases(path: Path) -> tuple[Case, ...]:
    reference = open_reference(path)
    cases = read_bench_cases(reference.file.with_name(CASES)) if reference.bench else _generated(reference)

    def trial(case: Case, budget: int | None) -> Evaluation:
        feed = reference.feed(reference.route(case.inputs), reference.draw(case, 0), 0, {})
        return Evaluation(reference, feed, budget)

    resizer = Resizer(cases, ShapeRules(), trial)
    return tuple(emulable(resizer, case) for case in cases)


def _generated(reference: Reference) -> tuple[Case, ...]:
    groups = reference.process.ask({"do": "groups", "seed": 0})["groups"]
    if not 0 < len(groups) <= MAX_CASES:
        raise reference.mistake(f"the file makes {len(groups):,} groups of inputs, and must make 1 to {MAX_CASES:,}")
    cases = []
    for number, group in enumerate(groups):
        items = [{"name": name, **_item(value, number)} for name, value in group.items()]
        try:
            inputs = parse_inputs({"inputs": items}, reference.file.parent)
        except InputError as error:
            raise reference.mistake(f"group {number + 1} of the file's inputs: {error.cause}") from error
        cases.append(Case(name=f"group-{number + 1}", inputs=inputs))
    return tuple(cases)


def _item(value: Any, group: int) -> dict[str, Any]:
    if isinstance(value, dict):
        ends = value["range"] and [end if is_float(value["dtype"]) else int(end) for end in value["range"]]
        return {**value, "type": "tensor", "range": ends, "input_group": group}
    if isinstance(value, list) and value and all(isinstance(member, dict) for member in value):
        return {"type": "tensor_list", "tensors": [_item(member, group) for member in value]}
    return {"type": "attr", "value": value}


def emulable(resizer: Resizer, case: Case) -> Case:
    """The case, or else a copy with its outer axes cut down first. Each size keeps its remainder by a tile."""
    if not isinstance(resizer.refusal(case, case), TooCostly):
        return case
    layout = resizer.layout(case)
    sizes = {knob: knob.size for knob in layout.knobs}
    copy = case
    for least in (2 * _TILE, 1):
        for knob in reversed(layout.knobs):
            while sizes[knob] > (least if knob.is_length else min(least, 4)):
                half = sizes[knob] // 2
                sizes[knob] = half - half % _TILE + sizes[knob] % _TILE if half >= _TILE else half
                copy = layout.at(sizes)
                if copy.elements > _COPY_ELEMENTS:
                    continue
                if (refusal := resizer.refusal(copy, case)) is None:
                    return standing_for(copy, case)
                if not isinstance(refusal, TooCostly):
                    sizes[knob] = knob.size
                    break
                if not knob.is_length and sizes[knob] > 16:
                    sizes[knob] //= 2  # Each run that is too costly takes the whole budget.
    copy = layout.at(sizes)
    is_usable = copy.elements < case.elements and (copy.elements > MOST_ELEMENTS or not resizer.refusal(copy, case))
    return standing_for(copy, case) if is_usable else case
