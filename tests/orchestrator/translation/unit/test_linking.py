"""The search for a kernel's sizes, with NumPy in the kernel's place."""

from dataclasses import replace

import numpy as np

from orchestrator.translation.unit.linking import find_links
from orchestrator.translation.unit.operand import Operand
from orchestrator.translation.unit.product import Product
from orchestrator.translation.unit.sample import BLOCK, GRID, Sample
from orchestrator.translation.unit.trying import Trier


def square(sample):
    side, (across, down, _) = sample.knobs["side"], (sample.knobs[axis] for axis in GRID)
    if any(data.size < side * side for data in sample.before.values()):
        return None
    c = sample.before["c"].copy()
    a, b, out = (each[: side * side].reshape(side, side) for each in (sample.before["a"], sample.before["b"], c))
    out[: down * 16, : across * 16] = (a.astype(np.float32) @ b.astype(np.float32))[: down * 16, : across * 16]
    return replace(sample, after={"c": c})


def test_a_large_launch_is_searched_at_less_than_its_own_cost():
    knobs = dict(zip((*GRID, *BLOCK, "side"), (63, 63, 1, 16, 16, 1, 1000), strict=True))
    seen = Sample(knobs, {}, {name: np.zeros(1, np.float16) for name in "abc"})
    sizes = {"b": 1, "h": 1, "m": 1000, "n": 1000, "k": 1000}
    trier = Trier(Product(sizes, Operand("a", "bmk"), Operand("b", "bkn"), Operand("c", "bmn")), seen, square)
    (link,) = find_links(trier).links
    assert set(link.sizes) == set("mnk") and link.powers == {"side": 1, "grid.x": 1, "grid.y": 1}
    assert trier.spent < trier.form.work / 4
