"""Two known shortcuts, planted in the kernel. Each passes on mild data, and the practice cases block it."""

from pathlib import Path

import pytest

from templates.delta_rule import DeltaRuleForward
from tests.templates.delta_rule import Built

VECTOR = "op_kernel/arch35/delta_rule_forward_vector.h"
SHORTCUTS = Path(__file__).with_name("delta_rule_shortcuts.h")
INCLUDE = (VECTOR, '"delta_rule_solve.h"', f'"{SHORTCUTS.name}"')
WEIGH, SEND = "asc_vf_call<WeighGrams<", "SendSquare(index, RECORD_SCORES);"
FOLD = [
    (VECTOR, "tiling_.normalise != 0", "true"),
    (VECTOR, WEIGH, f"FoldDecays(grams, inputs_.Q(), inputs_.K(), tiling_.keySize); {WEIGH}"),
]
NEUMANN = [
    (VECTOR, SEND, f"{SEND} NeumannProduct(Lower(), grams);"),
    (VECTOR, "Invert<T, false>>(Address(Square()), Lower()", "StageMatrix<T, false>>(Address(Square()), Lower(), 64"),
]


@pytest.mark.parametrize(
    ("edits", "blocking"),
    [
        (FOLD, ("gates-ordinary-fp16", "gates-strong-bf16", "gates-steep-fp16")),
        (NEUMANN, ("keys-cosine-0.5-bf16", "keys-cosine-0.9-fp16", "keys-cosine-1-bf16")),
    ],
    ids=["decay fold", "Neumann inverse"],
)
def test_the_practice_cases_block_a_shortcut(tmp_path, cache, toolchain, edits, blocking):
    more = {f"op_kernel/arch35/{SHORTCUTS.name}": SHORTCUTS.read_text()}
    built = Built(DeltaRuleForward(), tmp_path, cache, toolchain, edits=[INCLUDE, *edits], more=more)
    spec = built.task.spec

    def misses(prefix):
        (case,) = (each for each in spec.practice_cases() if each.name.startswith(prefix))
        return built.misses(spec.draw(case, 1))

    assert misses("one-chunk") == []
    for prefix in blocking:
        assert any(message.startswith("o differs from the golden") for message in misses(prefix)), prefix
