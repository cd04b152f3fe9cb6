"""What the user asked to have ported from A3."""

from pydantic import BaseModel

from orchestrator.review.request import Review
from workers.migrate.choices import Choices


class Migration(BaseModel, frozen=True):
    """`source` says how the operator is found, built and judged, and has the A5 as its platform.

    With `apply`, a port that passes is written over the user's files. With `only`, no other route may take over.
    """

    source: Review
    choices: Choices = Choices()
    apply: bool = False
    only: bool = False
