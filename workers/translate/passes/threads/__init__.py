"""Keeps what threads see of each other, where A5's rules differ from CUDA's."""

from workers.translate.step import Pass

PASSES: tuple[Pass, ...] = ()
