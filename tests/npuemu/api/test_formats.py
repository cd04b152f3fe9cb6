"""Every number format and rounding mode, against tables that are built here from the formats' definitions."""

import numpy as np
import pytest

pytestmark = pytest.mark.xdist_group("formats")

EVEN, DOWN, UP, AWAY, ZERO, ODD, HYBRID = range(7)


def magnitudes(exponent_bits, mantissa_bits, bias, count):
    exponent, mantissa = np.divmod(np.arange(2 ** (exponent_bits + mantissa_bits))[:count], 2**mantissa_bits)
    return ((exponent > 0) + mantissa / 2**mantissa_bits) * 2.0 ** (np.maximum(exponent, 1) - bias)


# The finite magnitudes in the order of their codes, and the sign bit.
FORMATS = {
    "half": (magnitudes(5, 10, 15, 0x7C00), 0x8000),
    "bfloat16_t": (magnitudes(8, 7, 127, 0x7F80), 0x8000),
    "fp8_e5m2_t": (magnitudes(5, 2, 15, 0x7C), 0x80),
    "fp8_e4m3fn_t": (magnitudes(4, 3, 7, 0x7F), 0x80),
    "fp4x2_e2m1_t": (np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6]), 8),
    "fp4x2_e1m2_t": (np.arange(8) / 4, 8),
}


@pytest.fixture
def convert(kernels):
    def run(to, source, bits, rounding=EVEN, saturate=False):
        values = np.asarray(bits).astype(np.uint64)
        return kernels("api/formats.asc", to, source, rounding, int(saturate), values=values)["values"]

    return run


def bits_of(values):
    return np.asarray(values, np.float32).view(np.uint32)


def floats_of(bits):
    return bits.astype(np.uint32).view(np.float32)


@pytest.mark.parametrize("name", FORMATS)
def test_every_finite_code_has_its_value(convert, name):
    table, sign = FORMATS[name]
    codes = np.arange(len(table))
    assert floats_of(convert("float", name, np.r_[codes, codes | sign])).tolist() == [*table, *-table]


@pytest.mark.parametrize("rounding", [EVEN, DOWN, UP, AWAY, ZERO, ODD])
@pytest.mark.parametrize("name", FORMATS)
def test_each_mode_picks_the_right_neighbour(convert, name, rounding):
    table, sign = FORMATS[name]
    random = np.random.default_rng(rounding)
    low = random.integers(len(table) - 1, size=4000)
    part, negative = random.integers(8, size=low.size) / 8, random.integers(2, size=low.size) == 1
    values = (table[low] + part * (table[low + 1] - table[low])) * np.where(negative, -1, 1)
    up = {
        EVEN: (part > 0.5) | ((part == 0.5) & (low % 2 == 1)),
        DOWN: (part > 0) & negative,
        UP: (part > 0) & ~negative,
        AWAY: part >= 0.5,
        ZERO: 0,
        ODD: (part > 0) & (low % 2 == 0),
    }[rounding]
    assert convert(name, "float", bits_of(values), rounding).tolist() == (low + up + negative * sign).tolist()


@pytest.mark.parametrize(
    ("name", "kept", "saturated"),
    [
        ("half", [0x7C00, 0xFC00, 0x7FFF], [0x7BFF, 0xFBFF, 0]),
        ("fp8_e5m2_t", [0x7C, 0xFC, 0x7F], [0x7B, 0xFB, 0]),
        ("fp8_e4m3fn_t", [0x7F, 0xFF, 0x7F], [0x7E, 0xFE, 0]),
        ("hifloat8_t", [0x6F, 0xEF, 0x80], [0x6E, 0xEE, 0]),
        ("fp4x2_e2m1_t", [7, 15, 0], [7, 15, 0]),
        ("fp8_e8m0_t", [146, 0xFE, 0xFF], [146, 0xFE, 0xFF]),
        ("int8_t", [1_000_001 % 256, 0x80, 0], [0x7F, 0x80, 0]),
        ("int4x2_t", [1, 8, 0], [7, 8, 0]),
    ],
)
def test_overflow_infinity_and_nan(convert, name, kept, saturated):
    values = bits_of([1_000_001, -np.inf, np.nan])
    assert convert(name, "float", values).tolist() == kept
    assert convert(name, "float", values, saturate=True).tolist() == saturated


def test_hifloat_tapers_and_rounds_ties_away(convert):
    tapered = [
        2.0**exponent * (1 + mantissa / steps)
        for exponent in range(-22, 16)
        for steps in [8 if abs(exponent) < 4 else 4 if abs(exponent) < 8 else 2 if abs(exponent) < 16 else 1]
        for mantissa in range(steps)
    ]
    table = np.array([0, *tapered[:-1]])
    decoded = floats_of(convert("float", "hifloat8_t", np.arange(128)))
    assert np.sort(decoded).tolist() == [*table, np.inf]
    assert decoded[[0b0001000, 0b0101110, 0b0011000]].tolist() == [1, 14, 0.5]
    ties = bits_of((table[1:] + table[:-1]) / 2)
    assert decoded[convert("hifloat8_t", "float", ties, AWAY)].tolist() == table[1:].tolist()
    assert decoded[convert("hifloat8_t", "float", ties - 1, AWAY)].tolist() == table[:-1].tolist()


def test_hybrid_rounding_takes_its_threshold_from_the_lowest_bits(convert):
    # 17 lies a quarter of the way from 16 to 20. Below 16 the rounding is to nearest.
    values = np.r_[bits_of([17]) + np.array([0x0FFF, 0x3000]), bits_of([1.03125])]
    assert floats_of(convert("float", "hifloat8_t", convert("hifloat8_t", "float", values, HYBRID))).tolist() == [
        20,
        16,
        1,
    ]


def test_a_long_integer_is_rounded_once(convert):
    just_above_a_tie = 2**62 + 2**38 + 1
    assert floats_of(convert("float", "int64_t", [just_above_a_tie])).tolist() == [2**62 + 2**39]
    assert convert("double", "int64_t", [2**62 + 1], UP).view(np.float64).tolist() == [2**62 + 1024]


def test_widening_to_an_unsigned_type_always_saturates(convert):
    assert convert("uint32_t", "int16_t", [0xFFFF, 5]).tolist() == [0, 5]
