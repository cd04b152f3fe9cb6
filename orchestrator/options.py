"""Options and exit statuses that several commands share."""

import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Annotated

from typer import Option

from portio.errors import InputError, unknown_name

BAD_INPUT, UNCHECKED, INTERRUPTED = 2, 3, 130

Json = Annotated[bool, Option("--json", help="Print one JSON object. All else goes to standard error.")]
Target = Annotated[str | None, Option(metavar="NAME", help="The architecture: a5 (the default) or a3.")]
Soc = Annotated[str | None, Option(metavar="NAME", help="The chip, such as 950pr (the default) or 950pr-28.")]
Jobs = Annotated[int | None, Option(metavar="N", help="Cases to run at once.")]
Timeout = Annotated[float | None, Option(metavar="SECONDS", help="The time limit for one emulated program.")]
MinRoofline = Annotated[
    str | None, Option(metavar="SHARE", help="Block a kernel below this share of the roofline, such as 0.8 or 80%.")
]
Families = Annotated[
    list[Path] | None, Option("--families", metavar="DIR", help="A template family of your own, or a folder of them.")
]
BoxName = Annotated[
    str | None, Option(metavar="NAME", help="Verify on a box too: one from the settings, `local`, or ssh://USER@HOST.")
]
ModelName = Annotated[
    str | None,
    Option(metavar="NAME", help="The model that writes what no template can, or `none`. It is sent your source."),
]
MaxRounds = Annotated[int | None, Option(metavar="N", help="A model's build rounds in the run (12).")]
MaxRequests = Annotated[int | None, Option(metavar="N", help="Requests to the model in the run (100).")]
MaxIdle = Annotated[int | None, Option(metavar="N", help="Replies in a row that bring no progress (18).")]
MaxTokens = Annotated[int | None, Option(metavar="N", help="Tokens, in and out together (3,000,000).")]
MaxCost = Annotated[float | None, Option(metavar="AMOUNT", help="The cost, by the prices in the model's settings.")]
MaxMinutes = Annotated[float | None, Option(metavar="N", help="Minutes of the agents' work (60).")]
Include = Annotated[
    list[Path] | None, Option("--include", "-I", metavar="DIR", help="Headers outside the tree, such as Catlass.")
]
Defines = Annotated[list[str] | None, Option("-D", metavar="NAME=VALUE", help="A macro of the build.")]
Before = Annotated[str | None, Option(metavar="CMD", help="A command that makes a program's inputs.")]
Check = Annotated[str | None, Option(metavar="CMD", help="A command that judges a program's outputs.")]
Apply = Annotated[bool, Option("--apply", help="Write a port from A3 over your files, if it passes.")]


def read_share(text: str) -> float:
    """0.8, 80% and 80 are the same. Raises ValueError."""
    found = re.fullmatch(r"\s*(\d+[.,]?\d*|[.,]\d+)\s*(%?)\s*", text)
    number = float(found[1].replace(",", ".")) if found else 0.0
    share = number / 100 if found and (found[2] or number >= 2) else number
    if not 0 < share <= 1:
        raise ValueError("takes a share above 0 and at most 1, such as 0.8 or 80%")
    return share


def read_defines(pairs: list[str]) -> dict[str, str]:
    defines = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not re.fullmatch(r"[A-Za-z_]\w*(:[A-Z]+)?", name):
            raise InputError(f"-D takes NAME=VALUE, and was given {pair!r}")
        defines[name] = value if equals else "1"
    return defines


def read_pairs(pairs: Iterable[str]) -> dict[str, str]:
    parameters = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals or not key.strip():
            raise InputError(f"--set takes KEY=VALUE, and was given {pair!r}")
        parameters[key.strip().lower().replace("-", "_")] = value.strip()
    return parameters


def read_switches(pairs: Mapping[str, str], known: Collection[str]) -> dict[str, bool]:
    on, off = ("on", "yes", "true", "1", "keep"), ("off", "no", "false", "0", "flush")
    for key, value in pairs.items():
        if key not in known:
            raise InputError("--set: " + unknown_name("choice", key, known))
        if value.casefold() not in (*on, *off):
            raise InputError(f"--set {key} takes on or off, and was given {value!r}")
    return {key: value.casefold() in on for key, value in pairs.items()}
