"""`--apply`: writes a port over the user's own files."""

from pathlib import Path

from orchestrator.migration.tree import PortedTree
from portio.atomic import write_atomically
from portio.errors import InputError


def _held(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def apply(tree: PortedTree) -> None:
    """Nothing is written if any file that was judged has changed. Doing it again finishes an interrupted one."""
    root, new = tree.original.bundle.root, tree.ported.files
    try:
        for name in (*tree.before, *new):
            if _held(root / name) not in (tree.before.get(name), new.get(name, tree.before.get(name))):
                raise InputError("has changed since it was ported, so nothing was applied. Port it again", root / name)
        for name in new:
            if not (root / name).resolve().is_relative_to(tree.top.resolve()):
                raise InputError("is a link that leads out of the project, so nothing was applied", root / name)
        # New headers go first, so that no file ever includes one that is not there.
        for name in sorted(new, key=lambda name: name in tree.before):
            path = (root / name).resolve()
            mode = path.stat().st_mode if path.exists() else None
            write_atomically(path, new[name])
            if mode is not None:
                path.chmod(mode)
    except OSError as error:
        raise InputError(f"the port could not be applied: {error.strerror}", error.filename or root) from error
