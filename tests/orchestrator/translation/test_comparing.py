import numpy as np
import pytest
from ml_dtypes import bfloat16

from orchestrator.translation.comparing import against_the_oracle, as_array

DATA = np.random.default_rng(0).normal(size=4096).astype(np.float32)


def changed(values, at, value):
    copy = values.copy()
    copy[at] = value
    return copy


@pytest.mark.parametrize("dtype", [np.float32, np.float16, bfloat16])
def test_the_last_bit_may_differ(dtype):
    original = DATA.astype(dtype)
    port = (original.view(f"u{original.itemsize}") ^ (np.abs(DATA) > 1e-3)).view(dtype)
    assert against_the_oracle(port, original).passed


@pytest.mark.parametrize(
    "port",
    [DATA * np.float32(1.002), changed(DATA, 7, 0), changed(DATA, 7, np.nan), np.roll(DATA, 1), DATA[:-1]],
    ids=["scale", "one element", "nan", "order", "size"],
)
@pytest.mark.parametrize("size", [1, 1e-12])
def test_a_planted_error_fails_at_any_size_of_data(port, size):
    assert not against_the_oracle(
        port * np.float32(size), DATA * np.float32(size), lambda: DATA * np.float32(size)
    ).passed


def test_the_port_may_vary_as_the_original_does_and_no_more():
    def noisy(seed, amount):
        return (DATA + amount * np.random.default_rng(seed).normal(size=DATA.size)).astype(np.float32)

    assert against_the_oracle(noisy(1, 0.01), DATA, lambda: noisy(2, 0.01)).passed
    assert not against_the_oracle(noisy(1, 0.03), DATA, lambda: noisy(2, 0.01)).passed
    assert not against_the_oracle(noisy(1, 1), DATA, lambda: noisy(2, 1)).passed


def test_an_order_that_varies_in_the_original_may_vary_in_the_port():
    original = np.arange(100, dtype=np.int32)
    assert against_the_oracle(np.roll(original, 3), original, lambda: original[::-1]).passed
    assert not against_the_oracle(changed(original, 3, 4), original, lambda: original[::-1]).passed


def test_integers_among_bytes_of_no_known_type_must_be_exact():
    original = changed(DATA.view(np.int32), 5, 100_000)
    port, theirs = (as_array(each.tobytes(), None) for each in (changed(original, 5, 100_001), original))
    assert not against_the_oracle(port, theirs, typed=False).passed


def test_a_little_padding_from_unset_variables_is_left_out_and_a_whole_result_is_not():
    pattern = np.frombuffer(b"\xfe" * 4, np.float32)[0]
    for unset, passes in ((slice(-8, None), True), (slice(None), False)):
        comparison = against_the_oracle(changed(DATA, unset, 5), DATA, lambda at=unset: changed(DATA, at, pattern))
        assert comparison.passed == passes
