"""Platform profiles: the one place where each hardware figure stands."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from portio.errors import InputError, unknown_name

# The timing model's constants, alone or in a table for one unit. No build depends on them, so no `repr` shows them.
Timing = dict[str, float | dict[str, float]]


class Memory(BaseModel, frozen=True):
    size: int
    alignment: int


class Simt(BaseModel, frozen=True):
    most_blocks: int
    shared_bytes: int
    default_bound: int
    registers: dict[int, int]


class Soc(BaseModel, frozen=True):
    """A figure that is not confirmed for the chip is None."""

    title: str
    soc_version: str
    cube_cores: int
    vector_cores: int
    clock_mhz: int | None = None
    hbm_gb_per_s: int | None = None
    l2_bytes: int | None = None


class Platform(Soc, frozen=True):
    """One chip of one architecture. `cube_macs` has one cube core's multiply-accumulates in a cycle, by dtype."""

    target: str
    soc: str
    npu_arch: int
    memories: dict[str, Memory]
    cube_macs: dict[str, int] = {}
    simt: Simt | None = None
    timing: Timing = Field(default={}, repr=False)


class Profile(BaseModel, frozen=True):
    """One architecture and its chips, as a file in `platforms/` gives them."""

    format: Literal[1]
    target: str
    aliases: tuple[str, ...]
    npu_arch: int
    default_soc: str
    memories: dict[str, Memory]
    cube_macs: dict[str, int] = {}
    simt: Simt | None = None
    timing: Timing = Field(default={}, repr=False)
    socs: dict[str, Soc]

    def spellings(self) -> list[str]:
        return [self.target, *self.aliases, *self.socs, *(soc.soc_version for soc in self.socs.values())]

    def soc_named(self, name: str) -> str | None:
        wanted = name.strip().casefold()
        return next((key for key, soc in self.socs.items() if wanted in (key, soc.soc_version.casefold())), None)


@cache
def profiles() -> tuple[Profile, ...]:
    files = sorted((Path(__file__).parent / "platforms").glob("*.toml"), reverse=True)
    return tuple(Profile.model_validate(tomllib.loads(file.read_text("utf-8"))) for file in files)


def names_a_chip(target: str) -> bool:
    return any(profile.soc_named(target) for profile in profiles())


def find_platform(target: str, soc: str | None = None) -> Platform:
    """Resolve any usual spelling of a target. A target that names a chip also chooses that chip."""
    wanted = target.strip().casefold()
    profile = next((each for each in profiles() if wanted in map(str.casefold, each.spellings())), None)
    if profile is None:
        raise InputError(unknown_name("target", target, (name for p in profiles() for name in (p.target, *p.aliases))))
    key = profile.soc_named(soc) if soc else profile.soc_named(target) or profile.default_soc
    if key is None:
        raise InputError(unknown_name(f"{profile.target} SoC", soc or "", profile.socs))
    return Platform(
        **profile.socs[key].model_dump(),
        target=profile.target,
        soc=key,
        npu_arch=profile.npu_arch,
        memories=profile.memories,
        cube_macs=profile.cube_macs,
        simt=profile.simt,
        timing=profile.timing,
    )
