"""Catlass does two things that C++ leaves undefined and that a card takes. A source that includes it may do both.

It sets a flag and waits for it by an id that it never wrote. And it divides by zero, for a next tile that does not
exist and in a default layout. This module is loaded for each compilation, so it imports nothing.
"""

HEADERS = "include/catlass/"
# Without this, whether the id is in range would depend on what the stack held.
ZEROING = "-ftrivial-auto-var-init=zero"
# How the finding starts, once the run goes on past a division. Inside Catlass it is only a warning.
DIVISION = "an integer is divided by zero"
OUTLIVE_DIVISION = """
namespace npuemu { bool outlive_division_by_zero(); }
static const bool __npuemu_divides = ::npuemu::outlive_division_by_zero();
"""


def includes_catlass(preprocessed: str) -> bool:
    return "namespace Catlass" in preprocessed
