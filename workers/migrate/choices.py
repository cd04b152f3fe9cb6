"""What a user decides about a migration, and what is told of each edit."""

from pydantic import BaseModel


class Choices(BaseModel, frozen=True, extra="forbid"):
    """What `--set` decides. The defaults keep A3's results, and use the whole chip."""

    subnormals: bool = True
    capacities: bool = True
    renames: bool = False


class Change(BaseModel, frozen=True):
    """`line` is the original's."""

    rewrite: str
    file: str
    line: int
