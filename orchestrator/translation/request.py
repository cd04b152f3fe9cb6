"""What the user asked to have ported from CUDA."""

from pathlib import Path

from pydantic import BaseModel

from orchestrator.review.request import Review


class Choices(BaseModel, frozen=True, extra="forbid"):
    """What `--set` decides. With `cube`, a product or attention that a template fits goes to the cube.

    With `barriers`, a race in the original is mended where a barrier does that.
    """

    cube: bool = True
    barriers: bool = True


class Translation(BaseModel, frozen=True):
    """`source` has the user's path and options, and `files` the sources that are compiled.

    `arguments` are for the program's `main`, and are searched for if there are none. With `only`, no model takes over.
    """

    source: Review
    files: tuple[Path, ...]
    choices: Choices = Choices()
    arguments: tuple[str, ...] = ()
    only: bool = False
