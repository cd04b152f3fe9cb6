"""The API catalogue: the names that the vendor's headers declare, where each exists, and whether we model it.

Each table in `api/` is one family. A row is a name below `AscendC::`, its targets, and `yes`, `part` or `no`. A call
that is modelled in part may add the fewest arguments that any of the vendor's forms takes.
"""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

_FOLDER = Path(__file__).parent / "api"


@dataclass(frozen=True)
class ApiName:
    name: str
    family: str
    targets: tuple[str, ...]
    modelled: str
    fewest_arguments: int = 0


def _rows(file: Path) -> list[list[str]]:
    return [line.split("\t") for line in file.read_text("utf-8").splitlines() if line and not line.startswith("#")]


@cache
def api_names() -> dict[str, ApiName]:
    return {
        name: ApiName(name, file.stem, tuple(targets.split(",")), modelled, *map(int, fewest))
        for file in sorted(_FOLDER.glob("*.tsv"))
        for name, targets, modelled, *fewest in _rows(file)
    }


def look_up(name: str, scopes: tuple[str, ...] = ()) -> ApiName | None:
    """Find `name` as a member of one of `scopes`, or else at the top level or in a namespace."""
    names = api_names()
    if scopes:
        return next((names[key] for scope in scopes if (key := f"{scope}::{name}".removeprefix("::")) in names), None)
    return names.get(name) or next(
        (row for key, row in names.items() if key.endswith(f"::{name}") and _in_namespace(key)), None
    )


def is_free_name(name: str) -> bool:
    """Whether it is no member of a class or an enumeration."""
    return "::" not in name or _in_namespace(name)


def _in_namespace(key: str) -> bool:
    scope = key.rpartition("::")[0]
    return scope in ("Reg", "Simt", "Te", "Std") or scope.islower()


@cache
def vendor_headers() -> dict[str, str | None]:
    """Each public header as kernels spell it, with the emulator's header that stands in for it, if one does."""
    headers = {row[0]: row[1] if len(row) > 1 else None for row in _rows(_FOLDER / "headers.txt")}
    for link, target in _rows(_FOLDER / "header_links.txt"):
        if not target.endswith("/"):
            headers.setdefault(link, headers[target])
        else:
            below = {link + name[len(target) :]: ours for name, ours in headers.items() if name.startswith(target)}
            headers = below | headers
    return headers


@cache
def _torch_names() -> frozenset[str]:
    return frozenset(name for row in _rows(_FOLDER / "torch.txt") for name in row[0].split())


def is_torch_name(name: str) -> bool:
    """Whether torch's C++ API has this function, method or namespace."""
    return re.sub(r"(_symint)?(_outf?)?_?$", "", name) in _torch_names()
