"""What a program prints of its results, against what it prints of nonsense."""

import pytest

from npubox.harness.printed import complaint_in


@pytest.mark.parametrize(
    ("real", "nonsense"),
    [
        ("Mismatch at 31: 0.25 vs 0.5", "Mismatch at 0: nan vs 0.68"),
        ("mismatch at index 7: expected 3, got 0", "mismatch at index 0: expected 0, got 99"),
        ("Mismatch: 0.000 != 2.5", "Mismatch: 7e+30 != 1.5"),
        ("Error at (3, 0): 1.5 != 2", "Error at (0, 0): 9 != 2"),
        ("c[5] is wrong", "c[0] is wrong"),
        ("Results differ in 1 places", "Results differ in 32 places"),
        ("Arrays do not match!", "Arrays do not match!"),
        ("Found 3 errors", "Found 64 errors"),
        ("match: false", "match: false"),
        ("a correct? yes\nb correct? no", "a correct? no\nb correct? no"),
        ("result: NOT OK", "result: NOT OK"),
        ("n = 128: PASSED\nn = 100: FAILED", "n = 128: FAILED\nn = 100: FAILED"),
        ("naive ok\ntiled failed.", "naive failed.\ntiled failed."),
    ],
)
def test_a_failure_that_is_only_printed_is_a_complaint(real, nonsense):
    assert complaint_in(real, nonsense) == f"the program's check says: {real.splitlines()[-1]}"


@pytest.mark.parametrize(
    ("real", "nonsense"),
    [
        ("mismatches: 0, worst at 17", "mismatches: 64, worst at 0"),
        ("0 wrong at tolerance 0.001", "64 wrong at tolerance 0.001"),
        ("errors: 0", "errors: 64"),
        ("passed 10, failed 0", "passed 0, failed 10"),
        ("Max error at 5: 1e-07", "Max error at 0: 1e+30"),
        ("max errors: 1e-07 2e-07", "max errors: 3 4"),
        ("last-bit mismatches: 3\nPASSED", "last-bit mismatches: 64\nFAILED"),
        ("Error: 1e-07", "Error: 1e+30"),
        ("Failed to open tuning.cfg, using defaults\nPASSED", "Failed to open tuning.cfg, using defaults\nFAILED"),
        ("size PASS/FAIL\n64 PASS", "size PASS/FAIL\n64 FAIL"),
        ("launches: 0 failed\nPASSED", "launches: 0 failed\nFAILED"),
    ],
)
def test_measures_headings_and_counts_of_zero_are_no_complaints(real, nonsense):
    assert complaint_in(real, nonsense) is None
