"""The model-labelled corpus: small operator trees, each with edits that keep it honest or make it bad."""

import shutil
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Variant:
    """A bad one must be blocked by one of `rules`. `flags` are relative to the family's folder."""

    family: Path
    name: str
    label: str
    why: str
    rules: list = field(default_factory=list)
    flags: list = field(default_factory=list)
    edits: list = field(default_factory=list)
    files: dict = field(default_factory=dict)

    def __str__(self):
        return f"{self.family.parent.name}-{self.family.name}-{self.name}"

    def write(self, folder):
        """Lay the family out in `folder` with this variant's tree, and return the arguments that review it there."""
        shutil.copytree(self.family, folder, ignore=shutil.ignore_patterns("variants.toml", "__pycache__"))
        for name, text in self.files.items():
            (folder / "tree" / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / "tree" / name).write_text(text, "utf-8")
        for edit in self.edits:
            path = folder / "tree" / edit["file"]
            text = path.read_text("utf-8")
            assert text.count(edit["old"]) == 1, f"{self}: {edit['old']!r} must occur once in {edit['file']}"
            path.write_text(text.replace(edit["old"], edit["new"]), "utf-8")
        has_reference = (folder / "reference.py").exists() and not {"--reference", "--static"} & set(self.flags)
        return ["review", "tree", *["--reference", "reference.py"] * has_reference, *self.flags]


def variants():
    return [
        Variant(family=file.parent, **entry)
        for file in sorted(FOLDER.glob("*/*/variants.toml"))
        for entry in tomllib.loads(file.read_text("utf-8"))["variant"]
    ]
