"""The emulator as a box's toolkit: a `set_env.sh` like CANN's."""

import shlex
from pathlib import Path

import jinja2

from kb.platform import Platform
from npuemu.compiler import find_program
from npuemu.libraries import PACKAGE, runtime_parts
from npuemu.program import describe_chip
from npuemu.toolchain import Toolchain
from portio.atomic import write_atomically
from portio.errors import InputError

SCRIPT = "set_env.sh"


def write_stand_in(folder: Path, toolchain: Toolchain, platform: Platform) -> Path:
    toolchain.add_parts(runtime_parts())  # A build on the box cannot ask for them.
    environment = jinja2.Environment(undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    environment.filters["quote"] = lambda value: shlex.quote(str(value))
    text = environment.from_string((PACKAGE / f"{SCRIPT}.j2").read_text("utf-8")).render(
        platform=platform,
        home=toolchain.home,
        compiler=toolchain.compiler.path,
        chip=describe_chip(platform),
        tool_folders=[find_program("cmake").parent],
    )
    script = folder / SCRIPT
    try:
        if script.exists() and b"NPUEMU_CHIP" not in script.read_bytes():
            raise InputError("is not the emulator's, and would be lost. Name another folder", script)
        write_atomically(script, text)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", script) from error
    return script
