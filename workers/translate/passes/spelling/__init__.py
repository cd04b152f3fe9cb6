"""Gives device code A5's names, types and headers, and says what has none."""

from workers.translate.step import Pass

PASSES: tuple[Pass, ...] = ()
