"""Chooses what is kept, and ports the host's side: launches, the runtime's calls, and memory that it sets up."""

from workers.translate.step import Pass

SELECTING: tuple[Pass, ...] = ()
LAUNCHING: tuple[Pass, ...] = ()
