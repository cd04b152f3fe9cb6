"""What the user asked to have ported from CUDA."""

from pathlib import Path

from pydantic import BaseModel

from orchestrator.review.request import Review


class Choices(BaseModel, frozen=True, extra="forbid"):
    """What `--set` decides. With `cube`, a product or attention that a template fits goes to the cube."""

    cube: bool = True


class Translation(BaseModel, frozen=True):
    """`source` has the user's path and options, and `files` the sources that are compiled.

    `arguments` are for the program's `main`, and are searched for if there are none. With `only`, no model takes over.
    """

    source: Review
    files: tuple[Path, ...]
    choices: Choices = Choices()
    arguments: tuple[str, ...] = ()
    only: bool = False
