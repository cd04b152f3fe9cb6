"""The vendor's convention around a program: `gen_data.py` makes its inputs, and `verify_result.py` judges its outputs.

A tree never names a command here. Its README or shell script gives only the arguments of those two scripts.
"""

import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from string import Template

from portio.errors import InputError
from portio.text import read_text

DATA_SCRIPT, CHECK_SCRIPT = "gen_data.py", "verify_result.py"

_GUIDES = ("README*", "*.sh")
_SETTING = re.compile(r"(?:^\s*|\s-D)([A-Z][A-Z0-9_]*)=(\w[\w.-]*)(?=[\s;]|$)", re.MULTILINE)
_END_OF_COMMAND = re.compile(r"\s#|[;|&<>`\\]")


def data_command(project: Path, variables: Mapping[str, str]) -> list[str] | None:
    """`project` is the folder above the one in which the command runs."""
    script = _find(project, DATA_SCRIPT)
    return None if script is None else ["python3", script, *(_documented(project, DATA_SCRIPT, variables) or ())]


def check_command(project: Path, folder: Path, variables: Mapping[str, str]) -> list[str] | None:
    """With no word on its arguments, the script is given the output and the golden that the run left in `folder`."""
    script = _find(project, CHECK_SCRIPT)
    if script is None:
        return None
    arguments = _documented(project, CHECK_SCRIPT, variables)
    if arguments is None:
        files = sorted(file.relative_to(folder).as_posix() for file in folder.glob("output/*"))
        goldens = [file for file in files if "golden" in file]
        arguments = [*(file for file in files if file not in goldens), *goldens]
    return ["python3", script, *arguments]


def documented_variables(project: Path) -> dict[str, str]:
    """The first plain value that each variable is given, as `NAME=1` or `-DNAME=1`."""
    return dict(reversed(_SETTING.findall(_guides(project))))


def _find(project: Path, name: str) -> str | None:
    return next((f"../{path}" for path in (f"scripts/{name}", name) if (project / path).is_file()), None)


def _documented(project: Path, script: str, variables: Mapping[str, str]) -> list[str] | None:
    """The arguments of the first call of `script` whose variables are all known."""
    call = re.compile(rf"\bpython[\d.]*\s+\S*\b{re.escape(script)}(.*)")
    for rest in call.findall(_guides(project)):
        try:
            words = [Template(word).substitute(variables) for word in shlex.split(_END_OF_COMMAND.split(rest)[0])]
        except (KeyError, ValueError):
            continue
        return [re.sub(r"dav-\d+", lambda arch: variables.get("NPU_ARCH", arch[0]), word) for word in words]
    return None


def _guides(project: Path) -> str:
    texts = []
    for guide in (file for pattern in _GUIDES for file in sorted(project.glob(pattern)) if not file.is_symlink()):
        with suppress(InputError):
            texts.append(read_text(guide))
    return "\n".join(texts)
