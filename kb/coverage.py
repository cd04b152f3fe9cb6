"""`python -m kb.coverage FILE` writes the manual's page on what the emulator models, from the API catalogue."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

import jinja2

from kb.catalogue import ApiName, api_names, is_free_name
from portio.atomic import write_atomically

TITLES = {
    "basic": "Basic API",
    "cube": "Cube",
    "register": "Register API",
    "simt": "SIMT",
    "matmul": "High-level Matmul",
    "advanced": "Advanced API",
    "c": "C API",
    "tensor": "Tensor API",
    "builtin": "Compiler built-ins",
    "host": "Host tiling",
}


@dataclass(frozen=True)
class Family:
    title: str
    rows: tuple[ApiName, ...]

    def names(self, modelled: str) -> list[ApiName]:
        return [row for row in self.rows if row.modelled == modelled]


def _is_call_or_type(name: str) -> bool:
    return is_free_name(name) and not re.fullmatch(r"[A-Z\d_]+|g_\w+", name.rpartition("::")[2])


def families() -> list[Family]:
    found: dict[str, list[ApiName]] = {family: [] for family in TITLES}
    for name, row in sorted(api_names().items()):
        if _is_call_or_type(name):
            found[row.family].append(row)
    return [Family(TITLES[family], tuple(rows)) for family, rows in found.items()]


def coverage_page() -> str:
    source = Path(__file__).with_name("coverage.md.j2").read_text("utf-8")
    environment = jinja2.Environment(trim_blocks=True, keep_trailing_newline=True)
    return environment.from_string(source).render(families=families())


if __name__ == "__main__":
    write_atomically(Path(sys.argv[1]), coverage_page())
