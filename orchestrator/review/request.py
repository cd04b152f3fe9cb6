"""What the user asked to have reviewed."""

from pathlib import Path

from pydantic import BaseModel

from kb.platform import Platform


class Review(BaseModel, frozen=True):
    """Paths are absolute. `top` is the project that `path` lies in.

    `touching` keeps only the operators that use one of these files. With `untrusted`, the tree's own settings and
    waivers are not read.
    """

    path: Path
    top: Path
    platform: Platform
    static: bool = False
    op: str | None = None
    reference: Path | None = None
    cases: Path | None = None
    kernel: str | None = None
    include: tuple[Path, ...] = ()
    defines: dict[str, str] = {}
    vendor_tree: Path | None = None
    before: str | None = None
    check: str | None = None
    edges: bool = True
    untrusted: bool = False
    seed: int = 0
    touching: tuple[Path, ...] | None = None

    @property
    def base(self) -> Path:
        """The folder that findings name their files from."""
        return self.path if self.path.is_dir() else self.path.parent
