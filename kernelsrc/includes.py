"""Which of an operator's files an `#include` means."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Sequence

from kernelsrc.tree import is_toolkit_header

# The toolkit's own headers, which kernels include although they are not public.
_INTERNAL = re.compile(
    r"(lib|adv_api|basic_api|c_api|simt_api|impl|interface|tiling|ge|(include/)?tensor_api|dav_\w+|utils/std)/.*"
    r"|kernel_(operator\w*|macros|event|utils|common|log|reg|struct_\w+|tensor\w*|tpipe\w*|type|vec_intf|cube_intf)\.h"
    r"|kernel_tiling/.*|stub_(def|fun)\.h|aclnnInner_\w+\.h"
)


def is_supplied(name: str) -> bool:
    """Whether the toolkit, torch or the system has a header of this name."""
    return is_toolkit_header(name) or bool(_INTERNAL.fullmatch(name))


class Includes:
    """The build's include path is not known, so of all the files that fit, the nearest is taken."""

    def __init__(self, files: Collection[str], folders: Sequence[str] = ()) -> None:
        self._files = frozenset(files)
        self._folders = folders
        self._by_name = defaultdict(list)
        for file in sorted(files):
            self._by_name[posixpath.basename(file)].append(file)
        self._found: dict[tuple[str, str], str | None] = {}

    def resolve(self, name: str, includer: str) -> str | None:
        if (name, includer) not in self._found:
            self._found[name, includer] = self._search(name.replace("\\", "/"), includer)
        return self._found[name, includer]

    def _search(self, name: str, includer: str) -> str | None:
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(includer), name))
        if beside in self._files and beside != includer:
            return beside
        tail = "/" + re.sub(r"^(\.\./)+", "", posixpath.normpath(name))
        named = self._by_name.get(posixpath.basename(tail), ())
        fitting = [file for file in named if file != includer and (f"/{file}".endswith(tail) or name.endswith(file))]
        fitting = [file for file in fitting if name.startswith("/") or f"/{file}".endswith(tail)]
        if len(fitting) < 2:
            return next(iter(fitting), None)
        on_path = {posixpath.normpath(posixpath.join(folder, name)) for folder in self._folders}
        folders = includer.split("/")[:-1]

        def nearness(file: str) -> tuple[int, bool, int]:
            return len(posixpath.commonprefix([folders, file.split("/")[:-1]])), file in on_path, -file.count("/")

        return max(fitting, key=nearness)
