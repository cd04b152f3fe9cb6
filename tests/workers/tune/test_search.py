import pytest

from kb.platform import find_platform
from templates.families import FAMILIES
from templates.matmul import Matmul
from workers.tune.search import MOST_CANDIDATES, Search

A5 = find_platform("a5")


def search(family, cost, fixed=()):
    def timer(candidates):
        return [cost(family.configure(A5, dict(fixed) | each)) for each in candidates]

    found = Search(family, A5, dict(fixed), timer)
    return found.run(), found


def test_it_trades_one_size_for_another_where_both_do_not_fit():
    faster, _ = search(Matmul(), lambda each: 1e9 / each.tile_n + 1e5 / each.tile_m)
    assert int(faster[0][0]["tile_n"]) == 512 and int(faster[0][0]["tile_m"]) == 128


def test_a_setting_of_the_users_stays_and_a_gain_too_small_is_none():
    faster, found = search(Matmul(), lambda each: 1000 + each.tile_m + 0.01 * each.l1_steps, {"tile_m": "256"})
    assert faster == [] and len(found.times) > 1
    assert not any("tile_m" in dict(key) for key in found.times)


def test_a_candidate_that_does_not_run_is_passed_over():
    faster, _ = search(Matmul(), lambda each: None if each.tile_m < 128 else each.tile_m)
    assert faster[0][0] == {"tile_m": "128"}


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.op)
def test_every_candidate_fits_the_chip_and_the_search_ends(family):
    times = iter(0.9**turn for turn in range(1000))
    faster, found = search(family, lambda _: next(times))
    assert faster and len(found.times) <= MOST_CANDIDATES
