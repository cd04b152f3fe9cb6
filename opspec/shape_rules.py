"""The user's limits on the shapes that are added to their cases."""

from pydantic import BaseModel, PositiveInt


class ShapeRules(BaseModel, frozen=True, extra="forbid"):
    """Keys are axes, such as `x[0]` or `x[-1]`."""

    edges: bool = True
    fixed: tuple[str, ...] = ()
    multiple_of: dict[str, PositiveInt] = {}
    at_most: dict[str, PositiveInt] = {}
