"""Puts a bundle in the user's folder, without ever replacing a file that is theirs.

A report ends with a seal: a hash of itself and of the source and the pictures beside it. A folder whose seal
holds is an earlier delivery that nobody has touched, and only that may be replaced.
"""

import hashlib
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

from kernelsrc.bundle import ASSETS, REPORT, Bundle
from portio.atomic import check_writable, is_draft, write_atomically
from portio.errors import InputError

_MOST_FILES = 1000
_LARGEST_FILE = 16 << 20


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _seal(report: bytes, source: Mapping[str, str]) -> bytes:
    return f"<!-- sealed: {_sha256(report + repr(sorted(source.items())).encode())} -->\n".encode()


def sealed_files(bundle: Bundle) -> list[str]:
    """All that is delivered with the report."""
    return [*bundle.files, *sorted(f"{ASSETS}/{file.name}" for file in (bundle.root / ASSETS).glob("*.svg"))]


def write_report(bundle: Bundle, report: str, pictures: Mapping[str, bytes] | None = None) -> None:
    shutil.rmtree(bundle.root / ASSETS, ignore_errors=True)
    for name, content in (pictures or {}).items():
        write_atomically(bundle.root / ASSETS / name, content)
    text = report.encode(errors="replace")
    hashes = {name: _sha256((bundle.root / name).read_bytes()) for name in sealed_files(bundle)}
    write_atomically(bundle.root / REPORT, text + _seal(text, hashes))


def _entries(folder: Path, home: Path) -> Iterator[Path]:
    for entry in sorted(folder.iterdir()):
        if entry.is_dir() and not entry.is_symlink():
            yield from () if entry.resolve() == home.resolve() else _entries(entry, home)
        elif not is_draft(entry):
            yield entry


def _contents(out: Path, home: Path) -> dict[str, str]:
    """Each file's hash. What cannot be one of ours gets a hash that matches nothing."""

    def hashed(path: Path) -> str:
        ordinary = path.is_file() and not path.is_symlink() and path.stat().st_size <= _LARGEST_FILE
        return _sha256(path.read_bytes()) if ordinary else "foreign"

    entries = islice(_entries(out, home), _MOST_FILES) if out.is_dir() else ()
    return {path.relative_to(out).as_posix(): hashed(path) for path in entries}


def _refusal(out: Path, names: list[str]) -> InputError:
    shown = ", ".join(names[:3]) + (", ..." if len(names) > 3 else "")
    return InputError(
        f"--out holds files that are not an untouched delivery ({shown}). Name a new or empty folder", out
    )


def claim_folder(out: Path, home: Path, ours: Collection[tuple[str, str]] = ()) -> dict[str, str]:
    """Check that a bundle can go to `out`. Returns the hashes of the earlier delivery there, if there is one.

    `ours` are the names and hashes of a delivery that was cut short, and so has no seal.
    """
    try:
        check_writable(out)
        contents = _contents(out, home)
        report = (out / REPORT).read_bytes() if contents.get(REPORT, "foreign") != "foreign" else b""
    except OSError as error:
        raise InputError(f"--out cannot be written: {error.strerror}", out) from error
    source = {name: digest for name, digest in contents.items() if name != REPORT}
    text = report[: -len(_seal(b"", {}))]
    if not contents.items() <= set(ours) and report != text + _seal(text, source):
        # A seal cannot say which file broke it. But a report is written last, so any newer file is the user's.
        sealed = (out / REPORT).stat().st_mtime_ns if report else None
        newer = [name for name in source if sealed and (out / name).lstat().st_mtime_ns > sealed]
        raise _refusal(out, newer or list(contents))
    return contents


def deliver(bundle: Bundle, out: Path, replaceable: Mapping[str, str], home: Path) -> None:
    """Copy the bundle and its report. Doing it again after an interruption finishes the job."""
    new = {name: (bundle.root / name).read_bytes() for name in (*sealed_files(bundle), REPORT)}
    try:
        contents = _contents(out, home)
        ours = {*replaceable.items(), *((name, _sha256(content)) for name, content in new.items())}
        if foreign := [name for name, digest in contents.items() if (name, digest) not in ours]:
            with suppress(InputError):
                foreign = [] if claim_folder(out, home) else foreign
            if foreign:
                raise _refusal(out, foreign)
        # The report goes last, so that it never vouches for source that is not all there.
        for name in {REPORT, *contents} - set(sealed_files(bundle)):
            (out / name).unlink(missing_ok=True)
        for name, content in new.items():
            for draft in filter(is_draft, (out / name).parent.glob(".*")):
                draft.unlink()
            write_atomically(out / name, content)
    except OSError as error:
        raise InputError(f"--out cannot be written: {error.strerror}", out) from error
