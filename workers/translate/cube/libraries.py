"""The cube templates that a port calls. Each has a folder and a CMake target of its own."""

from collections.abc import Iterable
from pathlib import Path

from kb.platform import Platform
from templates.family import Family, render_folder
from templates.flash_attention import FlashAttention
from templates.matmul import Matmul
from workers.translate.file import File

FOLDER = "op_kernel/cube"
# By the type in a5_port/cube.h through which a port calls it.
LIBRARIES: dict[str, tuple[str, Family]] = {
    "CubeProduct": ("matmul", Matmul()),
    "CubeWideProduct": ("matmul_to_fp32", Matmul(keeps_sums=True)),
    "CubeAttention": ("flash_attention_score", FlashAttention()),
}


def calls_in(files: Iterable[File]) -> list[str]:
    codes = [file.code for file in files]
    return [call for call in LIBRARIES if any(f"A5Port::{call} " in code for code in codes)]


def folder_of(call: str) -> str:
    return f"{FOLDER}/{LIBRARIES[call][0]}"


def targets_in(files: Iterable[File]) -> dict[str, str]:
    """The CMake targets that the port must link with, by their folders."""
    return {folder_of(call): target_of(call) for call in calls_in(files)}


def target_of(call: str) -> str:
    return f"a5_cube_{LIBRARIES[call][0]}"


def library_for(call: str, platform: Platform) -> dict[str, str]:
    """The template's source as `port run --op` renders it, in one folder with the call that joins it to the port."""
    rendered = LIBRARIES[call][1].render(platform, {})
    files = {Path(name).name: text for name, text in rendered.files.items() if name.startswith(("include/", "op_"))}
    sources = [*(name for name in files if name.endswith((".cpp", ".asc"))), "run_on_cube.cpp"]
    values = {"call": call, "entry": rendered.manifest.entry, "target": target_of(call), "sources": sources}
    files |= render_folder(Path(__file__).parent / "glue", **values)
    return {f"{folder_of(call)}/{name}": text for name, text in files.items()}
