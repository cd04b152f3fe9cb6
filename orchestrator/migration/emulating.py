"""`port emulate` needs no flags for a ported program: its tree has its macros, and the usual scripts."""

import shlex
from dataclasses import replace
from pathlib import Path

from kernelsrc.ported import read_ported
from npubox.harness.program_scripts import check_command, data_command, documented_variables
from npuemu.emulate import Emulation, locate_source

# As `check_command` lists them, but once the program has written them.
_OUTPUTS = " $(ls output/* | grep -v golden) output/*golden*"


def as_ported(request: Emulation, path: Path) -> Emulation:
    """The request for `path`. What the user gave stands."""
    if not (record := read_ported(path) if path.is_dir() else None):
        return replace(request, path=locate_source(path))
    project, defines = path / record.operator, {**record.defines, **request.defines}
    variables = documented_variables(project) | defines | {"NPU_ARCH": f"dav-{request.platform.npu_arch}"}
    before, check = data_command(project, variables), check_command(project, project / "none", variables)
    return replace(
        request,
        path=locate_source(project),
        defines=defines,
        environment=record.environment(request.arguments),
        before=request.before or (shlex.join(before) if before else None),
        check=request.check or (shlex.join(check) + _OUTPUTS * (len(check) == 2) if check else None),
    )
